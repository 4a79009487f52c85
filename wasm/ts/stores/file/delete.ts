// Removes sessions, and what a killed removal left.
import { entries, ifPresent, pause, syncFolder } from "./disk.js";
import { DELETED, LOG_SUFFIX, TENANT_PREFIX, VALUES_SUFFIX, WORKSPACE_PREFIX } from "./names.js";
import { dirname, fs, join } from "./node.js";
import { OpenLog } from "./open-log.js";
import { readPlan } from "./replace.js";
import { sweep } from "./values.js";

export async function remove(base: string, sync: boolean): Promise<boolean> {
  const path = base + LOG_SUFFIX;
  const log = OpenLog.at(path, false);
  if (!log) {
    sweep(base);
    return false;
  }
  return log.holding(async () => {
    OpenLog.close(path);
    // Among its values, the log shows `purge` that they are to go.
    const moved = ifPresent(() => (fs.renameSync(path, join(base + VALUES_SUFFIX, DELETED)), true));
    const existed = moved ?? ifPresent(() => (fs.unlinkSync(path), true)) ?? false;
    if (existed && sync) await syncFolder(dirname(path));
    log.refresh();
    const { logId, seal } = log.tail;
    const successorId = seal && readPlan(base, logId, seal)?.newLogId;
    sweep(base);
    // A replacement that was in its last step may have put the log back.
    const back = seal && OpenLog.at(path, false)?.tail.logId;
    if (back !== undefined && back === (successorId ?? back)) await remove(base, sync);
    return existed;
  });
}

/** Finishes each delete that was killed, whose session no listing shows any more. It reads names alone. */
export async function purge(folder: string): Promise<void> {
  for (const entry of entries(folder).filter((each) => !each.isFile())) {
    const path = join(folder, entry.name);
    if (path.endsWith(VALUES_SUFFIX)) {
      if (fs.existsSync(join(path, DELETED))) sweep(path.slice(0, -VALUES_SUFFIX.length));
    } else if (entry.name.startsWith(TENANT_PREFIX) || entry.name.startsWith(WORKSPACE_PREFIX)) {
      await pause();
      await purge(path);
    }
  }
}
