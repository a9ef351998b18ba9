// Quotas, with today's use.
import { html, Plus } from "../../lib/index.min.js";
import { send } from "../../kit/api.js";
import { Ask, Field, typedNumber } from "../../kit/forms.js";
import { plain } from "../../kit/json.js";
import { count, t } from "../../kit/language.js";
import { Card, Icon } from "../../kit/parts.js";
import { List } from "../../kit/tables.js";

/** @type {[API.Limit, import("../../kit/language.js").Text, ((quota: API.Quota) => number)?][]} */
const limits = [
  ["daily_token_budget", "Tokens a day", (quota) => quota.used_today.tokens],
  ["daily_tool_calls", "Tool calls a day", (quota) => quota.used_today.tool_calls],
  ["max_concurrent_sessions", "Tasks at once", (quota) => quota.active_tasks],
  ["max_tool_rounds", "Model rounds in a task"],
];

/** @param {import("../../kit/forms.js").Values} values */
function save(values) {
  const given = limits.filter(([name]) => values[name].trim()).map(([name, label]) => [name, typedNumber(t(label), values[name])]);
  return send("PUT", "/api/admin/quota", { namespace: values.namespace.trim(), ...Object.fromEntries(given) });
}

/** @param {{quota?: API.Quota, label: unknown, look?: string}} props */
const Edit = ({ quota, label, look }) => html`<${Ask} label=${label} look=${look} title=${t("Set a quota")} action=${t("Save")} submit=${save}>
  <p class="quiet">${t("An empty limit does not apply. A quota with no limits is removed.")}</p>
  <${Field} name="namespace" label=${t("Namespace")} required readonly=${!!quota} initial=${quota?.namespace} />
  ${limits.map(([name, title]) => html`<${Field} name=${name} label=${t(title)} inputmode="numeric" initial=${plain(quota?.[name])} />`)}
<//>`;

/** @param {number | undefined} limit @param {number | undefined} used @param {string} label */
function use(limit, used, label) {
  if (limit === undefined) return html`<span class="quiet">${t("No limit")}</span>`;
  return used === undefined ? count(limit) : html`${count(used)} / ${count(limit)}<progress aria-label=${label} value=${used} max=${plain(limit)} />`;
}

export function Quotas() {
  /** @type {API.Column<API.Quota>[]} */
  const columns = [
    { name: t("Namespace"), kind: "main", cell: (quota) => quota.namespace },
    ...limits.map(([name, title, used]) => ({ name: t(title), cell: (/** @type {API.Quota} */ quota) => use(quota[name], used?.(quota), t(title)) })),
    { name: t("Actions"), kind: "acts", cell: (quota) => html`<${Edit} quota=${quota} label=${t("Edit")} />` },
  ];
  return html`<${Card} title=${t("Quotas")} actions=${html`<${Edit} look="primary" label=${html`<${Icon} of=${Plus} />${t("Set a quota")}`} />`}>
    <${List} path="/api/admin/quota" label=${t("Quotas")} columns=${columns} empty=${t("No quota applies until one is set.")} />
  <//>`;
}
