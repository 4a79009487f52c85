// Sessions before generated hosts. Each host has one rule that it never states: its errors are random words.
import assert from "node:assert/strict";
import { test } from "node:test";
import { randomOf } from "../support/random-sessions.mjs";
import {
  CHAT,
  exchange,
  hostThat,
  picture,
  PNG,
  prose,
  rewritesOf,
  sendByHand,
  sessionWith,
} from "../support/refusing-hosts.mjs";
import { assistant, bodyTextOf, user } from "../support/sessions.mjs";

const SEEDS = Number(process.env.SEEDS ?? 200);
const FIRST_SEED = Number(process.env.FIRST_SEED ?? 1);
const ANY_DIALECT = ["openai-chat", "anthropic", "openai-responses", "gemini", "bedrock-converse"];

const text = (body) => JSON.stringify(body);
const images = (body) => text(body).split(PNG).length - 1;
const pairs = ({ messages }) => messages.slice(1).map(({ role }, at) => `${messages[at].role} ${role}`);
const calls = ({ messages }) => messages.flatMap((message) => message.tool_calls ?? []);
const tool = (name, property) => ({ name, parameters: { type: "object", properties: { value: property } } });

/** `brings` is what offends the rule: messages, or a tool. A rule holds in Chat Completions unless it names dialects. */
const RULES = {
  "a limit on tokens": {
    dialects: ANY_DIALECT,
    brings: () => prose(60),
    breaks: (_, { tokens }, share) => tokens > 2500 + 7000 * share,
  },
  "a limit on bytes": {
    dialects: ANY_DIALECT,
    brings: () => prose(60),
    breaks: (body, _, share) => text(body).length > 15_000 + 25_000 * share,
  },
  "no images": { dialects: ANY_DIALECT, brings: () => [picture(), assistant("Seen.")], breaks: images },
  "two images at most": {
    dialects: ANY_DIALECT,
    brings: () => [1, 2, 3].flatMap(() => [picture(), assistant("Seen.")]),
    breaks: (body) => images(body) > 2,
  },
  "no links": {
    dialects: ANY_DIALECT,
    brings: () => [picture("https://example.test/a.png"), assistant("Seen.")],
    breaks: (body) => text(body).includes('"https://example.test'),
  },
  "no reasoning": {
    brings: () => [user("Think."), { ...assistant("Thought."), reasoning_content: "Hm." }],
    breaks: ({ messages }) => messages.some((message) => "reasoning_content" in message),
  },
  "reasoning with every call": {
    brings: (id) => [...exchange(id), assistant("Two.")],
    breaks: ({ messages }) => messages.some((message) => message.tool_calls && !("reasoning_content" in message)),
  },
  "no later system message": {
    dialects: ["openai-chat", "openai-responses"],
    brings: () => [user("Hello."), assistant("Hi."), { role: "system", content: "Be brief." }],
    breaks: ({ messages, input }) => (messages ?? input).slice(1).some(({ role }) => role === "system"),
  },
  "no developer": {
    brings: () => [{ role: "developer", content: "Be brief." }],
    breaks: ({ messages }) => messages.some(({ role }) => role === "developer"),
  },
  "roles in turn": {
    brings: () => [user("One."), user("Two."), assistant("Three.")],
    breaks: (body) => pairs(body).includes("user user"),
  },
  "no user after a result": {
    brings: (id) => [...exchange(id, { reasoning_content: "" }), user("Stop."), assistant("Stopped.")],
    breaks: (body) => pairs(body).includes("tool user"),
  },
  "short ids": {
    brings: (id) => [...exchange(id.padEnd(36, "x"), { reasoning_content: "" }), assistant("Two.")],
    breaks: (body) => calls(body).some(({ id }) => id.length > 24),
  },
  "no unknown fields": {
    brings: () => [user("Cite it."), { ...assistant("Cited."), annotations: [] }],
    breaks: ({ messages }) => messages.some((message) => "annotations" in message),
  },
  "no content but strings": {
    brings: (id) => [...exchange(id, { reasoning_content: "" }), assistant("Two.")],
    breaks: ({ messages }) => messages.some(({ content }) => content === null),
  },
  "no formats in schemas": {
    dialects: ANY_DIALECT,
    brings: (id) => tool(`fetch_${id}`, { type: "string", format: "uri" }),
    breaks: (body) => text(body).includes('"format":"uri"'),
  },
  "one tool that it will not have": {
    dialects: ANY_DIALECT,
    needsAcceptedRequest: true,
    brings: (id) => tool(`shell_${id}`, { type: "string" }),
    breaks: (body) => text(body).includes('"shell_'),
  },
};

