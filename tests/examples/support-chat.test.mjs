// examples/support-chat in Chromium, on two server processes that share nothing but Postgres.
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { outline, providerFor } from "../adapters/support.mjs";
import { chromium, initdb, startChromium, startPostgres } from "../support/engines.mjs";
import { needs, root } from "../support/environment.mjs";
import { runNode, startNode } from "../support/process.mjs";
import { gate } from "../support/sessions.mjs";

const cwd = join(root, "examples/support-chat");
const isBuilt = existsSync(join(cwd, "dist/server.js"));
const [MODEL, FALLBACK] = ["claude-sonnet-4-5", "claude-haiku-4-5"];
const OVERLOADED = { error: { status: 529, message: "Overloaded" } };
const PATIENCE_MS = 60_000;

/** Gives its address. */
async function startServer(t, env) {
  const server = startNode(["dist/server.js"], { cwd, env: { ...env, PORT: "0" } });
  t.after(() => server.kill() && server.finished);
  const failed = server.finished.then(({ stderr }) => [`The server ended: ${stderr}`]);
  const [line] = await Promise.race([once(server.stdout, "data"), failed]);
  return /^http\S+/.exec(line)?.[0] ?? assert.fail(line);
}

/** A load balancer that sends each request to the server that `pick` gives. */
async function startBalancer(t, pick) {
  const balancer = createServer((incoming, outgoing) => {
    const { url, method, headers } = incoming;
    const relay = (answer) => answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers));
    const onward = request(pick() + url, { method, headers, agent: false }, relay).on("error", () =>
      outgoing.destroy(),
    );
    outgoing.on("close", () => onward.destroy());
    incoming.pipe(onward);
  });
  await once(balancer.listen(0, "127.0.0.1"), "listening");
  t.after(() => balancer.close().closeAllConnections());
  return `http://127.0.0.1:${balancer.address().port}`;
}

test("the support chat is strictly typed", needs("`make support-chat`", isBuilt), async () => {
  await runNode([join(root, "node_modules/typescript/bin/tsc"), "--project", cwd]);
});

