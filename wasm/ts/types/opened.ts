import type { Damage } from "./results.js";
import type { Address } from "./settings.js";

/** What the core's `open` command tells the driver. It is no part of the public surface. */
export interface Opened {
  address: Address;
  /** Differs if the session is deleted and made again. */
  logId: string;
  created: boolean;
  damage: Damage[];
}
