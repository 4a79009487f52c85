import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Turnlog } from "turnlog";
import { fileStore } from "turnlog/file";
import { root, temporaryFolder } from "../support/environment.mjs";
import { SHORT_LIVED, startNode } from "../support/process.mjs";
import { startProvider } from "../support/provider/index.mjs";
import { compile } from "../support/typescript.mjs";

const SOURCE = join(root, "examples/coding-agent");
const MODELS = ["claude", "openaiChat", "openaiResponses", "gemini"];
const TASK = "Add port 8080 to the settings.";
const REVIEW = "Check the settings file.";
const VERDICT = "The file is in order.";
const ANSWER = "The port is set, and the reviewer agrees.";

const sources = Object.fromEntries(
  ["agent.ts", "models.ts", "typed.ts"].map((name) => [name, readFileSync(join(SOURCE, name), "utf8")]),
);
const compiled = await compile(sources);

/** Like a model, it answers from the conversation alone, so it can be asked the same thing again. */
function model({ messages }) {
  const made = messages.flatMap((message) => message.calls).length;
  const read = { name: "read", input: { path: "settings.ini" } };
  if (messages[0].text === REVIEW) return [{ calls: [read] }, VERDICT][made];
  return [
    { reasoning: "I should look before I change anything.", text: "Let me read the settings first.", calls: [read] },
    { calls: [{ name: "add_line", input: { path: "settings.ini", line: "port=8080" } }] },
    { calls: [{ name: "review", input: { task: REVIEW } }] },
    ANSWER,
  ][made];
}

async function project(t, name) {
  const folder = temporaryFolder();
  const provider = await startProvider(model);
  t.after(provider.close);
  writeFileSync(join(folder, "settings.ini"), "host=localhost\n");
  return { provider, job: { model: name, origin: provider.url, folder } };
}

const start = (jobs) =>
  startNode([
    SHORT_LIVED,
    join(root, "tests/examples/killable-agent.mjs"),
    JSON.stringify({ compiled, task: TASK, jobs }),
  ]).finished;

/** Runs the agent to its end in each project. One process does them all, since loading the SDKs is the slow part. */
async function finish(projects, options) {
  const { code, stdout, stderr } = await start(projects.map(({ job }) => ({ ...job, ...options })));
  assert.equal(code, 0, stderr);
  return JSON.parse(stdout).map((outcome, index) => {
    const { provider, job } = projects[index];
    const { messages } = provider.requests.at(-1);
    assert.deepEqual(provider.breaches, []);
    return {
      ...outcome,
      folder: job.folder,
      lines: readFileSync(join(job.folder, "settings.ini"), "utf8").split("port=8080\n").length - 1,
      results: messages.flatMap((message) => message.results).map((result) => result.text),
      verdicts: messages.filter((message) => message.text.includes(VERDICT)).length,
    };
  });
}

test("the agent is written with no cast", () => {
  for (const text of Object.values(sources))
    assert.doesNotMatch(text.replace(/\/\/.*/g, ""), /\bas [\w{[]|\bany\b|\w!\W/);
});

for (const name of MODELS) {
  test(`the agent streams, asks for approval and hears from its sub-agent: ${name}`, async (t) => {
    const [{ folder, answer, asked, shown, lines, results, verdicts }] = await finish([await project(t, name)]);
    assert.deepEqual(
      { answer, asked, lines, verdicts },
      { answer: ANSWER, asked: ["add_line"], lines: 1, verdicts: 1 },
    );
    assert.equal(shown.join(""), `Let me read the settings first.${VERDICT}${ANSWER}`);
    assert.ok(shown.length > 3);
    assert.match(results[0], /host=localhost/);

    const { sessions } = await new Turnlog({ store: fileStore(join(folder, ".sessions")) }).list();
    assert.deepEqual(sessions.map(({ parent }) => parent?.thread).sort(), ["main", undefined]);
  });
}

test("a denied call does not run, and the model is told", async (t) => {
  const [{ lines, results }] = await finish([await project(t, "claude")], { denies: true });
  assert.equal(lines, 0);
  assert.match(results[1], /denied/i);
});

test("killed at each step and restarted, the agent finishes and no tool runs twice", async (t) => {
  const [{ steps }] = await finish([await project(t, "claude")]);
  assert.ok(steps > 30, `only ${steps} steps`);
  const projects = [];
  while (projects.length < steps) {
    // The providers take turns, and one run of each dies at a time.
    const round = MODELS.slice(0, steps - projects.length).map(async (name, index) => {
      const killAt = projects.length + index + 1;
      const killed = await project(t, name);
      assert.equal((await start([{ ...killed.job, killAt }])).signal, "SIGKILL", `step ${killAt}`);
      return killed;
    });
    projects.push(...(await Promise.all(round)));
  }
  const outcomes = await finish(projects);
  outcomes.forEach(({ answer, lines, results, verdicts }, index) => {
    const step = index + 1;
    assert.deepEqual({ step, answer, verdicts }, { step, answer: ANSWER, verdicts: 1 });
    // Only a kill between the admission and the result leaves it open whether the line was added.
    assert.ok(
      lines === 1 || (lines === 0 && /interrupted|unknown/i.test(results[1])),
      `${step}: ${lines}, ${results[1]}`,
    );
  });
  t.diagnostic(`${steps} steps`);
});
