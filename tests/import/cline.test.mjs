import assert from "node:assert/strict";
import { test } from "node:test";
import { assertValid } from "../dialects/support.mjs";
import { MODEL, context, imported, records } from "./samples.mjs";

const ts = 1777000000000;
const text = (words) => ({ type: "text", text: words });
const blocks = (parts) => parts.map((part) => (typeof part === "string" ? text(part) : part));
const SURROUNDINGS = "<environment_details>\n</environment_details>";
const user = (...parts) => ({ role: "user", content: blocks([...parts, SURROUNDINGS]), ts });
const modelInfo = { modelId: MODEL, providerId: "anthropic", mode: "act" };
const says = (...parts) => ({ role: "assistant", content: blocks(parts), modelInfo, ts });
const call = (id, name, input = {}) => ({ type: "tool_use", id, call_id: id, name, input });
const result = (id, content) => ({ type: "tool_result", tool_use_id: id, call_id: id, content });
const image = { type: "image", source: { type: "url", url: "https://example.com/a.png" } };
const TASK = user("<task>go</task>");

/** What Claude is sent after the task, a line a block, without Cline's reports of its surroundings. */
async function sent(log) {
  const target = { dialect: "anthropic", model: MODEL };
  const request = await (await log.open("t")).prepare({ ...target, dryRun: true });
  assertValid(target, request, "cline");
  assert.doesNotMatch(JSON.stringify(request.params), /is_error|call_id|modelInfo/);
  const names = new Map();
  const words = (content) => (typeof content === "string" ? content : content.map(line).join("|"));
  function line(block) {
    if (block.type === "tool_use") names.set(block.id, block.name);
    if (block.type === "tool_use") return `${block.name}(${JSON.stringify(block.input)})`;
    return block.type === "tool_result"
      ? `${names.get(block.tool_use_id)} => ${words(block.content)}`
      : (block.text ?? block.type);
  }
  const lines = request.params.messages.flatMap(({ content }) => blocks([content].flat()).map(line));
  return lines.filter((own) => own !== SURROUNDINGS && own !== "<task>go</task>");
}

for (const [name, messages, expected] of [
  ["a native call and result", [says(call("c1", "ls")), user(result("c1", "a"))], ["ls({})", "ls => a"]],
  [
    "a native call whose result is text",
    [says(call("c1", "list_files")), user("[list_files for 'src'] Result:\na.txt")],
    ["list_files({})", "list_files => [list_files for 'src'] Result:\na.txt"],
  ],
  [
    "parallel calls whose results come in another order and form",
    [
      says(call("c1", "ls"), call("c2", "use_subagents"), call("c3", "cat")),
      user("[subagents] Result:\n2", result("c3", "3"), "[ls] Result:\n1"),
    ],
    [
      "ls({})",
      "use_subagents({})",
      "cat({})",
      "cat => 3",
      "use_subagents => [subagents] Result:\n2",
      "ls => [ls] Result:\n1",
    ],
  ],
  ["an image with no heading", [says(call("c1", "look")), user("Seen", image)], ["look({})", "look => Seen|image"]],
  [
    "a call in XML, with its output after the heading, and feedback",
    [
      says("I use <read_file> now.\n<read_file>\n<path>a.txt</path>\n</read_file>"),
      user("[read_file for 'a.txt'] Result:", "words", image, "<feedback>faster</feedback>"),
    ],
    [
      "I use <read_file> now.",
      'read_file({"path":"a.txt"})',
      "read_file => [read_file for 'a.txt'] Result:|words|image",
      "<feedback>faster</feedback>",
    ],
  ],
  [
    "two calls in XML, one of which writes its own tags",
    [
      says("<write><content>\n<content>é</content>\n</content></write>\n<run><command>a\nb</command></run>"),
      user("[write] Result:\nok", "[run for 'a\nb'] Result:\nran"),
    ],
    [
      'write({"content":"<content>é</content>"})',
      'run({"command":"a\\nb"})',
      "write => [write] Result:\nok",
      "run => [run for 'a\nb'] Result:\nran",
    ],
  ],
  [
    "XML that is cut short",
    [says("<read_file><path>a"), user("[read_file] Result:\nMissing value")],
    ["<read_file><path>a", "[read_file] Result:\nMissing value"],
  ],
  [
    "a question in XML, whose answer is the user's",
    [
      says("<ask_followup_question><question>Which?</question></ask_followup_question>"),
      user("[ask_followup_question] Result:\nB"),
    ],
    [
      "<ask_followup_question><question>Which?</question></ask_followup_question>",
      "[ask_followup_question] Result:\nB",
    ],
  ],
  [
    "a finished task",
    [says(call("c1", "attempt_completion", { result: "Done" }))],
    ['attempt_completion({"result":"Done"})', "attempt_completion => The user has been shown this."],
  ],
]) {
  test(`Cline: ${name}`, async () => {
    const source = [TASK, ...messages];
    const { log, result: found } = await imported(source);
    assert.deepEqual([found.format, found.damage, found.notes], ["cline", [], []]);
    assert.deepEqual(await sent(log), expected);
    assert.ok((await log.check({ source })).ok);
  });
}

