// How pi, Codex, Gemini CLI and opencode are set up to talk to a provider on loopback alone.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { dirname, join } from "node:path";
import { node22 } from "./engines.mjs";
import { root, temporaryFolder } from "./environment.mjs";
import { run } from "./process.mjs";

/** What each program sends as its credential. */
export const KEY = "dummy-5c1f09e7b2d4";
const PROMPT = "You keep a bird log. Be brief.";
const SUMMARY_PROMPT = "Summarise the bird log so far.";
const modules = join(root, "tests/import/programs/node_modules");
const PI_SCRIPT = "node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js";
const piScript = process.env.TURNLOG_TEST_PI ?? join(root, "tests/agents/pi", PI_SCRIPT);

export const hasPrograms = existsSync(modules);
export const hasOnlyLoopback = () => Object.keys(networkInterfaces()).join() === "lo";

/** The path of pi's script. Unless `make` has installed it, it is installed in a temporary folder. */
export function installPi() {
  if (existsSync(piScript)) return piScript;
  const folder = temporaryFolder();
  cpSync(join(root, "tests/agents/pi"), folder, { recursive: true });
  const flags = ["--ignore-scripts", "--omit=optional", "--prefer-offline", "--no-audit", "--loglevel=error"];
  execFileSync("npm", ["ci", ...flags], { cwd: folder });
  return join(folder, PI_SCRIPT);
}

/**
 * Gives `program` a new home with a project that holds `files`, and points it at `url`.
 * `isBrief` puts short prompts of ours in place of its own, and spares the request for a title.
 * `ask` runs one turn, where `how` is "resume" or "fork" and `sessionFiles` is what `program.files` gave.
 */
export function setUp(program, { url, files, isBrief = false }) {
  assert(hasOnlyLoopback(), "These programs run only in a network namespace that has nothing but loopback.");
  const home = temporaryFolder();
  const project = join(home, "birds");
  mkdirSync(join(home, "tmp"));
  for (const [name, text] of Object.entries(files)) write(join(project, name), text);
  const env = {
    HOME: home,
    TMPDIR: join(home, "tmp"),
    PATH: "/usr/bin:/bin",
    AWS_EC2_METADATA_DISABLED: "true",
    METADATA_SERVER_DETECTION: "none",
    DO_NOT_TRACK: "1",
    ...program.configure({ home, project, url, isBrief }),
  };
  const execute = async ([path, ...args]) => {
    const { code, signal, stdout, stderr } = await run(path, args, { env, cwd: project, timeout: 300_000 });
    assert.equal(code, 0, `It ended with ${signal ?? code}: ${stdout.slice(-2000)}${stderr.slice(-2000)}`);
    return stdout;
  };
  const ask = (text, how, sessionFiles) => execute(program.command({ text, how, sessionFiles, isBrief }));
  return { home, project, execute, ask };
}

function write(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content));
  return path;
}

/** The session files under a folder, oldest first, as `{ name: text }`. */
function filesIn(folder, isWanted = () => true) {
  const paths = readdirSync(folder, { recursive: true }).filter((path) => path.endsWith(".jsonl"));
  const files = paths.toSorted().map((path) => [path, readFileSync(join(folder, path), "utf8")]);
  return Object.fromEntries(files.filter(([, text]) => isWanted(text)));
}

const hasNoTools = ({ body }) => !body.tools?.length;

export const pi = (api, model) => ({
  rulesFile: "AGENTS.md",
  usedUp: 190_000,
  reads: (path) => ({ name: "read", input: { path } }),
  asksForSummary: hasNoTools,
  configure({ home, url }) {
    const models = [{ id: model, reasoning: true, contextWindow: 200_000, maxTokens: 8000 }];
    const baseUrl = api === "anthropic-messages" ? url : `${url}/v1`;
    write(join(home, "pi/models.json"), { providers: { local: { baseUrl, api, apiKey: KEY, models } } });
    write(join(home, "pi/settings.json"), {
      defaultProvider: "local",
      defaultModel: model,
      cacheWarming: "off",
      enableAnalytics: false,
      compaction: { keepRecentTokens: 60 },
    });
    return { PI_OFFLINE: "1", PI_CODING_AGENT_DIR: join(home, "pi") };
  },
  command: ({ text, how, isBrief }) => [
    node22,
    piScript,
    ...(how ? ["-c"] : []),
    ...(isBrief ? ["--system-prompt", PROMPT] : []),
    "-p",
    text,
  ],
  files: ({ home }) => filesIn(join(home, "pi/sessions")),
});

const briefCodexConfig = (home) => `
model_instructions_file = "${write(join(home, "prompt.md"), PROMPT)}"
compact_prompt = "${SUMMARY_PROMPT}"
developer_instructions = "Name birds in English."
include_permissions_instructions = false
skills.include_instructions = false
`;

const codexConfig = (model, provider, url) => `
model = "${model}"
model_provider = "local"
check_for_update_on_startup = false
cli_auth_credentials_store = "file"
analytics.enabled = false
feedback.enabled = false
otel = { exporter = "none", metrics_exporter = "none" }
features = { plugins = false, remote_plugin = false, apps = false, remote_models = false }
model_providers.local = { name = "${provider}", base_url = "${url}/v1", wire_api = "responses", env_key = "LOCAL_KEY" }
`;