function gibberish(random) {
  const word = () =>
    Array.from({ length: 2 + random.below(3) }, () => random.pick([..."кошдуμλ語錯", "zu", "vo", "qi"]));
  const message = Array.from({ length: 2 + random.below(8) }, () => word().join("")).join(" ");
  return random.pick([{ error: { message } }, { error: { code: "E77", message } }, { detail: message }]);
}

/** A session that has just been given what `rule` forbids, among things that other hosts forbid. */
async function offending(random, rule, host) {
  const dialect = random.pick(rule.dialects ?? [CHAT.dialect]);
  const system = random.chance(50) ? "Answer briefly." : null;
  const opened = await sessionWith([], { dialect, system, compaction: { summarizer: random.chance(50) } });
  const tools = [];
  let count = 0;
  const bring = async ({ brings }) => {
    const brought = brings(`call_${++count}`);
    if (Array.isArray(brought)) return opened.session.append(brought, { dialect: CHAT.dialect });
    tools.push(brought);
    opened.session = await opened.log.open("thread", { tools });
  };
  const others = () => Array.from({ length: random.below(3) }, () => random.pick(Object.values(RULES)));
  if (rule.needsAcceptedRequest || random.chance(60)) {
    for (const other of others().filter((own) => own !== rule)) await bring(other);
    await opened.session.send(host, { say: "Hello." });
  }
  for (const other of [...others(), rule]) await bring(other);
  return opened;
}

test("a host's hidden rule costs at most three more requests, and none in the next turn", async () => {
  const [taught, failures] = [new Set(), []];
  for (let seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++) {
    const random = randomOf(seed);
    const [name, rule] = random.pick(Object.entries(RULES));
    const [share, status] = [random.below(100) / 100, random.pick([200, 400, 400, 400, 404, 413, 415, 422, 500])];
    const host = hostThat((body, request) => rule.breaks(body, request, share) && [status, gibberish(random)]);
    const label = `seed ${seed}, ${name}, status ${status}`;
    try {
      const { session, reopen } = await offending(random, rule, host);
      const [before, say] = [host.turns.length, "LAST WORDS"];
      await (random.chance(30) ? sendByHand(reopen, host, { say }) : session.send(host, { say }));
      assert.ok(host.turns.length - before <= 4, `${host.turns.length - before} requests`);
      assert.match(bodyTextOf(host.turns.at(-1)), /LAST WORDS/);
      if (host.refusals > 0) taught.add(name);

      const { refusals } = host;
      await (await reopen()).send(host, { say: "And now?" });
      assert.deepEqual([host.refusals, host.turns.at(-1).report.prefix.stable], [refusals, true]);
    } catch (error) {
      failures.push(`${label}: ${error.message}`);
    }
  }
  assert.deepEqual(failures, []);
  assert.deepEqual([...taught].toSorted(), Object.keys(RULES).toSorted());
});

test("a host that refuses everything gets its first error back, and teaches nothing", async () => {
  for (let seed = FIRST_SEED; seed < FIRST_SEED + SEEDS / 3; seed++) {
    const random = randomOf(seed);
    const { session, reopen } = await offending(
      random,
      random.pick(Object.values(RULES)),
      hostThat(() => false),
    );
    const [status, errors] = [random.pick([400, 404, 413, 422, 500, 502]), []];
    const host = hostThat(() => [status, errors[errors.push(gibberish(random)) - 1]]);
    const error = await session.send(host, { say: "Hello?" }).catch((thrown) => thrown);
    assert.deepEqual([error.code, error.details.body], ["provider_error", errors[0]], `seed ${seed}`);
    assert.ok(host.turns.length <= 4 && errors.length === host.turns.length, `seed ${seed}`);
    if (status < 500) await assert.rejects(sendByHand(reopen, host), { code: "provider_error" });
    assert.deepEqual(await rewritesOf(session), [], `seed ${seed}`);
  }
});
