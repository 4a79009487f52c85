// The main job, for any runtime: a conversation outgrows its window, and is reopened whole.

export async function job(newLog) {
  const session = await newLog().open("job", { dialect: "anthropic", model: "any", window: 4000, maxOutput: 500 });
  let largest = 0;
  for (let turn = 0; turn < 40; turn++) {
    const request = await session.prepare({ say: `Question ${turn}? ${"Please look into this for me. ".repeat(40)}` });
    largest = Math.max(largest, request.tokens);
    await session.appendResponse({ role: "assistant", content: [{ type: "text", text: `Answer ${turn}.` }] });
  }
  await session.close();

  const reopened = await newLog().open("job", {}, { create: false });
  const { rows } = await reopened.transcript({ limit: 1000 });
  const { hits } = await reopened.search("Answer 0.");
  return {
    largest,
    compactions: (await reopened.stats()).compactions,
    messages: rows.filter(({ kind }) => kind === "message").length,
    found: hits.filter(({ seq }) => seq === rows[1].seq).length,
  };
}
