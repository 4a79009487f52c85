// Opens the built page in Chromium. Each visit has an origin of its own, and so its own IndexedDB.
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { basename, extname, join } from "node:path";
import { claude, jsonl } from "../import/samples.mjs";
import { root } from "../support/environment.mjs";

const TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml" };
const PATIENCE_MS = 120_000;

/** Serves www/dist as any static host would, and gives the address. */
async function servePage(t) {
  const server = createServer((request, response) => {
    const path = join(root, "www/dist", basename(request.url) || "index.html");
    if (!existsSync(path)) return response.writeHead(404).end();
    response.writeHead(200, { "content-type": TYPES[extname(path)] ?? "application/octet-stream" });
    response.end(readFileSync(path));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/**
 * Loads the page and waits for its first request. The test fails if the page logs an error, or calls anything but its
 * own origin and `endpoint`.
 */
export async function visit(t, browser, { url, endpoint, size = { width: 1360, height: 900 } } = {}) {
  url ??= await servePage(t);
  const page = await browser.newTab();
  const troubles = [];
  const isAllowed = (asked) => [url, endpoint].includes(new URL(asked).origin);
  page.setDefaultTimeout(PATIENCE_MS);
  await page.setViewportSize(size);
  await page.goto("about:blank");
  page.on("pageerror", (error) => troubles.push(error.message));
  page.on("console", (message) => message.type() === "error" && troubles.push(message.text()));
  page.on("request", (request) => isAllowed(request.url()) || troubles.push(`it asked for ${request.url()}`));
  t.after(async () => {
    await page.close();
    assert.deepEqual(troubles, []);
  });
  await page.goto(url);
  const demo = drive(page);
  await demo.sees("Inspector", /POST \/v1\/messages/);
  return demo;
}

/** The page by the names that a visitor, or a screen reader, finds on it. */
function drive(page) {
  const area = (name) => page.getByLabel(name, { exact: true });
  const button = (name) => page.getByRole("button", { name, exact: true });
  const demo = {
    page,
    area,
    button,
    press: (name) => button(name).click(),
    tab: (name) => page.getByRole("tab", { name }).click(),
    /** Waits until the area `name` shows `pattern`, and gives the match. An error on the page fails at once. */
    async sees(name, pattern) {
      const shown = area(name).filter({ hasText: pattern });
      const failure = page.locator(".banner.failure");
      const lacks = async () => assert.fail(`${name} lacks ${pattern}:\n${await page.innerText("body")}`);
      await shown.or(failure).first().waitFor().catch(lacks);
      if (await failure.isVisible()) assert.fail(await failure.innerText());
      return pattern.exec(await area(name).textContent());
    },
    async say(text) {
      await area("Your message").fill(text);
      await area("Your message").press("Enter");
    },
    focused: () => page.evaluate(() => document.activeElement.textContent),
    async useEndpoint(fields) {
      await demo.press("Use your own endpoint");
      for (const [name, value] of Object.entries(fields)) await page.getByRole("dialog").getByLabel(name).fill(value);
      await demo.press("Use this endpoint");
    },
    /** Sets a slider to its nth stop. */
    slide: (name, stop) => area(name).fill(String(stop)),
    chooseDialect: (dialect) => area("Dialect").getByText(dialect).click(),
    /** The request that is shown, as the Download button gives it. */
    async download() {
      const [download] = await Promise.all([page.waitForEvent("download"), demo.press("Download")]);
      return readFileSync(await download.path(), "utf8");
    },
    async open(path) {
      await page.getByLabel("Open your transcript").setInputFiles(path);
      await page.waitForFunction(
        (name) => document.querySelector("main:has(.chart svg) select")?.selectedOptions[0]?.text === name,
        basename(path),
      );
    },
    /** Every record and value in IndexedDB. */
    stored: () => page.evaluate(readDatabase),
  };
  return demo;
}

async function readDatabase() {
  const result = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
  const db = await result(indexedDB.open("turnlog-demo"));
  const all = (name) => result(db.transaction(name).objectStore(name).getAll());
  const [records, values] = [await all("records"), await all("values")];
  db.close();
  return { entries: records.map(({ log, record }) => ({ ...JSON.parse(record), thread: JSON.parse(log)[2] })), values };
}

/** A Claude Code file of about `bytes`, in steps of a call and a result, with a compaction every 60 steps. */
export function longTranscript(bytes) {
  const output = "export const total = rows.reduce((sum, row) => sum + row.amount, 0);\n".repeat(100);
  const lines = [claude.user("start", null, "Read every file.")];
  let parent = "start";
  const add = (line) => (lines.push(line), (parent = line.uuid));
  for (let step = 0; step < bytes / (output.length + 650); step++) {
    const content = [
      { type: "text", text: `Step ${step}.` },
      { type: "tool_use", id: `call${step}`, name: "read", input: { path: `src/${step}.ts` } },
    ];
    const line = claude.says(`call${step}`, parent);
    const usage = { input_tokens: 9000 + (step % 60) * 2400, output_tokens: 40 };
    add({ ...line, message: { ...line.message, content, usage } });
    add(claude.user(`result${step}`, parent, [{ type: "tool_result", tool_use_id: `call${step}`, content: output }]));
    if (step % 60 < 59) continue;
    add(claude.line(`cut${step}`, null, { type: "system", subtype: "compact_boundary", logicalParentUuid: parent }));
    add(claude.user(`summary${step}`, parent, "Many files were read.", { isCompactSummary: true }));
  }
  add(claude.says("The end", parent));
  return jsonl(lines);
}
