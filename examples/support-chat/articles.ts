// Stands in for your search index.
import type { UIMessage } from "ai";

const ARTICLES = [
  { about: /return|refund/i, text: "Returns: send a bike back within 30 days, and we refund it within a week." },
  { about: /ship|deliver|arrive/i, text: "Shipping: orders leave on the next working day, and take three to five." },
  { about: /warranty|broke|crack/i, text: "Warranty: frames are covered for ten years, and other parts for two." },
];

export function retrieve(question: UIMessage | undefined): string {
  const words = question?.parts.map((part) => (part.type === "text" ? part.text : "")).join(" ") ?? "";
  const found = ARTICLES.filter(({ about }) => about.test(words)).map(({ text }) => text);
  return `<articles>\n${found.join("\n") || "None fits this question."}\n</articles>`;
}
