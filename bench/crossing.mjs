// Which way of crossing between JavaScript and WebAssembly is quickest for each kind of value. See docs/benchmarks.md.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { compileToWasm, glueProgram } from "../scripts/wasm.mjs";

const ROUNDS = 31;
const ROUND_MS = 10;
const FOLDER = "target/npm/bindings-crossing";

const built = compileToWasm("wasm", "--example", "crossing");
execFileSync(glueProgram(), [`${built}/examples/crossing.wasm`, FOLDER]);
const wasm = await import(`../${FOLDER}/turnlog.js`);
wasm.initSync({ module: readFileSync(`${FOLDER}/turnlog_bg.wasm`) });

const encoder = new TextEncoder();
const sink = { encode: (text, into) => encoder.encodeInto(text, into).written };
const { parse, stringify } = JSON;

const text = 'A line of a file, with "quotes" in it.\n'.repeat(25);
const message = { role: "user", content: [{ type: "text", text }] };
const address = { thread: "thread-1" };
const record = stringify({ seq: 1, id: "0123456789abcdef", time: 1.8e12, type: "message", body: message });
const effect = { append: { address, logId: "0123456789abcdef", seq: 1, records: [record], time: 1.8e12 } };
const page = (count) => ({ logId: "0123456789abcdef", head: count, records: Array(count).fill(record), damage: [] });

const calls = [{ id: "c1", name: "read", input: { path: "a.txt" } }];
const row = {
  id: "0123456789abcdef",
  time: 1.8e12,
  kind: "message",
  role: "user",
  text,
  dialect: "anthropic",
  message,
};
const results = {
  appended: { seq: 1, id: "0123456789abcdef", repeated: false, dropped: false },
  step: {
    seq: 1,
    calls,
    text,
    stop: "calls",
    usage: { input: 100, output: 10, cached: 0, reasoning: 0 },
    turn: 1,
    leftOut: false,
  },
  rows: Array.from({ length: 100 }, (_, seq) => ({ seq, ...row })),
};
wasm.set_outputs(stringify(results), effect);

/** A user's JSON comes through serde-wasm-bindgen as its text, in an object of one field. */
const revive = (raw) => parse(Object.values(raw)[0]);

const reply = (page) => ({
  text: () => wasm.page_as_text(sink, stringify(page)),
  serde: () => wasm.page_as_value({ page }),
  arguments: () => wasm.page_as_arguments(sink, page.logId, page.head, page.records, page.damage),
});

const cases = {
  "options of append": {
    text: () => wasm.options_as_text(sink, stringify({ messages: message, id: "a", pinned: true })),
    serde: () => wasm.options_as_value({ messages: stringify(message), id: "a", pinned: true }),
  },
  "result of append": { text: () => parse(wasm.output(0, true)), serde: () => wasm.output(0, false) },
  "result of send": {
    text: () => parse(wasm.output(1, true)),
    serde: () => wasm.output(1, false).calls.forEach((call) => (call.input = revive(call.input))),
  },
  "transcript of 100 rows": {
    text: () => parse(wasm.output(2, true)),
    serde: () =>
      wasm.output(2, false).forEach((row) => ([row.message, row.meta] = [revive(row.message), revive(row.meta)])),
  },
  "effect that appends": { text: () => parse(wasm.output(3, true)), serde: () => wasm.output(3, false) },
  "reply of no records": reply(page(0)),
  "reply of 100 records": reply(page(100)),
};

/** Processor time for each call, in microseconds. */
function time(call, count) {
  const start = process.cpuUsage();
  for (let index = 0; index < count; index++) call();
  const { user, system } = process.cpuUsage(start);
  return (user + system) / count;
}

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

const rows = {};
for (const [name, ways] of Object.entries(cases)) {
  let count = 1;
  while (time(ways.serde, count) * count < ROUND_MS * 1000) count *= 2;
  // The ways take turns, so that each round's ratio compares them under the same load.
  const round = () => Object.fromEntries(Object.entries(ways).map(([way, call]) => [way, time(call, count)]));
  const rounds = Array.from({ length: ROUNDS }, round);
  const figure = (of) => Number(median(rounds.map(of)).toFixed(2));
  rows[name] = {
    "serde-wasm-bindgen, µs": figure((times) => times.serde),
    "JSON text, ratio": figure((times) => times.text / times.serde),
    ...(ways.arguments && { "plain arguments, ratio": figure((times) => times.arguments / times.serde) }),
  };
}
console.table(rows);
