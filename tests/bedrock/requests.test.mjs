// What Bedrock is sent for a history, and what other providers are sent for one of Bedrock's.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { Turnlog, memoryStore } from "turnlog";
import { sign } from "../support/provider/common.mjs";
import { bodyOf, failsWith } from "../support/sessions.mjs";
import { CLAUDE, LLAMA, NOVA, PDF, PNG, POINT, dialect, open, prepared } from "./support.mjs";
import { assistant, blocks, call, document, image, inBucket, result, user } from "./support.mjs";

const go = user("Go.");
const asked = [go, assistant(call("a"))];
const thought = { reasoningContent: { reasoningText: { text: "Hm.", signature: sign("Hm.") } } };
const video = { video: { format: "mp4", source: inBucket } };
const ranByBedrock = [call("s", { type: "server_tool_use" }), result("s", [{ json: {} }], { type: "nova_result" })];
const cited = { citationsContent: { content: [{ text: "Cited." }], citations: [{ title: "A" }] } };
const guarded = { guardContent: { text: { text: "Guarded.", qualifiers: ["query"] } } };
const unmarked = { profile: { cacheMarkers: false } };
const note = (what, why) => `[${what} is left out: ${why}.]`;

describe("a valid history is sent as it is", () => {
  const cases = {
    "reasoning, open and redacted": [
      [go, assistant(thought, { reasoningContent: { redactedContent: "AAEC" } }, "So."), go],
    ],
    "guarded text and images, and citations": [[user(guarded, { guardContent: image() }), assistant(cited), go]],
    "an error that holds JSON": [[...asked, user(result("a", [{ json: { code: 1 } }], { status: "error" }))]],
    "the user's words after a result": [[...asked, user(result("a"), "And?"), go]],
    "a video in a bucket": [[user("See.", video)], { model: NOVA }],
    "a tool that Bedrock ran": [[go, assistant(...ranByBedrock, "Done."), go], { model: NOVA }],
    "Kimi's ids": [
      [go, assistant(call("functions.ls:0")), user(result("functions.ls:0"))],
      { model: "moonshot.kimi-k2-thinking" },
    ],
  };
  for (const [name, [messages, settings]] of Object.entries(cases)) {
    test(name, async () => {
      const { body, repairs } = await prepared(messages, { ...unmarked, ...settings });
      assert.deepEqual([body.messages, repairs], [messages, []]);
    });
  }
});

