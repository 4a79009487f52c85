import assert from "node:assert/strict";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { node22 } from "../support/engines.mjs";
import { needs, temporaryFolder } from "../support/environment.mjs";
import { installPi } from "../support/programs.mjs";
import { startProvider } from "../support/provider/index.mjs";
import { machine } from "./support.mjs";

test(
  "the real pi is recorded, resumed read-only, and told the thread once it is lost",
  needs("Node 22", node22),
  async (t) => {
    const provider = await startProvider([
      { calls: [{ name: "read", input: { path: "bird.txt" } }] },
      "It is a heron.",
      { calls: [{ name: "write", input: { path: "written.txt", content: "x" } }] },
      "I cannot write.",
      "Still a heron.",
      { error: { status: 400, message: "Out of credit" } },
    ]);
    t.after(provider.close);
    const piFolder = temporaryFolder();
    const local = {
      baseUrl: `${provider.url}/v1`,
      api: "openai-completions",
      apiKey: "test",
      models: [{ id: "small" }],
    };
    writeFileSync(join(piFolder, "models.json"), JSON.stringify({ providers: { local } }));
    const pi = { command: [node22, installPi(), "--mode", "json"], args: ["--provider", "local", "--model", "small"] };
    const here = machine([], { config: { pi } });
    writeFileSync(join(here.folder, "bird.txt"), "a grey heron");
    const ask = async (prompt, ...flags) => {
      const env = { PI_CODING_AGENT_DIR: piFolder, PI_OFFLINE: "1" };
      const { stdout, stderr } = await here.run("pi", prompt, ["--json", ...flags], { env });
      assert.deepEqual(provider.breaches, []);
      return { ...JSON.parse(stdout || assert.fail(stderr)), stderr, sent: provider.requests.at(-1)?.messages };
    };

    const first = await ask("@bird.txt --help: what is in it?", "--read-only");
    assert.deepEqual([first.status, first.text], ["completed", "It is a heron."], first.stderr);
    assert.equal(first.sent[0].text, "@bird.txt --help: what is in it?");
    assert.match(await here.turnlog.text(["show", "work"]), /→ read {"path":"bird.txt"}\n +← a grey heron/);

    const second = await ask("Write it down.");
    assert.deepEqual([second.resumed, second.sessionId], [true, first.sessionId]);
    assert.deepEqual([second.sent[3].text, second.sent[4].text], ["It is a heron.", "Write it down."]);
    assert.equal(existsSync(join(here.folder, "written.txt")), false);

    rmSync(join(piFolder, "sessions"), { recursive: true });
    const third = await ask("Which bird was it?");
    assert.deepEqual([third.status, third.resumed, third.sent.length], ["completed", false, 1]);
    assert.match(third.stderr, /once more from scratch/);
    assert.match(third.sent[0].text, /a grey heron[^]*Which bird was it\?$/);

    const fourth = await ask("Go on.");
    assert.deepEqual([fourth.status, fourth.resumed, provider.requests.length], ["failed", true, 6]);
    assert.match(fourth.error, /Out of credit/);
  },
);
