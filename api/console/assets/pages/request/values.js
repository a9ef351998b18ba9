// A line's values, each with where it came from.
import { html } from "../../lib/index.min.js";
import { inThousands } from "../../kit/decimal.js";
import { isNumber, leaves, plain, visible } from "../../kit/json.js";
import { t } from "../../kit/language.js";

/** One of a line's arguments or shown values. Without a name, all of them. @typedef {{part: "args" | "show", name?: string}} Place */

/** Any other origin names a tool or an edit. @type {Map<string, import("../../kit/language.js").Text>} */
const origins = new Map([
  ["request", "from the request"], ["model", "from the model alone"], ["computed", "computed by the plan"],
  ["countersign", "an idempotency key"], ["", "of unknown origin"],
]);

/** @param {string} origin */
export const originIn = (origin) => t(origins.get(origin) ?? "from {tool}", { tool: origin });

/** The origin of most values, which is said once so that the others stand out. It is never the model. @param {API.Line[]} lines */
export function usualOrigin(lines) {
  const uses = /** @type {Map<string, number>} */ (new Map());
  for (const { origins = {} } of lines) for (const origin of Object.values(origins)) uses.set(origin, (uses.get(origin) ?? 0) + 1);
  uses.delete("model");
  uses.delete("countersign");
  return lines.length > 1 ? [...uses].sort(([, a], [, b]) => b - a)[0]?.[0] : undefined;
}

/** @param {API.Line} line @param {Place} place */
function valuesAt(line, { part, name }) {
  const values = line[part];
  if (values === undefined) return [];
  if (name === undefined) return leaves(values);
  return Object.hasOwn(values, name) ? leaves(values[name], name) : [];
}

/** @param {API.Line} line @param {Place} place @param {string} [usual] */
export const cell = (line, place, usual) => valuesAt(line, place).map(([path, value]) => {
  const origin = line.origins?.[place.part === "show" ? `show:${path}` : path] ?? "";
  return html`<p class="value">
    ${path !== place.name && html`<span class="quiet">${visible(path)}: </span>`}
    <bdi>${isNumber(value) ? inThousands(plain(value)) : visible(plain(value)) || '""'}</bdi>
    ${line.origins && origin !== usual && html`<small class="origin ${origin === "model" ? "invented" : ""}">${originIn(origin)}</small>`}
  </p>`;
});
