// The official Python SDKs, as scripts/setup-python.sh installs them.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { needs, root } from "../support/environment.mjs";
import { commandLine } from "../support/host.mjs";
import { run } from "../support/process.mjs";

const folder = join(root, ".tools/python-sdks");

export const needsSdks = needs("`sh scripts/setup-python.sh python-sdks`", existsSync(join(folder, "installed")));

/** Runs a job of converse.py through `proxy` and stops it. Gives the answers and what the store then holds. */
export async function converse(proxy, job) {
  const input = JSON.stringify({ url: proxy.url, ...job });
  const script = join(root, "tests/proxy/converse.py");
  const { code, stdout, stderr } = await run(join(folder, "bin/python"), [script], { input });
  await proxy.stop("SIGTERM");
  assert.equal(code, 0, `${stderr}\n${proxy.log()}`);
  const turnlog = commandLine(proxy.store);
  const { sessions } = await turnlog.json(["ls"]);
  assert.ok(sessions.length > 0, proxy.log());
  const { thread } = sessions[0].address;
  const [{ rows }, { remedies }] = await Promise.all(["show", "remedies"].map((name) => turnlog.json([name, thread])));
  return { answers: stdout.trim().split("\n").map(JSON.parse), sessions, rows, remedies };
}