describe("the support chat", needs("`make support-chat`, Chromium and Postgres", isBuilt && chromium && initdb), () => {
  let browser, postgres;
  before(async () => ([browser, postgres] = await Promise.all([startChromium(), startPostgres()])));
  after(() => Promise.all([browser.close(), postgres.stop()]));

  /** The servers take requests in turn, unless `chat.server` names one. */
  async function visit(t, script) {
    const [provider, database, page] = [
      await providerFor(t, script),
      await postgres.database(),
      await browser.newTab(),
    ];
    const troubles = [];
    page.on("pageerror", (error) => troubles.push(error.message)).setDefaultTimeout(PATIENCE_MS);
    t.after(() => page.close());
    const env = { DATABASE_URL: database, ANTHROPIC_API_KEY: "test", ANTHROPIC_BASE_URL: `${provider.url}/v1` };
    const servers = await Promise.all([startServer(t, env), startServer(t, env)]);
    let requests = 0;
    const chat = {
      page,
      provider,
      server: undefined,
      records: async () => JSON.stringify(await postgres.query(database, "SELECT record FROM turnlog_records")),
      async say(text) {
        await page.getByLabel("Your message").fill(text);
        await page.getByRole("button", { name: /Send|Save/ }).click();
        // React shows a form's action later than its click. The page turns busy in the render that empties the field.
        await page.locator('input[value=""]').waitFor();
      },
      press: (at, name) => page.getByRole("article").nth(at).getByRole("button", { name }).click(),
      /** Once the page is at rest, each message with its "2 of 3". */
      async shown() {
        await page.locator("main[aria-busy=false]").waitFor();
        assert.deepEqual([...troubles, ...(await page.getByRole("alert").allTextContents())], []);
        const read = (article) => [article.firstChild.textContent, /\d+ of \d+/.exec(article.lastChild.textContent)];
        const articles = await page.getByRole("article").all();
        return Promise.all(articles.map(async (article) => (await article.evaluate(read)).join(" ").trim()));
      },
      /** What the model was last sent. */
      sent: () => outline(provider.requests.at(-1)).join("\n"),
    };
    await page.goto(await startBalancer(t, () => servers[chat.server ?? requests++ % 2]));
    assert.deepEqual(await chat.shown(), []);
    return chat;
  }

  test("sends each question with its own articles, stores none, and shows it to no other customer", async (t) => {
    const chat = await visit(t, ["Within 30 days.", "Three to five days."]);
    await chat.say("Can I return it?");
    await chat.shown();
    assert.match(chat.sent(), /Can I return it\?.*Returns: send/s);
    await chat.say("When does it arrive?");
    assert.deepEqual(await chat.shown(), [
      "Can I return it?",
      "Within 30 days.",
      "When does it arrive?",
      "Three to five days.",
    ]);
    assert.match(chat.sent(), /^user: Can I return it\?\nassistant: Within 30 days.\nuser: When.*Shipping: orders/s);
    assert.doesNotMatch(chat.sent() + (await chat.records()), /Returns: send/);

    await chat.page.context().clearCookies();
    await chat.page.reload();
    assert.deepEqual(await chat.shown(), []);
  });

  test("resumes an answer from the other process after a reload", async (t) => {
    const rest = gate();
    const text = "Frames are covered for ten years, and all the other parts of your bike for two.";
    const chat = await visit(t, [{ text, hold: rest }, "You are welcome."]);
    const partial = async () => {
      const shown = await chat.page.locator(".assistant p", { hasText: "Frames" }).textContent();
      assert.ok(text.startsWith(shown) && shown !== text, shown);
    };
    chat.server = 0;
    await chat.say("How long is the warranty?");
    await partial();
    chat.server = 1;
    await chat.page.reload();
    await partial();
    rest.open();
    assert.deepEqual(await chat.shown(), ["How long is the warranty?", text]);
    assert.equal(chat.provider.requests.length, 1);
    await chat.say("Thanks.");
    assert.deepEqual((await chat.shown()).slice(1), [text, "Thanks.", "You are welcome."]);
  });

  test("offers 2 of 3, and goes on from the version that is shown", async (t) => {
    const chat = await visit(t, ["First.", "Second.", "Third.", "Welcome.", "Goodbye."]);
    await chat.say("Hello?");
    await chat.press(1, "Regenerate");
    await chat.press(1, "Regenerate");
    assert.deepEqual(await chat.shown(), ["Hello?", "Third. 3 of 3"]);
    await chat.press(1, "Previous version");
    await chat.say("Thanks.");
    assert.deepEqual(await chat.shown(), ["Hello?", "Second. 2 of 3", "Thanks.", "Welcome."]);
    assert.match(chat.sent(), /^user: Hello\?\nassistant: Second.\nuser: Thanks./);

    await chat.press(2, "Edit");
    await chat.say("Bye.");
    assert.deepEqual((await chat.shown()).slice(2), ["Bye. 2 of 2", "Goodbye."]);
    await chat.press(2, "Previous version");
    await chat.press(1, "Next version");
    assert.deepEqual(await chat.shown(), ["Hello?", "Third. 3 of 3"]);
    await chat.press(1, "Previous version");
    await chat.shown();
    await chat.page.reload();
    assert.deepEqual(await chat.shown(), ["Hello?", "Second. 2 of 3", "Thanks. 1 of 2", "Welcome."]);
  });

  test("loses no answer when a regeneration fails on both models", async (t) => {
    const chat = await visit(t, ["First.", OVERLOADED, OVERLOADED, "Second."]);
    await chat.say("Hello?");
    await chat.press(1, "Regenerate");
    await chat.page.getByRole("alert").waitFor();
    await chat.page.getByRole("button", { name: "Try again" }).click();
    assert.deepEqual(await chat.shown(), ["Hello?", "Second. 2 of 2"]);
  });

  test("falls back to another model for one answer, and shows what all answers have cost", async (t) => {
    const reply = (text) => ({ text, inputTokens: 10_000 });
    const chat = await visit(t, [reply("One."), OVERLOADED, reply("Two."), reply("Three."), reply("Four.")]);
    for (const text of ["A?", "B?", "C?"]) await chat.say(text);
    await chat.press(5, "Regenerate");
    assert.deepEqual(await chat.shown(), ["A?", "One.", "B?", "Two.", "C?", "Four. 2 of 2"]);
    const { requests } = chat.provider;
    assert.deepEqual(
      requests.map(({ body }) => body.model),
      [MODEL, MODEL, FALLBACK, MODEL, MODEL],
    );
    assert.match(await chat.page.getByRole("article").nth(3).textContent(), new RegExp(FALLBACK));
    assert.doesNotMatch(await chat.records(), new RegExp(`settings[^}]*${FALLBACK}`));

    // The provider says that half of each prompt was cached. These are Anthropic's dollars for a million tokens.
    const PRICES = { [MODEL]: [3, 0.3, 15], [FALLBACK]: [1, 0.1, 5] };
    let [tokens, dollars] = [0, 0];
    for (const { body, counted } of requests.filter(({ refused }) => !refused)) {
      const [input, cached, output] = PRICES[body.model];
      tokens += counted.input + counted.output;
      dollars += (5000 * input + 5000 * cached + counted.output * output) / 1e6;
    }
    assert.equal(await chat.page.getByLabel("Cost").textContent(), `${tokens} tokens · $${dollars.toFixed(4)}`);
  });
});
