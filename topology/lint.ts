import { lintLoops } from "./lint-loops";
import { lintNames } from "./lint-names";
import { lintPolicies } from "./lint-policies";
import type { Exchange, Manifest, Problem, Source } from "./model";
import { indexByKey, keyOf, label, wholeTopology } from "./objects";
import { routingTypeOf } from "./routing";

/** The mistakes that show only when a vhost's components are seen together. */
export function lint(manifest: Manifest): Problem[] {
  return [...lintNames(manifest), ...lintSources(manifest), ...lintPolicies(manifest), ...lintLoops(manifest)];
}

function lintSources({ components }: Manifest): Problem[] {
  const exchanges = indexByKey(wholeTopology(components).exchanges);
  return components.flatMap((component) =>
    (component.sources ?? []).flatMap((source, index) => {
      const exchange = exchanges.get(keyOf({ kind: "exchange", name: source.exchange }));
      const text = exchange && sourceMistake(source, exchange);
      return text
        ? [{ subject: label(component), text: `from[${index}].exchange is "${exchange.name}", ${text}` }]
        : [];
    }),
  );
}

function sourceMistake({ routingKey, headers }: Source, exchange: Exchange): string | undefined {
  const type = routingTypeOf(exchange);
  if (exchange.role) return "which is inside a component: bind to that component's destination instead";
  if (type === "headers") return headers ? undefined : "which routes by headers: add headers, or {} for every message";
  if (headers) return `a ${type} exchange, which ignores headers: remove them`;
  if (type !== "fanout" && routingKey === undefined) return `a ${type} exchange: add a routingKey`;
  return undefined;
}
