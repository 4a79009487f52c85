// The core places Claude's cache markers, but cannot see the call's own system prompt, tools and options.
import type { Part } from "./model-messages.js";

/** As in core/src/provider/anthropic/markers.rs. */
const [MARKERS_MAX, CACHED_CHARS_MIN] = [4, 2048];

function markerOf({ providerOptions }: Part): Part | undefined {
  const options: Part[] = Object.values(providerOptions ?? {});
  return options.map((own) => own?.cacheControl ?? own?.cache_control ?? own?.cachePoint).find(Boolean);
}

function marked(holder: Part, cacheControl: Part | undefined): Part {
  const { providerOptions: options } = holder;
  const anthropic = { ...options?.anthropic, cacheControl };
  const bedrock = !cacheControl && options?.bedrock && { bedrock: { ...options.bedrock, cachePoint: undefined } };
  return { ...holder, providerOptions: { ...options, anthropic, ...bedrock } };
}

/** The model's parameters, with the markers of `request` and those of the call made to go together. */
export function withMarkers(params: Part, request: Part): Part {
  const [prompt, tools]: [Part[], Part[]] = [params.prompt, params.tools ?? []];
  const parts = prompt.flatMap(({ content }) => (Array.isArray(content) ? content : []));
  const atEnd = markerOf(params);
  const count = [params, ...tools, ...prompt, ...parts].filter(markerOf).length;
  const asked = markerOf(request);
  // The SDK merges the call's options with ours, and makes a new object of a marker that both have.
  const isOurs = atEnd !== undefined && atEnd === asked;
  // Ours come after all of the caller's, so those that are too many are taken from the end.
  const onMessages = prompt.filter((message) => message.role !== "system" && markerOf(message));
  const excess = [...onMessages, ...(isOurs ? [params] : [])].toReversed().slice(0, Math.max(0, count - MARKERS_MAX));
  // A marker on the system prompt outlives every compaction.
  const system = prompt.filter(({ role }) => role === "system");
  // Before `context`, ours is on a message and not on the request.
  const ours = asked
    ? atEnd
    : request.messages
        .filter(({ role }: Part) => role !== "system")
        .map(markerOf)
        .findLast(Boolean);
  const head = ours && count === 1 && JSON.stringify([system, tools]).length >= CACHED_CHARS_MIN && system.at(-1);
  const mend = (holder: Part) => {
    if (excess.includes(holder)) return marked(holder, undefined);
    // No marker of five minutes may come before one of an hour.
    if (atEnd?.ttl === "1h" && markerOf(holder)) return marked(holder, atEnd);
    return holder === head ? marked(holder, ours) : holder;
  };
  return count === 0 ? params : { ...mend(params), prompt: prompt.map(mend) };
}
