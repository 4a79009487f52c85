// Replaces a log with no lock, by the steps in docs/stores.md. host/stores/src/file/replace.rs takes the same ones.
import type { Awaitable, StoreReplace } from "../store.js";
import { codeOf, createFolder, entries, FILE_MODE, ifPresent, linkOr, pause, stage } from "./disk.js";
import { syncData, syncFolder, unless, unlink } from "./disk.js";
import { encodeHeader, HEADER_BYTES_MAX, isRecord, token } from "./lines.js";
import { readCard, readTail } from "./log.js";
import { LOG_SUFFIX, nextName, planName, valuePrefix, VALUES_SUFFIX } from "./names.js";
import { dirname, fs, join } from "./node.js";
import { OpenLog } from "./open-log.js";
import { Scanner } from "./scanner.js";
import type { Seal } from "./seal.js";
import { type Plan, successor } from "./successor.js";
import { sweep } from "./values.js";

/** A delete, or another process that finishes first, may take a step's files away. It does not happen again and again. */
const MISSES_MAX = 8;
const LINKS_BETWEEN_PAUSES = 1024;

const finishing = new Map<string, Promise<void>>();

/** Calls `use` with the log at the stem `base`, after finishing any replacement that has begun. */
export function withLog<T>(
  base: string,
  { writable, sync }: { readonly writable: boolean; readonly sync: boolean },
  use: (log: OpenLog | undefined) => Awaitable<T>,
): Awaitable<T> {
  const log = OpenLog.at(base + LOG_SUFFIX, writable);
  if (!log?.tail.seal) return use(log);
  const finished = finishing.get(base) ?? finish(base, sync).finally(() => finishing.delete(base));
  finishing.set(base, finished);
  return finished.then(() => withLog(base, { writable, sync }, use));
}

export async function replace(base: string, request: StoreReplace, sync: boolean): Promise<boolean> {
  const { logId, head, newLogId, records, keep, card } = request;
  if (!records.every(([, record]) => isRecord(record))) throw new Error("A record is one line.");
  if (Buffer.byteLength(encodeHeader(newLogId)) > HEADER_BYTES_MAX) throw new Error("The log's new id is too long.");
  const ifExpected = (use: (log: OpenLog) => boolean) =>
    withLog(base, { writable: true, sync }, (log) =>
      log?.tail.logId === logId && log.tail.commit?.last === head ? use(log) : false,
    );
  if (!(await ifExpected(() => true))) return false;
  const [folder, seal] = [base + VALUES_SUFFIX, { head, plan: token(), next: "" }];
  const path = join(folder, planName(logId, seal.plan));
  const plan = JSON.stringify({ logId, head, newLogId, records, keep, card } satisfies Plan);
  await stage(folder, plan, { folder: sync, data: sync }, (staged) => fs.renameSync(staged, path));
  if (sync) await syncFolder(folder).catch(ignoreMissing);
  if (!(await ifExpected((log) => log.appendSeal(head + 1, seal)))) {
    unlink(path);
    return false;
  }
  await withLog(base, { writable: false, sync }, () => {});
  return true;
}

/** Nothing, if the plan is lost or damaged. */
export function readPlan(base: string, logId: string, seal: Seal): Plan | undefined {
  const text = ifPresent(() => fs.readFileSync(join(base + VALUES_SUFFIX, planName(logId, seal.plan)), "utf8"));
  try {
    return JSON.parse(text ?? "") as Plan;
  } catch {
    return undefined;
  }
}

function ignoreMissing(error: unknown): void {
  if (codeOf(error) !== "ENOENT") throw error;
}

