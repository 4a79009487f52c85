// The text that a model reads in a message. It reads providers' JSON directly, and shares no code with the compactor.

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
  if (typeof node === "string") return [node];
  if (Array.isArray(node)) return node.flatMap(read);
  if (!node || /thinking|reasoning|image/.test(node.type ?? "")) return [];
  const input = node.arguments === undefined ? node.input : decoded(node.arguments);
  if (input !== undefined) return strings(input);
  if (typeof node.output === "string") return decoded(node.output);
  return read(node.text ?? node.content ?? node.output);
}

export const textOf = (bodies) => read(bodies).join("\n");
