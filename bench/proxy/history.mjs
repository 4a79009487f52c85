// A coding agent's conversation in Anthropic's dialect, which grows by one tool step at a time.
const SYSTEM = "You are a coding agent. Read a file before you change it, and run the tests afterwards.\n".repeat(40);
const READ = {
  name: "read",
  description: "Reads a file.",
  input_schema: { type: "object", properties: { path: { type: "string" } }, required: ["path"] },
};
// Results are of about 2 KB up to the starting size, and then short, so that the history stays near that size.
const [LINES_AT_FIRST, LINES_LATER] = [32, 2];

export const replyOf = (step) => ({
  role: "assistant",
  content: [
    { type: "text", text: `Now for module ${step}.` },
    { type: "tool_use", id: `toolu_${step}`, name: "read", input: { path: `src/module${step}.ts` } },
  ],
});

function resultOf(name, step, lines) {
  const line = (_, at) => `export const value${at} = lookUp("${name}", ${step}) ?? ${at * step};\n`;
  const content = Array.from({ length: lines }, line).join("");
  return { role: "user", content: [{ type: "tool_result", tool_use_id: `toolu_${step}`, content }] };
}

/** Gives a function that makes each next request, `{ body, step, messages }`. The first has at least `bytes`. */
export function conversation(name, bytes) {
  const messages = [{ role: "user", content: `Find out why the build of ${name} fails.` }];
  const params = {
    model: "claude-sonnet-4-5",
    max_tokens: 4096,
    stream: true,
    system: SYSTEM,
    tools: [READ],
    messages,
  };
  let [step, size] = [0, JSON.stringify(params).length];
  const grow = (lines) => {
    const added = [replyOf(step), resultOf(name, step++, lines)];
    messages.push(...added);
    size += JSON.stringify(added).length - 1;
  };
  while (size < bytes) grow(LINES_AT_FIRST);
  return () => {
    const request = { body: Buffer.from(JSON.stringify(params)), step, messages: messages.length };
    grow(LINES_LATER);
    return request;
  };
}
