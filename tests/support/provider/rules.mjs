// What a provider refuses: by the rules here and in each dialect's file, and by the shared referee where it is present.
import { referee } from "../referee.mjs";
import { anthropic } from "./anthropic.mjs";
import { bedrock } from "./bedrock.mjs";
import { chat } from "./chat.mjs";
import { breachIf } from "./common.mjs";
import { gemini } from "./gemini.mjs";
import { responses } from "./responses.mjs";

const APIS = Object.fromEntries([anthropic, chat, responses, gemini, bedrock].map((api) => [api.dialect, api]));

/** A request body's messages as `{ role, text, calls, results }`, without the system prompt. */
export const messagesOf = (dialect, body) => APIS[dialect].messages(body);

/** Why the provider would refuse a request body. Empty if it would not. */
export function breachesOf(dialect, body) {
  const json = JSON.stringify(body);
  return [
    ...APIS[dialect].breaches(body),
    ...pairingBreaches(messagesOf(dialect, body)),
    // JSON.stringify escapes only the surrogates that have no partner.
    ...breachIf(/(?<!\\)(\\\\)*\\ud[89a-f]/.test(json), "a lone surrogate"),
    ...breachIf(/turnlog-blob:[0-9a-f]{64}/.test(json), "a marker in place of media"),
    ...(referee?.breaches(dialect, body) ?? []),
  ];
}

function pairingBreaches(messages) {
  const found = breachIf(messages.length === 0, "no messages");
  let open = [];
  messages.forEach(({ role, calls, results }, at) => {
    for (const { id } of results) {
      if (open.includes(id)) open.splice(open.indexOf(id), 1);
      else found.push(`message ${at}: the result ${id} answers no open call`);
    }
    const continuesStep = results.length > 0 || (role === "assistant" && messages[at - 1]?.role === "assistant");
    if (open.length > 0 && !continuesStep) {
      found.push(`message ${at}: the call ${open[0]} has no result`);
      open = [];
    }
    open.push(...calls.map((call) => call.id));
  });
  return [...found, ...breachIf(open.length > 0, `the last call, ${open[0]}, has no result`)];
}
