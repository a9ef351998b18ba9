// The small parts that every page is made of.
import { ArrowLeft, h, html, TriangleAlert, useId, useLayoutEffect, useRef, useState, X } from "../lib/index.min.js";
import { Refusal } from "./api.js";
import { indented, visible } from "./json.js";
import { moment, relative, t } from "./language.js";
import { tone, word } from "./words.js";

/** @param {{of: import("lucide").IconNode}} props */
export const Icon = ({ of }) => html`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true">${of.map(([tag, shape]) => h(tag, shape))}</svg>`;

/** @param {{of: string}} props */
export const Badge = ({ of }) => html`<span class="badge ${tone(of)}">${word(of)}</span>`;

/** @param {{of?: string | null}} props */
export const Time = ({ of }) => of && html`<time datetime=${of} title=${moment(of)}>${relative(of)}</time>`;

/** @param {{of?: string[] | null}} props */
export const Tags = ({ of }) => html`<span class="tags">${of?.map((name) => html`<span class="tag">${name}</span>`)}</span>`;

/** @param {{title: string, lead?: unknown, back?: [string, string], children?: unknown}} props */
export function Heading({ title, lead, back, children }) {
  useLayoutEffect(() => void (document.title = `${title} · Countersign`), [title]);
  return html`<header class="heading">
    <div>
      ${back && html`<a class="back" href=${back[0]}><${Icon} of=${ArrowLeft} />${back[1]}</a>`}
      <h1>${title}</h1>
      ${lead && html`<p class="lead">${lead}</p>`}
    </div>
    ${children && html`<div class="actions">${children}</div>`}
  </header>`;
}

/** @param {{title?: string, actions?: unknown, children?: unknown}} props */
export const Card = ({ title, actions, children }) => html`<section class="card">
  ${title && html`<header><h2>${title}</h2>${actions && html`<div class="actions">${actions}</div>`}</header>`}
  ${children}
</section>`;

/** Names with their values. Those with none are left out. @param {{of: [string, unknown][]}} props */
export const Facts = ({ of }) =>
  html`<dl class="facts">${of.map(([name, value]) => (value || value === 0 ? html`<div><dt>${name}</dt><dd>${value}</dd></div>` : null))}</dl>`;

/** @param {{icon?: import("lucide").IconNode, children?: unknown}} props */
export const Empty = ({ icon, children }) => html`<div class="empty">${icon && html`<${Icon} of=${icon} />`}<p>${children}</p></div>`;

/** @param {{tone?: string, role?: string, icon?: import("lucide").IconNode, children?: unknown}} props */
export const Notice = ({ tone = "warn", role, icon = TriangleAlert, children }) =>
  html`<div class="notice ${tone}" role=${role}><${Icon} of=${icon} /><div>${children}</div></div>`;

/** @type {Record<string, import("./language.js").Text>} */
const problems = {
  unreachable: "The service cannot be reached. Check your connection, then try again.",
  unauthenticated: "You are signed out. Sign in, then try again here.",
  forbidden: "You may not do this.",
  not_found: "This does not exist, or you may not see it.",
  conflict: "This does not fit how things stand now.",
  invalid: "This was not accepted.",
  invalid_plan: "This was not accepted.",
  too_large: "This is too large.",
  quota_exceeded: "A quota is used up.",
  unavailable: "The service is not available just now.",
};

/** An error, in words. @param {{of: unknown}} props */
export function Problem({ of }) {
  if (!(of instanceof Error)) return null;
  const code = of instanceof Refusal ? of.code : "";
  return html`<${Notice} tone="bad" role="alert">
    <strong>${t(problems[code] ?? "Something went wrong.")}</strong>${" "}
    ${code === "unauthenticated" ? html`<a href="/signin" target="_blank">${t("Sign in")}</a>` : visible(of.message)}
  <//>`;
}

/** Draws what is loaded, or says why it is not. @template T @param {API.Loaded<T>} loaded @param {(data: T) => unknown} draw */
export const once = ({ data, error }, draw) => html`
  <${Problem} of=${error} />
  ${data ? draw(data) : !error && html`<p class="loading" role="status">${t("Loading…")}</p>`}`;

/** A page whose subject is not there, or not yet. @param {{title: string, loaded: API.Loaded<unknown>}} props */
export const Pending = ({ title, loaded }) => html`<${Heading} title=${title} />${once(loaded, () => null)}`;

/** More than this many characters would make the page slow. */
const MAX_CODE = 200_000;

/** Text or JSON, exactly. @param {{of: unknown}} props */
export function Code({ of }) {
  const text = indented(of) ?? "";
  return html`<pre class="code" tabindex="0">${visible(text.slice(0, MAX_CODE))}</pre>
    ${text.length > MAX_CODE && html`<p class="quiet">${t("{n} more characters are not shown.", { n: text.length - MAX_CODE })}</p>`}`;
}

/** Links to the parts of a page. @param {{label: string, of: [string, string][], current: string}} props */
export const Tabs = ({ label, of, current }) => html`<nav class="tabs" aria-label=${label}>
  ${of.map(([href, name]) => html`<a href=${href} aria-current=${href === current ? "page" : undefined}>${name}</a>`)}
</nav>`;

/** @param {{title: string, close: () => void, children?: unknown}} props */
export function Dialog({ title, close, children }) {
  const id = useId();
  const dialog = useRef(/** @type {HTMLDialogElement | null} */ (null));
  useLayoutEffect(() => {
    const [shown, opener] = [dialog.current, document.activeElement];
    shown?.showModal();
    return () => (shown?.close(), opener instanceof HTMLElement && opener.focus());
  }, []);
  return html`<dialog ref=${dialog} aria-labelledby=${id} onClose=${close}>
    <h2 id=${id}>${title}</h2>
    ${children}
    <button type="button" class="bare close" aria-label=${t("Close")} onClick=${close}><${Icon} of=${X} /></button>
  </dialog>`;
}

/** A button that shows a value whole. @param {{title: string, of: unknown}} props */
export function Details({ title, of }) {
  const [open, setOpen] = useState(false);
  return html`<button type="button" aria-haspopup="dialog" onClick=${() => setOpen(true)}>${t("Show")}</button>
    ${open && html`<${Dialog} title=${title} close=${() => setOpen(false)}><${Code} of=${of} /><//>`}`;
}

/** Ids begin with the time, so it is their ends that differ. @param {string} id */
export const shortID = (id) => id.slice(-8);
