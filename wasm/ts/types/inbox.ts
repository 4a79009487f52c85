import type * as Core from "./generated.js";

/** Where sub-agents leave their results for a session, from any process and at any time. */
export interface Inbox {
  /** Posting the same result, or the same `id`, twice changes nothing. */
  post(result: Core.InboxPost): Promise<Core.WrittenOnce>;
  /** The results that have not been delivered. */
  pending(): Promise<Core.PostedResult[]>;
  /** Takes every pending result and tells the model of it, in one write, so that each is delivered once. */
  deliver(): Promise<Core.Delivery>;
}
