// Prints the viewer as one page, from the bundled script and style that the arguments name. Its
// policy lets only those two apply, and lets the page reach only the server that it came from.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import process from "node:process";

const [script, style] = process.argv.slice(2).map((path) => readFileSync(path, "utf8"));

/** @param {string} text */
function hash(text) {
  return `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
}

/** @type {Record<string, string>} */
const parts = {
  POLICY: `default-src 'none'; script-src ${hash(script)} 'wasm-unsafe-eval'; worker-src blob:; ` +
    `style-src ${hash(style)}; img-src data:; connect-src 'self'`,
  STYLE: `<style>${style}</style>`,
  SCRIPT: `<script>${script}</script>`,
};
const page = readFileSync(new URL("page.html", import.meta.url), "utf8");
process.stdout.write(page.replace(/@([A-Z]+)@/g, (_, name) => parts[name]));
