// Where a session's tokens went.
import type { Row, Session, Turnlog } from "turnlog/slim";
import { rowPages } from "./pages.js";

const LARGEST_LISTED = 5;
const MEASURING = { dialect: "anthropic", model: "claude-sonnet-4-5", window: 1e9, compaction: false } as const;
const AUTHORS = {
  user: "The user's messages",
  assistant: "The assistant's text",
  system: "System messages",
  tool: "Other results",
};

export interface Spending {
  /** Turnlog's estimate of the transcript's text, largest first. */
  shares: { name: string; tokens: number }[];
  largest: { seq: number; name: string; tokens: number }[];
  /** The sum of what the provider reported. */
  usage: { requests: number; input: number; cached: number; output: number };
}

export async function spending(log: Turnlog, session: Session): Promise<Spending> {
  const measure = async (content: string) => {
    const scale = await log.ephemeral(MEASURING);
    await scale.append({ role: "user", content });
    return (await scale.stats().finally(() => scale.close())).tokens ?? 0;
  };
  const totals = new Map<string, number>();
  const usage = { requests: 0, input: 0, cached: 0, output: 0 };
  const joined = new Set<number>();
  let largest: Piece[] = [];
  for await (const rows of rowPages(session)) {
    const pieces = rows.flatMap((row) => piecesOf(row, joined)).filter(({ text }) => text.trim());
    for (const name of new Set(pieces.map((piece) => piece.name))) {
      const texts = pieces.filter((piece) => piece.name === name).map(({ text }) => text);
      totals.set(name, (totals.get(name) ?? 0) + (await measure(texts.join("\n"))));
    }
    largest = [...largest, ...pieces].sort((a, b) => b.text.length - a.text.length).slice(0, LARGEST_LISTED);
    for (const { input, cached = 0, output } of rows.flatMap((row) => (row.usage?.input ? row.usage : []))) {
      usage.requests++;
      usage.input += input;
      usage.cached += cached;
      usage.output += output;
    }
  }
  const measured = largest.map(async ({ seq, name, text }) => ({ seq, name, tokens: await measure(text) }));
  const byTokens = (a: { tokens: number }, b: { tokens: number }) => b.tokens - a.tokens;
  const shares = [...totals].map(([name, tokens]) => ({ name, tokens }));
  return { shares: shares.sort(byTokens), largest: (await Promise.all(measured)).sort(byTokens), usage };
}

interface Piece {
  seq: number;
  name: string;
  text: string;
}

/** A result is a row and is also joined to its call. `joined` remembers those that were counted with their call. */
function piecesOf({ seq, role, text, calls = [] }: Row, joined: Set<number>): Piece[] {
  if (joined.has(seq) && role === "tool") return [];
  const pieces = [{ seq, name: role ? AUTHORS[role] : "Summaries", text }];
  for (const { name, input, result } of calls) {
    pieces.push({ seq, name: `Calls of ${name}`, text: JSON.stringify(input ?? {}) });
    if (!result) continue;
    joined.add(result.seq);
    pieces.push({ seq: result.seq, name: `Results of ${name}`, text: result.text });
  }
  return pieces;
}
