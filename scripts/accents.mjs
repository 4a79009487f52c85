// Writes core/src/search/accents/table.rs from the Unicode data of the Node that runs it.
import { writeFileSync } from "node:fs";

const isHangul = (letter) => /\p{Script=Hangul}/u.test(letter);
// İ is the only capital whose small form is two characters.
const isSmall = (letter) => letter === letter.toLowerCase() || letter === "İ";
const units = Array.from({ length: 0x10000 }, (_, unit) => String.fromCharCode(unit));

const rows = [];
for (const whole of units.filter((letter) => isSmall(letter) && !isHangul(letter) && letter.isWellFormed())) {
  const pieces = [...whole.normalize("NFD")];
  const usual = whole.normalize("NFC");
  if (pieces.length < 2 || (usual !== whole && usual.length === 1)) continue;
  // Marks above and below may come in either order, so any of them may be the last.
  for (let last = 1; last < pieces.length; last++) {
    const rest = pieces.toSpliced(last, 1).join("");
    const isSame = (letter) => (letter + pieces[last]).normalize("NFD") === pieces.join("");
    const base = [rest.normalize("NFC"), ...units.slice(0xfb00, 0xfb50)].find((it) => it.length === 1 && isSame(it));
    if (base) rows.push([whole, base.toLowerCase(), pieces[last]]);
  }
}

const hex = (letter) => `0x${letter.charCodeAt(0).toString(16).padStart(4, "0")}`;
const column = (name, about, place) => {
  const lines = [];
  for (let at = 0; at < rows.length; at += 14) lines.push(rows.slice(at, at + 14).map((row) => hex(row[place])));
  const body = lines.map((line) => `    ${line.join(", ")},\n`).join("");
  return `\n/// ${about}\n#[rustfmt::skip]\npub static ${name}: [u16; ${rows.length}] = [\n${body}];\n`;
};
writeFileSync(
  new URL("../core/src/search/accents/table.rs", import.meta.url),
  `//! The small letters that Unicode ${process.versions.unicode} also writes as two characters. Written by \`node scripts/accents.mjs\`.\n` +
    column("WHOLES", "In ascending order.", 0) +
    column("BASES", "The first of the two.", 1) +
    column("MARKS", "The second.", 2),
);
