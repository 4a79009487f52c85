// What Turnlog knows of models and hosts beyond LiteLLM's table. docs/models.md describes the format.
// A later rule overrides an earlier one. A letter and a number, such as A24, name a rule in docs/providers.md.
// After a change, run `node scripts/catalog/build.mjs`.

const MB = 1_000_000;
const CHAT = ["openai-chat"];
const OPENAI_DIALECTS = ["openai-chat", "openai-responses"];

const rule = (when, profile) => ({ when, profile });
/** Rules that share some conditions. */
const within = (shared, rules) => rules.map(({ when, ...rest }) => ({ when: { ...shared, ...when }, ...rest }));

const families = [
  rule({ model: ["*qwen*"] }, { family: "qwen" }),
  rule({ model: ["*minimax*"] }, { family: "minimax" }),
  rule({ model: ["*kimi*"] }, { family: "kimi" }),
  rule({ model: ["*grok*"] }, { family: "grok" }),
  rule({ model: ["*glm*"] }, { family: "glm" }),
  rule({ model: ["o#*", "*gpt-*", "*codex*", "!*gpt-oss*"] }, { family: "gpt" }),
  rule({ model: ["*stral*", "*mixtral*", "*pixtral*", "*voxtral*"] }, { family: "mistral" }),
  rule({ model: ["*deepseek*"] }, { family: "deepseek" }),
  rule({ model: ["*gemini*"] }, { family: "gemini" }),
  rule({ model: ["*claude*"] }, { family: "claude" }),
  rule({ model: ["*gguf*"] }, { family: "llama.cpp" }),
];

// openrouter.ai/docs/guides/routing/model-variants: these have at least the window of the model itself.
const ROUTES = ["*:nitro", "*:floor", "*:online", "*:exacto", "*:thinking", "*:extended"];
const BEDROCK_MAKERS =
  "ai21 amazon anthropic cohere deepseek google meta minimax mistral moonshot moonshotai nvidia openai qwen writer xai zai";
/** How OpenRouter, Groq and LM Studio spell an open model. Hugging Face's names have capitals. */
const MAKER_AND_MODEL = ["*/*", "!*^*"];

const hosts = [
  rule({ given: ["claude-*"] }, { host: "anthropic" }),
  rule({ given: ["gemini-*", "models/gemini-*"] }, { host: "google" }),
  rule({ given: ["kimi-*", "moonshot-*", "moonshot/*"] }, { host: "moonshot" }),
  rule({ given: ["azure/*"] }, { host: "azure" }),
  rule(
    { given: ["*:latest", "*:#*", "*:e#*", "*:q#*", "*:*cloud", "ollama*/*", "hf.co/*", "!ft:*"] },
    { host: "ollama" },
  ),
  // Of an open model, such a name does not tell the host.
  rule(
    { given: ["anthropic/*", "openai/*", "google/gemini*", "x-ai/*", "z-ai/*", "!openai/gpt-oss*"] },
    { host: "openrouter" },
  ),
  rule(
    { given: ["openrouter/*", "~*/*", "*@preset/*", "*/*:free", ...ROUTES.map((end) => `*/${end}`)] },
    { host: "openrouter" },
  ),
  rule({ given: ["*claude*@*", "vertex_ai/*", "*publishers/*", "!*@preset/*"] }, { host: "vertex" }),
  rule(
    { given: ["arn:aws*", "bedrock*/*", ...BEDROCK_MAKERS.split(" ").map((maker) => `*${maker}.*`), "!*gguf*"] },
    { host: "bedrock" },
  ),
  rule({ dialect: ["bedrock-converse"] }, { host: "bedrock" }),
];

const figures = [
  { when: { model: ["*:*"] }, figures: "own" },
  // A local server's window is what it was started with. Ollama's docs/context-length.mdx has 4k as a default.
  { when: { host: ["ollama"] }, figures: "own" },
  { when: { family: ["llama.cpp"] }, figures: "own" },
  { when: { model: ROUTES, host: ["!ollama"] }, figures: "same" },
  // The same page of OpenRouter's says that a free variant can have a shorter window.
  { when: { model: ["*:free", "*:free:*", "*:cloud"] }, figures: "likely" },
];

