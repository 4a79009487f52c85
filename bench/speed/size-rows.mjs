// Memory and disk.
import { temporaryFolder } from "../../tests/support/environment.mjs";
import { PEERS, STORES, title } from "./contenders.mjs";
import { cachedFill, fill, filled, LONG, LONGEST, SHORT } from "./fills.mjs";
import { usedLog } from "./growth-rows.mjs";
import { coldRun, medians } from "./sample.mjs";
import { count, sizeRow } from "./table.mjs";

const DISK_LENGTH = Math.min(30_000, LONGEST);

export async function* memory() {
  const resuming = (name, folder) => () => coldRun([name, folder, "context"]);
  const samplers = { bare: () => coldRun([]), durable: resuming("durable", await filled("durable", LONG)) };
  for (const store of STORES) {
    for (const length of [SHORT, LONGEST]) samplers[store + length] = resuming(store, await usedLog(store, length));
  }
  const results = await medians(3, samplers);
  const above = (name) => results[name].peakMb - results.bare.peakMb;
  for (const store of STORES) {
    const most = Math.max(above(store + SHORT), above(store + LONGEST));
    const measure = `Peak memory above bare Node after resume, at the worst length, ${title(store)}`;
    yield sizeRow(measure, most, { [title("durable")]: above("durable") }, (size) => `${size.toFixed(1)} MB`);
  }
}

export async function* disk() {
  const peers = {};
  for (const peer of PEERS) peers[title(peer)] = (await cachedFill(peer, DISK_LENGTH)).ratio;
  for (const [how, exchanges] of Object.entries({ "by `append`": false, "by `send`, with usage": true })) {
    for (const store of STORES) {
      const measure = `Disk ÷ raw text at ${count(DISK_LENGTH)}, answers ${how}, ${title(store)}`;
      const ours = await fill(store, temporaryFolder(), DISK_LENGTH, { exchanges });
      yield sizeRow(measure, ours, peers, (ratio) => ratio.toFixed(3));
    }
  }
}