describe("a history that Bedrock would refuse is repaired", () => {
  const cases = {
    "documents get plain names of their own": {
      history: [
        user("A", document("Q3  report.pdf"), document("報告")),
        assistant(call("a")),
        user(result("a", [document("Q3 report.pdf")])),
      ],
      sent: [
        user("A", document("Q3 report pdf"), document("Document")),
        assistant(call("a")),
        user(result("a", [document("Q3 report pdf (2)")])),
      ],
      repairs: ["document-name", "document-name"],
    },
    "a document gets a text beside it": {
      history: [user(document("A"))],
      sent: [user("(A document is attached.)", document("A"))],
      repairs: ["bare-document"],
    },
    "of more than five documents the oldest go": {
      history: [user("See.", ...[..."ABCDEF"].map((name) => document(name)))],
      sent: [
        user(
          "See.",
          ...[..."AB"].map((name) => note(`A file (${name})`, "the conversation holds too many")),
          ...[..."CDEF"].map((name) => document(name)),
        ),
      ],
      repairs: ["media"],
    },
    "formats are those that Bedrock knows": {
      history: [user("See.", image({ bytes: PNG }, "jpg"), document("A", "json", btoa("{}")))],
      sent: [user("See.", image(), document("A", "txt", btoa("{}")))],
      repairs: ["media-type"],
    },
    "the space between two passages joins the first": {
      history: [go, assistant("A.", " ", cited, " ", cited), go],
      sent: [
        go,
        assistant("A. ", { citationsContent: { ...cited.citationsContent, content: [{ text: "Cited. " }] } }, cited),
        go,
      ],
      repairs: ["blank-text"],
    },
    "a response with calls is one message": {
      history: [go, assistant(call("a")), assistant(call("b")), user(result("a"), result("b"))],
      sent: [go, assistant(call("a"), call("b")), user(result("a"), result("b"))],
      repairs: ["role-order"],
    },
    "a model that takes no prefill gets no text after a call": {
      model: "us.anthropic.claude-opus-4-8",
      history: [go, assistant(thought, "A.", call("a"), "B."), user(result("a"))],
      sent: [go, assistant(thought, "A.", "B.", call("a")), user(result("a"))],
      repairs: ["text-order"],
    },
    "Llama's calls have a turn to themselves": {
      model: LLAMA,
      history: [go, assistant("A.", call("a")), user(result("a"))],
      sent: [go, assistant("A."), user("(Continue.)"), assistant(call("a")), user(result("a"))],
      repairs: ["text-order", "role-order"],
    },
    "results share one message": {
      history: [go, assistant(call("a"), call("b")), user(result("a")), user(result("b"))],
      sent: [go, assistant(call("a"), call("b")), user(result("a"), result("b"))],
      repairs: ["moved-result"],
    },
    "a result's JSON is an object, and it holds no cache point": {
      history: [...asked, user(result("a", [{ json: [1] }, POINT]))],
      sent: [...asked, user(result("a", ["[1]"]))],
      repairs: ["result-shape"],
    },
    "content is a list, and a call has no type": {
      history: [
        { role: "user", content: "Go.", metadata: {} },
        assistant(call("a", { type: "tool_use" })),
        user(result("a")),
      ],
      sent: [...asked, user(result("a"))],
      repairs: ["fields", "fields"],
    },
    "unsigned reasoning and half of Bedrock's own tool are left out": {
      history: [go, assistant({ reasoningContent: { reasoningText: { text: "Hm." } } }, ranByBedrock[0], "So."), go],
      sent: [go, assistant("So."), go],
      repairs: ["unsigned-reasoning", "server-tool"],
    },
    "Claude gets no video, and no image in a bucket": {
      history: [user(video, image(inBucket))],
      sent: [user(note("A file", "this model cannot fetch it"), note("An image", "this model cannot fetch it"))],
      repairs: ["media"],
    },
    "Nova starts with the user, and gets a result's document after it": {
      model: NOVA,
      history: [assistant("Hello."), ...asked, user(result("a", ["ok", image(), document("A")]))],
      sent: [
        user("(The conversation begins.)"),
        assistant("Hello."),
        ...asked,
        user(result("a", ["ok", image()])),
        user("[Attached by the tool call a]", document("A")),
      ],
      repairs: ["role-order", "result-media"],
    },
    "Llama's results have a turn to themselves": {
      model: LLAMA,
      history: [...asked, user(result("a"), "And?")],
      sent: [...asked, user(result("a")), assistant("(No reply.)"), user("And?")],
      repairs: ["moved-result", "role-order"],
    },
    "Palmyra is told of an error in words": {
      model: "us.writer.palmyra-x5-v1:0",
      history: [...asked, user(result("a", ["denied"], { status: "error" }))],
      sent: [...asked, user(result("a", ["Error:", "denied"]))],
      repairs: ["result-shape"],
    },
    "where roles must alternate, results count as the user's turn": {
      profile: { alternateRoles: true },
      history: [...asked, user(result("a")), go, go],
      sent: [...asked, user(result("a")), assistant("(No reply.)"), go, assistant("(No reply.)"), go],
      repairs: ["role-order", "role-order"],
    },
  };
  for (const [name, { history, sent, repairs, model = CLAUDE, profile }] of Object.entries(cases)) {
    test(name, async () => {
      const made = await prepared(history, { model, profile: { cacheMarkers: false, ...profile } });
      assert.deepEqual([made.body.messages, made.repairs], [sent, repairs]);
    });
  }

  test("calls come with a toolConfig, even if no tool is declared", async () => {
    const settings = { tools: [], extra: { toolConfig: { toolChoice: { auto: {} } } } };
    assert.equal((await prepared([go], settings)).body.toolConfig, undefined);
    const { request, body, repairs } = await prepared([...asked, user(result("a"))], settings);
    assert.deepEqual([body.toolConfig.tools.length, repairs], [1, ["stand-in-tool"]]);
    assert.deepEqual(request.params.toolConfig, body.toolConfig);
  });
});

