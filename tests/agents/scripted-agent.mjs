// Stands in for an agent's CLI. It notes how it was started, then plays the step that the test left for it.
import { spawn } from "node:child_process";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

const [folder, ...args] = process.argv.slice(2);
const starts = join(folder, "starts.jsonl");
const count = existsSync(starts) ? readFileSync(starts, "utf8").split("\n").length - 1 : 0;
const step = JSON.parse(readFileSync(join(folder, "steps.json"), "utf8"))[count];
const idle = ["--eval", "setTimeout(() => {}, 60_000)"];
const helper = step.helper ? spawn(process.execPath, idle, { stdio: "inherit" }) : undefined;
helper?.unref();

const start = { args, stdin: readFileSync(0, "utf8"), env: process.env, pid: process.pid, helper: helper?.pid };
appendFileSync(starts, `${JSON.stringify(start)}\n`);
process.stderr.write(step.stderr ?? "");
process.stdout.write(step.stdout ?? "");
process.exitCode = step.code;
if (step.hangs) setTimeout(() => {}, 60_000);
