// Cuts LiteLLM's table down to entries of the catalog.

// Only a model's maker is trusted for its window: that of an open model is whatever its host has configured.
const MAKERS = /^(anthropic|openai|gemini|mistral|codestral|deepseek|xai|moonshot|zai|minimax)$/;
// Makers delist old models that clouds still serve, and that old transcripts still name.
const CLOUDS = /^(vertex_ai|bedrock|azure|vercel_ai_gateway|openrouter)/;
const CLOSED = /^(claude-|gemini-\d|gpt-\d|o\d)/;
const OPEN = /^(gemma|gpt-oss|deepseek-(r1|v3|coder))/;
const CLOSED_QWEN = /^qw.*-(max|plus|flash|turbo)/;

/** The same steps as `canonical` in core/src/provider/catalog/name.rs. */
function canonical(model) {
  const name = model.toLowerCase().split("/").at(-1).split("@")[0];
  return name
    .replace(/^(.*\.)?(anthropic|openai)\./, "")
    .replace(/^([a-z]{2}|apac|global|us-gov)\./, "")
    .replace(/-v\d:\d$/, "")
    .replaceAll(".", "-");
}

const undated = (name) => name.replace(/-(\d{8}|\d{4}-\d\d-\d\d|latest)$/, "");

/** In dollars for a million tokens. LiteLLM's fields for a tier have `end` after their names. */
function rates(listing, end = "") {
  const rate = (field) => (listing[field + end] > 0 ? Number((listing[field + end] * 1e6).toPrecision(6)) : undefined);
  const [input, output] = [rate("input_cost_per_token"), rate("output_cost_per_token")];
  const [cached, cacheWrite] = [rate("cache_read_input_token_cost"), rate("cache_creation_input_token_cost")];
  return input && output && { input, cached, cacheWrite, output };
}

function prices(listing) {
  const [first, ...ranges] = listing.tiered_pricing ?? [listing];
  const thresholds = Object.keys(listing).flatMap(
    (key) => key.match(/^input_cost_per_token_above_(\d+)k_tokens$/)?.[1] ?? [],
  );
  const tiers = [
    ...ranges.map((tier) => ({ above: tier.range[0], ...rates(tier) })),
    ...thresholds.map((k) => ({ above: k * 1000, ...rates(listing, `_above_${k}k_tokens`) })),
  ].filter((tier) => tier.input);
  return rates(first) && { ...rates(first), tiers: tiers.length > 0 ? tiers : undefined };
}

/** The entry that most listings agree on; of equals, the one with the smaller window, and then the cheaper. */
function commonest(entries) {
  const votes = (own) => entries.filter((other) => other.window === own.window).length;
  const price = (entry) => entry.prices?.input ?? Number.MAX_VALUE;
  const output = (entry) => entry.outputMax ?? 0;
  return entries.toSorted(
    (a, b) => votes(b) - votes(a) || a.window - b.window || output(a) - output(b) || price(a) - price(b),
  )[0];
}

export function modelsOf(table) {
  const [ofMakers, ofClouds] = [new Map(), new Map()];
  for (const [model, listing] of Object.entries(table)) {
    const { mode, litellm_provider: provider, max_input_tokens: window, max_output_tokens: output } = listing;
    const name = canonical(model);
    if (!["chat", "responses"].includes(mode) || !Number.isInteger(window) || !/^[a-z0-9:-]+$/.test(name)) continue;
    const entry = { window, outputMax: output || undefined, prices: prices(listing) };
    const add = (group, key) => group.set(key, [...(group.get(key) ?? []), entry]);
    if (CLOUDS.test(provider) && CLOSED.test(name)) {
      if (!name.includes(":")) add(ofClouds, undated(name));
    } else if (/^bedrock(_converse)?$/.test(provider) && !model.includes("/")) {
      if (listing.supports_vision === false) entry.profile = { imagesMax: 0 };
      add(ofClouds, `bedrock/${name}`);
    } else if (provider === "dashscope" ? CLOSED_QWEN.test(name) : MAKERS.test(provider) && !OPEN.test(name)) {
      if (!name.includes(":")) add(ofMakers, name);
    }
  }
  const all = new Map([...ofClouds, ...ofMakers].map(([name, entries]) => [name, commonest(entries)]));
  const isNews = (name) => JSON.stringify(all.get(name)) !== JSON.stringify(all.get(undated(name)));
  return Object.fromEntries([...all].filter(([name]) => name === undated(name) || isNews(name)));
}
