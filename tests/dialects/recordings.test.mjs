// What a provider has accepted is sent again as it was.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { needsShared, shared } from "../support/environment.mjs";
import { TARGETS, assertValid, messagesOf, requestFor, sent, withoutMarkers } from "./support.mjs";

// Each file's dialect, and how many of its requests come back changed under each rule.
const FILES = {
  "anthropic-messages": { dialect: "anthropic", exceptions: { "call-id A5": 2 } },
  "openai-chat": { dialect: "openai-chat", exceptions: {} },
  "openai-responses": { dialect: "openai-responses", exceptions: { "covered R9": 1 } },
  gemini: { dialect: "gemini", exceptions: {} },
};

function* accepted(file) {
  const lines = readFileSync(shared(`corpus/api-pairs/pydantic-ai-${file}.jsonl`), "utf8")
    .trim()
    .split("\n");
  for (const { source, model, request } of lines.map((line) => JSON.parse(line))) {
    const { previous_response_id, conversation, store } = request;
    const messages = messagesOf(request);
    if (Array.isArray(messages) && messages.length > 0)
      yield { source, model, messages, extra: { previous_response_id, conversation, store } };
  }
}

/** The rules under which the history is changed, or null if it is not. */
async function changes(target, messages) {
  const request = await requestFor(target, messages);
  if (JSON.stringify(sent(request)) === JSON.stringify(withoutMarkers(messages))) return null;
  return [...new Set(request.report.repairs.map(({ kind, rule }) => `${kind} ${rule}`))].join(", ");
}

for (const [file, { dialect, exceptions }] of Object.entries(FILES)) {
  test(`accepted ${dialect} histories come back unchanged`, needsShared(), async (t) => {
    const changed = {};
    let count = 0;
    for (const { source, model, messages, extra } of accepted(file)) {
      const rules = await changes({ dialect, model, extra, window: 1_000_000 }, messages).catch((error) => error.code);
      count += 1;
      if (rules === null) continue;
      changed[rules] = (changed[rules] ?? 0) + 1;
      t.diagnostic(`${rules}: ${model}, ${source}`);
    }
    t.diagnostic(`${count} histories`);
    assert.ok(count > 100);
    assert.deepEqual(changed, exceptions);
  });

  test(`accepted ${dialect} histories are valid for every other target`, needsShared(), async () => {
    for (const { source, messages } of accepted(file)) {
      if (messages.length < 2) continue;
      for (const target of Object.values(TARGETS))
        assertValid(target, await requestFor(target, messages, dialect), source);
    }
  });
}
