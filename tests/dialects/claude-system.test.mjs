// Claude's later system messages, and the betas that a replayed history needs.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assistant, toolUse, user } from "../support/sessions.mjs";
import { kindsOf, requestFor, sent, TARGETS } from "./support.mjs";

const CLAUDE = { dialect: "anthropic", model: "claude-opus-5-5", tools: [{ name: "read" }, { name: "write" }] };
const system = (content, more) => ({ role: "system", content, ...more });
const change = (type, name) => ({ type, tool: { type: "tool_reference", name } });
const defined = (definition) => ({ type: "tool_addition", tool: { type: "tool_definition", definition } });

const [ASK, REPLY] = [user("Hello."), assistant("Hi.")];
const LOW = { output_config: { effort: "low" } };
const EFFORT = system([], LOW);
const REMINDER = system("Be brief.", { clear_at: "next_user_message" });
const REMOVAL = system([change("tool_removal", "write")]);
const DEFINITION = system([defined({ name: "draw", input_schema: { type: "object" } })]);
const replyWith = (...blocks) => [ASK, assistant([...blocks, { type: "text", text: "Hi." }]), ASK];
const mcpCall = (...content) => [
  { type: "mcp_tool_use", id: "m1", name: "find", server_name: "docs", input: {} },
  { type: "mcp_tool_result", tool_use_id: "m1", content },
];
const FALLBACK = { type: "fallback", from: { model: "claude-fable-5-1" }, to: { model: "claude-opus-5-5" } };
const LISTING = { type: "mcp_tool_listing", mcp_server_name: "docs", tools: [] };

/** Histories that are sent as they are, the betas of each, and `extra`. */
const TAKEN = {
  "text after the user's": [[ASK, system("Only read.")], undefined],
  "an effort before the first message": [[EFFORT, ASK], "mid-conversation-output-config-2026-07-01"],
  "an effort after the assistant's": [[ASK, REPLY, EFFORT, ASK], "mid-conversation-output-config-2026-07-01"],
  "an effort between two of the user's": [[ASK, EFFORT, ASK], "mid-conversation-output-config-2026-07-01"],
  "an effort with no content": [[ASK, { role: "system", ...LOW }], "mid-conversation-output-config-2026-07-01"],
  "an effort beside text": [[ASK, system("Hurry.", LOW), REPLY, ASK], "mid-conversation-output-config-2026-07-01"],
  "a reminder that has expired": [[ASK, REMINDER, REPLY, ASK], "mid-conversation-system-clear-at-2026-08-21"],
  "a reminder after a result": [
    [ASK, assistant([toolUse("a", "read")]), user([{ type: "tool_result", tool_use_id: "a", content: "7" }]), REMINDER],
    "mid-conversation-system-clear-at-2026-08-21",
  ],
  "a tool's removal": [[ASK, REMOVAL], "mid-conversation-tool-changes-2026-07-01"],
  "a removal under the caller's wider beta": [
    [ASK, REMOVAL],
    "inline-tools-2026-09-15",
    { betas: ["inline-tools-2026-09-15"] },
  ],
  "a tool's definition, and its removal": [
    [ASK, DEFINITION, REPLY, ASK, system([change("tool_removal", "draw")])],
    "inline-tools-2026-09-15",
  ],
  "an MCP toolset's definition": [
    [ASK, system([defined({ type: "mcp_toolset", mcp_server_name: "docs" })])],
    "mcp-client-2026-09-15,inline-tools-2026-09-15",
  ],
  "a summary with changes of tools": [
    [assistant([{ type: "compaction", content: "So far.", signature: "c2ln", tool_changes: REMOVAL.content }]), ASK],
    "compact-2026-09-04,inline-tools-2026-09-15",
  ],
  "a fallback": [replyWith(FALLBACK), "server-side-fallback-2026-06-01"],
  "a fallback to the default model": [replyWith(FALLBACK), "server-side-fallback-2026-07-01", { fallbacks: "default" }],
  "an MCP call": [replyWith(...mcpCall()), "mcp-client-2025-11-20"],
  "an MCP listing": [replyWith(LISTING, ...mcpCall()), "mcp-client-2026-09-15"],
  "an image from an MCP tool": [replyWith(LISTING, ...mcpCall({ type: "image", source: {} })), "mcp-client-2026-11-21"],
  "an advisor's result": [
    replyWith(
      { type: "server_tool_use", id: "s1", name: "advisor", input: {} },
      { type: "advisor_tool_result", tool_use_id: "s1", content: {} },
    ),
    "advisor-tool-2026-03-01",
  ],
};

for (const [name, [messages, betas, extra]] of Object.entries(TAKEN)) {
  test(`${name} is sent as it is, with its betas`, async () => {
    const request = await requestFor({ ...CLAUDE, extra }, messages);
    assert.deepEqual([sent(request), kindsOf(request), request.headers["anthropic-beta"]], [messages, [], betas]);
  });
}

const OPUS_4_8 = { model: "claude-opus-4-8" };
/** The history, what is sent of it, the repairs, and other settings. */
const MENDED = {
  "an effort for a model that takes none": [[ASK, EFFORT], [ASK], ["foreign-part"], OPUS_4_8],
  "such an effort beside text": [[ASK, system("Hurry.", LOW)], [ASK, system("Hurry.")], ["foreign-part"], OPUS_4_8],
  "an effort where the profile takes none": [
    [ASK, EFFORT],
    [ASK],
    ["foreign-part"],
    { profile: { effortMessages: false } },
  ],
  "an expiry beside a change of tools": [
    [ASK, { ...REMOVAL, clear_at: "next_user_message" }],
    [ASK, REMOVAL],
    ["foreign-part"],
  ],
  "a change of tools before the first message": [[REMOVAL, ASK], [ASK], ["system-message", "foreign-part"]],
  "the removal of a tool that is not declared": [[ASK, REMOVAL], [ASK], ["spent-item"], { tools: [{ name: "read" }] }],
  "an effort beside blank text": [[ASK, REPLY, system("", LOW), ASK], [ASK, REPLY, EFFORT, ASK], ["blank-text"]],
  "a message that sets nothing": [[ASK, system([], { output_config: {} })], [ASK], ["foreign-part"]],
};

for (const [name, [messages, expected, kinds, settings]] of Object.entries(MENDED)) {
  test(`${name} is mended and reported`, async () => {
    const request = await requestFor({ ...CLAUDE, ...settings }, messages);
    assert.deepEqual([sent(request), kindsOf(request)], [expected, kinds]);
  });
}

for (const [name, target] of Object.entries(TARGETS).filter(([, { model }]) => model !== CLAUDE.model)) {
  test(`${name} is sent no effort, expiry or change of tools, and each is reported`, async () => {
    for (const message of [EFFORT, REMINDER, REMOVAL]) {
      for (const messages of [
        [message, ASK],
        [ASK, message],
      ]) {
        const { params, headers, report } = await requestFor(target, messages, "anthropic");
        assert.doesNotMatch(JSON.stringify([params, headers]), /effort|clear_at|tool_removal|anthropic-beta/);
        assert.match(report.repairs.find(({ kind }) => kind === "foreign-part").message, /system message/);
        assert.equal(JSON.stringify(params).includes("Be brief."), message === REMINDER);
      }
    }
  });
}
