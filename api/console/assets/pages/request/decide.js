// The forms by which a person decides. Enter in a field decides nothing: only a button does.
import { Check, html, Pencil } from "../../lib/index.min.js";
import { Refusal, send, url } from "../../kit/api.js";
import { Ask, Field, Form } from "../../kit/forms.js";
import { plural, t } from "../../kit/language.js";
import { Icon } from "../../kit/parts.js";
import { readValues, schemaFor, Values } from "../../kit/schema.js";

/** @typedef {import("../../kit/forms.js").Values} Typed */

/**
 * The requests that have been put before this person, each with the lines that they have struck out so far.
 * A look at another page must not bring those lines back.
 * @type {Map<string, Set<string>>}
 */
export const strikeOuts = new Map();

/** @param {API.Request} request @param {object} ballot */
async function vote(request, ballot) {
  await send("POST", url`/api/approvals/${request.id}/decision`, { ...ballot, digest: request.digest });
  strikeOuts.delete(request.id);
}

/** @param {string} decision @param {unknown} label @param {string} [look] */
const choice = (decision, label, look) => html`<button name="decision" value=${decision} class=${look}>${label}</button>`;

const comment = () => html`<${Field} name="comment" label=${t("Comment (optional)")} rows="1" maxlength="4000" />`;

/** @param {{request: API.Request, struck: Set<string>, n: number}} props n is how many calls would be sent. */
export function Consent({ request, struck, n }) {
  const yes = request.kind === "confirm" ? plural(n, "Confirm 1 call", "Confirm {n} calls") : plural(n, "Approve 1 call", "Approve {n} calls");
  const submit = (/** @type {Typed} */ { decision, comment }) => {
    if (decision === "revise" && !comment.trim()) throw new Refusal("invalid", t("Say in the comment what should change."));
    return vote(request, { decision, comment, skip: decision === "approve" ? [...struck] : undefined });
  };
  const buttons = [choice("approve", html`<${Icon} of=${Check} />${yes}`, "primary"), choice("revise", t("Ask for a change")), choice("reject", t("Reject"))];
  return html`<${Form} submit=${submit} buttons=${buttons}>${comment()}<//>`;
}

/** @param {{request: API.Request}} props */
export const Reconcile = ({ request }) => html`<${Form} submit=${(/** @type {Typed} */ typed) => vote(request, typed)}
  buttons=${[choice("applied", t("It happened: do not send it again")), choice("not_applied", t("It did not happen: send it again"))]}>
  <p>${t("If you cannot tell yet, leave this open. It does not expire, and nothing is sent meanwhile.")}</p>
  ${comment()}
<//>`;

/** @param {{request: API.Request}} props */
export function Answer({ request }) {
  const { schema = { type: "string" } } = request;
  const fields = schema.properties ?? { answer: { title: t("Your answer"), ...schema } };
  const submit = (/** @type {Typed} */ typed) => {
    if (typed.decision === "reject") return vote(request, { decision: "reject" });
    const given = { ...Object.fromEntries(Object.entries(fields).map(([name, field]) => [name, field.default])), ...readValues(fields, typed) };
    return vote(request, { decision: "answer", answer: schema.properties ? given : given.answer });
  };
  return html`<${Form} submit=${submit} action=${t("Answer")} buttons=${html`<button name="decision" value="reject" formnovalidate>${t("Reject")}</button>`}>
    <${Values} of=${fields} required=${schema.properties && (schema.required ?? [])} />
  <//>`;
}

/** @param {{request: API.Request, line: API.Line, n: number}} props */
export function Edit({ request, line, n }) {
  const own = Object.entries(line.args).filter(([name]) => line.origins?.[name] !== "countersign");
  const fields = Object.fromEntries(own.map(([name, value]) => [name, schemaFor(value)]));
  const submit = (/** @type {Typed} */ typed) => {
    const changes = readValues(fields, typed);
    if (Object.keys(changes).length === 0) throw new Refusal("invalid", t("Nothing was changed."));
    return vote(request, { decision: "revise", comment: typed.comment, edits: { [line.id]: changes } });
  };
  const title = t("Edit line {n}", { n });
  return html`<${Ask} look="bare" label=${html`<${Icon} of=${Pencil} /><span class="unseen">${title}</span>`} title=${title} action=${t("Send the change")} submit=${submit}>
    <p class="quiet">${t("This closes the request. A new one follows, with no votes and no strike-outs.")}</p>
    <${Values} of=${fields} required=${own.filter(([, value]) => value !== "").map(([name]) => name)} />
    ${comment()}
  <//>`;
}
