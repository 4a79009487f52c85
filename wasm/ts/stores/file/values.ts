// A log's named values, one file each. A value ends at its file's first NUL, if there is one.
import type { StorePut } from "../store.js";
import { entries, ifPresent, unless, unlink } from "./disk.js";
import { LOG_SUFFIX, valuePrefix, VALUES_SUFFIX } from "./names.js";
import { fs, join } from "./node.js";
import { OpenLog } from "./open-log.js";

/** A write within one page of memory is never cut short by the end of its process. */
const IN_PLACE_BYTES_MAX = 4096;

export function readValue(path: string): string | undefined {
  let [earlier, bytes]: (Buffer | undefined)[] = [];
  // A read can overlap a write in place.
  do [earlier, bytes] = [bytes, ifPresent(() => fs.readFileSync(path))];
  while (bytes && bytes.length <= IN_PLACE_BYTES_MAX && !earlier?.equals(bytes));
  const end = bytes?.indexOf(0) ?? -1;
  return bytes?.toString("utf8", 0, end < 0 ? undefined : end);
}

/**
 * Writes a small cache over its earlier value, and tells whether it could. That costs a twentieth of renaming a new
 * file over the old, for which ext4 starts writing to the disk.
 */
export function overwriteValue(path: string, { value, durable }: StorePut): boolean {
  const length = Buffer.byteLength(value) + 1;
  const fd = durable || length > IN_PLACE_BYTES_MAX ? undefined : ifPresent(() => fs.openSync(path, "r+"));
  if (fd === undefined) return false;
  try {
    // Nothing of a longer value may stay behind the NUL, since a live answer's text is wiped this way.
    const total = Math.max(length, fs.fstatSync(fd).size);
    return total <= IN_PLACE_BYTES_MAX && fs.writeSync(fd, value + "\0".repeat(total - length + 1), 0) === total;
  } finally {
    fs.closeSync(fd);
  }
}

export function removeValues(folder: string, files: Iterable<string>): void {
  for (const file of files) unlink(join(folder, file));
  unless(["ENOENT", "ENOTEMPTY", "EEXIST"], () => fs.rmdirSync(folder));
}

/** Removes all that is not the present log's. The files are listed first, so none can belong to a later log. */
export function sweep(base: string): void {
  const folder = base + VALUES_SUFFIX;
  const names = entries(folder).map(({ name }) => name);
  const tail = OpenLog.at(base + LOG_SUFFIX, false)?.tail;
  // Whoever finishes that replacement sweeps.
  if (tail?.seal) return;
  const prefix = tail && valuePrefix(tail.logId);
  removeValues(folder, prefix ? names.filter((name) => !name.startsWith(prefix)) : names);
}
