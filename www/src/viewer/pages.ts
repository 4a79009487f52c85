// A whole session, a page in memory at a time.
import type { Entry, Row, Session } from "turnlog/slim";

const limit = 256;

export async function* rowPages(session: Session): AsyncGenerator<Row[]> {
  for (let after: number | null = 0; after !== null;) {
    const page = await session.transcript({ after, limit });
    yield page.rows;
    after = page.after;
  }
}

export async function* entriesUpTo(session: Session, head: number): AsyncGenerator<Entry> {
  for (let after = 0; after < head;) {
    const page = await session.entries({ after, limit: Math.min(limit, head - after) });
    if (page.after === after) return;
    yield* page.entries;
    after = page.after;
  }
}