async function finish(base: string, sync: boolean): Promise<void> {
  for (let misses = 0; ;) {
    const log = OpenLog.at(base + LOG_SUFFIX, true);
    const seal = log?.tail.seal;
    if (!seal) break;
    const next = join(base + VALUES_SUFFIX, nextName(log.tail.logId, seal.next));
    const step = seal.next && fs.existsSync(next) ? publish : prepare;
    try {
      await log.holding(() => step(base, log, seal, sync));
    } catch (error) {
      if (codeOf(error) !== "ENOENT" || ++misses > MISSES_MAX) throw error;
    }
  }
  if (sync) await syncFolder(dirname(base));
  sweep(base);
}

/** Makes a successor, and offers it in a second seal. Of all that are offered at one `seq`, only the first counts. */
async function prepare(base: string, log: OpenLog, seal: Seal, sync: boolean): Promise<void> {
  const [folder, file, { tail }, next] = [base + VALUES_SUFFIX, log.scanner(), log, token()];
  const { logId } = tail;
  const seq = (tail.commit?.last ?? 0) + 1;
  const isWanted = () => OpenLog.at(base + LOG_SUFFIX, true)?.stats.ino === log.stats.ino && log.refresh() < seq;
  // With its plan lost, the log is written again as it was, which opens it.
  const same = { logId, head: seal.head, newLogId: logId, records: [], keep: [] };
  const plan = readPlan(base, logId, seal) ?? { ...same, card: readCard(file, tail) ?? "" };
  const path = join(folder, nextName(logId, next));
  await createFolder(folder, sync);
  const fd = fs.openSync(path, "wx", FILE_MODE);
  let isChosen = false;
  try {
    for (const piece of successor(file, tail, plan)) {
      fs.writeFileSync(fd, piece);
      await pause();
      if (!isWanted()) return;
    }
    if (sync) await syncData(fd);
    await linkValues(folder, plan, sync);
    if (sync) await syncFolder(folder);
    isChosen = isWanted() && log.appendSeal(seq, { ...seal, next });
  } finally {
    fs.closeSync(fd);
    if (!isChosen) unlink(path);
  }
}

async function linkValues(folder: string, { logId, newLogId, keep }: Plan, sync: boolean): Promise<void> {
  const [old, prefix, kept] = [valuePrefix(logId), valuePrefix(newLogId), new Set(keep)];
  const files = entries(folder).filter(({ name }) => name.startsWith(old) && kept.has(name.slice(old.length)));
  for (const [index, { name }] of files.entries()) {
    const [from, to] = [join(folder, name), join(folder, prefix + name.slice(old.length))];
    let needsCopy = false;
    unless(["EEXIST", "ENOENT"], () => linkOr(from, to, () => (needsCopy = true)));
    const bytes = needsCopy && ifPresent(() => fs.readFileSync(from));
    if (bytes) await stage(folder, bytes, { folder: sync, data: sync }, (staged) => fs.renameSync(staged, to));
    if (index % LINKS_BETWEEN_PAUSES === 0) await pause();
  }
}

/** The old values go first, so that no crash leaves them beside a log that looks finished. */
async function publish(base: string, log: OpenLog, seal: Seal, sync: boolean): Promise<void> {
  const folder = base + VALUES_SUFFIX;
  const [plan, next] = [planName(log.tail.logId, seal.plan), nextName(log.tail.logId, seal.next)];
  const isCurrent = () => fs.statSync(base + LOG_SUFFIX).ino === log.stats.ino;
  const prefix = valuePrefix(logIdIn(join(folder, next)));
  if (sync) await log.sync(log.tail.commit?.at ?? 0);
  const files = entries(folder).filter(({ name }) => name !== plan && name !== next && !name.startsWith(prefix));
  if (!isCurrent()) return;
  for (const { name } of files) unlink(join(folder, name));
  if (sync) await syncFolder(folder);
  if (isCurrent()) fs.renameSync(join(folder, next), base + LOG_SUFFIX);
}

function logIdIn(path: string): string {
  const fd = fs.openSync(path, "r");
  try {
    return readTail(new Scanner(fd, fs.fstatSync(fd).size)).logId;
  } finally {
    fs.closeSync(fd);
  }
}
