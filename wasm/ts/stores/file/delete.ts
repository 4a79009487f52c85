// Removes sessions, and what a killed removal left.
import { entries, ifPresent, syncFolder, unless, unlink } from "./disk.js";
import { DELETED_SUFFIX, LOG_SUFFIX } from "./names.js";
import { dirname, fs, join, relative, sep } from "./node.js";
import { OpenLog } from "./open-log.js";
import { readPlan } from "./replace.js";
import { sweep } from "./values.js";

/** A tenant's folder may be on a disk of its own, or be the only one that can be written. */
const CANNOT_MOVE = ["ENOENT", "EXDEV", "EACCES", "EPERM", "EROFS", "ENOSPC"];

export async function remove(root: string, base: string, sync: boolean): Promise<boolean> {
  const [path, aside] = [base + LOG_SUFFIX, join(root, relative(root, base).replaceAll(sep, ",") + DELETED_SUFFIX)];
  const log = OpenLog.at(path, false);
  if (!log) {
    clear(base, aside);
    return false;
  }
  return log.holding(async () => {
    OpenLog.close(path);
    // From there, the log shows `purge` whose values are to go.
    const moved = unless(CANNOT_MOVE, () => (fs.renameSync(path, aside), true));
    const existed = moved ?? ifPresent(() => (fs.unlinkSync(path), true)) ?? false;
    if (existed && sync) await syncFolder(dirname(path));
    log.refresh();
    const { logId, seal } = log.tail;
    const successorId = seal && readPlan(base, logId, seal)?.newLogId;
    clear(base, aside);
    // A replacement that was in its last step may have put the log back.
    const back = seal && OpenLog.at(path, false)?.tail.logId;
    if (back !== undefined && back === (successorId ?? back)) await remove(root, base, sync);
    return existed;
  });
}

/** Finishes each delete that was killed, whose session no listing shows any more. */
export function purge(root: string): void {
  for (const { name } of entries(root).filter((entry) => entry.name.endsWith(DELETED_SUFFIX))) {
    clear(join(root, ...name.slice(0, -DELETED_SUFFIX.length).split(",")), join(root, name));
  }
}

function clear(base: string, aside: string): void {
  sweep(base);
  if (fs.existsSync(aside)) unlink(aside);
}
