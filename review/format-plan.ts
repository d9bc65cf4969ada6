import { counted } from "../guards/refusal";
import { groupBy } from "../topology/objects";
import { printable } from "../topology/printable";
import type { Change } from "./changes";
import type { Plan } from "./plan";

const SIGNS = { add: "+", remove: "-", change: "~", repair: "~", prune: "-" } satisfies Record<
  Change["action"],
  string
>;

export function planAsText(plan: Plan): string {
  const vhosts = [...groupBy(plan.changes, ({ vhost }) => vhost)].map(([vhost, changes]) => [
    `vhost "${vhost}"`,
    ...changes.map((change) => `  ${SIGNS[change.action]} ${change.name}: ${sentence(change)}`),
  ]);
  const alarms = alarmsOf(plan).map(({ title, vhost, text }) => `${title}: [${vhost}] ${text}`);
  const notes = plan.notes.flatMap((note) => `note: ${note}`.split("\n"));
  return [...vhosts, alarms, notes, [conclusion(plan)]]
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.map(printable).join("\n"))
    .join("\n\n");
}

export function planAsMarkdown(plan: Plan): string {
  const alarms = alarmsOf(plan).map(({ title, vhost, text }) => `> - **${title}** in ${code(vhost)}: ${prose(text)}`);
  const vhosts = [...groupBy(plan.changes, ({ vhost }) => vhost)].flatMap(([vhost, changes]) => [
    [`#### Vhost ${code(vhost)}`],
    changes.map((change) => `- ${code(change.name)}: ${prose(sentence(change))}`),
  ]);
  return [
    [`### RabbitMQ plan for ${code(plan.stack)}`],
    [plan.ok ? conclusion(plan) : `**${conclusion(plan)}**`],
    alarms.length > 0 ? ["> [!CAUTION]", ...alarms] : [],
    ...vhosts,
    ...plan.notes.map((note) => [`Note: ${prose(note.replace(/\s*\n\s*/g, " "))}`]),
  ]
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n");
}

function sentence({ summary, effect }: Change): string {
  return `${summary}. ${effect}`.trimEnd();
}

function alarmsOf({ refused, forced }: Plan): { title: string; vhost: string; text: string }[] {
  return [
    ...refused.map((alarm) => ({ title: "REFUSED", ...alarm })),
    ...forced.map((alarm) => ({ title: "DELETES MESSAGES", ...alarm })),
  ];
}

function conclusion({ changes, refused, forced }: Plan): string {
  const total = changes.length > 0 ? counted(changes.length, "change") : "No changes";
  if (refused.length > 0) return `${total}. The update would be refused.`;
  if (forced.length > 0) return `${total}. The update would delete messages.`;
  return `${total}.`;
}

/** Only a code span keeps GitHub from reading "@name" as a mention, "#1" as an issue and "a.com" as a link. */
function code(text: string): string {
  const shown = printable(text);
  const fence = "`".repeat(Math.max(0, ...(shown.match(/`+/g) ?? []).map(({ length }) => length)) + 1);
  const padding = /^[` ]|[` ]$|^$/.test(shown) ? " " : "";
  return fence + padding + shown + padding + fence;
}

/** Quoted names become code, and all that Markdown would read in the rest is escaped. */
function prose(text: string): string {
  return text
    .split(/"([^"]+)"/)
    .map((part, index) => (index % 2 === 1 ? code(part) : escape(part)))
    .join("")
    .trim();
}

function escape(text: string): string {
  return printable(text).replace(/[\\`*_[\]<>&~|$!#@"]|:(?=\S)|(?<=www)\./gi, "\\$&");
}
