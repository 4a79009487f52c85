// `make test-next`
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { root } from "../../support/environment.mjs";
import { startNode } from "../../support/process.mjs";
import { assertJob, createProject, succeed } from "../support.mjs";

const RUNTIMES = ["nodejs", "edge"];
const route = (runtime) => `
  import { memoryStore, Turnlog } from "turnlog";
  import { job } from "../../job.mjs";
  export const runtime = "${runtime}";
  export const dynamic = "force-dynamic";
  export async function GET() {
    const store = memoryStore();
    return Response.json(await job(() => new Turnlog({ store })));
  }`;

test("the main job runs in a Next.js route, on Node and on the edge runtime", async (t) => {
  const cwd = await createProject();
  // Turbopack follows no link out of the project.
  const modules = join(root, "tests/packaging/slow/next/node_modules");
  cpSync(modules, join(cwd, "node_modules"), { recursive: true, verbatimSymlinks: true });
  for (const runtime of RUNTIMES) {
    mkdirSync(join(cwd, "app", runtime), { recursive: true });
    writeFileSync(join(cwd, "app", runtime, "route.js"), route(runtime));
  }
  const next = join(cwd, "node_modules/next/dist/bin/next");
  const options = { cwd, env: { NEXT_TELEMETRY_DISABLED: "1" } };
  await succeed(process.execPath, [next, "build"], options);
  const server = startNode([next, "start", "--hostname", "127.0.0.1", "--port", "0"], options);
  t.after(() => server.kill());
  server.stderr.pipe(process.stderr);
  const url = await new Promise((resolve, reject) => {
    let output = "";
    server.stdout.on("data", (text) => /Ready/.test((output += text)) && resolve(/http:\/\/[\d.:]+/.exec(output)[0]));
    server.finished.then(({ stderr }) => reject(new Error(stderr)));
  });
  for (const runtime of RUNTIMES) {
    await t.test(runtime, async () => assertJob(await (await fetch(`${url}/${runtime}`)).json()));
  }
});
