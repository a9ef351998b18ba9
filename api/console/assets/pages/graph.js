// A task's steps, drawn as a graph: left to right on a desk, and downwards on a phone.
import { html } from "../lib/index.min.js";
import { count, t } from "../kit/language.js";
import { Badge } from "../kit/parts.js";
import { tone, word } from "../kit/words.js";

const [HEIGHT, ALONG, ACROSS] = [100, 44, 14];

/** @typedef {{step: API.Step, from: Node[], depth: number, lane: number}} Node */

/** @param {API.Step} step */
const accompanies = (step) => step.kind === "undo" || step.kind === "recheck";

/** A group leads into its steps, which run in turn. A round follows the ends of the one before it. @param {API.Step[]} steps */
function link(steps) {
  /** @type {Node[]} */
  let ends = [];
  return [...Map.groupBy(steps, (step) => step.round).values()].flatMap((round) => {
    /** @type {Node[]} */
    const nodes = round.map((step) => ({ step, from: [], depth: -1, lane: 0 }));
    const byID = new Map(nodes.map((node) => [node.step.id, node]));
    const inside = Map.groupBy(nodes.filter((node) => !accompanies(node.step)), (node) => node.step.parent);
    /** @param {Node} node @returns {Node} */
    const endOf = (node) => (inside.has(node.step.id) ? endOf(inside.get(node.step.id)?.at(-1) ?? node) : node);
    for (const node of nodes) {
      const parent = byID.get(node.step.parent ?? "");
      const siblings = inside.get(node.step.parent) ?? [];
      const previous = parent && siblings[siblings.indexOf(node) - 1];
      const awaited = node.step.after.flatMap((id) => byID.get(id) ?? []).map(endOf);
      node.from = parent ? [previous ? endOf(previous) : parent] : awaited.length ? awaited : ends;
    }
    const followed = new Set(nodes.filter((node) => !accompanies(node.step)).flatMap((node) => node.from));
    ends = nodes.filter((node) => !followed.has(node) && !accompanies(node.step));
    return nodes;
  });
}

/** Each node comes after all that it waits for, as near as it can to the first of their lanes. @param {Node[]} nodes */
function place(nodes) {
  /** @param {Node} node @returns {number} */
  const depthOf = (node) => (node.depth >= 0 ? node.depth : (node.depth = 1 + Math.max(-1, ...node.from.map(depthOf))));
  const layers = Map.groupBy(nodes, depthOf);
  for (let depth = 0; depth < layers.size; depth++) {
    let free = 0;
    const wanted = (/** @type {Node} */ node) => (node.from.length && Math.min(...node.from.map((from) => from.lane))) + Number(accompanies(node.step)) / 2;
    for (const node of layers.get(depth)?.sort((a, b) => wanted(a) - wanted(b)) ?? []) free = (node.lane = Math.max(free, Math.ceil(wanted(node)))) + 1;
  }
  return nodes;
}

/** @param {{step: API.Step}} props */
function Progress({ step }) {
  const { proposed = 0, ready = 0, sending = 0, unknown = 0, not_sent: unsent = 0, succeeded = 0 } = step.calls ?? {};
  const total = Object.values(step.calls ?? {}).reduce((sum, n) => sum + n, 0);
  const counts = [total > 1 && `${count(succeeded)}/${count(total)}`, step.items && `× ${count(step.items)}`, step.left_out && t("{n} left out", { n: step.left_out })];
  const said = counts.filter(Boolean).join(" · ");
  return html`<p><${Badge} of=${step.status} /><small class="quiet" title=${said}>${said}</small></p>
    ${total > 1 && html`<progress aria-label=${step.id} max=${total} value=${total - proposed - ready - sending - unknown - unsent} />`}`;
}

/** @param {{steps: API.Step[]}} props */
export function Graph({ steps }) {
  const nodes = place(link(steps));
  const down = matchMedia("(width < 48rem)").matches;
  const breadth = down && nodes.some((node) => node.lane > 0) ? 158 : 196;
  const corner = (/** @type {Node} */ { depth, lane }) =>
    (down ? [lane * (breadth + ACROSS), depth * (HEIGHT + ALONG / 1.5)] : [depth * (breadth + ALONG), lane * (HEIGHT + ACROSS)]);
  /** @param {Node} from @param {Node} to */
  const edge = (from, to) => {
    const [[a, b], [c, d]] = [corner(from), corner(to)];
    const [x1, y1, x2, y2] = down ? [a + breadth / 2, b + HEIGHT, c + breadth / 2, d] : [a + breadth, b + HEIGHT / 2, c, d + HEIGHT / 2];
    const bend = down ? `${x1} ${y2 - 20} ${x2} ${y2 - 20}` : `${x2 - 28} ${y1} ${x2 - 28} ${y2}`;
    return html`<path class=${accompanies(to.step) ? "aside" : undefined} d="M${x1} ${y1} C${bend} ${x2} ${y2}" />
      <path d="M${x2} ${y2} ${down ? "m-4 -6 l4 6 l4 -6" : "m-6 -4 l6 4 l-6 4"}" />`;
  };
  const [width, height] = [breadth, HEIGHT].map((size, axis) => size + Math.max(...nodes.map((node) => corner(node)[axis])));
  return html`<div class="graph" role="group" aria-label=${t("Steps")} tabindex="0"><div style=${{ width: `${width}px`, height: `${height}px` }}>
    <svg width=${width} height=${height} aria-hidden="true">${nodes.map((node) => node.from.map((from) => edge(from, node)))}</svg>
    <ol>${nodes.map((node) => {
      const { step } = node;
      const [left, top] = corner(node);
      return html`<li class=${tone(step.status)} title=${step.error} style=${{ left: `${left}px`, top: `${top}px`, width: `${breadth}px`, height: `${HEIGHT}px` }}>
        <strong title=${step.id}>${accompanies(step) ? word(step.kind) : step.id}</strong>
        <code title=${step.tool}>${step.tool ?? word(step.kind)}</code>
        <${Progress} step=${step} />
        ${node.from.length > 0 && html`<span class="unseen">${t("After {steps}", { steps: node.from.map((from) => from.step.id).join(", ") })}</span>`}
      </li>`;
    })}</ol>
  </div></div>`;
}
