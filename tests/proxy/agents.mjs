// Codex, opencode and Gemini CLI behind the proxy. `make test-agents` starts it in a network namespace.
import { node22 } from "../support/engines.mjs";
import { needs } from "../support/environment.mjs";
import { codex, geminiCli, hasOnlyLoopback, hasPrograms, opencode } from "../support/programs.mjs";
import { testAgents } from "./agent-scenarios.mjs";

testAgents(
  {
    "Codex with tools": { program: codex("gpt-5.5"), sendsId: true },
    // Its own prompt takes more than half of the small window, where a mask never frees enough.
    "Codex with additional_tools": { program: codex("gpt-6.2-sol"), sendsId: true, masksMin: 0 },
    "opencode on Messages": { program: opencode("@ai-sdk/anthropic", "claude-sonnet-4-5"), sendsId: true },
    "opencode on Chat": { program: opencode("@ai-sdk/openai-compatible", "gpt-4.1"), sendsId: true },
    "opencode on Responses": { program: opencode("@ai-sdk/openai", "gpt-5.5"), sendsId: true },
    "Gemini CLI": { program: geminiCli("gemini-3.1-pro-preview"), sendsId: false },
  },
  needs("the set-up of `make test-agents`", node22 && hasPrograms && hasOnlyLoopback()),
);
