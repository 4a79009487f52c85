import type { Keyed } from "./commands.js";
import type * as Core from "./generated.js";

/** Where sub-agents leave their results for a session, from any process and at any time. */
export interface Inbox {
  /** Posting the same result, or the same `id`, twice changes nothing. */
  post(result: Core.InboxPost & Keyed): Promise<Core.WrittenOnce>;
  /** The results that have not been delivered. */
  pending(): Promise<Core.PostedResult[]>;
  /** Takes every pending result and tells the model of it, in one write, so that each is delivered once. */
  deliver(options?: Keyed): Promise<Core.Delivery>;
}
