import { getBorderCharacters, table } from "table";
import { printable } from "../topology/printable";

/** Plain columns, aligned also when a name has wide characters. */
export function formatTable(header: readonly string[], rows: readonly (readonly (string | number)[])[]): string {
  const text = table([header, ...rows.map((row) => row.map((cell) => printable(String(cell))))], {
    border: getBorderCharacters("void"),
    columnDefault: { paddingLeft: 0, paddingRight: 2 },
    drawHorizontalLine: () => false,
  });
  return text.replace(/ +$/gm, "").trimEnd();
}
