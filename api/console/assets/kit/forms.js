// Forms and dialogs. Fields hold their own text, so an error never loses what was typed.
import { html, useId, useLayoutEffect, useRef, useState } from "../lib/index.min.js";
import { Refusal, withQuery } from "./api.js";
import { useAction } from "./hooks.js";
import { t } from "./language.js";
import { Dialog, Problem } from "./parts.js";
import { go, query } from "./router.js";

/** @typedef {Record<string, string>} Values */

/** A form's values, with the name and value of the button that sent it. @param {SubmitEvent} event */
export function submitted(event) {
  event.preventDefault();
  return /** @type {Values} */ (Object.fromEntries(new FormData(/** @type {HTMLFormElement} */ (event.currentTarget), event.submitter)));
}

/** The names in a typed list. @param {string} text */
export const names = (text) => text.split(/[\s,;，；、]+/).filter(Boolean);

/**
 * A typed number, with every digit. A comma is refused, as it is a decimal point to some and not to others.
 * @param {string} label @param {string} typed
 */
export function typedNumber(label, typed) {
  const text = typed.trim().normalize("NFKC");
  if (/^-?(0|[1-9]\d*)(\.\d+)?$/.test(text)) return JSON.rawJSON(text);
  throw new Refusal("invalid", t("{label}: write a number with digits and at most one decimal point, such as 1204.50.", { label }));
}

/** @param {{submit: (values: Values) => unknown, action?: string, tone?: string, buttons?: unknown, children?: unknown}} props */
export function Form({ submit, action, tone = "primary", buttons, children }) {
  const { busy, error, run } = useAction();
  return html`<form class="form" aria-busy=${busy} onSubmit=${(/** @type {SubmitEvent} */ event) => {
    const values = submitted(event);
    run(() => submit(values));
  }}>
    ${children}
    <${Problem} of=${error} />
    <div class="actions">${action && html`<button class=${tone}>${action}</button>`}${buttons}</div>
  </form>`;
}

/** @param {{label: string, hint?: string, initial?: string, options?: [string, string][], rows?: number}} props The rest go to the control. */
export function Field({ label, hint, initial = "", options, ...rest }) {
  const id = useId();
  const control = { id, "aria-describedby": hint ? `${id}-hint` : undefined, ...rest };
  const choose = (/** @type {HTMLSelectElement | null} */ select) => void (select && (select.value = initial || (options?.[0][0] ?? "")));
  const chosen = useRef(choose);
  return html`<div class="field">
    <label for=${id}>${label}</label>
    ${options
      ? html`<select ...${control} ref=${chosen.current}>${options.map(([value, name]) => html`<option value=${value}>${name}</option>`)}</select>`
      : html`<${rest.rows ? "textarea" : "input"} autocomplete="off" autocapitalize="off" defaultValue=${initial} ...${control} />`}
    ${hint && html`<p class="hint" id="${id}-hint">${hint}</p>`}
  </div>`;
}

/** Fields that filter a list. They are kept in the address, so that a search can be shared. @param {{children?: unknown}} props */
export function Filters({ children }) {
  const apply = (/** @type {SubmitEvent} */ event) => {
    const values = Object.entries(submitted(event)).map(([name, value]) => [name, value.trim()]);
    go(withQuery(location.pathname, Object.fromEntries(values)), { replace: true });
  };
  const form = useRef(/** @type {HTMLFormElement | null} */ (null));
  useLayoutEffect(() => {
    for (const field of form.current?.querySelectorAll("input, select") ?? []) Object.assign(field, { value: query()[field.getAttribute("name") ?? ""] ?? "" });
  }, [location.search]);
  return html`<form class="filters" ref=${form} role="search" onSubmit=${apply}>${children}<button>${t("Search")}</button></form>`;
}

/** Those of the address's filters that a route takes. @param {string} path @param {string[]} taken */
export const filtered = (path, taken) => withQuery(path, Object.fromEntries(taken.map((name) => [name, query()[name]])));

/**
 * A button that opens a dialog. With submit, that holds a form, and closes once the form is accepted.
 * @param {{label: unknown, title: string, look?: string, tone?: string, action?: string, submit?: (values: Values) => unknown, children?: unknown}} props
 */
export function Ask({ label, title, look, tone, action = title, submit, children }) {
  const [open, setOpen] = useState(false);
  const close = () => setOpen(false);
  const accept = async (/** @type {Values} */ values) => (await submit?.(values), close());
  return html`<button type="button" class=${look} aria-haspopup="dialog" onClick=${() => setOpen(true)}>${label}</button>
    ${open && html`<${Dialog} title=${title} close=${close}>
      ${submit ? html`<${Form} action=${action} tone=${tone} submit=${accept}>${children}<//>` : children}
    <//>`}`;
}

/** A button that acts at once. @param {{act: () => unknown, look?: string, children?: unknown}} props */
export function Act({ act, look, children }) {
  const { busy, error, run } = useAction();
  return html`<button type="button" class=${look} aria-busy=${busy} onClick=${() => run(act)}>${children}</button>
    ${error && html`<${Dialog} title=${t("That did not work")} close=${() => run(() => {})}><${Problem} of=${error} /><//>`}`;
}
