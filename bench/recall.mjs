// Ranked search: what it finds, and what it costs. `quality` or `cost` as an argument runs that half alone, and --show
// prints the questions that were missed. docs/recall.md explains the method.
import { cost } from "./recall/cost.mjs";
import { quality } from "./recall/quality.mjs";

if (!process.argv.includes("cost")) await quality();
if (!process.argv.includes("quality")) await cost();
