// Starts programs under test with an empty environment and a temporary home, so that they find no key or setting.
import { spawn } from "node:child_process";
import { root, temporaryFolder } from "./environment.mjs";

/** For a Node that lives too briefly to gain from optimising its WebAssembly, which is much of its cost. */
export const SHORT_LIVED = "--liftoff-only";

const running = new Set();
process.on("exit", () => running.forEach((child) => child.kill("SIGKILL")));

/**
 * Starts the program at the full path `program`. The child's `finished` resolves to
 * `{ code, signal, stdout, stderr }`. Standard input is `input`, or stays open if that is null.
 */
export function start(program, args = [], { env, input = "", cwd = root, ...options } = {}) {
  const child = spawn(program, args, { cwd, env: { HOME: temporaryFolder(), ...env }, ...options });
  const output = { stdout: "", stderr: "" };
  running.add(child);
  for (const name of ["stdout", "stderr"])
    child[name]?.setEncoding("utf8").on("data", (text) => (output[name] += text));
  // A program may exit without reading its input.
  child.stdin?.on("error", () => {});
  if (input !== null) child.stdin?.end(input);
  child.finished = new Promise((resolve, reject) => {
    child.on("error", reject).on("close", (code, signal) => {
      running.delete(child);
      resolve({ code, signal, ...output });
    });
  });
  return child;
}

/** Runs a program to its end. */
export const run = (program, args, options) => start(program, args, options).finished;

/** `node` is the path of another Node than this one. */
export const startNode = (args, { node = process.execPath, ...options } = {}) => start(node, args, options);

/** Runs Node to its end and gives its standard output. Throws unless it exits with 0. */
export async function runNode(args, options) {
  const { code, signal, stdout, stderr } = await startNode(args, options).finished;
  if (code !== 0) throw new Error(`node ${args.join(" ")} ended with ${signal ?? code}:\n${stdout}${stderr}`);
  return stdout;
}

/** Runs the text of a module, which can import "turnlog", as `runNode` does. */
export const runScript = (source, { flags = [], ...options } = {}) =>
  runNode([...flags, "--input-type=module", "--eval", source], options);
