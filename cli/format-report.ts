import { formatTable } from "./table";
import { formatDuration } from "../topology/duration";
import { groupBy } from "../topology/objects";
import type { Check, Report } from "../smoke-tests/check";

/** The delays as promised and as measured, then whatever else needs saying, then the totals. */
export function formatReport({ ok, checks }: Report): string {
  const delays = checks.filter(({ expectedMs }) => expectedMs !== undefined);
  const rows = delays.map(({ vhost, name, expectedMs = 0, measuredMs, status }) => [
    vhost,
    name.replace(/: delay \w+$/, ""),
    formatDuration(expectedMs),
    measuredMs === undefined ? "-" : `${(measuredMs / 1000).toFixed(3)}s`,
    status,
  ]);
  const table = rows.length > 0 ? formatTable(["VHOST", "COMPONENT", "PROMISED", "MEASURED", "STATUS"], rows) : "";
  const notes = checks.filter(({ detail }) => detail).map(formatNote);
  const totals = [...groupBy(checks, ({ status }) => status)]
    .map(([status, group]) => `${group.length} ${status}`)
    .sort();
  return [table, notes.join("\n"), `${ok ? "OK" : "FAILED"}: ${totals.join(", ")}`].filter(Boolean).join("\n\n");
}

export function formatNote({ status, name, vhost, detail }: Check): string {
  return `${status}: [${vhost}] ${name}: ${detail}`;
}