const patches = (patchSide, sideMax, patchesMax, percent) => ({
  imageTokens: { formula: "patches", patchSide, sideMax, patchesMax, percent },
});
const tiles = (base, tile) => ({ imageTokens: { formula: "tiles", base, tile } });

// platform.claude.com/docs/en/build-with-claude: vision, pdf-support, token-counting, preserved-thinking.
const TOP_CLAUDE = ["*fable*", "*mythos*"];
const MANY_IMAGES = { imagesMax: 600, pdfPagesMax: 600 };
const claude = within({ family: ["claude"] }, [
  rule(
    {},
    {
      callIds: "plain",
      imagesMax: 100,
      pdfPagesMax: 100,
      imageBytesMax: 10 * MB,
      imageSides: { pixelsMax: 8000, fewImagesMax: 20, pixelsMaxAmongMany: 2000 },
    },
  ),
  // With a window of a million tokens (A33).
  rule({ model: ["*-#*", "*mythos*"], since: "4.6" }, MANY_IMAGES),
  rule({ model: ["*[1m]"] }, MANY_IMAGES),
  rule({ model: ["*opus*"], since: "4.5" }, { keepsReasoning: true }),
  rule({ since: "4.6" }, { prefill: false, keepsReasoning: true }),
  // A new tokenizer counts about 30% more, and images keep more of their pixels.
  rule({ since: "4.7" }, { textPercent: 143, pageTokens: 4000, ...patches(28, 2576, 4784, 100) }),
  rule({ since: "5.5" }, { bindsReasoning: true }),
  rule({ model: TOP_CLAUDE, since: "5.1" }, { bindsReasoning: true }),
  // A17. For Sonnet and Haiku 5.5: the catalog of models in @ai-sdk/anthropic.
  ...within({ dialect: ["anthropic"] }, [
    rule({ model: TOP_CLAUDE }, { systemMessages: "after-user" }),
    rule({ model: ["*opus*"], since: "4.8" }, { systemMessages: "after-user" }),
    // Only with a digit that stands alone: the number in `claude-sonnet-2025` or `claude-prod-77` is no version.
    rule(
      { model: ["*-#", "*-#-*", "*-#:*", "*-#[*"], since: "5.5" },
      { systemMessages: "after-user", effortMessages: true },
    ),
    // The page on effort, under "Change effort mid-conversation".
    rule({ model: TOP_CLAUDE, since: "5.1" }, { effortMessages: true }),
    rule({ model: ["*opus*"], since: "5" }, { effortMessages: true }),
  ]),
  rule({ dialect: ["ai-sdk"] }, { reasoningMustLeadOn: true }),
  // This is how OpenRouter and LiteLLM name Claude. Other hosts of this dialect may refuse a marker.
  rule({ dialect: CHAT, given: ["*anthropic/claude*"] }, { cacheMarkers: true }),
  rule({ dialect: CHAT, host: ["openrouter"] }, { cacheMarkers: true }),
  rule({ host: ["bedrock"] }, { bodyBytesMax: 20 * MB, imageBytesMax: 5 * MB }),
  rule({ host: ["vertex"] }, { bodyBytesMax: 30 * MB, imageBytesMax: 5 * MB }),
  // The clouds take base64 only. In other dialects, the gateway or the SDK fetches a URL for them.
  rule({ host: ["bedrock", "vertex"], dialect: ["anthropic"] }, { mediaUrls: false }),
  // The page on prompt caching: Bedrock refuses the request's own marker up to Opus 4.6.
  rule({ host: ["bedrock"], before: "4.7" }, { requestMarker: false }),
]);

