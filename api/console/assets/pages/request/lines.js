// A request's calls as a table. Search, filter and order cover them all, and only one page is drawn.
import { ArrowUpDown, html, TriangleAlert, useMemo, useState } from "../../lib/index.min.js";
import { compare, decimal } from "../../kit/decimal.js";
import { Field } from "../../kit/forms.js";
import { isNumber, leaves, plain, visible } from "../../kit/json.js";
import { count, t } from "../../kit/language.js";
import { Badge, Card, Empty, Icon } from "../../kit/parts.js";
import { Pager, Table } from "../../kit/tables.js";
import { Edit } from "./decide.js";
import { cell, originIn, usualOrigin } from "./values.js";

/** Past this many names, a tool's arguments share one column. */
const MAX_COLUMNS = 8;

/** @typedef {{line: API.Line, n: number, text?: string}} Row */
/** @typedef {import("./values.js").Place} Place */

/** @param {API.Line} line */
export const hasWarning = (line) => !!line.warnings?.length;

/** @param {API.Line} line */
export const isInvented = (line) => Object.values(line.origins ?? {}).includes("model");

/** @param {Row[]} rows @returns {Place[]} */
const placesIn = (rows) => /** @type {const} */ (["show", "args"]).flatMap((part) => {
  const names = /** @type {Set<string>} */ (new Set());
  for (const { line } of rows) for (const name in line[part]) names.add(name);
  const isKey = (/** @type {string} */ name) => Number(rows[0].line.origins?.[name] === "countersign");
  return names.size > MAX_COLUMNS ? [{ part }] : [...names].sort((a, b) => isKey(a) - isKey(b)).map((name) => ({ part, name }));
});

/** @param {string} text */
const folded = (text) => text.normalize("NFKC").toLowerCase();

/** Every word must be in the line. An amount may be typed with its thousands set apart. @param {string} search */
function matcher(search) {
  const words = folded(search).split(/\s+/).filter(Boolean).map((word) => [word, word.replace(/(?<=\d),(?=\d{3})/g, "")]);
  const textOf = (/** @type {API.Line} */ { tool, args, show, warnings }) => folded(leaves([tool, args, show, warnings]).map(([, value]) => plain(value)).join("\n"));
  return (/** @type {Row} */ row) => words.every((spellings) => spellings.some((word) => (row.text ??= textOf(row.line)).includes(word)));
}

const collator = new Intl.Collator(undefined, { numeric: true });

/** @param {Row[]} rows @param {Place & {sign: number}} order */
function sorted(rows, { part, name = "", sign }) {
  const keyed = rows.map((row) => {
    const text = plain(row.line[part]?.[name]);
    return { row, text, amount: decimal(text) };
  });
  keyed.sort((a, b) => sign * (a.amount && b.amount ? compare(a.amount, b.amount) : Number(!a.amount) - Number(!b.amount) || collator.compare(a.text, b.text)));
  return keyed.map(({ row }) => row);
}

/** @typedef {{request: API.Request, rows?: number, struck: Set<string>, strike?: false | ((struck: Set<string>) => void)}} Props */

