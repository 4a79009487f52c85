// For the line `THREAD TEXT` on its input, redacts that text. It prints a line when it is ready, and one as it begins.
import { writeSync } from "node:fs";
import { Turnlog } from "turnlog";
import { user } from "../../support/sessions.mjs";
import { onLines } from "./lines.mjs";
import { openStore } from "./open.mjs";

const log = new Turnlog({ store: await openStore(process.argv[2]) });

// A rehearsal compiles the code, so that the time until the kill is the store's.
const rehearsal = await log.ephemeral({ dialect: "anthropic" });
await rehearsal.append(user("A rehearsal"));
await rehearsal.redact({ text: "rehearsal" });

onLines(process.stdin, async (line) => {
  const [thread, text] = line.split(" ");
  const session = await log.open(thread);
  writeSync(1, "begun\n");
  await session.redact({ text });
});
writeSync(1, "ready\n");
