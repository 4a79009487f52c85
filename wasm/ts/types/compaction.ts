import type { AnyDialect, Dialect } from "./dialects.js";
import type * as Core from "./generated.js";

export type {
  Compaction,
  CompactionPayload,
  CompactionPlan,
  CompactionResult,
  CompactionTrigger,
  PayloadLine,
} from "./generated.js";

/** When and how old turns are replaced. `S` is the summariser's dialect. See docs/compaction.md. */
export interface CompactionSettings<S extends AnyDialect = Dialect> extends Core.CompactionSettings {
  summarizer?: false | (Core.Summarizer & { dialect?: S });
}