describe("translation", () => {
  test("Bedrock's blocks reach Claude's own API", async () => {
    const history = [
      user(guarded, POINT, image(), document("A"), { document: { name: "B", source: { text: "Plain." } } }),
      assistant(thought, cited, call("a")),
      user(result("a", [{ json: { n: 1 } }], { status: "error" })),
    ];
    const { body, repairs } = await prepared(history, {
      dialect: "anthropic",
      model: "claude-sonnet-4-5",
      ...unmarked,
    });
    const text = (words) => ({ type: "text", text: words });
    const source = (media_type, data) => ({ type: "base64", media_type, data });
    assert.deepEqual(
      body.messages.map(({ content }) => content),
      [
        [
          text("Guarded."),
          { type: "image", source: source("image/png", PNG) },
          { type: "document", source: source("application/pdf", PDF), title: "A" },
          text("Plain."),
        ],
        [text("Cited."), { type: "tool_use", id: "a", name: "ls", input: {} }],
        [{ type: "tool_result", tool_use_id: "a", content: '{"n":1}', is_error: true }],
      ],
    );
    assert.deepEqual(repairs, ["foreign-reasoning"]);
  });

  test("files get their formats, and only a URL in S3 is passed on", async () => {
    const file = (mediaType, data, filename) => ({ type: "file", mediaType, data, filename });
    const content = [
      file("text/csv", "YSxi", "a.csv"),
      file("video/quicktime", "AAAA"),
      file("image/png", "s3://bucket/key"),
      file("image/png", "https://example.com/a.png"),
    ];
    const { body } = await prepared([{ role: "user", content }], { from: "ai-sdk", model: NOVA, ...unmarked });
    assert.deepEqual(body.messages[0].content.slice(0, 3), [
      document("a csv", "csv", "YSxi"),
      { video: { format: "mov", source: { bytes: "AAAA" } } },
      image(inBucket),
    ]);
    assert.match(body.messages[0].content[3].text, /^\[An image \(https:\/\/example.com\/a.png\) is left out/);
  });

  test("a tool's value is sent in the block that fits it", async () => {
    const cases = [
      [{ n: 1 }, [{ json: { n: 1 } }]],
      [[1, 2], ["[1,2]"]],
      [[{ type: "text", text: "MCP" }], ["MCP"]],
      [blocks(["A", { json: { n: 1 } }, image()]), ["A", { json: { n: 1 } }, image()]],
    ];
    for (const [value, content] of cases) {
      const session = await open(unmarked);
      await session.append(asked);
      await session.appendToolResult("a", value);
      assert.deepEqual(bodyOf(await session.prepare()).messages.at(-1), user(result("a", content)));
    }
  });

  test("a block of a new kind stays with Bedrock", async () => {
    const session = await open(unmarked);
    await session.append(user("Go.", { hologram: { a: 1 } }));
    assert.deepEqual(bodyOf(await session.prepare()).messages, [user("Go.", { hologram: { a: 1 } })]);
    const other = await session.prepare({ dialect: "openai-chat", model: "gpt-5" });
    assert.deepEqual(bodyOf(other).messages, [{ role: "user", content: "Go." }]);
  });
});

describe("the rest of a request", () => {
  test("the model is in the path and in the parameters, and not in the body", async () => {
    const model = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/abc123";
    const { request, body } = await prepared([go], { model, tools: [] });
    assert.equal(request.path, `/model/${encodeURIComponent(model)}/converse`);
    assert.deepEqual([body, request.params], [{ messages: [go] }, { modelId: model, messages: [go] }]);
    const streamed = await prepared([go], { extra: { stream: true, modelId: model } });
    assert.deepEqual([streamed.request.path, streamed.request.params.stream], [`${request.path}-stream`, undefined]);
    await failsWith("invalid_argument", prepared([go], { model: ".." }));
  });

  test("the system prompt, tools and `extra` go to their places", async () => {
    const { body } = await prepared([{ role: "system", content: [{ text: "More." }] }, go], {
      system: "Be brief.",
      maxOutput: 100,
      tools: [{ name: "ls", description: "" }, { native: { systemTool: { name: "nova_grounding" } } }],
      extra: { temperature: 0, top_k: 5, inferenceConfig: { topP: 1 }, toolConfig: { toolChoice: { any: {} } } },
      ...unmarked,
    });
    const toolSpec = { name: "ls", inputSchema: { json: { type: "object", properties: {} } } };
    assert.deepEqual(body, {
      messages: [go],
      system: [{ text: "Be brief.\n\nMore." }],
      inferenceConfig: { maxTokens: 100, temperature: 0, topP: 1 },
      additionalModelRequestFields: { top_k: 5 },
      toolConfig: { tools: [{ toolSpec }, { systemTool: { name: "nova_grounding" } }], toolChoice: { any: {} } },
    });
  });

  test("a thinking budget is kept free in the window, and the limit lies above it", async () => {
    const extra = { additionalModelRequestFields: { thinking: { type: "enabled", budget_tokens: 20_000 } } };
    assert.equal((await prepared([go], { extra })).body.inferenceConfig.maxTokens, 28_192);
    const { message } = await prepared([go], { extra, window: 20_000 }).catch((error) => error);
    assert.match(message, /extra\.additionalModelRequestFields\.thinking\.budget_tokens/);
  });
});

describe("cache points", () => {
  const long = "Be brief. ".repeat(300);
  const hour = { cachePoint: { type: "default", ttl: "1h" } };
  const described = { name: "ls", description: long };
  /** Each point as its list and its index there. */
  const placesIn = ({ toolConfig, system = [], messages }) =>
    Object.entries({ tools: toolConfig.tools, system, ...messages.map(({ content }) => content) })
      .flatMap(([name, list]) => list.flatMap((block, at) => (block.cachePoint ? `${name}.${at}` : [])))
      .sort();
  const ids = Array.from({ length: 12 }, (_, index) => `c${index}`);
  const cases = {
    "Claude's are on the system prompt and at the end": [
      [...asked, user(result("a"))],
      { system: long },
      "2.1 system.1",
    ],
    "or on the tools": [[go], { tools: [described] }, "0.1 tools.1"],
    "a long step has one at its start too": [
      [go, assistant(...ids.map((id) => call(id))), user(...ids.map((id) => result(id)))],
      {},
      "1.1 2.12",
    ],
    "none follows a document that is no PDF": [[user("See.", document("A", "txt", "YQ=="))], {}, "0.1"],
    "Nova's follow a text alone": [
      [...asked, user(result("a"))],
      { model: NOVA, tools: [described, { native: POINT }] },
      "0.1",
    ],
    "a model with no cache gets none, not even the user's": [
      [user("Go.", POINT)],
      { model: LLAMA, system: blocks([long, POINT]) },
      "",
    ],
    "nor does a Claude that is too old": [[go], { model: "anthropic.claude-3-haiku-20240307-v1:0" }, ""],
    "the user's count towards the four": [
      [user("A", POINT, "B", POINT), assistant("C", POINT), go],
      { system: blocks([long, POINT]) },
      "0.1 0.3 1.1 system.1",
    ],
    "the user's come before that on the system prompt": [
      [user("A", POINT, "B", POINT, "C", POINT, "D", POINT)],
      { system: long },
      "0.1 0.3 0.5 0.7",
    ],
    "one of the user's that lasts an hour stays": [[user("A", hour), assistant("B"), go], { system: long }, "0.1 2.1"],
    "of too many the newest stay": [
      [user(..."ABCDE".split("").flatMap((text) => [text, POINT]))],
      {},
      "0.2 0.4 0.6 0.8",
    ],
    "those that follow nothing or reasoning go": [[user(POINT, "A"), assistant(thought, POINT, "B"), go], unmarked, ""],
    "one stays when its message is repaired": [[user(" ", "A", POINT)], unmarked, "0.1"],
  };
  for (const [name, [messages, settings, places]] of Object.entries(cases)) {
    test(name, async () => assert.equal(placesIn((await prepared(messages, settings)).body).join(" "), places));
  }

  test("a result with a point after it is still no message of the user's", async () => {
    const session = await open();
    await session.append([...asked, user(result("a"), POINT)]);
    assert.equal((await session.transcript()).rows.at(-1).role, "tool");
  });
});

describe("import, export and check", () => {
  const toolSpec = {
    name: "ls",
    description: "Lists.",
    inputSchema: { json: { type: "object", properties: { a: { type: "string" } } } },
  };
  const messages = [user("See.", image({ bytes: PNG + "AAAA".repeat(300) })), assistant(call("a")), user(result("a"))];
  const body = { system: blocks(["Be brief.", POINT]), toolConfig: { tools: [{ toolSpec }] }, messages };

  test("the SDK's input comes back from a session, and from a copy of its export", async () => {
    const log = new Turnlog({ store: memoryStore() });
    await log.import({ modelId: CLAUDE, ...body }, "first");
    await log.import(await log.export("first"), "copy");
    const session = await log.open("copy", unmarked);
    const { inferenceConfig: _, ...sent } = bodyOf(await session.prepare());
    assert.deepEqual(sent, body);
    const { tools, system } = bodyOf(await session.prepare({ dialect: "anthropic", model: "claude-sonnet-4-5" }));
    const marked = [{ type: "text", text: "Be brief.", cache_control: { type: "ephemeral" } }];
    assert.deepEqual(
      [system, tools],
      [marked, [{ name: "ls", description: "Lists.", input_schema: toolSpec.inputSchema.json }]],
    );
  });

  test("a bare list is known by its blocks, and judged by Bedrock's rules", async () => {
    const own = async (source) => {
      const { ok, providers } = await new Turnlog().check({ source });
      const found = providers.find((provider) => provider.own);
      return [ok, found.dialect, found.repairs.map(({ rule }) => rule)];
    };
    assert.deepEqual(await own([go]), [true, dialect, []]);
    assert.deepEqual(await own(body), [true, dialect, []]);
    assert.deepEqual(await own([user("See.", document("a.pdf"))]), [false, dialect, ["B10"]]);
  });
});
