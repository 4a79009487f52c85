// `make test-local-model`: a conversation with a real llama.cpp server, far longer than its window.
import assert from "node:assert/strict";
import { test } from "node:test";
import { commandLine } from "../support/host.mjs";
import { message, startLlama, WINDOW } from "../support/llama.mjs";

test("chat outlasts the window and a restart, and the server's cache serves it between compactions", async (t) => {
  const [url, turnlog] = [`${(await startLlama(t)).url}/v1`, commandLine()];
  const chat = async (firstDay, flags) => {
    const input = Array.from({ length: 16 }, (_, index) => `${message(firstDay + index)}\n`).join("");
    const { code, stdout, stderr } = await turnlog.run(["chat", "diary", "--url", url, "--json", ...flags], { input });
    assert.equal(code, 0, stderr);
    return stdout.trim().split("\n").map(JSON.parse);
  };
  const events = [
    ...(await chat(1, ["--model", "smollm2", "--window", String(WINDOW), "--max-output", "32"])),
    ...(await chat(17, [])),
  ];

  const answers = events.filter((event) => !event.type);
  const compactions = events.filter(({ type, seq }) => type === "compaction-end" && seq);
  t.diagnostic(`input/cached: ${answers.map(({ usage }) => `${usage.input}/${usage.cached}`).join(" ")}`);
  t.diagnostic(`compactions: ${compactions.map((it) => `${it.source} ${it.reason ?? ""} #${it.seq}`).join(", ")}`);
  assert.equal(answers.filter(({ text, usage }) => text && usage.input + usage.output <= WINDOW).length, 32);
  assert.ok(compactions.length >= 2);
  // A compaction that lands while an answer is on its way changes the request after that one. And the server has one
  // cache, which a summary in the background takes before its compaction lands.
  const starts = [...events.keys()].filter((at) => events[at].type === "compaction-start");
  const spans = starts.map((from) => [
    from,
    events.findIndex(({ type }, at) => at > from && type === "compaction-end"),
  ]);
  const isUndisturbed = (at) =>
    !spans.some(([from, to]) => from < events.indexOf(answers[at]) && (to < 0 || to > events.indexOf(answers[at - 2])));
  const followers = [...answers.keys()].filter((at) => at > 0 && isUndisturbed(at));
  const cached = followers.filter((at) => answers[at].usage.cached >= answers[at - 1].usage.input - 1);
  t.diagnostic(`${cached.length} of ${followers.length} requests between compactions had the whole last one cached`);
  assert.ok(followers.length >= 16);
  assert.deepEqual(cached, followers);
});
