// The least that anything could do: a write and fdatasync of a line that is ready.
import { closeSync, fdatasyncSync, openSync, writeSync } from "node:fs";

export function open(folder) {
  const fd = openSync(`${folder}/lines`, "a");
  return {
    shape: ({ anthropic }) => Buffer.from(`${JSON.stringify(anthropic)}\n`),
    append(line) {
      writeSync(fd, line);
      fdatasyncSync(fd);
    },
    compact() {},
    close: () => closeSync(fd),
  };
}
