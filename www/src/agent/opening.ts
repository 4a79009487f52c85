import { memoryStore, Turnlog, TurnlogError } from "turnlog/slim";
import { DEMO } from "../storage.js";
import { Harness } from "./harness.js";

/** Puts the demo conversation in place. False if it is there from an earlier visit. */
export async function placeOpening(log: Turnlog): Promise<boolean> {
  try {
    await (await log.open(DEMO, {}, { create: false })).close();
    return false;
  } catch (error) {
    // A visitor who left at once may have cut the import below short.
    const isAbsent = error instanceof TurnlogError && ["session_not_found", "session_incomplete"].includes(error.code);
    if (!isAbsent) throw error;
  }
  // Played in memory and then copied, it takes a few durable writes and not a hundred.
  const rehearsal = new Turnlog({ store: memoryStore() });
  const harness = new Harness(rehearsal);
  await harness.open();
  await harness.playOpening();
  await log.delete(DEMO);
  await log.import(rehearsal.export(DEMO), DEMO);
  return true;
}
