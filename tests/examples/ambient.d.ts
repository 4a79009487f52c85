// The names that a fragment in the docs may use without introducing them.
import type * as turnlog from "turnlog";

declare global {
  const Turnlog: typeof turnlog.Turnlog;
  type Message<D extends turnlog.Dialect> = turnlog.Message<D>;

  const log: turnlog.Turnlog;
  const session: turnlog.Session<"anthropic">;
  const store: turnlog.Store;
  const callModel: turnlog.ModelCall<"anthropic">;
  const anthropic: import("@anthropic-ai/sdk").Anthropic;
  const openai: import("openai").OpenAI;
  const apiKey: string;
}
