/** Writes characters that a terminal would act on, or that would hide or reorder text, as JSON escapes. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (character) =>
    character
      .split("")
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
      .join(""),
  );
}

export function printableLines(text: string): string {
  return text.split("\n").map(printable).join("\n");
}
