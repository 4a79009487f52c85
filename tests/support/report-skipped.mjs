// A reporter for `node --test`. After a long run, it says what the skipped tests lacked.
export default async function* reportSkipped(events) {
  const counts = new Map();
  for await (const { type, data } of events) {
    if (type === "test:pass" && typeof data.skip === "string") counts.set(data.skip, (counts.get(data.skip) ?? 0) + 1);
  }
  for (const [reason, count] of counts) yield `Skipped: ${count} of the tests or suites (${reason})\n`;
}
