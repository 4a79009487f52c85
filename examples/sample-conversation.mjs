// An invented afternoon of work on a billing service, as Anthropic messages.

export const system = "You are a careful engineer working in the ledgerline repository.";

const tool = (name, description, ...fields) => ({
  name,
  description,
  parameters: { type: "object", properties: Object.fromEntries(fields.map((field) => [field, { type: "string" }])) },
});
export const tools = [
  tool("read", "Read a file", "path"),
  tool("edit", "Replace text in a file", "path", "old", "new"),
  tool("bash", "Run a shell command", "command"),
];

export const standingRule = "Never change anything under migrations/: those files have already run in production.";

const lines = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join("\n");
const CURRENCIES = ["EUR", "USD", "JPY", "GBP", "CHF", "KWD"];

function testRun(suite, failure) {
  const passed = lines(
    24,
    (n) => `  ok ${n + 1} ${suite}: ${CURRENCIES[n % 6]} invoice with ${(n >> 1) + 1} lines (${3 + (n % 7)} ms)`,
  );
  return `${passed}\n${failure ? `  FAILED ${failure}\n24 passed, 1 failed` : "24 passed"}`;
}

const sourceFile = (name, heart) =>
  [
    'import { Money, currencyOf } from "../money/money.js";',
    heart,
    ...["Draft", "Issued", "Overdue", "Credited", "Disputed"].map(
      (state) => `export function ${name}For${state}(invoice: Invoice): Money {
  if (invoice.state !== "${state.toLowerCase()}") throw new StateError(invoice.id, invoice.state);
  const lines = invoice.lines.filter((line) => !line.voided);
  return ${name}(lines, currencyOf(invoice));
}`,
    ),
  ].join("\n\n");

const productionLog = (event) =>
  lines(
    30,
    (n) =>
      `09:${String(n + 12)}:07 worker-${n % 4} invoice=INV-${20400 + n * 3} ${n % 9 === 4 ? event : "status=sent attempt=1"}`,
  );

/** Each fault is found, fixed and tested in one turn. */
const FAULTS = [
  {
    request: "Invoice INV-20412 is one cent off the sum of its lines. Find out why and fix it.",
    event: "total_mismatch expected=118.99 actual=119.00",
    path: "src/invoice/total.ts",
    old: "sum(lines.map((line) => round(line.net * line.rate)))",
    new: "round(sum(lines.map((line) => line.net * line.rate)))",
    finding: "Tax is rounded on each line and then added up, so the errors pile up.",
  },
  {
    request: "Customers in Japan see amounts such as 1200.00 JPY. Yen have no decimals.",
    event: "format_warning currency=JPY digits=2",
    path: "src/money/format.ts",
    old: "amount.toFixed(2)",
    new: "amount.toFixed(currency.minorDigits)",
    finding: "The formatter assumes two decimals for every currency. That is wrong for KWD too, which has three.",
  },
  {
    request: "Some reminders went out twice last night. Support ticket SUP-7731 has the complaints.",
    event: "reminder_sent attempt=2 after=ETIMEDOUT",
    path: "src/reminders/send.ts",
    old: "mailer.send(message)",
    new: "mailer.send(message, { idempotencyKey: reminder.id })",
    finding: "A time-out is retried although the mail server had accepted the message.",
  },
  {
    request: "Due dates are a day early for customers in Auckland. Keep the stored dates in UTC, please.",
    event: "overdue_early zone=Pacific/Auckland",
    path: "src/invoice/due.ts",
    old: "startOfDay(issuedAt)",
    new: "startOfDay(issuedAt, customer.timeZone)",
    finding: "The day is cut at midnight UTC instead of the customer's midnight.",
  },
  {
    request: "The monthly export takes eleven minutes now. It used to take one.",
    event: "slow_query table=invoice_lines rows=1 repeated=48000",
    path: "src/export/monthly.ts",
    old: "for (const invoice of invoices) await loadLines(invoice.id)",
    new: "await loadLinesOf(invoices.map((invoice) => invoice.id))",
    finding: "It makes one query for each invoice. Batching them needs no new index, so migrations/ stays as it is.",
  },
  {
    request: "A credit note can be larger than its invoice. Finance wants that refused with error E_CREDIT_EXCEEDS.",
    event: "negative_balance credit=CN-918",
    path: "src/invoice/credit.ts",
    old: "assertPositive(amount)",
    new: 'assertWithin(amount, invoice.balance, "E_CREDIT_EXCEEDS")',
    finding: "Only the sign of the amount is checked, never the balance that is left.",
  },
  {
    request: "The CSV for the accountants breaks when a customer's name has a comma in it.",
    event: "csv_rejected columns=13 expected=12",
    path: "src/export/csv.ts",
    old: 'cells.join(",")',
    new: 'cells.map(quoteCell).join(",")',
    finding: "Cells are joined without quoting.",
  },
  {
    request: "Last one for today: the payment webhook accepts events with an old signature timestamp.",
    event: "webhook_replay age_s=86011",
    path: "src/payments/webhook.ts",
    old: "verify(signature, body)",
    new: "verify(signature, body, { toleranceSeconds: 300 })",
    finding: "The signature is verified, but its age never is, so a recorded event can be replayed.",
  },
];

export function* messages() {
  let serial = 0;
  function* step(text, name, input, output, failed = false) {
    const id = `toolu_${++serial}`;
    yield {
      role: "assistant",
      content: [
        { type: "text", text },
        { type: "tool_use", id, name, input },
      ],
    };
    yield { role: "user", content: [{ type: "tool_result", tool_use_id: id, content: output, is_error: failed }] };
  }
  for (const { request, event, path, finding, ...change } of FAULTS) {
    const name = /(\w+)\.ts$/.exec(path)[1];
    const command = `npm test -- ${name}`;
    const [symptom] = event.split(" ");
    yield { role: "user", content: request };
    yield* step(
      "I will start with the log.",
      "bash",
      { command: `grep -C15 ${symptom} logs/billing.log` },
      productionLog(event),
    );
    yield* step(`The log has ${symptom}. A test should show it too.`, "bash", { command }, testRun(name, event), true);
    yield* step(
      "It does. Now the code.",
      "read",
      { path },
      sourceFile(name, `const ${name} = (lines, currency) => ${change.old};`),
    );
    yield* step(finding, "edit", { path, ...change }, `Changed 1 line in ${path}.`);
    yield* step("Running the tests again.", "bash", { command }, testRun(name));
    yield { role: "assistant", content: [{ type: "text", text: `Fixed in ${path}. ${finding} The tests pass.` }] };
  }
}
