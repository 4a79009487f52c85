// Synced appends to many sessions at once, in the stores alone, against a bare write and fdatasync.
import fs from "node:fs";
import { join } from "node:path";
import { fileStore } from "turnlog/file";
import { addressOf, logIn, record } from "../tests/stores/support/logs.mjs";
import { hasHostStores, hostStore } from "../tests/stores/support/remote.mjs";
import { temporaryFolder } from "../tests/support/environment.mjs";
import { timed } from "./speed/clock.mjs";
import { mapValues, medians } from "./speed/sample.mjs";

const LINE = record(0, "x".repeat(2300));
const APPENDS = 256;

function bare() {
  const fd = fs.openSync(join(temporaryFolder(), "bare"), "a");
  return () => {
    for (let index = 0; index < APPENDS; index++) {
      fs.writeSync(fd, LINE);
      fs.fdatasyncSync(fd);
    }
  };
}

function appending(store, sessions) {
  const logs = Array.from({ length: sessions }, (_, index) => ({ log: logIn(store, addressOf(`t${index}`)), seq: 1 }));
  const run = async (each) => {
    for (let index = 0; index < APPENDS / sessions; index++) await each.log.add(each.seq++, [LINE]);
  };
  return () => Promise.all(logs.map(run));
}

const contenders = {
  bare: bare(),
  "files, 1 session": appending(fileStore(temporaryFolder()), 1),
  "files, 64 sessions": appending(fileStore(temporaryFolder()), 64),
  ...(hasHostStores && {
    "the binary's SQLite, 64 sessions, piped": appending(hostStore(`sqlite:${temporaryFolder()}/a.db`), 64),
    "the binary's files, 64 sessions, piped": appending(hostStore(`file:${temporaryFolder()}`), 64),
  }),
};
const results = await medians(
  15,
  mapValues(contenders, (run) => () => timed(async () => void (await run()))),
);
const row = ({ wall }) => ({
  "µs an append": Math.round((wall * 1000) / APPENDS),
  "times bare": Number((wall / results.bare.wall).toFixed(2)),
});
console.table(mapValues(results, row));
