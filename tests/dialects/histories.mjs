// Seeded, broken histories in each dialect. They are written here, so that they owe nothing to the product's writers.

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";
const IMAGE_URL = `data:image/png;base64,${PNG}`;
const IDS = ["c1", "c2", "c3", "abcdefghi", "functions.ls:0", "functions_ls_0", "x".repeat(70), "", "é\ud83d"];
const NAMES = ["ls", "ls", "read", "multi_tool_use.parallel", "读", ""];
const TEXTS = ["hello", "some more words", "日本語 😀", "", " \n", "ok \ud83d", "a\u0000b"];
const INPUTS = [{}, { path: "a" }, { path: "\udc00" }, [1], "{cut", null];

export function random(seed) {
  let state = Math.imul(seed, 0x9e3779b1) | 1;
  const below = (bound) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) % bound;
  };
  const pick = (list) => list[below(list.length)];
  return { below, pick, some: (most, make) => Array.from({ length: below(most + 1) }, make) };
}

/** A turn in no dialect: its role and parts. Results mostly answer the calls in `open`. */
function turn({ below, pick, some }, open) {
  const text = () => ({ kind: "text", text: pick(TEXTS) });
  const image = () => ({ kind: "image" });
  const thought = () => ({ kind: "thought", seal: pick(["U0VBTA==", "U0VBTA==", ""]) });
  const call = () => {
    open.push({ id: pick(IDS), name: pick(NAMES) });
    return { kind: "call", ...open.at(-1), input: pick(INPUTS) };
  };
  const result = () => {
    const [asked = { id: pick(IDS), name: "ls" }] = below(5) ? open.splice(below(open.length + 1), 1) : [];
    return { kind: "result", ...asked, isError: below(4) === 0, content: some(2, () => pick([text, text, image])()) };
  };
  const role = pick(["user", "user", "assistant", "assistant", "assistant", "tool", "tool", "tool", "system"]);
  const makers = {
    user: [text, text, image, result],
    assistant: [text, thought, call, call],
    tool: [result],
    system: [text],
  };
  if (role === "assistant" && below(2)) open.length = 0;
  return { role, parts: some(3, () => pick(makers[role])()) };
}

const ofKind = (parts, ...kinds) => parts.filter((part) => kinds.includes(part.kind));
const argumentsOf = (input) => (typeof input === "string" ? input : input === null ? "" : JSON.stringify(input));
const write = (writers) => (part) => writers[part.kind](part);
/** A lone text is often a plain string. */
const content = (parts, block, { below }) =>
  parts.length === 1 && parts[0].kind === "text" && below(2) ? parts[0].text : parts.map(block);

