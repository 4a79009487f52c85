// The demo page in Chromium, as a visitor uses it.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { after, before, describe, test } from "node:test";
import { claude, codex, jsonl, samples } from "../import/samples.mjs";
import { chromium, startChromium } from "../support/engines.mjs";
import { needs, needsShared, shared } from "../support/environment.mjs";
import { fileWith, startServer } from "../support/host.mjs";
import { breachesOf, HTTP_DIALECTS, startProvider } from "../support/provider/index.mjs";
import { longTranscript, visit } from "./support.mjs";

const figure = (text) => Number(text.replaceAll(",", ""));
const ofDemo = async (demo) => (await demo.stored()).entries.filter(({ thread }) => thread === "invoices");

/** The strict provider, behind a front that lets pages of any origin call it. */
async function startEndpoint(t, script) {
  const provider = await startProvider(script);
  const cors = { "access-control-allow-origin": "*", "access-control-allow-headers": "authorization, content-type" };
  const front = createServer((incoming, outgoing) => {
    const { method, headers, url } = incoming;
    if (method === "OPTIONS") return outgoing.writeHead(204, cors).end();
    const relay = (answer) => answer.pipe(outgoing.writeHead(answer.statusCode, { ...answer.headers, ...cors }));
    incoming.pipe(request(provider.url + url, { method, headers }, relay)).on("error", () => outgoing.destroy());
  });
  await once(front.listen(0, "127.0.0.1"), "listening");
  t.after(() => (front.close().closeAllConnections(), provider.close()));
  return { provider, endpoint: `http://127.0.0.1:${front.address().port}` };
}