// developers.openai.com/api/docs/guides/images-vision, at the default `detail`.
const gpt = within({ family: ["gpt"] }, [
  rule({}, { bodyBytesMax: 512 * MB, imagesMax: 1500 }),
  rule({ dialect: CHAT }, { callsPerMessageMax: 128 }),
  rule({ model: ["o1-mini*", "o1-preview*"] }, { systemMessages: "never" }),
  rule({ model: ["*codex*"] }, { keepsReasoning: true }),
  // The o-series has no version of this kind, and must not count as the newest.
  ...within({ model: ["!o#*"] }, [
    rule({ since: "5.2" }, patches(32, 2048, 6144, 120)),
    rule({ since: "5.4" }, patches(32, 2048, 2500, 120)),
    rule({ since: "5.5" }, patches(32, 6000, 10_000, 120)),
    rule({ since: "5.6" }, { keepsReasoning: true, ...patches(32, 65_535, 30_000, 120) }),
  ]),
  rule({ model: ["*-#*", "!o#*"], since: "5.6" }, { imagePatchesMax: 30_000 }),
  // developers.openai.com/api/docs/guides/prompt-caching
  rule({ given: ["gpt-#*", "openai/gpt-#*"], since: "5.6" }, { cacheBreakpoints: true }),
  rule({ model: ["*-#*", "!o#*"], since: "6.2" }, { bindsReasoning: true }),
  rule({ model: ["*mini*"], before: "5.2" }, patches(32, 65_535, 1536, 120)),
  rule({ model: ["*nano*"], before: "5.2" }, patches(32, 65_535, 1536, 150)),
  rule({ model: ["*4-1-mini*"] }, patches(32, 2048, 6144, 162)),
  rule({ model: ["*4-1-nano*"] }, patches(32, 65_535, 1536, 246)),
  rule({ model: ["o4-mini*", "codex-mini*"] }, patches(32, 65_535, 1536, 172)),
  rule({ model: ["*4o-mini*"] }, tiles(2833, 5667)),
]);

const GEMINI_FORMATS = { imageFormats: ["png", "jpeg", "webp", "heic", "heif"] };
const geminiCounting = [
  rule({ before: "3" }, { pageTokens: 258, imageTokens: { formula: "crops" } }),
  rule({ since: "3.5" }, { keepsReasoning: true }),
];
// G6, G7, G12 and G14.
const gemini = [
  ...within({ family: ["gemini"] }, [
    // 7 MB, as base64.
    rule(
      {},
      { bodyBytesMax: 100 * MB, imagesMax: 3000, pdfPagesMax: 3000, imageBytesMax: 9_333_333, ...GEMINI_FORMATS },
    ),
    rule({ before: "3" }, { mediaInResults: false }),
    rule({ since: "3" }, { signedCalls: true }),
    rule({ since: "3", dialect: ["!openai-chat"] }, { mediaInResults: true }),
    rule({ since: "3.6" }, { prefill: false }),
    rule({ model: ["*lite*"], since: "3.5" }, { prefill: false }),
    ...geminiCounting,
  ]),
  rule({ dialect: ["gemini"] }, GEMINI_FORMATS),
  ...within({ dialect: ["gemini"], family: ["!claude", "!gpt", "!gemini"] }, geminiCounting),
];

// C10 to C14, from the validator in mistralai/mistral-common.
const mistral = within({ family: ["mistral"] }, [
  rule({ dialect: [...CHAT, "ai-sdk"] }, { callIds: "nine", userAfterResult: false }),
  rule({ dialect: CHAT }, { systemMessages: "after-user", reasoningContent: "never", prefill: false }),
]);

// api-docs.deepseek.com/guides: thinking_mode (C15) and vision.
const deepseek = within({ family: ["deepseek"] }, [
  rule({}, { reasoningContent: "required", readsFiles: false }),
  rule({ model: ["*r1*"] }, { reasoningContent: "never" }),
  rule({ model: ["!*vision*", "!*vl*", "!*deepseek-flash*", "!*-v#-#-flash*"] }, { imagesMax: 0 }),
]);

// C16: the chat template sets the rules, so these are the strictest that common templates have.
const llamaCpp = within({ family: ["llama.cpp"] }, [
  rule({}, { readsFiles: false }),
  rule({ dialect: CHAT }, { systemMessages: "first", alternateRoles: true, userAfterResult: false }),
  rule({ dialect: CHAT, model: ["*stral*"] }, { callIds: "nine" }),
]);

