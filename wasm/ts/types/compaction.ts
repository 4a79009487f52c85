import type { Dialect } from "./dialects.js";

/** When and how old turns are replaced. Sizes scale with the window unless they are set. See docs/compaction.md. */
export interface CompactionSettings<S extends Dialect = Dialect> {
  /** The share of the window, less the output reserve, at which to compact. */
  threshold?: number;
  /** The share at which a model summary starts in the background, or false for never. */
  background?: number | false;
  /** The newest messages, kept word for word. */
  keepTokens?: number;
  /** What code computes from the log: the user's words, files, commands, failures, to-dos. */
  payloadTokens?: number;
  /** The model's summary. */
  summaryTokens?: number;
  /** A single message above this size keeps only its head and tail. */
  clipTokens?: number;
  /** Whether old tool output becomes stubs before anything is summarised. */
  mask?: boolean;
  /** How long to wait for a summary before the local digest stands in. */
  timeoutMs?: number;
  /** Added to every summary request. */
  instructions?: string;
  /** The model that summary requests are made for. With false, the function given to `send` is never used for them. */
  summarizer?: false | { dialect?: S; model?: string; window?: number; maxOutput?: number; extra?: object };
  /** For each of your tools, the input fields that name what it reads, changes or runs, or that hold to-dos. */
  tools?: Record<string, { reads?: string; changes?: string; runs?: string; todos?: string; mask?: boolean }>;
}

/** What started a compaction. */
export type CompactionTrigger = "threshold" | "background" | "manual" | "overflow" | "bytes";

/** A compaction that is about to happen, as `beforeCompact` sees it. */
export interface CompactionPlan {
  trigger: CompactionTrigger;
  /** The first entry to be covered. */
  from: number;
  /** The last entry to be covered. */
  to: number;
  tokens: number;
  instructions?: string;
  previousSummary?: string;
  /** The covered messages as plain text. */
  transcript: string;
}

/** A recorded compaction. */
export interface Compaction {
  seq: number;
  trigger: CompactionTrigger;
  from: number;
  to: number;
  source: "model" | "local" | "provider";
  /** Why no model wrote it. */
  reason?: "no_summarizer" | "error" | "timeout" | "blank" | "cut_off" | "too_long" | "no_room";
  /** The summariser's error. */
  error?: string;
  tokensBefore: number;
  tokensAfter: number;
  /** What the model wrote. */
  summary?: string;
  /** The whole message that stands for the covered entries. */
  text: string;
  payload: CompactionPayload;
}

/** The part of a compaction that code computes from the log. */
export interface CompactionPayload extends Record<
  "user" | "assistant" | "changed" | "read" | "commands" | "failures" | "todos",
  PayloadLine[]
> {
  pins: number[];
  /** The messages of the user's current request, by `seq`. Like pins, they stay in the context. */
  request: number[];
  identifiers: string[];
  /** What did not fit, by section. */
  omitted: Record<string, { count: number; from: number; to: number }>;
}

/** One fact of a payload, with the entry that it comes from. */
export interface PayloadLine {
  seq: number;
  text: string;
  outcome?: string;
}

/** `fallback` means that the summariser failed and the local digest stands in. */
export type CompactionResult =
  | ({ status: "applied" | "fallback" } & Compaction)
  | { status: "skipped" | "failed"; reason: string };
