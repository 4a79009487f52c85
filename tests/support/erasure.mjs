// A session with a secret in every place where one can be, and ways to look for what is left of it.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { assistant, bodyTextOf, CLAUDE, filler, response, toolUse, user } from "./sessions.mjs";

export const SECRET = 'Zq7"vX9/é\\kT4mW2-pL8rN5yB3hD6';
export const PNG = `iVBORw0KGgoAAAANSUhEUgAAAEAAAABA${"AB+/".repeat(400)}`;
export const IMAGE = { type: "image", source: { type: "base64", media_type: "image/png", data: PNG } };
const TOOLS = [{ name: "pay", parameters: { type: "object" }, run: ({ key }) => JSON.stringify({ used: key }) }];

/** The pieces of the secret's plain stretches that `stored`, a text or bytes, holds. No escape can hide those. */
export function piecesIn(stored, secret = SECRET) {
  const pieces = secret
    .match(/[\w-]{6,}/g)
    .flatMap((run) => Array.from(run.slice(5), (_, at) => run.slice(at, at + 6)));
  // An index may hold words in lower case.
  return pieces.filter((piece) => stored.includes(piece) || stored.includes(piece.toLowerCase()));
}

/** The bytes of every file under `folder`. */
export function bytesIn(folder) {
  const paths = readdirSync(folder, { recursive: true }).map((name) => join(folder, name));
  return Buffer.concat(paths.filter((path) => statSync(path).isFile()).map((path) => readFileSync(path)));
}

/** Gives the session at "thread", which has the fork "fork". Its store may have a limit of 16,384 bytes. */
export async function plant(log) {
  const session = await log.open("thread", { ...CLAUDE, system: `The key is ${SECRET}.`, tools: TOOLS });
  await session.append(user([{ type: "text", text: `Please pay with ${SECRET} today.` }, IMAGE]), { id: "first" });
  await session.setTitle(`Paying with ${SECRET}`);
  const thought = { type: "thinking", thinking: `I will use ${SECRET}.`, signature: "c2lnbmVk" };
  const step = await session.send(() => response([thought, toolUse("c1", "pay", { key: SECRET })]));
  await session.runTools(step.calls);
  const { seq } = await session.append(assistant("It is paid."));
  await session.append(user(`This was taken back: ${SECRET}`));
  await session.rewind(seq);
  await session.append([user(`${"A long paste. ".repeat(3000)}${SECRET} and its end.`), assistant("Noted.")]);
  await session.append(filler(4, "early"));
  assert.equal((await session.compact()).source, "local");
  await session.append(filler(4, "late"));
  await session.configure({ summarize: () => `The user paid with ${SECRET}, and then chatted.` });
  assert.equal((await session.compact()).source, "model");
  await session.configure({ summarize: null });
  await session.append([user(`Once more: ${encodeURIComponent(SECRET)}`), assistant("Understood.")]);
  await session.fork("fork");
  return session;
}

/** All that a caller can get out of a session, as one text. */
export async function everythingOf(log, thread) {
  const session = await log.open(thread, {}, { create: false });
  const views = [
    await log.export(thread),
    bodyTextOf(await session.prepare({ say: "Next?", dryRun: true })),
    await session.transcript({ limit: 10_000 }),
    await session.stats(),
    await log.list(),
    (await session.search("pay paid taken paste more", { ranked: true })).hits,
  ];
  await session.close();
  return JSON.stringify(views);
}
