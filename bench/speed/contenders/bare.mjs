// The least that anything could do: a write and fdatasync of a line that is ready, or one copy of a body.
import { closeSync, fdatasyncSync, openSync, writeSync } from "node:fs";

export function open(folder, { sync, bodyBytes = 0 } = {}) {
  const fd = openSync(`${folder}/lines`, "a");
  const body = new Uint8Array(bodyBytes).fill(32);
  return {
    shape: ({ anthropic }) => Buffer.from(`${JSON.stringify(anthropic)}\n`),
    append(line) {
      if (!sync) return;
      writeSync(fd, line);
      fdatasyncSync(fd);
    },
    request: () => body.slice(),
    compact() {},
    close: () => closeSync(fd),
  };
}
