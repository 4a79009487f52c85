// The round trips of a turn, which CI guards as well.
import { TURN_COSTS } from "../../tests/support/turn-costs.mjs";

export async function* counts() {
  for (const [measure, calls] of Object.entries(TURN_COSTS)) yield [measure, (await calls()).length];
}
