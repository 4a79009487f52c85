// Identifier retention: of the names that an agent used after a cut, how many does a text that replaces the dropped
// messages still show? It reads providers' JSON directly, and shares no code with the compactor.

const IDENTIFIER = new RegExp(
  [
    String.raw`[\w-]+\.(?:tsx?|m?js|jsonl?|md|go|rs|py|exs?|toml|ya?ml|html|css|sh|mod)\b`, // file names
    String.raw`\b[A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)+\b`, // snake_case
    String.raw`\b[A-Za-z][a-z0-9]+(?:[A-Z][a-z0-9]*)+\b`, // camelCase and PascalCase
    String.raw`\b(?=[0-9a-f]*\d)(?=[0-9a-f]*[a-f])[0-9a-f]{7,40}\b`, // hashes
  ].join("|"),
  "g",
);

export const identifiers = (text) => (text.match(IDENTIFIER) ?? []).filter((name) => name.length >= 4);

const strings = (value) =>
  typeof value === "string" ? [value] : Object.values(value ?? {}).flatMap((inner) => strings(inner));

function decoded(text) {
  try {
    return strings(JSON.parse(text));
  } catch {
    return [text];
  }
}

/** A message's visible text and its calls' arguments, for the `anthropic` and `openai-responses` dialects. */
function read(node) {
  if (typeof node === "string") return [{ text: node }];
  if (Array.isArray(node)) return node.flatMap(read);
  if (!node || /thinking|reasoning|image/.test(node.type ?? "")) return [];
  const input = node.arguments === undefined ? node.input : decoded(node.arguments);
  if (input !== undefined) return [{ text: strings(input).join("\n"), isArgument: true }];
  if (typeof node.output === "string") return [{ text: decoded(node.output).join("\n") }];
  return read(node.text ?? node.content ?? node.output);
}

const joined = (pieces) => pieces.map(({ text }) => text).join("\n");

export const textOf = (bodies) => joined(read(bodies));

/** Names in later tool arguments that the dropped messages held, and the kept ones do not. */
export function needed({ dropped, kept, later }) {
  const [before, visible] = [dropped, kept].map((bodies) => new Set(identifiers(textOf(bodies))));
  const used = new Set(identifiers(joined(read(later).filter(({ isArgument }) => isArgument))));
  return [...used].filter((name) => before.has(name) && !visible.has(name));
}

export function retained(names, text) {
  const shown = new Set(identifiers(text));
  return names.filter((name) => shown.has(name)).length;
}

export const tailOnly = (dropped, characters) => textOf(dropped).slice(-characters);

/** The newest names first, without those that the kept messages show anyway. */
export function bareList(dropped, kept, characters) {
  const visible = new Set(identifiers(textOf(kept)));
  const names = [...new Set(identifiers(textOf(dropped)).toReversed())].filter((name) => !visible.has(name));
  return names.join(" ").slice(0, characters);
}