const kimi = [
  // MoonshotAI/Kimi-K2, docs/tool_call_guidance.md, and getkimchi/kimchi#1066. K3 sees no ids: sgl-project/sglang#33343.
  rule(
    { family: ["kimi"], model: ["*k2*", "*kimi-for-coding*"], dialect: [...OPENAI_DIALECTS, "ai-sdk"] },
    { callIds: "indexed", callIdLengthMax: 256, ownIds: "issued" },
  ),
  // anomalyco/opencode#16318. The first K2 does not think.
  rule(
    { family: ["kimi"], model: ["!*k2", "!*k2:*", "!*k2-instruct*", "!*k2-0*", "!*k2-turbo*"] },
    { reasoningContent: "with-calls" },
  ),
  // platform.kimi.ai/docs/guide/use-kimi-vision-model, and OpenHands/software-agent-sdk#3219.
  rule({ host: ["moonshot"] }, { mediaUrls: false, bodyBytesMax: 100 * MB }),
];

// Models that LiteLLM's table lists without vision, under any host's name for them.
const textOnly = [
  rule({ family: ["glm"], model: ["!*#v*", "!*ocr*", "!*5-3-flash*"], before: "5.4" }, { imagesMax: 0 }),
  rule({ model: ["*minimax-m2*", "*kimi-k2-thinking*", "*qwen3-coder*", "*nova-micro*"] }, { imagesMax: 0 }),
];

// One system message only. MiniMax-AI/MiniMax-M2#51, and for the template of Qwen 3.5 and later ggml-org/llama.cpp#20733.
const systemFirst = within({ dialect: CHAT, host: ["!openrouter", "!ollama"] }, [
  rule({ family: ["minimax"] }, { systemMessages: "first" }),
  rule({ family: ["qwen"], model: ["*qwen3-#-*#b*", "*qwen4*#b*"] }, { systemMessages: "first" }),
]);

// docs.x.ai/developers/models has 20 MiB. It lists no WebP, but xAI's refusal of a GIF names that as valid.
const grok = rule(
  { family: ["grok"] },
  { imageFormats: ["png", "jpeg", "webp"], imageBytesMax: 27_962_026, checksItemIds: false },
);

const imitations = [
  // C3 is OpenAI's limit. An unknown name is often an Azure deployment, so it gets back only what it has issued.
  // So do DeepSeek and llama.cpp, whose own ids are short and whose limits are not known.
  rule({ family: ["!gpt", "!other", "!deepseek", "!llama.cpp"], dialect: OPENAI_DIALECTS }, { ownIds: "any-length" }),
  rule(
    { family: ["other"], model: ["*llama*", "*gemma*", "*gpt-oss*"], dialect: OPENAI_DIALECTS },
    { ownIds: "any-length" },
  ),
  rule({ host: ["ollama", "openrouter"], dialect: OPENAI_DIALECTS }, { ownIds: "any-length" }),
  // Gateways and local servers are known to issue ids that these models then refuse.
  rule({ family: ["gpt", "mistral"], host: ["!ollama"] }, { ownIds: "checked" }),
  rule({ family: ["llama.cpp"], model: ["*stral*"] }, { ownIds: "checked" }),
  rule({ host: ["openai", "azure"] }, { ownIds: "checked" }),
  // C9. Qwen: maotoumao/Cebian#46. GLM: vastsa/PI-Desktop#30.
  rule({ family: ["!gpt", "!other", "!grok"], dialect: CHAT }, { developerRole: false }),
  rule(
    { given: MAKER_AND_MODEL, family: ["deepseek", "glm", "kimi", "minimax", "mistral", "qwen"] },
    { developerRole: true },
  ),
  // Moonshot answers a file with "invalid part type: file".
  rule({ host: ["moonshot"], dialect: CHAT }, { readsFiles: false }),
  // C18, and docs.ollama.com/api/openai-compatibility.
  rule({ host: ["ollama"], dialect: ["!ai-sdk"] }, { mediaUrls: false, readsFiles: false }),
  // The types of OpenRouter's API have the role, and images in a tool's message. Other gateways use the same names for
  // their models, so media from another dialect still goes into a user message.
  rule({ host: ["openrouter"], dialect: CHAT }, { developerRole: true, ownMediaInResults: true }),
];

const dialects = [
  rule({ dialect: ["anthropic"] }, { reasoningMustLeadOn: true }),
  // The AI SDK leaves names to its providers, and those of an unknown one cannot be judged.
  rule({ dialect: ["ai-sdk"], family: ["!claude", "!gpt", "!mistral"] }, { fitsCallNames: false }),
];