const WRITERS = {
  anthropic({ role, parts }, rng) {
    const block = write({
      text: ({ text }) => ({ type: "text", text, ...(rng.below(4) ? {} : { cache_control: { type: "ephemeral" } }) }),
      image: () => ({
        type: "image",
        source: { type: "base64", media_type: rng.pick(["image/png", "image/jpeg"]), data: PNG },
      }),
      thought: ({ seal }) => ({ type: "thinking", thinking: "hm", signature: seal }),
      call: ({ id, name, input }) => ({ type: "tool_use", id, name, input }),
      result: (own) => ({
        type: "tool_result",
        tool_use_id: own.id,
        content: content(own.content, block, rng),
        is_error: own.isError,
      }),
    });
    return [
      {
        role: role === "tool" ? "user" : role,
        content: content(parts, block, rng),
        ...(rng.below(8) ? {} : { id: "mine" }),
      },
    ];
  },

  "openai-chat"({ role, parts }, rng) {
    const block = write({
      text: ({ text }) => ({ type: "text", text }),
      image: () => ({ type: "image_url", image_url: { url: IMAGE_URL } }),
    });
    const said = ofKind(parts, "text", "image");
    if (role === "assistant") {
      const call = ({ id, name, input }) => ({
        id,
        type: "function",
        function: { name, arguments: argumentsOf(input) },
      });
      const reasoning = ofKind(parts, "thought").length > 0 ? { reasoning_content: "hm" } : {};
      return [
        {
          role,
          content: said.length > 0 ? content(said, block, rng) : null,
          ...reasoning,
          tool_calls: ofKind(parts, "call").map(call),
        },
      ];
    }
    const results = ofKind(parts, "result").map((own) => ({
      role: "tool",
      tool_call_id: own.id,
      content: content(own.content, block, rng),
    }));
    return role === "tool" ? results : [{ role, content: content(said, block, rng) }, ...results];
  },

  "openai-responses"({ role, parts }, rng) {
    const itemId = (prefix) =>
      rng.pick([{}, { id: "other" }, ...Array.from({ length: 4 }, () => ({ id: `${prefix}_${rng.below(40)}` }))]);
    const block = write({
      text: ({ text }) => ({ type: rng.pick(["input_text", "output_text"]), text }),
      image: () => ({ type: "input_image", image_url: IMAGE_URL, detail: "auto" }),
    });
    const message = (part) => ({
      type: "message",
      ...(role === "assistant" ? itemId("msg") : {}),
      role,
      content: content([part], block, rng),
    });
    return parts.map(
      write({
        text: message,
        image: message,
        thought: ({ seal }) => ({
          type: "reasoning",
          ...itemId("rs"),
          ...(seal ? { summary: [], encrypted_content: seal } : {}),
        }),
        call: ({ id, name, input }) => ({
          type: "function_call",
          ...itemId("fc"),
          call_id: id,
          name,
          arguments: argumentsOf(input),
        }),
        result: (own) => ({ type: "function_call_output", call_id: own.id, output: content(own.content, block, rng) }),
      }),
    );
  },

  gemini({ role, parts }, rng) {
    const response = ({ isError, content: [first] }) =>
      rng.pick([{ [isError ? "error" : "output"]: first?.text ?? "" }, { a: 1 }, "bare"]);
    const part = write({
      text: ({ text }) => ({ text }),
      image: () => ({ inlineData: { mimeType: "image/png", data: PNG } }),
      thought: ({ seal }) => ({ text: "hm", thought: true, thoughtSignature: seal }),
      call: ({ id, name, input }) => ({
        functionCall: { id: id || undefined, name, args: input },
        thoughtSignature: rng.pick(["U0VBTA==", undefined]),
      }),
      result: (own) => ({ functionResponse: { id: own.id || undefined, name: own.name, response: response(own) } }),
    });
    return [
      { role: { assistant: "model", tool: rng.pick(["user", "function"]) }[role] ?? role, parts: parts.map(part) },
    ];
  },

  "ai-sdk"({ role, parts }, rng) {
    const inner = write({
      text: ({ text }) => ({ type: "text", text }),
      image: () => ({ type: "image-data", mediaType: "image/png", data: PNG }),
    });
    const output = (own) =>
      rng.pick([
        { type: own.isError ? "error-text" : "text", value: own.content[0]?.text ?? "" },
        { type: "content", value: own.content.map(inner) },
        "bare",
      ]);
    const part = write({
      text: inner,
      image: () => ({ type: "image", image: IMAGE_URL }),
      thought: ({ seal }) => ({ type: "reasoning", text: "hm", providerOptions: { anthropic: { signature: seal } } }),
      call: ({ id, name, input }) => ({ type: "tool-call", toolCallId: id, toolName: name, input }),
      result: (own) => ({
        type: "tool-result",
        toolCallId: own.id,
        toolName: rng.pick([own.name, undefined]),
        output: output(own),
      }),
    });
    return [{ role, content: role === "system" ? (parts[0]?.text ?? "") : content(parts, part, rng) }];
  },

  "bedrock-converse"({ role, parts }, rng) {
    const block = write({
      text: ({ text }) => rng.pick([{ text }, { text }, { guardContent: { text: { text } } }]),
      image: () => ({ image: { format: rng.pick(["png", "jpg"]), source: { bytes: PNG } } }),
      thought: ({ seal }) => ({ reasoningContent: { reasoningText: { text: "hm", signature: seal } } }),
      call: ({ id, name, input }) => ({
        toolUse: { toolUseId: id, name, input, type: rng.pick(["tool_use", undefined]) },
      }),
      result: (own) => ({
        toolResult: {
          toolUseId: own.id,
          content: rng.pick([blocks(own.content), [{ json: rng.pick(INPUTS) }]]),
          status: own.isError ? "error" : "success",
        },
      }),
    });
    const point = () => (rng.below(5) ? [] : [{ cachePoint: { type: "default" } }]);
    const blocks = (list) => list.flatMap((part) => [...point(), block(part), ...point()]);
    return [{ role: role === "tool" ? "user" : role, content: blocks(parts), ...(rng.below(8) ? {} : { id: "mine" }) }];
  },
};

export const DIALECTS = Object.keys(WRITERS);

/** Gives batches of `{ dialect, messages }` without end. One history in three changes dialect as it goes. */
export function* brokenHistory(seed, dialect) {
  const rng = random(seed);
  const open = [];
  for (;;) {
    if (seed % 3 === 0 && rng.below(3) === 0) dialect = rng.pick(DIALECTS);
    const messages = WRITERS[dialect](turn(rng, open), rng);
    if (messages.length > 0) yield { dialect, messages };
  }
}
