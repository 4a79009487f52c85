// What the scripted agent says and does, in order. No two beats say the same, so the log alone tells where it stands.
import type { Module } from "./project.js";

export interface Beat {
  /** The user's words, if the beat begins a turn. */
  user?: string;
  say: string;
  /** Said instead if the user refused the call before. */
  ifDenied?: string;
  call?: [name: string, input: object];
  /** What a summary would say of it. */
  note?: string;
  converts?: Module;
}

export const TITLE = "Invoices: from floats to cents";
export const SYSTEM = "You are a careful engineer. You work in the repository of an invoicing service.";
export const STANDING_RULE = "One rule for the whole job: never change a signature in src/api.ts.";

const GO_ON =
  "Yes, go on. Finance closes the month on Friday, so start with the statements: those are what " +
  "customers complain about. The database is shared with the billing team, so ask me before you change anything " +
  "in it. When you are done, run the check that failed at the start once more.";

const REMARKS: Record<Module, string> = {
  lines: "Each line is parsed as a float and rounded only at the end, so the error grows with the invoice.",
  tax: "Tax is rounded here and once more on the invoice, which explains three of the five bad totals.",
  discounts: "A voucher of 0.10 and one of 0.20 come to 0.30000000000000004, which trips the cap.",
  shipping: "The free-shipping threshold compares floats, so an order of exactly 50.00 can miss it.",
  invoices: "This is where the stored total comes from. It has to equal the sum of its lines to the cent.",
  refunds: "A full refund can come out one cent above the payment, and the card processor then refuses it.",
  payouts: "The fee and the payout are rounded apart, so together they do not always make the whole.",
  currency: "Rates may stay fractions, but the amounts on both sides of a conversion must be whole cents.",
  statements: "Balances are carried from month to month, and so is any error in them.",
  credits: "Credit that is used up can leave a speck behind, and the account then never closes.",
  plans: "Proration divides a price by days, so the remainder has to go to one line and not be lost.",
  reminders: "An invoice that is paid in full can still look overdue by a fraction, and gets a reminder.",
  reports: "Reports only read, but they must agree with the statements that customers get.",
};

function convert(module: Module, user?: string): Beat[] {
  const path = `src/${module}.ts`;
  return [
    { user, say: `Reading ${path}.`, call: ["read", { path }] },
    {
      say: `${REMARKS[module]} I will sum in cents.`,
      call: ["edit", { path, from: "sumFloats(", to: "sumCents(" }],
      converts: module,
    },
    { say: `Checking the ${module} tests.`, call: ["run", { command: `npm test -- ${module}` }] },
  ];
}

export const SCRIPT: Beat[] = [
  {
    user: "Some invoices are off by a cent. Find out why, and fix it everywhere.",
    say: "I will reproduce it first.",
    call: ["run", { command: "npm run drift" }],
    note: "The task is to find out why invoices are off by a cent, and to fix it. npm run drift shows five of 4,000.",
  },
  {
    say: "Five totals are a cent off, which smells of floating point.",
    call: ["grep", { pattern: "sumFloats" }],
    note: "The cause is sumFloats, in every module. The cure is sumCents, one module at a time, with its tests.",
  },
  ...(["lines", "tax", "discounts", "shipping", "invoices", "refunds", "payouts", "currency"] as const).flatMap(
    (module) => convert(module),
  ),
  { say: "Eight modules now work in whole cents. Five remain. Shall I go on?" },
  ...convert("statements", GO_ON),
  ...convert("credits"),
  {
    say: "The reports may depend on these amounts in other ways. I will have a sub-agent look.",
    call: ["delegate", { task: "Find where the reports depend on float amounts." }],
    note: "A sub-agent found that the reports need the same change and nothing more.",
  },
  ...convert("plans"),
  {
    say: "The database still stores floats. Changing it needs your approval.",
    call: ["migrate", { sql: "ALTER TABLE amounts ALTER value TYPE bigint USING round(value * 100)" }],
  },
  {
    say: "The column holds cents now. On to the reports, as the sub-agent advised.",
    ifDenied: "Understood: the database stays as it is, and I convert on reading. On to the reports.",
    call: ["grep", { pattern: "reports" }],
  },
  ...convert("reports"),
  ...convert("reminders"),
  { say: "Now the whole suite.", call: ["run", { command: "npm test" }] },
  { say: "And the check that failed at the start.", call: ["run", { command: "npm run drift -- --cents" }] },
  { say: "Done. Every module sums in cents, no invoice is off, and src/api.ts is untouched." },
];

/** How many beats a first-time visitor finds already played. */
export const OPENING_BEATS = 32;

export const SUBAGENT_SCRIPT: Beat[] = [
  { say: "I will read the reports.", call: ["read", { path: "src/reports.ts" }] },
  { say: "And see who else uses their totals.", call: ["grep", { pattern: "totalRevenue" }] },
  { say: "The four totals in src/reports.ts sum floats, and nothing else calls them. Convert them like the others." },
];

/** Extra exchanges that the fault buttons can start at any point in the script. */
export const ERRANDS = {
  test: { user: "Run all the tests for me.", say: "Running them all.", call: ["run", { command: "npm test" }] },
  deploy: { user: "Deploy a preview.", say: "Deploying the preview.", call: ["deploy", {}] },
} satisfies Record<string, Beat>;
