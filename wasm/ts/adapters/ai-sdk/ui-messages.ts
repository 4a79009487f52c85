// The transcript as useChat's messages. One of them is a user's row, or a run of the assistant's and its tools'.
// What only the UI knows (an id, metadata, data parts) is a patch in the `meta` of its first row.
import { checkSession } from "../../command.js";
import { TurnlogError } from "../../error.js";
import type { Session } from "../../session.js";
import type { Damage, Row, Transcript } from "../../types/results.js";
import { type AnySession, run as runCommand, runAsKnown } from "../commands.js";
import { isObject, plain } from "../json.js";
import { apply, diff, type Patch } from "../patch.js";
import type { Part } from "./model-messages.js";
import { addRow, isStepStart, isToolPart, isUiOnly } from "./ui-parts.js";

const FIRST_PAGE_ROWS = 16;
const PAGE_ROWS = 200;

/** The part of the SDK's `UIMessage` that Turnlog reads. Everything else is kept. */
export interface UIMessageLike {
  id: string;
  role: "system" | "user" | "assistant";
  metadata?: unknown;
  parts: any[];
}

/** A page of a chat, oldest first. */
export interface UIMessagePage<M> {
  messages: M[];
  /** Pass it on for the older page. Null if there is none. */
  before: number | null;
  /** Entries in this page that could not be read. */
  damage: Damage[];
  /** By its id, each message that was regenerated or edited. Absent if the page has none. */
  versions?: Record<string, UIVersions>;
}

/** What a page needs for "2 of 3". */
export interface UIVersions {
  /** Oldest first. `session.switchTo` takes one. */
  seqs: number[];
  /** The place in `seqs` of the version that is shown, from 0. */
  index: number;
}

interface Saved {
  /** The UI's own, if it has been told. */
  id?: string | undefined;
  /** How many rows the patch applies to. Later ones go on top of it. */
  rows: number;
  patch?: Patch | undefined;
}

/** A UI message with the rows that it is made of. */
export interface Group {
  seq: number;
  rows: Row[];
  message: UIMessageLike;
  saved: Saved | undefined;
}

const savedIn = (row: Row | undefined): Saved | undefined => (row?.meta?.ui?.rows ? row.meta.ui : undefined);
const isReply = (row: Row | undefined) => row?.role === "assistant" || row?.role === "tool";

function base(rows: Row[]) {
  const parts: Part[] = [];
  for (const row of rows) addRow(parts, row);
  return { role: isReply(rows[0]) ? "assistant" : rows[0]?.role, parts };
}

/** The calls of a group as the model knows them, whatever a client or a UI stream has said of them. */
export const callsOf = ({ rows }: Group): Part[] =>
  base(rows.filter(({ audience }) => !audience)).parts.filter(isToolPart);

/** The `meta` that makes `rows` show as `message`. */
export function metaFor(rows: Row[], { id, ...message }: UIMessageLike): object {
  const ui = { id: id || undefined, rows: rows.length, patch: diff(base(rows), plain(message)) } satisfies Saved;
  return { ...(isObject(rows[0]?.meta) && rows[0].meta), ui };
}

const countSteps = (rows: Row[]) => rows.filter(({ role }) => role === "assistant").length;

/** If `parts` has more than `steps` steps, leaves out what the model said in the last. */
function withoutStepBeyond(steps: number, parts: Part[]): Part[] {
  const last = parts.findLastIndex(isStepStart);
  return parts.filter(isStepStart).length > steps ? parts.filter((part, at) => at < last || isUiOnly(part)) : parts;
}

/** The parts of a group, less a step that was saved with it and has no row yet. */
export const storedParts = ({ rows, message }: Group): Part[] => withoutStepBeyond(countSteps(rows), message.parts);

function toGroup(rows: Row[]): Group {
  const { seq, id, meta } = rows[0] as Row;
  const saved = savedIn(rows[0]);
  const covered = saved?.rows ?? 0;
  const message = apply(base(rows.slice(0, covered || rows.length)), saved?.patch);
  if (saved) {
    const [before, since] = [rows.slice(0, covered), rows.slice(covered)];
    // The message may have been saved in the middle of a step, whose row has come since.
    if (countSteps(since) > 0) message.parts = withoutStepBeyond(countSteps(before), message.parts);
    for (const row of since) addRow(message.parts, row);
  } else if (meta != null) message.metadata = meta;
  return { seq, rows, saved, message: { id: saved?.id ?? id, ...message } };
}

interface Reading {
  /** Only the messages below this `seq`. */
  before?: number | null | undefined;
  damage?: Damage[];
  /** The caller has not yet looked for what other writers have added. */
  catchesUp?: boolean;
}

/** The chat's messages, newest first. Read no more of them than you need. */
export async function* groupsBackwards(session: AnySession, { before, damage = [], catchesUp }: Reading = {}) {
  const run: Row[] = [];
  for (let limit = FIRST_PAGE_ROWS; ; limit = PAGE_ROWS) {
    const read = catchesUp && limit === FIRST_PAGE_ROWS ? runCommand : runAsKnown;
    const page = (await read(session, "transcript", { limit, before: before ?? undefined })) as Transcript;
    for (const row of page.rows.toReversed()) {
      if (row.kind === "damaged") damage.unshift({ seq: row.seq, message: row.text });
      if (row.kind !== "message" || row.leftOut) continue;
      if (!isReply(row) && run.length > 0) yield toGroup(run.splice(0));
      run.unshift(row);
      if (!isReply(row) || savedIn(row)) yield toGroup(run.splice(0));
    }
    before = page.before;
    if (before === null) break;
  }
  if (run.length > 0) yield toGroup(run);
}

/**
 * The newest `limit` messages of the chat (100 by default), for `useChat`. Compaction removes none of them.
 * Name your own message type as `M`.
 */
export async function loadUIMessages<M extends UIMessageLike = UIMessageLike>(
  session: Session<"ai-sdk">,
  options?: { limit?: number | undefined; before?: number | null | undefined },
): Promise<UIMessagePage<M>> {
  checkSession(session);
  const limit = options?.limit ?? 100;
  if (!(limit >= 1)) throw new TurnlogError("invalid_argument", "`limit` must be 1 or more.");
  const [groups, damage]: [Group[], Damage[]] = [[], []];
  let before: number | null = null;
  for await (const group of groupsBackwards(session, { before: options?.before, damage, catchesUp: true })) {
    if (groups.length >= limit) {
      before = (groups.at(-1) as Group).seq;
      break;
    }
    groups.push(group);
  }
  const messages = groups.toReversed().map(({ message }) => message as M);
  const versions = groups.flatMap(({ seq, rows, message }) => {
    const seqs = rows[0]?.versions;
    return seqs ? [[message.id, { seqs, index: seqs.indexOf(seq) }] as const] : [];
  });
  return {
    messages,
    before,
    damage: damage.filter(({ seq = 0 }) => seq >= (before ?? 0)),
    ...(versions.length > 0 && { versions: Object.fromEntries(versions) }),
  };
}
