// The made-up repository that the tools work on. Its text only has to read like code and have a realistic size.

export const MODULES = {
  lines: ["unitPrice", "lineTotal", "surcharge", "deposit"],
  tax: ["netAmount", "taxAmount", "grossAmount", "exemption"],
  discounts: ["voucher", "rebate", "minimumSpend", "discountCap"],
  shipping: ["baseRate", "weightCharge", "insurance", "freeAbove"],
  invoices: ["subtotal", "amountDue", "amountPaid", "lateFee"],
  refunds: ["refundAmount", "restockingFee", "creditNote", "refundLimit"],
  payouts: ["payoutAmount", "platformFee", "reserve", "minimumPayout"],
  currency: ["sourceAmount", "targetAmount", "spread", "flatFee"],
  statements: ["openingBalance", "closingBalance", "interest", "carriedOver"],
  credits: ["creditLimit", "creditUsed", "goodwill", "expiredCredit"],
  plans: ["monthlyPrice", "seatPrice", "proration", "setupFee"],
  reminders: ["overdue", "reminderFee", "penalty", "instalment"],
  reports: ["revenue", "writeOffs", "outstanding", "averageOrder"],
};

export type Module = keyof typeof MODULES;

const capital = (name: string) => name.charAt(0).toUpperCase() + name.slice(1);

export function moduleAt(path: string): Module {
  const name = /^src\/(\w+)\.ts$/.exec(path)?.[1] ?? "";
  if (Object.hasOwn(MODULES, name)) return name as Module;
  throw new Error(
    `There is no ${path}. The files are ${Object.keys(MODULES)
      .map((it) => `src/${it}.ts`)
      .join(", ")}.`,
  );
}

export function source(module: Module): string {
  const functions = MODULES[module].map(
    (field) => `/** The ${field} of all open ${module} rows of an account, in dollars. */
export async function total${capital(field)}(db: Database, account: AccountId): Promise<number> {
  const rows = await db.select("${module}", { account, status: "open" });
  const total = sumFloats(rows.map((row) => row.${field}));
  if (Number.isNaN(total)) throw new LedgerError("${module}.${field} is not a number", { account });
  return Math.round(total * 100) / 100;
}

export async function set${capital(field)}(db: Database, id: string, amount: string): Promise<void> {
  if (!/^-?\\d+(\\.\\d{1,2})?$/.test(amount)) throw new LedgerError("${field} must be an amount", { id, amount });
  await db.update("${module}", id, { ${field}: Number(amount), changedAt: new Date() });
}`,
  );
  return [`import { type AccountId, type Database, LedgerError } from "./db";`, ...functions].join("\n\n");
}

export function search(pattern: string): string {
  const matches = (Object.keys(MODULES) as Module[]).flatMap((module) =>
    source(module)
      .split("\n")
      .flatMap((line, index) => (line.includes(pattern) ? `src/${module}.ts:${index + 1}: ${line.trim()}` : [])),
  );
  const more = matches.length > 16 ? [`and ${matches.length - 16} more`] : [];
  return [...matches.slice(0, 16), ...more].join("\n") || "No match.";
}

/** The outcome of a command line. Only the drift check fails, and only against the old columns. */
export function execute(command: string): { content: string; isError: boolean } {
  const named = (Object.keys(MODULES) as Module[]).filter((module) => command.includes(module));
  if (command.includes("drift") && !command.includes("--cents")) {
    const lines = [1042, 1377, 2210, 2958, 3301].map(
      (id) => `FAIL invoice ${id}: stored ${(id * 0.37).toFixed(2)}, recomputed ${(id * 0.37 - 0.01).toFixed(2)}`,
    );
    return { content: `${lines.join("\n")}\n5 of 4,000 invoices are off by a cent`, isError: true };
  }
  if (command.includes("drift")) return { content: "0 of 4,000 invoices are off", isError: false };
  const cases = named.length > 0 ? ["sums 0.10 and 0.20 exactly", "refuses text"] : ["is exact"];
  const lines = (named.length > 0 ? named : (Object.keys(MODULES) as Module[])).flatMap((module) =>
    MODULES[module].flatMap((field) => cases.map((name) => `ok ${module} > total${capital(field)} ${name}`)),
  );
  return { content: `${lines.join("\n")}\n${lines.length} passed, 0 failed`, isError: false };
}
