import type { Binding } from "./model";
import { groupBy } from "./objects";

/** Stands for a key, a header or all headers that could be anything. It matches every binding that something can. */
export const ANY = Symbol("any");

export interface Envelope {
  /** The routing key, and those in CC and BCC. */
  readonly keys: readonly string[] | typeof ANY;
  /** The keys are topic patterns, and stand for every key that they match. */
  readonly wild?: boolean;
  readonly headers: Readonly<Record<string, unknown>> | typeof ANY;
}

export interface Matches {
  /** Those that the message may match. */
  readonly bindings: readonly Binding[];
  /** It matches at least one, whatever its unknown parts are. */
  readonly certain: boolean;
}

/** Finds one exchange's matching bindings without trying them all. */
export type BindingIndex = (envelope: Envelope) => Matches;

export function indexBindings(type: string, bindings: readonly Binding[]): BindingIndex {
  if (type === "direct" || type === "topic") return indexByRoutingKey(type === "topic", bindings);
  if (type === "headers") return indexByHeaders(bindings);
  // A fanout, or a plugin's type that might pick any binding.
  return ({ keys }) => ({ bindings, certain: bindings.length > 0 && (type === "fanout" || keys !== ANY) });
}

function indexByRoutingKey(topic: boolean, all: readonly Binding[]): BindingIndex {
  const isPattern = ({ routingKey }: Binding): boolean => topic && hasWildcard(routingKey);
  const exact = groupBy(
    all.filter((binding) => !isPattern(binding)),
    ({ routingKey }) => routingKey,
  );
  const patterns = all.filter(isPattern);
  const catchesAll = patterns.some(({ routingKey }) => routingKey === "#");
  const patternTrie = patterns.length > 0 ? new KeyTrie(patterns, true) : undefined;
  let exactTrie: KeyTrie | undefined;

  return ({ keys, wild = false }) => {
    if (keys === ANY) return { bindings: all, certain: catchesAll };
    const bindings = keys.flatMap((key) => [
      ...((wild ? (exactTrie ??= new KeyTrie([...exact.values()].flat(), false)).find(key, true) : exact.get(key)) ??
        []),
      ...(patternTrie?.find(key, wild) ?? []),
    ]);
    return { bindings, certain: wild ? catchesAll : bindings.length > 0 };
  };
}

export function hasWildcard(pattern: string): boolean {
  return /(^|\.)[*#](\.|$)/.test(pattern);
}

export function matchesTopic(pattern: string, key: string): boolean {
  return new KeyTrie([{ routingKey: pattern }], true).find(key, false).length > 0;
}

interface TrieNode<T> {
  readonly word: string;
  children?: Map<string, TrieNode<T>>;
  entries?: T[];
}

/** Routing keys by their words. Either they or the key that is looked up may have wildcards, or both. */
class KeyTrie<T extends Pick<Binding, "routingKey"> = Binding> {
  readonly #root: TrieNode<T> = { word: "" };

  constructor(
    entries: readonly T[],
    private readonly wildcards: boolean,
  ) {
    for (const entry of entries) {
      let node = this.#root;
      for (const word of wordsOf(entry.routingKey)) {
        const children = (node.children ??= new Map<string, TrieNode<T>>());
        children.set(word, (node = children.get(word) ?? { word }));
      }
      (node.entries ??= []).push(entry);
    }
  }

  find(key: string, wild: boolean): T[] {
    // The nodes that can take exactly the words so far.
    let reached = this.#withEmptyHashes(new Set([this.#root]));
    for (const word of wordsOf(key)) {
      if (wild && word === "#") {
        for (const node of reached) node.children?.forEach((child) => reached.add(child));
        continue;
      }
      const next = new Set<TrieNode<T>>();
      for (const node of reached) {
        if (this.wildcards && node.word === "#") next.add(node);
        const words = wild && word === "*" ? (node.children?.keys() ?? []) : this.wildcards ? [word, "*"] : [word];
        for (const one of words) {
          const child = node.children?.get(one);
          if (child) next.add(child);
        }
      }
      reached = this.#withEmptyHashes(next);
    }
    return [...reached].flatMap(({ entries = [] }) => entries);
  }

  #withEmptyHashes(nodes: Set<TrieNode<T>>): Set<TrieNode<T>> {
    for (const node of this.wildcards ? nodes : []) {
      const hash = node.children?.get("#");
      if (hash) nodes.add(hash);
    }
    return nodes;
  }
}

function wordsOf(key: string): string[] {
  return key === "" ? [] : key.split(".");
}

export interface HeaderTest {
  readonly any: boolean;
  /** The headers that the broker compares. */
  readonly wanted: readonly (readonly [name: string, value: unknown])[];
}

export function headerTestOf(binding: Binding): HeaderTest {
  const mode = String(binding.arguments["x-match"] ?? "all");
  const wanted = Object.entries(binding.arguments).filter(
    ([name]) => name !== "x-match" && (mode.endsWith("-with-x") || !name.startsWith("x-")),
  );
  return { any: mode.startsWith("any"), wanted };
}

function indexByHeaders(all: readonly Binding[]): BindingIndex {
  const tests = all.map((binding) => ({ binding, ...headerTestOf(binding) }));
  const possible = tests.filter(({ any, wanted }) => !any || wanted.length > 0);
  const unconditional = possible.filter(({ wanted }) => wanted.length === 0);
  const pairs = possible.flatMap((test) => test.wanted.map((pair) => ({ test, pair, text: JSON.stringify(pair) })));
  const uses = groupBy(pairs, ({ text }) => text);
  const rarity = (pair: unknown): number => uses.get(JSON.stringify(pair))?.length ?? 0;
  // A binding that needs all of its headers is filed under its rarest.
  const filed = pairs.filter(
    ({ test, pair }) => test.any || pair === test.wanted.reduce((a, b) => (rarity(b) < rarity(a) ? b : a)),
  );
  const byPair = groupBy(filed, ({ text }) => text);
  const byName = groupBy(filed, ({ pair }) => pair[0]);
  const forAnyHeaders = { bindings: possible.map(({ binding }) => binding), certain: unconditional.length > 0 };

  return ({ headers }) => {
    if (headers === ANY) return forAnyHeaders;
    const candidates = Object.entries(headers).flatMap(
      (pair) => (pair[1] === ANY ? byName.get(pair[0]) : byPair.get(JSON.stringify(pair))) ?? [],
    );
    const matching = [...new Set(candidates.map(({ test }) => test)), ...unconditional].filter(({ any, wanted }) =>
      wanted[any ? "some" : "every"](([name, value]) => headers[name] === ANY || headers[name] === value),
    );
    return { bindings: matching.map(({ binding }) => binding), certain: matching.length > 0 };
  };
}