describe("the demo page", needs("Chromium", chromium), () => {
  let browser;
  before(async () => (browser = await startChromium()));
  after(() => browser.close());

  test("comes from turnlog serve, with the chart, the sliders and the file picker in view", async (t) => {
    const demo = await visit(t, browser, { url: (await startServer(t)).url });
    await demo.sees("Context size", /Masks\s*[1-9].*Compactions\s*[1-9]/);
    const parts = [
      demo.page.locator(".chart svg"),
      demo.area("Time"),
      demo.area("Window"),
      demo.page.locator(".picker"),
    ];
    for (const [width, height] of [
      [1280, 720],
      [360, 740],
    ]) {
      await demo.page.setViewportSize({ width, height });
      await demo.page.waitForFunction(() => document.documentElement.scrollWidth === innerWidth);
      for (const box of await Promise.all(parts.map((part) => part.boundingBox())))
        assert.ok(box.y + box.height <= height, `${JSON.stringify(box)} at ${width} pixels`);
    }
  });

  test("plays through a sub-agent, and an approval that outlives a reload, and answers the visitor", async (t) => {
    const demo = await visit(t, browser);
    await demo.sees("The agent", /scripted/);
    await demo.press("Play");
    await demo.sees("The agent", /May it run migrate\?/);
    await demo.page.reload();
    await demo.sees("What Turnlog did", /Resumed after a reload.*in mid-turn/);
    await demo.press("Approve");
    await demo.sees("The agent", /Finished/);
    assert.equal(await demo.focused(), "Finished");
    await demo.say("Where was the voucher?");
    const [, seq] = await demo.sees("Entries", /“voucher” comes up in #(\d+)/);

    const entries = await ofDemo(demo);
    const mentioning = (text) => entries.filter((entry) => JSON.stringify(entry.body ?? "").includes(text));
    assert.ok(mentioning("oucher").some((entry) => entry.seq === Number(seq)));
    assert.equal(mentioning("rows rewritten").filter(({ role }) => role === "tool").length, 1);
    assert.equal(entries.filter(({ type }) => type === "delivery").length, 1);
    assert.ok(entries.every(({ usage }) => !usage || usage.input < 6000));
    await demo.area("Session").selectOption({ label: "Sub-agent: the reports" });
    await demo.sees("Entries", /nothing else calls them/);

    await demo.press("Back to the demo");
    await demo.press("Start over");
    await demo.sees("Context size", /32 requests/);
  });

  test("talks to the visitor's endpoint, shows the very request that it sent, and stores no key", async (t) => {
    const script = [{ calls: [{ name: "read", input: { path: "src/tax.ts" } }] }, "Tax sums floats."];
    const { provider, endpoint } = await startEndpoint(t, script);
    const demo = await visit(t, browser, { endpoint });
    await demo.useEndpoint({
      "Base URL": `${endpoint}/v1/`,
      Model: "mine",
      Window: "16000",
      "API key": "not-a-real-key",
    });
    await demo.say("What does tax do?");
    await demo.sees("Entries", /Tax sums floats/);

    assert.deepEqual(provider.breaches, []);
    assert.equal(provider.requests[0].headers.authorization, "Bearer not-a-real-key");
    assert.match(provider.requests[1].messages.at(-1).results[0].text, /totalTaxAmount/);
    await demo.slide("Time", 32);
    await demo.sees(
      "Inspector",
      new RegExp(`${Number(provider.requests[0].headers["content-length"]).toLocaleString("en")} bytes`),
    );
    assert.deepEqual(JSON.parse(await demo.download()), provider.requests[0].body);
    const kept = [await demo.stored(), await demo.page.evaluate(() => [{ ...sessionStorage }, { ...localStorage }])];
    assert.doesNotMatch(JSON.stringify(kept), /not-a-real-key/);
  });

  test("pauses a slow endpoint, though a second message waits for it", async (t) => {
    let onAsked;
    const asked = new Promise((resolve) => (onAsked = resolve));
    const { provider, endpoint } = await startEndpoint(t, () => new Promise(() => onAsked()));
    const demo = await visit(t, browser, { endpoint });
    await demo.useEndpoint({ "Base URL": `${endpoint}/v1`, Model: "slow" });
    await demo.say("One.");
    await asked;
    await demo.say("And another.");
    await demo.page.getByPlaceholder("Your message waits").waitFor();
    await demo.press("Pause");
    await demo.page.getByPlaceholder("Write to slow").waitFor();
    await demo.sees("Entries", /And another/);
    assert.ok(await demo.button("Play").isVisible());
    assert.equal(provider.requests.length, 1);
  });

  test("counts no request for what Codex copies at a compaction, and leaves a file that another tab forgot", async (t) => {
    const replacement_history = [codex.message("user", "Hello."), codex.message("assistant", "Hi.")];
    const exchange = [codex.says("user", "Hello."), codex.says("assistant", "Hi."), codex.tokens(900)];
    const compacted = codex.line("compacted", { message: "Greetings.", replacement_history });
    const lines = [
      ...codex.start(),
      ...exchange,
      compacted,
      codex.says("user", "Well?"),
      codex.says("assistant", "Yes."),
      codex.tokens(700),
    ];
    const demo = await visit(t, browser);
    await demo.open(fileWith("rollout.jsonl", jsonl(lines)));
    assert.equal((await demo.sees("Context size", /(\d+) requests, as recorded/))[1], "2");

    const other = await visit(t, browser, { url: new URL(demo.page.url()).origin });
    await other.area("Session").selectOption({ label: "rollout.jsonl" });
    await other.press("Forget it");
    await other.area("Session").getByText("rollout.jsonl").waitFor({ state: "detached" });
    await demo.page.reload();
    await demo.sees("Context size", /32 requests/);
  });

  test("shows any step in any dialect and window, by keyboard too, and writes nothing", async (t) => {
    const demo = await visit(t, browser);
    const stored = await demo.stored();
    const sizes = stored.entries.flatMap(({ usage }) => usage?.input ?? []);
    await demo.sees("Entries in this request", /[1-9]\d* kept.*[1-9]\d* summarised/);
    for (const step of [0, 8, 20]) {
      await demo.slide("Time", step);
      await demo.sees("Context size", new RegExp(`Request ${step + 1}${sizes[step].toLocaleString("en")} tokens`));
      if (step === 8) await demo.sees("Entries in this request", /[1-9]\d* masked.* 0 summarised/);
    }
    const paths = { "openai-chat": /completions/, "openai-responses": /v1\/responses/, gemini: /generateContent/ };
    for (const [dialect, path] of Object.entries({
      ...paths,
      "bedrock-converse": /converse/,
      "ai-sdk": /AI SDK/,
      anthropic: /v1\/messages/,
    })) {
      await demo.chooseDialect(dialect);
      await demo.sees("Inspector", path);
      const body = await demo.download();
      assert.match(body, /never change a signature/);
      if (HTTP_DIALECTS.includes(dialect)) assert.deepEqual(breachesOf(dialect, JSON.parse(body)), []);
    }
    await demo.page.getByRole("tab", { name: "Request" }).press("ArrowRight");
    await demo.sees("Summary", /Sourcemodel.*Payload.*Files changed.*src\/\w+\.ts/);

    await demo.sees("Summary", /Kept word for word: #4#5\D/);

    await demo.area("Time").press("End");
    await demo.slide("Window", 9);
    await demo.sees("Context size", /Replayed.*Masks\s*0.*Compactions\s*0.* 0 summarised/);
    await demo.slide("Window", 1);
    await demo.sees("Summary", /Sourcelocal/);
    const label = await demo.page.getByRole("img", { name: /The largest/ }).getAttribute("aria-label");
    assert.ok(figure(/largest has ([\d,]+\d)/.exec(label)[1]) <= 3000, label);
    await demo.press("Reset");
    await demo.sees("Context size", /as recorded/);

    // Both keys come before the list has scrolled.
    await demo.area("Entries").evaluate((list) => {
      for (const key of ["Home", "Enter"]) list.dispatchEvent(new KeyboardEvent("keydown", { key }));
    });
    await demo.page.getByRole("dialog").getByText("One rule for the whole job").waitFor();
    assert.deepEqual(await demo.stored(), stored);
  });

  test("survives a failing summariser, a killed tool, a second writer and a reload in mid-tool", async (t) => {
    const demo = await visit(t, browser);
    const endings = { "Fail the summariser": /local digest/, "Kill a running tool": /deploy interrupted/ };
    for (const [button, ending] of Object.entries({
      ...endings,
      "Add a second writer": /[1-9]\d* appends? lost the race.*none damaged/,
    })) {
      await demo.press(button);
      await demo.sees("What Turnlog did", ending);
      assert.equal(await demo.focused(), button);
    }
    await demo.say("Deploy a preview.");
    const deploys = (entries) =>
      entries.filter(({ body }) => body?.content?.[1]?.name === "deploy").map(({ seq }) => seq);
    const hasStarted = (entries) =>
      entries.some(({ verdict, call }) => verdict === "started" && call[0] === deploys(entries)[1]);
    while (!hasStarted(await ofDemo(demo)));
    await demo.press("Reload the page");
    await demo.sees("What Turnlog did", /deploy was cut off/);
    await demo.sees("Entries", /Deploying the preview(?!.*Deploying).*will not repeat it[^#]*$/);

    const entries = await ofDemo(demo);
    const { source, error } = entries.findLast(({ body }) => body?.trigger === "manual").body;
    assert.deepEqual([source, error], ["local", "503 Service Unavailable"]);
    const outcomes = entries.filter(({ call, outcome }) => outcome && deploys(entries).includes(call[0]));
    assert.deepEqual(
      outcomes.map(({ outcome }) => outcome),
      ["interrupted", "interrupted"],
    );
    assert.equal(entries.filter(({ audience }) => audience === "user").length, 6);
  });

  test("opens each harness's file, checks, searches and translates it, and forgets it", async (t) => {
    const demo = await visit(t, browser);
    for (const format of ["pi", "codex", "gemini-cli", "claude-code"]) {
      await demo.open(fileWith(`${format}.jsonl`, jsonl(samples[format])));
      await demo.sees("This session", new RegExp(`Format${format}.*Nothing is damaged`));
      await demo.sees("Tokens", /Results of read/);
    }
    await demo.tab("Request");
    await demo.chooseDialect("gemini");
    await demo.sees("Inspector", /generateContent/);
    assert.equal(JSON.parse(await demo.download()).contents[1].parts[0].functionCall.name, "read");
    await demo.area("Search the whole log").fill("CAFÉ");
    await demo.sees("Matches", /Lis café\.txt/);

    await demo.open(fileWith("torn.jsonl", jsonl([...samples["claude-code"], '{"type":"assis'])));
    await demo.page.reload();
    await demo.tab("Check");
    await demo.sees("Check", /has faults.*line 5:/);
    await demo.press("Forget it");
    await demo.area("Session").getByText("torn.jsonl").waitFor({ state: "detached" });
    await demo.page.getByLabel("Open your transcript").setInputFiles(fileWith("notes.txt", "Buy milk."));
    await demo.page.getByRole("alert").getByText("notes.txt was not opened").waitFor();
    const threads = new Set((await demo.stored()).entries.map(({ thread }) => thread));
    assert.deepEqual([threads.size, threads.has("torn.jsonl"), threads.has("notes.txt")], [5, false, false]);
  });

  test("shows HTML in a dropped transcript as text, wherever it appears", async (t) => {
    const html = '<img src="x" class="planted"><script class="planted">document.title = "x"</script>';
    const call = { type: "tool_use", id: "c1", name: html, input: { path: html } };
    const lines = [
      claude.user("u1", null, html),
      claude.block("c1", "u1", "m1", call),
      claude.user("r1", "c1", [{ type: "tool_result", tool_use_id: "c1", content: html }]),
    ];
    const demo = await visit(t, browser);
    await demo.page.evaluate(
      ([text, name]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], name));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
      },
      [jsonl(lines), html],
    );
    const showsAsText = async (area) => {
      await demo.sees(area, /<img src=\\?"x/);
      assert.equal(await demo.page.locator(".planted").count(), 0);
    };
    for (const area of ["Session", "Entries", "Tokens"]) await showsAsText(area);
    await demo.tab("Request");
    await showsAsText("Request body");
    await demo.area("Search the whole log").fill("<script");
    await showsAsText("Matches");
    await demo.area("Matches").getByRole("option").last().click();
    await demo.page.getByRole("dialog").getByText(html).waitFor();
    assert.equal(await demo.page.locator(".planted").count(), 0);
  });

  test("opens the corpus's largest files", needsShared(), async (t) => {
    const demo = await visit(t, browser);
    for (const path of [
      "pi/before-compaction.jsonl",
      "codex/compacted-0.118.jsonl",
      "claude-code/image-2.1.29.jsonl",
    ]) {
      await demo.open(shared("corpus", path));
      await demo.sees("Tokens", /About [\d,]{5,} tokens/);
      await demo.sees("Entries in this request", /[1-9]\d* kept/);
    }
  });

  test("goes on answering while it reads 50 MB, and draws only the rows in view", async (t) => {
    const path = fileWith("long.jsonl", longTranscript(50e6));
    const demo = await visit(t, browser);
    await demo.page.getByLabel("Open your transcript").setInputFiles(path);
    await demo.page.waitForFunction(() => document.querySelector(".banner progress")?.value > 0.5);
    await demo.press("Cancel");
    await demo.area("Import").waitFor({ state: "detached" });
    assert.ok((await demo.stored()).entries.every(({ thread }) => thread === "invoices"));

    const opened = demo.open(path);
    await demo.area("Import").waitFor();
    await demo.tab("Summary");
    assert.ok(await demo.area("Import").isVisible());
    await opened;
    await demo.sees("Entries", /The end/);
    await demo.slide("Time", 1000);
    await demo.sees("Entries", /Step 999\./);
    await demo.area("Search the whole log").fill("Step 7.");
    await demo.sees("Matches", /Step 7\./);
    await demo.area("Search the whole log").fill("");
    assert.ok((await demo.page.locator("*").count()) < 3000);
  });
});