/** One tool's calls. @param {Props & {all: Row[], found: Row[], view: string, strikers: Map<string, string[]>}} props */
function ToolLines({ request, rows: size = 25, struck, strike, all, found, view, strikers }) {
  const [order, setOrder] = useState(/** @type {(Place & {sign: number}) | undefined} */ (undefined));
  const [at, setAt] = useState({ view, order, page: 0 });
  const [places, usual] = useMemo(() => [placesIn(all), usualOrigin(all.map((row) => row.line))], [all]);
  const ordered = useMemo(() => (order ? sorted(found, order) : found), [found, order]);
  const page = Math.min(at.view === view && at.order === order ? at.page : 0, Math.ceil(found.length / size) - 1);
  const shown = ordered.slice(page * size, (page + 1) * size);
  const turn = (/** @type {number} */ by) => () => setAt({ view, order, page: page + by });
  const isOut = (/** @type {API.Line} */ { id }) => strikers.has(id) || (!!strike && struck.has(id));
  const toggle = (/** @type {string} */ id) => strike && strike(struck.symmetricDifference(new Set([id])));

  /** @param {Place} place @returns {API.Column<Row>} */
  const column = (place) => {
    const name = visible(place.name ?? t("Values"));
    const sign = order?.part === place.part && order.name === place.name ? order.sign : 0;
    const numeric = isNumber(all[0].line[place.part]?.[place.name ?? ""]);
    const sort = () => setOrder({ ...place, sign: -sign || (numeric ? -1 : 1) });
    return {
      name: place.part === "show" ? `${name} (${t("not sent")})` : name, kind: numeric ? "number" : undefined,
      sorted: sign ? (sign > 0 ? "ascending" : "descending") : undefined, cell: (row) => cell(row.line, place, usual),
      head: html`${place.name !== undefined && all.length > 1 ? html`<button type="button" class="sort" onClick=${sort}>${name}<${Icon} of=${ArrowUpDown} /></button>` : name}
        ${place.part === "show" && html` <span class="quiet">(${t("not sent")})</span>`}`,
    };
  };
  /** @param {Row} row */
  const notes = ({ line }) => [
    ...(line.warnings ?? []).map((warning) => html`<p class="warning"><${Icon} of=${TriangleAlert} />${visible(warning)}</p>`),
    ...(line.undoes ? [html`<p class="quiet">${t("Runs only if the plan fails later.")}</p>`] : []),
    ...(strikers.get(line.id) ?? []).map((user) => html`<p class="quiet">${t("Struck out by {user}", { user })}</p>`),
  ];
  /** @type {(API.Column<Row> | false | undefined)[]} */
  const columns = [
    { name: t("Line"), kind: "line", cell: ({ line, n }) => (strike
      ? html`<label class="check"><input type="checkbox" checked=${!isOut(line)} disabled=${strikers.has(line.id)} onChange=${() => toggle(line.id)} />
          <span class="unseen">${t("Keep line")} </span>${count(n)}</label>`
      : count(n)) },
    ...places.map(column),
    shown.some((row) => notes(row).length) && { name: t("Notes"), kind: "notes", cell: (row) => notes(row).length > 0 && notes(row) },
    strike && { name: t("Edit"), kind: "acts", cell: ({ line, n }) => line.risk !== "read" && !line.undoes && html`<${Edit} request=${request} line=${line} n=${n} />` },
  ];
  const { tool, risk } = all[0].line;
  const mark = (/** @type {Row} */ { line }) => (isOut(line) ? "struck" : "");
  return html`<div class="tool-lines">
    <header>
      <h2><code>${tool}</code> <${Badge} of=${risk} /></h2>
      ${usual && html`<p class="hint">${t("Unless marked, each value is {origin}.", { origin: originIn(usual) })}</p>`}
    </header>
    <${Table} label=${tool} columns=${columns.filter(Boolean)} rows=${shown} identify=${(/** @type {Row} */ row) => row.n} mark=${mark} />
    <${Pager} back=${page > 0 && turn(-1)} on=${(page + 1) * size < found.length && turn(1)}>
      ${t("{from}–{to} of {n}", { from: page * size + 1, to: page * size + shown.length, n: found.length })}
    <//>
  </div>`;
}

/** Up to this many lines can be taken in at a glance, and need no search. */
const GLANCE = 5;

/** @param {Props} props */
export function Lines(props) {
  const { request, struck, strike } = props;
  const [search, setSearch] = useState("");
  const [only, setOnly] = useState("");
  // A request's lines never change, so reading it again leaves these as they are.
  const rows = useMemo(() => request.calls.map((line, i) => ({ line, n: i + 1 })), [request.id]);
  const tools = useMemo(() => Map.groupBy(rows, (row) => row.line.tool), [rows]);
  const strikers = useMemo(() => {
    const byLine = /** @type {Map<string, string[]>} */ (new Map());
    for (const { voter, skip = [] } of request.votes) for (const id of skip) byLine.set(id, [...(byLine.get(id) ?? []), voter]);
    return byLine;
  }, [request.votes]);
  /** @type {Record<string, (line: API.Line) => boolean>} */
  const filters = { "": () => true, warned: hasWarning, invented: isInvented, struck: (line) => struck.has(line.id) || strikers.has(line.id) };
  const [found, foundByTool] = useMemo(() => {
    const matching = rows.filter((row) => filters[only](row.line)).filter(matcher(search));
    return [matching, Map.groupBy(matching, (row) => row.line.tool)];
  }, [rows, search, only, only === "struck" && struck, strikers]);

  const typed = (/** @type {(text: string) => void} */ set) => (/** @type {{currentTarget: HTMLInputElement}} */ event) => set(event.currentTarget.value);
  return html`<${Card}>
    ${rows.length > GLANCE && html`<div class="filters">
      <${Field} type="search" name="search" label=${t("Search the lines")} onInput=${typed(setSearch)} />
      <${Field} name="only" label=${t("Show")} onChange=${typed(setOnly)}
        options=${[["", t("All lines")], ["warned", t("With a warning")], ["invented", t("From the model alone")], ["struck", t("Struck out")]]} />
      ${strike && found.length > 0 && found.length < rows.length && only !== "struck" && html`
        <button type="button" onClick=${() => strike(struck.union(new Set(found.map((row) => row.line.id))))}>${t("Strike out the {n} found", { n: found.length })}</button>`}
      ${strike && struck.size > 0 && html`<button type="button" onClick=${() => strike(new Set())}>${t("Restore all")}</button>`}
    </div>`}
    ${[...foundByTool].map(([tool, its]) => html`<${ToolLines} key=${tool} ...${props} all=${tools.get(tool)} found=${its} view="${only} ${search}" strikers=${strikers} />`)}
    ${found.length === 0 && html`<${Empty}>${t("Nothing matches.")}<//>`}
  <//>`;
}