const newestCodexId = (files) => JSON.parse(Object.values(files).at(-1).split("\n")[0]).payload.id;

/**
 * The model chooses the shape of the request: only `gpt-5.5` has `tools`, and the later ones run JavaScript.
 * A provider with the name "OpenAI" is asked for an encrypted summary.
 */
export const codex = (model, provider = "local") => ({
  rulesFile: "AGENTS.md",
  usedUp: model === "gpt-5.5" ? 260_000 : 490_000,
  reads: (path) =>
    model === "gpt-5.5"
      ? { name: "exec_command", input: { cmd: `cat ${path}` } }
      : { name: "exec", freeText: `text((await tools.exec_command({ cmd: "cat ${path}" })).output);` },
  asksForSummary: ({ body }) => JSON.parse(body.client_metadata["x-codex-turn-metadata"]).request_kind === "compaction",
  summary: (text) => (provider === "OpenAI" ? { compaction: text } : text),
  isSubagent: ({ headers }) => "x-openai-subagent" in headers,
  configure({ home, url, isBrief }) {
    write(join(home, "codex/config.toml"), codexConfig(model, provider, url) + (isBrief ? briefCodexConfig(home) : ""));
    return { CODEX_HOME: join(home, "codex"), LOCAL_KEY: KEY };
  },
  command: ({ text, how, sessionFiles }) => [
    node22,
    join(modules, "@openai/codex/bin/codex.js"),
    "exec",
    "--skip-git-repo-check",
    "--json",
    ...(how ? [how, sessionFiles ? newestCodexId(sessionFiles) : "--last"] : []),
    text,
  ],
  files: ({ home }) => filesIn(join(home, "codex/sessions"), (text) => !text.includes('"thread_source":"subagent"')),
});

export const geminiCli = (model) => ({
  rulesFile: "GEMINI.md",
  usedUp: 600_000,
  reads: (file_path) => ({ name: "read_file", input: { file_path } }),
  asksForSummary: ({ stream }) => !stream,
  summary: (text) => `<state_snapshot>${text}</state_snapshot>`,
  configure({ home, url, isBrief }) {
    write(join(home, ".gemini/settings.json"), {
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      privacy: { usageStatisticsEnabled: false },
      telemetry: { enabled: false },
      tools: { useRipgrep: false },
      security: { auth: { selectedType: "gemini-api-key" } },
    });
    return {
      GOOGLE_GEMINI_BASE_URL: url,
      GEMINI_API_KEY: KEY,
      GEMINI_CLI_HOME: home,
      GEMINI_CLI_TRUST_WORKSPACE: "true",
      GEMINI_TELEMETRY_ENABLED: "false",
      ...(isBrief && { GEMINI_SYSTEM_MD: write(join(home, "prompt.md"), PROMPT) }),
    };
  },
  command: ({ text, how }) => [
    node22,
    join(modules, "@google/gemini-cli/bundle/gemini.js"),
    "-m",
    model,
    "-p",
    text,
    ...(how ? ["--resume", "latest"] : []),
  ],
  files: ({ home }) => filesIn(join(home, ".gemini/tmp")),
});

// Without its install script, the package's own command is a stub.
const OPENCODE = join(modules, `opencode-linux-${process.arch}/bin/opencode`);
const OPENCODE_OFF = "MODELS_FETCH AUTOUPDATE DEFAULT_PLUGINS LSP_DOWNLOAD CLAUDE_CODE EXTERNAL_SKILLS PROJECT_CONFIG";

export const opencode = (npm, model, compaction = {}) => ({
  rulesFile: "AGENTS.md",
  usedUp: 199_000,
  reads: (path, project) => ({ name: "read", input: { filePath: join(project, path) } }),
  asksForSummary: hasNoTools,
  configure({ project, url, isBrief }) {
    const models = { [model]: { reasoning: true, limit: { context: 200_000, output: 8000 } } };
    const config = {
      autoupdate: false,
      share: "disabled",
      compaction,
      enabled_providers: ["local"],
      model: `local/${model}`,
      // With the project's configuration switched off, it does not look for the rules itself.
      ...(isBrief ? { agent: { build: { prompt: PROMPT } } } : { instructions: [join(project, "AGENTS.md")] }),
      provider: { local: { npm, options: { baseURL: `${url}/v1`, apiKey: KEY }, models } },
    };
    return {
      ...Object.fromEntries(OPENCODE_OFF.split(" ").map((name) => [`OPENCODE_DISABLE_${name}`, "1"])),
      OPENCODE_PURE: "1",
      OPENCODE_CONFIG_CONTENT: JSON.stringify(config),
      npm_config_offline: "true",
    };
  },
  command: ({ text, how, isBrief }) => [
    OPENCODE,
    "run",
    ...(how ? ["-c"] : []),
    ...(isBrief && !how ? ["--title", "Birds"] : []),
    ...text.split(" "),
  ],
  files: async ({ execute, request }) => ({
    "export.json": await execute([OPENCODE, "export", request.headers["x-session-id"]]),
  }),
});
