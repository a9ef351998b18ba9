// Tables, and lists that come from the service a page at a time.
import { ChevronLeft, ChevronRight, html, useState } from "../lib/index.min.js";
import { withQuery } from "./api.js";
import { useLoad } from "./hooks.js";
import { t } from "./language.js";
import { Empty, Icon, once } from "./parts.js";

export const PAGE = 50;

/**
 * On a phone, each row becomes a block of named values.
 * @template T
 * @param {{label: string, columns: API.Column<T>[], rows: T[], identify: (row: T) => unknown, mark?: (row: T) => string}} props
 */
export const Table = ({ label, columns, rows, identify, mark }) => html`<div class="table" role="group" aria-label=${label} tabindex="0">
  <table>
    <thead><tr>
      ${columns.map((column) => html`<th scope="col" class=${column.kind} aria-sort=${column.sorted}>${column.head ?? column.name}</th>`)}
    </tr></thead>
    <tbody>
      ${rows.map((row) => html`<tr key=${identify(row)} class=${mark?.(row)}>
        ${columns.map((column) => {
          const cell = column.cell(row);
          return html`<td class=${column.kind} data-name=${column.name}>${(cell || cell === 0) && html`<div>${cell}</div>`}</td>`;
        })}
      </tr>`)}
    </tbody>
  </table>
</div>`;

/** @param {{back?: false | (() => void), on?: false | (() => void), children?: unknown}} props */
export const Pager = ({ back, on, children }) => (back || on) && html`<div class="pager">
  <span class="quiet" role="status">${children}</span>
  <button type="button" aria-disabled=${!back} onClick=${back || undefined}><${Icon} of=${ChevronLeft} />${t("Previous")}</button>
  <button type="button" aria-disabled=${!on} onClick=${on || undefined}>${t("Next")}<${Icon} of=${ChevronRight} /></button>
</div>`;

/**
 * Loads a list's pages, and draws each with its pager.
 * @template T
 * @param {{path: string, every?: number, empty: string, icon?: import("lucide").IconNode, draw: (items: T[]) => unknown}} props
 */
export function Pages({ path, every, empty, icon, draw }) {
  const [trail, setTrail] = useState({ path, cursors: /** @type {string[]} */ ([]) });
  const cursors = trail.path === path ? trail.cursors : [];
  /** @type {API.Loaded<API.Page<T>>} */
  const loaded = useLoad(withQuery(path, { limit: String(PAGE), cursor: cursors.at(-1) }), every);
  const next = loaded.data?.next;
  return html`
    ${once(loaded, ({ items }) => (items.length ? draw(items) : html`<${Empty} icon=${icon}>${empty}<//>`))}
    <${Pager} back=${cursors.length > 0 && (() => setTrail({ path, cursors: cursors.slice(0, -1) }))}
      on=${!!next && (() => setTrail({ path, cursors: [...cursors, next] }))}>${t("Page {n}", { n: cursors.length + 1 })}<//>`;
}

/**
 * A list as a table.
 * @template {{id?: unknown, name?: string, namespace?: string}} T
 * @param {{path: string, label: string, columns: API.Column<T>[], every?: number, empty: string, icon?: import("lucide").IconNode}} props
 */
export function List({ label, columns, ...pages }) {
  const identify = (/** @type {T} */ row) => row.id ?? row.name ?? row.namespace;
  const draw = (/** @type {T[]} */ rows) => html`<${Table} label=${label} columns=${columns} rows=${rows} identify=${identify} />`;
  return html`<${Pages} ...${pages} draw=${draw} />`;
}
