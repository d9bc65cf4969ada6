import { printable } from "../../topology/printable";
import type { Json } from "../schema";

/** TypeScript that is written as it is. Text from a file never becomes one: it goes through `source` or `comment`. */
export class Code {
  constructor(readonly text: string) {}
}

export type Value = Code | Json | undefined | readonly Value[] | { readonly [key: string]: Value };

/** Properties that are undefined are left out. */
export function source(value: Value): string {
  if (value instanceof Code) return value.text;
  if (typeof value !== "object" || value === null) return printable(JSON.stringify(value));
  if (Array.isArray(value)) return `[${value.map(source).join(", ")}]`;
  const properties = Object.entries(value as Record<string, Value>)
    .filter(([, inner]) => inner !== undefined)
    .map(([key, inner]) => `${propertyName(key)}: ${source(inner)}`);
  return `{ ${properties.join(", ")} }`;
}

function propertyName(key: string): string {
  // In any other spelling, this one would set the object's prototype.
  if (key === "__proto__") return `[${source(key)}]`;
  return /^[A-Za-z]\w*$/.test(key) ? key : source(key);
}

const COMMENT_WIDTH = 77;

/** Wrapped line comments. No line starts with text from a file that a tool would obey, such as "@ts-nocheck". */
export function comment(text: string, indent = ""): string {
  const lines = [""];
  for (const word of printable(text).split(/ (?=[^\s@/])(?!eslint|prettier|global|exported)/)) {
    const last = lines.at(-1) ?? "";
    if (last && last.length + word.length >= COMMENT_WIDTH) lines.push(indent + word);
    else lines[lines.length - 1] = last ? `${last} ${word}` : word;
  }
  return lines.map((line) => `// ${line}`).join("\n");
}

/** Gives each object a variable of its own. The kind at the end keeps it clear of keywords and globals. */
export class Variables {
  // The program itself defines this one.
  readonly #uses = new Map<string, number>([["adoptVhost", 1]]);

  next(name: string, kind: "Vhost" | "Exchange" | "Queue"): string {
    const words =
      name
        .normalize("NFKD")
        .replace(/\p{M}|^[^A-Za-z]+/gu, "")
        .match(/[A-Za-z0-9]+/g) ?? [];
    const capitalised = words.map(
      (word) => word.charAt(0).toUpperCase() + (/[a-z]/.test(word) ? word : word.toLowerCase()).slice(1),
    );
    const joined =
      capitalised
        .join("")
        .slice(0, 48)
        .replace(new RegExp(`${kind}$`), "") + kind;
    const variable = joined.charAt(0).toLowerCase() + joined.slice(1);
    const uses = (this.#uses.get(variable) ?? 0) + 1;
    this.#uses.set(variable, uses);
    return uses === 1 ? variable : `${variable}${uses}`;
  }
}
