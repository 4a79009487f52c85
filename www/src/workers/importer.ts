// Checks and imports one file. To cancel, the page ends this worker.
import { expose } from "comlink";
import { indexedDbStore } from "turnlog/indexeddb";
import { type Address, Turnlog, type TurnlogEvent } from "turnlog/slim";
import { CHECK_ENTRY, DATABASE } from "../storage.js";

let log: Turnlog;

const importer = {
  start(wasm: WebAssembly.Module) {
    log = new Turnlog({ wasm, store: indexedDbStore(DATABASE) });
  },
  async import(file: File, address: Address, onProgress: (share: number) => void) {
    const inHalf = (half: number) => (event: TurnlogEvent) =>
      event.type === "progress" && onProgress((half + event.bytes / file.size) / 2);
    const checked = await log.check({ source: file }, { onEvent: inHalf(0) });
    await log.import(file, address, { onEvent: inHalf(1) });
    const session = await log.open(address);
    await session.appendCustom(CHECK_ENTRY, checked);
    await session.close();
  },
};

export type Importer = typeof importer;
expose(importer);