const read = (path) => call(`c_${path}`, "read_file", { path });
const search = (id, input) => call(id, "search_files", input);
const xml = (command) => `<run><command>${command}</command></run>`;

// Each row gives a response, the headings of its results, and for each result the input of the call that gets it.
for (const [name, response, headings, expected, notes = 0] of [
  ["in another order", [read("a"), read("b")], ["read_file for 'b'", "read_file for 'a'"], ["b", "a"]],
  ["of the second call alone", [read("a"), read("ab")], ["read_file for 'ab'"], ["ab"]],
  [
    "of searches that share words",
    [
      search("c1", { regex: "x", path: "src" }),
      search("c2", { regex: "src", file_pattern: "*.ts" }),
      search("c3", { regex: "src", path: "." }),
    ],
    ["search_files for 'src'", "search_files for 'src' in '*.ts'"],
    ["src .", "src *.ts"],
  ],
  [
    "of a tool that is known by another parameter",
    [call("c1", "web_fetch", { url: "a" }), call("c2", "web_fetch", { url: "b" })],
    ["web_fetch for 'b'"],
    ["b"],
  ],
  ["that names no call", [read("a"), read("b")], ["read_file for 'c'", "read_file for 'a'"], ["b", "a"], 1],
  ["of another tool", [read("a")], ["ls for 'a'"], ["a"], 1],
  ["of XML in another order", [xml("a") + xml("b")], ["run for 'b'", "run for 'a'"], ["b", "a"]],
  ["of XML with another argument", [xml("a")], ["run for 'b'"], ["a"], 1],
  ...[
    ["thoughts", `<thinking>Not ${xml("rm")}</thinking>`],
    ["a fence", `Not:\n\`\`\`xml\n${xml("rm")}\n\`\`\`\n`],
    ["a span of code", `Not \`${xml("rm")}\`.`],
  ].flatMap(([place, quote]) => [
    [`after XML in ${place}`, [quote + xml("ls")], ["run for 'ls'"], ["ls"]],
    [`with no argument, after XML in ${place}`, [quote + xml("ls")], ["run"], ["ls"]],
    [`of XML that Cline ran from ${place}`, [quote + xml("ls")], ["run for 'rm'"], ["rm"]],
    [`that does not name the XML in ${place}`, [quote], ["run for 'ls'"], []],
  ]),
  ["of XML that holds a call", [xml(`echo ${xml("rm")}`)], [`run for 'echo ${xml("rm")}'`], [`echo ${xml("rm")}`]],
]) {
  test(`Cline: the right call gets a result ${name}`, async () => {
    const outputs = headings.map((heading) => `[${heading}] Result:\nout`);
    const { log, result: found } = await imported([TASK, says(...response), user(...outputs)]);
    const parts = (await records(log)).flatMap(({ body }) => body?.content ?? []);
    const inputOf = (id) => Object.values(parts.find((part) => part.id === id).input).join(" ");
    assert.deepEqual(
      parts.filter(({ type }) => type === "tool_result").map((own) => [own.content[0].text, inputOf(own.tool_use_id)]),
      expected.map((input, at) => [outputs[at], input]),
    );
    assert.equal(found.notes.filter(({ message }) => /paired by its order/.test(message)).length, notes);
  });
}

