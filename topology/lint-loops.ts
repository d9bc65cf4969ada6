import type { Binding, Manifest, Problem } from "./model";
import { label, wholeTopology } from "./objects";
import { ANY, type Hop, Router } from "./routing";

/** The broker drops a message that expires back into a queue it has left. A loop through a rejection is fine. */
export function lintLoops({ components }: Manifest): Problem[] {
  const topology = wholeTopology(components);
  const router = new Router(topology);
  const explored = new Set<string>();
  const loops: string[][] = [];
  const looping = new Set<string>();

  function follow(hop: Hop, path: readonly string[]): void {
    for (const queue of router.route(hop)) {
      if (path.includes(queue)) {
        const loop = path.slice(path.indexOf(queue));
        if (!loop.some((member) => looping.has(member))) loops.push([...loop, queue]);
        for (const member of loop) looping.add(member);
        continue;
      }
      const state = JSON.stringify([queue, hop.envelope]);
      if (explored.has(state)) continue;
      explored.add(state);
      const next = router.expire(queue, hop.envelope);
      if (next) follow(next, [...path, queue]);
    }
  }
  for (const binding of topology.bindings) follow(sampleFor(binding), []);

  return loops.flatMap((loop) => {
    const owner = components.find((component) => component.topology.queues.some(({ name }) => name === loop[0]));
    const text = `messages loop (${loop.join(" → ")}), and the broker would drop them: change the destination or its routingKey`;
    return owner ? [{ subject: label(owner), text }] : [];
  });
}

/** A message that the binding matches: wildcards match themselves. */
function sampleFor({ source, routingKey, arguments: headers }: Binding): Hop {
  return { exchange: source, envelope: { keys: [routingKey], headers: { ...headers, "x-delay": ANY } } };
}
