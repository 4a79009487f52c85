// The packed tarball, installed into a fresh project for each runtime, with no bundler configuration.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { extname, join } from "node:path";
import { test } from "node:test";
import { build } from "esbuild";
import { bun, chromium, enginePackages, node22, startChromium, startWorker } from "../support/engines.mjs";
import { needs, root, temporaryFolder } from "../support/environment.mjs";
import { startProvider } from "../support/provider/index.mjs";
import { assertJob, createProject, needsTools, succeed, tool } from "./support.mjs";

const glibc = process.platform === "linux" ? "-glibc" : "";
const deno = tool(`@deno/${process.platform}-${process.arch}${glibc}/deno`);
const QUIET = { DO_NOT_TRACK: "1", DENO_NO_UPDATE_CHECK: "1" };

const ON_FILES = `
  import { Turnlog } from "turnlog";
  import { fileStore } from "turnlog/file";
  import { job } from "./job.mjs";
  console.log(JSON.stringify(await job(() => new Turnlog({ store: fileStore("sessions") }))));`;

const REQUIRED = `
  const { Turnlog } = require("turnlog");
  const { fileStore } = require("turnlog/file");
  const { job } = require("./job.mjs");
  job(() => new Turnlog({ store: fileStore("sessions") })).then((result) => console.log(JSON.stringify(result)));`;

const WITH_MODULE = `
  import { readFileSync } from "node:fs";
  import { runInNewContext } from "node:vm";
  import { memoryStore, Turnlog } from "turnlog/slim";
  import { job } from "./job.mjs";
  const bytes = readFileSync(new URL(import.meta.resolve("turnlog/turnlog.wasm")));
  const wasm = runInNewContext("new WebAssembly.Module(bytes)", { bytes });
  const store = memoryStore();
  console.log(JSON.stringify(await job(() => new Turnlog({ store, wasm }))));`;

const PROGRAMS = [
  [`Node ${parseInt(process.versions.node)}`, process.execPath, ["main.js"], ON_FILES],
  ["Node, with a ready module of another realm", process.execPath, ["main.js"], WITH_MODULE],
  ["Node 22", node22, ["main.js"], ON_FILES],
  ["Node 22, by require", node22, ["main.cjs"], REQUIRED],
  ["Bun", bun, ["--no-install", "main.js"], ON_FILES],
  ["Deno", existsSync(deno) && deno, ["run", "--allow-read", "--allow-write", "main.js"], ON_FILES],
];

for (const [name, program, args, source] of PROGRAMS) {
  test(`the main job runs in ${name}`, needs(name, program), async () => {
    const cwd = await createProject({ [args.at(-1)]: source });
    assertJob(JSON.parse(await succeed(program, args, { cwd, env: QUIET })));
  });
}

test("the main job runs in Node from one bundled file, which has left the module's file behind", async () => {
  const project = await createProject();
  for (const [format, source, name] of [
    ["cjs", REQUIRED, "main.cjs"],
    ["esm", ON_FILES, "main.mjs"],
  ]) {
    const cwd = temporaryFolder();
    const stdin = { contents: source, resolveDir: project };
    await build({ stdin, outfile: join(cwd, name), bundle: true, platform: "node", format, logLevel: "error" });
    assertJob(JSON.parse(await succeed(process.execPath, [name], { cwd })));
  }
});

/** Bundles `source` with wrangler, which is given nowhere to connect to, and starts it in workerd. */
async function startBundled(t, source, bindings) {
  const config = { name: "consumer", main: "worker.ts", compatibility_date: "2026-04-01", send_metrics: false };
  const cwd = await createProject({ "worker.ts": source, "wrangler.json": JSON.stringify(config) });
  const env = { ...QUIET, WRANGLER_SEND_METRICS: "false", WRANGLER_HIDE_BANNER: "true", CI: "true" };
  await succeed(node22, [tool("wrangler/bin/wrangler.js"), "deploy", "--dry-run", "--outdir", "out"], { cwd, env });
  const durableObjects = { AGENT: { className: "Agent", useSQLite: true } };
  const options = { modulesRoot: join(cwd, "out"), durableObjects, durableObjectsPersist: join(cwd, "data"), bindings };
  const start = () => {
    const worker = startWorker(join(cwd, "out/worker.js"), options);
    t.after(() => worker.dispose().catch(() => {}));
    return worker;
  };
  return { worker: start(), start };
}

const needsWrangler = { ...needsTools, ...needs("Node 22 and workerd", node22 && enginePackages) };

test("the main job runs in a Durable Object that wrangler has bundled", needsWrangler, async (t) => {
  const source = `
    import { DurableObject } from "cloudflare:workers";
    import { Turnlog } from "turnlog";
    import { durableObjectStore } from "turnlog/cloudflare";
    import { job } from "./job.mjs";
    export class Agent extends DurableObject {
      run() { return job(() => new Turnlog({ store: durableObjectStore(this.ctx.storage) })); }
    }
    export default { fetch: async (_, env) => Response.json(await env.AGENT.getByName("a").run()) };`;
  const { worker } = await startBundled(t, source);
  assertJob(await (await worker.dispatchFetch("http://127.0.0.1/")).json());
});

test("the example of a Durable Object agent remembers across a restart", needsWrangler, async (t) => {
  const provider = await startProvider(({ messages }) => `You have said ${messages.at(0).text}`);
  t.after(provider.close);
  const source = readFileSync(join(root, "examples/frameworks/durable-object.ts"), "utf8");
  const { worker, start } = await startBundled(t, source, { ANTHROPIC_URL: provider.url, ANTHROPIC_KEY: "test" });
  const ask = async (own, body) => (await own.dispatchFetch("http://127.0.0.1/a", { method: "POST", body })).text();
  await ask(worker, "heron");
  await worker.dispose();
  assert.equal(await ask(start(), "What have I said?"), "You have said heron");
  assert.deepEqual(provider.breaches, []);
});

test("the main job runs in Chromium, built by Vite", { ...needsTools, ...needs("Chromium", chromium) }, async (t) => {
  const cwd = await createProject({
    "index.html": '<!doctype html><script type="module" src="./main.js"></script>',
    "main.js": `
      import { Turnlog } from "turnlog";
      import { indexedDbStore } from "turnlog/indexeddb";
      import { job } from "./job.mjs";
      globalThis.result = job(() => new Turnlog({ store: indexedDbStore("sessions") }));`,
  });
  await succeed(process.execPath, [tool("vite/bin/vite.js"), "build"], { cwd });
  const browser = await startChromium();
  t.after(browser.close);
  const page = await browser.newTab();
  await page.route("**/*", (route) => {
    const { pathname } = new URL(route.request().url());
    return route.fulfill({ path: join(cwd, "dist", extname(pathname) ? pathname : "index.html") }).catch(() => {});
  });
  await page.reload();
  assertJob(await page.evaluate(() => globalThis.result));
});