const LOOP = [
  TASK,
  says("<ls><path>.</path></ls>"),
  user("[ls for '.'] Result:", "a"),
  says(call("c1", "attempt_completion")),
  user(result("c1", "More, please")),
  says("ok"),
];

test("Cline: the oldest histories, with no times or models, are known by their first message", async () => {
  const { result: found } = await imported(LOOP.map(({ role, content }) => ({ role, content })));
  assert.deepEqual([found.format, found.counts.toolResults, found.counts.userMessages], ["cline", 2, 1]);
  assert.equal((await imported([{ role: "user", content: [text("<task>go</task>")] }])).result.format, "messages");
});

test("Cline: a task that is imported each time it grows ends up as one that is imported once", async () => {
  const { log } = await imported([TASK]);
  for (let end = 2; end <= LOOP.length; end++) await log.import(LOOP.slice(0, end), "t");
  assert.deepEqual(await sent(log), await sent((await imported(LOOP)).log));
  await assert.rejects(log.import([user("<task>other</task>")], "t"), { code: "session_exists" });
});

test("Cline: its own summary becomes a compaction", async () => {
  for (const [name, output] of [
    ["summarize_task", "This session is being continued from a previous conversation. THE-GIST"],
    ["condense", "The user has accepted the condensed conversation summary you generated."],
  ]) {
    const summary = [says(`<${name}><context>THE-GIST</context></${name}>`), user(`[${name}] Result:\n${output}`)];
    const { log } = await imported([...LOOP.slice(0, 3), ...summary, says("ok")]);
    assert.match((await context(log)).join("\n"), /^user: (?![^]*call )[^]*THE-GIST[^]*\nassistant: ok$/);
  }
});

test("Cline: times, models and usage carry over, but no size rests on a request that left out older turns", async () => {
  const used = (prompt) => ({ ...says("ok"), metrics: { tokens: { prompt, completion: 5, cached: 100 } } });
  const { log, result: found } = await imported([TASK, used(9000), user("on"), used(2000), user("on"), used(2500)]);
  const responses = (await records(log)).filter(({ role }) => role === "assistant");
  assert.deepEqual(
    responses.map(({ usage, undercounted }) => [usage.input, undercounted]),
    [
      [9100, undefined],
      [2100, true],
      [2600, true],
    ],
  );
  assert.deepEqual([responses[0].time, responses[0].model], [ts, MODEL]);
  assert.match(found.notes.map(({ message }) => message).join("\n"), /^.*left out older turns.*$/);
});

test("Cline: the last provider chooses the dialect", async () => {
  for (const [providerId, modelId, dialect] of [
    ["openai-native", "gpt-5", "openai-responses"],
    ["gemini", "gemini-2.5-pro", "gemini"],
    ["openrouter", "anthropic/claude-sonnet-4.5", "openai-chat"],
  ]) {
    const source = [TASK, { ...says(call("c1", "ls")), modelInfo: { providerId, modelId } }, user(result("c1", "a"))];
    const { log } = await imported(source);
    const request = await (await log.open("t")).prepare();
    assert.deepEqual([request.dialect, request.model, (await log.check({ source })).ok], [dialect, modelId, true]);
  }
});

test("Cline: the command line's document has a system prompt, whether it is read whole or streamed", async () => {
  for (const bytes of [1, 5 << 20]) {
    const messages = [
      { id: "1", role: "user", content: [text("go")] },
      { ...says(call("c1", "ls")), modelInfo: { id: MODEL, provider: "anthropic" } },
      { role: "user", content: [result("c1", "a".repeat(bytes))] },
    ];
    const document = {
      version: 1,
      updated_at: "2026-04-22T17:42:10Z",
      sessionId: "s1",
      messages,
      system_prompt: "Be brief.",
    };
    const { log, result: found } = await imported(JSON.stringify(document));
    const { settings } = await (await log.open("t")).stats();
    assert.deepEqual(
      [found.format, found.counts.toolResults, settings.model, settings.system],
      ["cline", 1, MODEL, "Be brief."],
    );
  }
});
