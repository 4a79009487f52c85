// The real pi behind the proxy. The file starts itself again in a network namespace that has only loopback.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { enginesEnv, node22 } from "../support/engines.mjs";
import { findProgram, needs } from "../support/environment.mjs";
import { binary } from "../support/host.mjs";
import { run } from "../support/process.mjs";
import { installPi, pi } from "../support/programs.mjs";
import { testAgents } from "./agent-scenarios.mjs";

const AGENTS = {
  "pi on Messages": { program: pi("anthropic-messages", "claude-sonnet-4-5"), sendsId: false },
  "pi on Chat": { program: pi("openai-completions", "uncatalogued"), sendsId: false },
  "pi on Responses": { program: pi("openai-responses", "gpt-5.5"), sendsId: true },
};

function testInNamespace() {
  const [unshare, ip] = ["unshare", "ip"].map((name) => findProgram(name, ["/usr/sbin", "/sbin"]));
  const isolated = ["--map-root-user", "--net", "/bin/sh", "-c", '"$0" link set lo up && exec "$@"', ip];
  const canIsolate = unshare && ip && spawnSync(unshare, [...isolated, "true"], { env: {} }).status === 0;
  const options = { ...needs("Node 22", node22), ...needs("a network namespace", canIsolate) };
  test("the real pi works through the proxy in its three dialects", options, async (t) => {
    const env = { ...enginesEnv, TURNLOG_BINARY: binary, TURNLOG_TEST_PI: installPi() };
    const again = [process.execPath, "--test-reporter=spec", fileURLToPath(import.meta.url)];
    const { code, stdout, stderr } = await run(unshare, [...isolated, ...again], { env });
    assert.equal(code, 0, stdout + stderr);
    for (const [, line] of stdout.matchAll(/ℹ (pi on .*)/g)) t.diagnostic(line);
  });
}

if (process.env.TURNLOG_TEST_PI) testAgents(AGENTS);
else testInNamespace();
