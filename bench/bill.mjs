// The input that a provider would bill for the corpus's real sessions, replayed with their real times, beside the first
// release. docs/cost.md explains the method.
//
//   node bench/bill.mjs [COMMIT or a built checkout]      WINDOWS=32000 picks the windows
import { setImmediate } from "node:timers/promises";
import * as current from "turnlog";
import { Cache, LIFE_MS } from "./bill/cache.mjs";
import { FIRST_RELEASE, importBuild } from "./support/checkouts.mjs";
import { append, percent, realSessions } from "./support/sessions.mjs";

const WINDOWS = (process.env.WINDOWS ?? "32000,64000,128000").split(",").map(Number);
const MAX_OUTPUT = 4096;
/** About 1,000 tokens. Each summary begins with its number, so that it changes the prefix as a real one would. */
const SUMMARY = "The assistant went on with the task, and the user agreed. ".repeat(70);

/** The bill of each request, with its `kind`: `turn`, `transcript` or `extension`. */
async function replay({ Turnlog }, { dialect, model, messages }, { window, summarizes, idleMs }) {
  const [cache, bills] = [new Cache(), []];
  let now = messages[0].time;
  Date.now = () => now;
  const summarize = (request) => {
    bills.push({ ...cache.bill(request, now), kind: request.report.prefix.stable ? "extension" : "transcript" });
    return `Summary ${bills.length}. ${SUMMARY}`;
  };
  const compaction = { idleMs };
  const settings = { dialect, model, window, maxOutput: MAX_OUTPUT, compaction, ...(summarizes && { summarize }) };
  const session = await new Turnlog({}).ephemeral(settings);
  for (const [index, message] of messages.entries()) {
    if (index > 0 && message.role === "assistant" && messages[index - 1].role !== "assistant") {
      const request = await session.prepare();
      // A summary in the background sets out with this request, and ends before it does.
      await setImmediate();
      const bill = cache.bill(request, now);
      bills.push({ ...bill, kind: "turn" });
      bill.answer();
    }
    now = Math.max(now, message.time);
    await append(session, message);
  }
  await session.close();
  return bills;
}

const sum = (bills, column) => Math.round(bills.reduce((total, bill) => total + bill[column], 0));

function row(bills, baseline) {
  const of = (...kinds) => bills.filter(({ kind }) => kinds.includes(kind));
  const [turns, summaries, extensions] = [of("turn"), of("transcript", "extension"), of("extension")];
  const least = extensions.toSorted((a, b) => a.shared / a.tokens - b.shared / b.tokens)[0];
  return {
    billed: sum(bills, "billed"),
    "of the first": percent(sum(bills, "billed"), sum(baseline, "billed")),
    rewrites: `${sum(turns, "isRewrite")} of ${turns.length}`,
    "turns extend": percent(sum(turns, "shared"), sum(turns, "tokens")),
    "summary requests": summaries.length,
    "their bill": sum(summaries, "billed"),
    extensions: extensions.length,
    "they extend": percent(sum(extensions, "shared"), sum(extensions, "tokens")),
    "the least": percent(least?.shared, least?.tokens ?? 0),
    "read from cache": percent(sum(extensions, "read"), sum(extensions, "tokens")),
  };
}

const recordings = await realSessions();
const first = recordings.length > 0 && (await importBuild(process.argv[2] ?? FIRST_RELEASE));
const contenders = { "first release": [first], now: [current], "now, idleMs": [current, LIFE_MS] };
for (const window of first ? WINDOWS : []) {
  for (const summarizes of [true, false]) {
    const rows = {};
    let baseline;
    for (const [name, [build, idleMs]] of Object.entries(contenders)) {
      const bills = [];
      for (const recording of recordings)
        bills.push(...(await replay(build, recording, { window, summarizes, idleMs })));
      rows[name] = row(bills, (baseline ??= bills));
    }
    console.log(`Window of ${window} tokens, ${summarizes ? "summaries by the session's model" : "no summariser"}`);
    console.table(rows, Object.keys(rows.now).slice(0, summarizes ? undefined : 4));
  }
}
