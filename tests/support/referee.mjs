import { existsSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { shared } from "./environment.mjs";

const path = shared("referee/referee.mjs");

/** The judge of requests in ../shared, which has no code in common with this project. Undefined if it is absent. */
export const referee = existsSync(path) ? await import(pathToFileURL(path)) : undefined;
