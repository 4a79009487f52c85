// What the chart, the strip and the list need of a session: a little of every row, and the size of every request.
import type { Checked, Compaction, AnyDialect, Entry, ToolOutcome, Role, Row, Session } from "turnlog/slim";
import { clip } from "../format.js";
import { CHECK_ENTRY } from "../storage.js";
import { entriesUpTo, rowPages } from "./pages.js";

const TEXT_CHARACTERS = 700;
const GIST_CHARACTERS = 120;
const PROGRESS_ENTRIES = 256;
/** The entries that change what a request holds. */
const SHAPING = ["message", "delivery", "mask", "compaction", "pin"];

export interface Line {
  seq: number;
  kind: Role | "note" | "delivery" | "mask" | "compaction" | "damaged";
  text: string;
  calls?: { name: string; gist: string }[];
  /** Of a result. */
  tool?: string;
  outcome?: ToolOutcome;
  pinned?: boolean;
  /** Of a mask or a compaction. An imported one has less than Turnlog's own. */
  rewrite?: Partial<Compaction> & { firstKept?: number; imported?: string };
}

/** One request. The last step of an outline is the request that would come next. */
export interface Step {
  /** The last entry that it was made from. */
  at: number;
  /** Null if the response did not say. */
  tokens: number | null;
  /** What was done to make it fit. */
  mark?: "mask" | "compaction";
  /** Its size before that, if the log says. */
  tokensBefore?: number;
  /** What it was made for, as far as the log says. */
  target?: Partial<Target>;
}

export interface Target {
  dialect: AnyDialect;
  model: string;
  window: number;
  maxOutput?: number;
}

export interface Outline {
  head: number;
  lines: Line[];
  steps: Step[];
  /** The messages and deliveries that no rewind has undone, those for the model alone included. */
  standing: number[];
  /** What `check` found in the file that the session came from. */
  checked?: Checked;
}

/** Tokens that `replay` measured, in the place of a provider's count. */
export const measuredAs = (tokens: number) => ({ replayedTokens: tokens });

export async function outline(session: Session, onProgress: (share: number) => void): Promise<Outline> {
  const { entries: head, pins } = await session.stats();
  const { shaping, checked } = await readEntries(session, head, (seq) => onProgress(seq / head / 2));
  const lines = shaping.flatMap(({ line }) => line ?? []);
  const results = new Map<number, Pick<Line, "tool" | "outcome">>();
  for await (const rows of rowPages(session)) {
    onProgress((1 + (rows.at(-1)?.seq ?? head) / head) / 2);
    for (const row of rows) {
      for (const { name, result } of row.calls ?? []) {
        if (result) results.set(result.seq, { tool: name, outcome: result.outcome });
      }
      const hasPin = pins.includes(row.seq) || row.pinnedParts !== undefined;
      lines.push({ ...lineOf(row), ...results.get(row.seq), ...(hasPin && { pinned: true }) });
    }
  }
  const standing = shaping.filter(({ type }) => type === "message" || type === "delivery").map(({ seq }) => seq);
  return { head, lines: lines.sort((a, b) => a.seq - b.seq), steps: stepsOf(shaping), standing, checked };
}

interface Shaping {
  seq: number;
  type: string;
  /** For the entries that the transcript has no row for. */
  line?: Line;
  tokensBefore?: number;
  /** Of a response: the head that its request saw, and what is known of that request. */
  response?: Omit<Step, "at"> & { basis: number };
}

/** A message for the model alone answered no request: Codex copies earlier answers so after a compaction. */
export const isResponse = (entry: Entry) =>
  entry.role === "assistant" && entry.audience !== "model" && !isOutOfContext(entry);
const isOutOfContext = (entry: Entry) => entry.audience === "user" || entry.aside !== undefined || entry.leftOut;

async function readEntries(session: Session, head: number, onReached: (seq: number) => void) {
  const shaping: Shaping[] = [];
  const goesOnFrom = new Map<number, number>();
  let checked: Checked | undefined;
  let target: Partial<Target> = {};
  for await (const entry of entriesUpTo(session, head)) {
    const { seq, type, body } = entry;
    if (seq % PROGRESS_ENTRIES === 0) onReached(seq);
    if (type === "custom" && entry.name === CHECK_ENTRY) checked = body;
    if (type === "settings") target = { ...target, ...targetIn(body) };
    if (type === "rewind" || type === "switch") goesOnFrom.set(seq, entry.to);
    if (!SHAPING.includes(type) || isOutOfContext(entry)) continue;
    const item: Shaping = { seq, type };
    if (type === "delivery") item.line = { seq, kind: type, text: clip(body, TEXT_CHARACTERS) };
    if (type === "mask") item.line = { seq, kind: type, text: "", rewrite: body };
    if (type === "mask" || type === "compaction") item.tokensBefore = body?.tokensBefore;
    if (isResponse(entry)) {
      const tokens = entry.usage?.input || entry.meta?.replayedTokens || null;
      item.response = { basis: entry.basis?.seq ?? seq - 1, tokens, target };
    }
    shaping.push(item);
  }
  const standing = new Uint8Array(head + 1);
  for (let seq = head; seq > 0; seq = Math.min(goesOnFrom.get(seq) ?? seq, seq - 1)) standing[seq] = 1;
  return { shaping: shaping.filter(({ seq }) => standing[seq]), checked };
}

function targetIn(changed: object): Partial<Target> {
  const fields = ["dialect", "model", "window", "maxOutput"];
  return Object.fromEntries(Object.entries(changed).filter(([name, value]) => fields.includes(name) && value));
}

function stepsOf(shaping: Shaping[]): Step[] {
  const steps: Step[] = [];
  let next = 0;
  const addStep = ({ basis, ...request }: NonNullable<Shaping["response"]>) => {
    const from = next;
    while ((shaping[next]?.seq ?? Infinity) <= basis) next++;
    const since = shaping.slice(from, next);
    const mark = (["compaction", "mask"] as const).find((kind) => since.some(({ type }) => type === kind));
    const at = since.at(-1)?.seq;
    const tokensBefore = since.find((entry) => entry.tokensBefore)?.tokensBefore;
    if (at) steps.push({ ...request, at, mark, tokensBefore });
  };
  // Several assistant messages in a row are one response.
  shaping.forEach(({ response }, index) => response && !shaping[index - 1]?.response && addStep(response));
  addStep({ basis: Number.MAX_SAFE_INTEGER, tokens: null });
  return steps;
}

function lineOf({ seq, kind, role, text, audience, calls, meta, outcome }: Row): Line {
  if (kind === "compaction") return { seq, kind, text: "", rewrite: { ...meta, text } };
  if (role === "tool") return { seq, kind: role, text: gist(text), outcome };
  return {
    seq,
    kind: audience || kind === "aside" ? "note" : (role ?? "damaged"),
    text: clip(text.trim(), TEXT_CHARACTERS),
    calls: calls?.map(({ name, input }) => ({ name, gist: gist(mainArgument(input)) })),
  };
}

function gist(text: string): string {
  const start = text.slice(0, 4 * GIST_CHARACTERS);
  return clip(start.replace(/\s+/g, " ").trim(), GIST_CHARACTERS);
}

function mainArgument(input: unknown): string {
  if (typeof input === "string") return input;
  const values = Object.values(input ?? {});
  return values.find((value) => typeof value === "string") ?? (values.length > 0 ? JSON.stringify(input) : "");
}