// The rules for schemas themselves are in core/src/provider/envelope/schema/rules.rs.
const tools = [
  // OpenAI's rules mend what most hosts refuse, and refuse no more than the standard does.
  rule({ family: ["gpt", "other"] }, { toolSchemas: "openai" }),
  rule({ family: ["claude"] }, { toolSchemas: "anthropic", toolNameLengthMax: 128 }),
  rule({ family: ["gemini"] }, { toolSchemas: "gemini" }),
  rule({ family: ["other"], dialect: ["gemini"] }, { toolSchemas: "gemini" }),
  rule({ family: ["kimi"] }, { toolSchemas: "moonshot" }),
  rule({ family: ["grok"] }, { toolSchemas: "xai" }),
  rule({ family: ["gpt"], dialect: CHAT }, { toolsMax: 128 }),
  rule({ dialect: ["gemini"] }, { toolNameLengthMax: 128, toolsMax: 512 }),
];

// docs/bedrock.md lists these rules.
const CACHES = { cacheMarkers: true, cachePoints: "anywhere" };
const converse = within({ dialect: ["bedrock-converse"] }, [
  rule({}, { bodyBytesMax: 20 * MB, imageBytesMax: 5 * MB, filesMax: 5, toolNameLengthMax: 64 }),
  rule({}, { cachePoints: "never", assistantFirst: false, mediaInResults: true, video: false }),
  rule({ family: ["claude"] }, { reasoningMustLeadOn: true, assistantFirst: true, bucketMedia: false }),
  rule({ family: ["claude"], model: ["!claude", "!claude-v#", "!claude-instant*"], since: "3.7" }, CACHES),
  rule({ family: ["claude"], model: ["*3-5-haiku*"] }, CACHES),
  rule({ model: ["*nova*"] }, { cacheMarkers: true, cachePoints: "after-text", filesInResults: false, video: true }),
  rule({ family: ["mistral"] }, { userAfterResult: false, mediaInResults: false, filesInResults: true }),
  rule({ model: ["*llama*"] }, { userAfterResult: false, textWithCalls: false }),
  rule({ model: ["*qwen*"] }, { assistantFirst: true }),
  rule({ model: ["*palmyra*"] }, { resultStatus: false }),
  rule({ model: ["*pegasus*"] }, { video: true }),
  // An application's inference profile has an id that says nothing of its model.
  rule({ given: ["arn:*"], model: ["!*-*"] }, { cachePoints: "anywhere", video: true }),
]);

// Without a stream, Anthropic's SDK refuses a limit that could take over ten minutes, whoever serves the model.
const anthropicSdk = within({ dialect: ["anthropic"] }, [
  rule({}, { unstreamedOutputMax: 21_333 }),
  rule({ model: ["*opus-4*"], before: "4.2" }, { unstreamedOutputMax: 8192 }),
]);

export const rules = [
  families,
  hosts,
  figures,
  dialects,
  claude,
  anthropicSdk,
  gpt,
  gemini,
  mistral,
  deepseek,
  llamaCpp,
  kimi,
  textOnly,
  systemFirst,
  grok,
  imitations,
  tools,
  converse,
].flat();

const each = (names, entry) => Object.fromEntries(names.map((name) => [name, entry]));

/** Laid over LiteLLM's figures. */
export const corrections = {
  // Anthropic's page on the model. LiteLLM does not list it yet.
  "claude-opus-5-6": { window: 1_000_000, outputMax: 128_000 },
  // LiteLLM has the whole window here, of which 128,000 tokens are kept for output.
  ...each(["gpt-5-4", "gpt-5-4-pro", "gpt-5-5", "gpt-5-5-pro"], { window: 922_000 }),
  ...each(["gpt-5-1-codex", "gpt-5-1-codex-max", "gpt-5-1-codex-mini"], { window: 272_000 }),
  // MiniMax's table of its models.
  ...each(
    ["1", "1-lightning", "1-highspeed", "5", "5-lightning", "5-highspeed", "7", "7-highspeed"].map(
      (end) => `minimax-m2-${end}`,
    ),
    { window: 204_800 },
  ),
};
