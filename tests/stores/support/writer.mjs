// For each line `NAME COUNT` on its input, appends COUNT batches to one session, and prints each once it is durable.
import { writeSync } from "node:fs";
import { Turnlog } from "turnlog";
import { CLAUDE, user } from "../../support/sessions.mjs";
import { onLines } from "./lines.mjs";
import { openStore } from "./open.mjs";

const session = await new Turnlog({ store: await openStore(process.argv[2]) }).open("thread", CLAUDE);
const say = (line) => writeSync(1, `${line}\n`);

onLines(process.stdin, async (line) => {
  const [name, count] = line.split(" ");
  for (let index = 0; index < Number(count); index++) {
    const text = `${name}.${index}`;
    // A large write gives the kill more time to land inside it.
    await session.append([user(`${text} first`), user(`${text} second`.padEnd(Math.random() < 0.05 ? 100_000 : 0))]);
    say(text);
  }
  say("idle");
});
say("idle");
