import { printable } from "../topology/printable";

export { printable };

export function printableLines(text: string): string {
  return text.split("\n").map(printable).join("\n");
}
