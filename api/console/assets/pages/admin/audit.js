// Searches and verifies the audit log.
import { html, ShieldCheck, useState } from "../../lib/index.min.js";
import { get, url } from "../../kit/api.js";
import { Act, Field, filtered, Filters } from "../../kit/forms.js";
import { visible } from "../../kit/json.js";
import { moment, t } from "../../kit/language.js";
import { Card, Details, Icon, Notice, shortID } from "../../kit/parts.js";
import { List } from "../../kit/tables.js";

/** @type {[string, import("../../kit/language.js").Text, string?][]} */
const filters = [
  ["value", "A value in a call"], ["actor", "Who"], ["action", "Action"], ["tool", "Tool"], ["task_id", "Task"],
  ["since", "From (UTC)", "date"], ["until", "To (UTC)", "date"],
];

/** @param {{of: API.LogReport}} props */
const Report = ({ of }) => html`<div class="inset">
  <${Notice} role="status" tone=${of.ok ? "good" : "bad"} icon=${of.ok ? ShieldCheck : undefined}>
    <strong>${t(of.ok ? "The log passed its check." : "The log has problems.")}</strong>${" "}
    ${t("Checked: {events} events, {seals} seals.", { events: of.events, seals: of.seals })}
    ${of.problems?.map(({ message, acknowledged }) => html`<p>
      ${message} ${acknowledged && t("Acknowledged by {user}: {reason}", { user: acknowledged.by, reason: acknowledged.reason })}
    </p>`)}
  <//>
</div>`;

export function Audit() {
  const [report, setReport] = useState(/** @type {API.LogReport | undefined} */ (undefined));
  /** @type {API.Column<API.AuditEvent>[]} */
  const columns = [
    { name: t("Action"), kind: "main", cell: (event) => html`<code>${event.action}</code>` },
    { name: t("When"), kind: "short", cell: (event) => moment(event.at) },
    { name: t("Who"), cell: (event) => visible(event.actor) },
    { name: t("Tool"), cell: (event) => event.tool && html`<code>${event.tool}</code>` },
    { name: t("Task"), cell: ({ task_id: id }) => id && html`<a href=${url`/tasks/${id}`}><code>${shortID(id)}</code></a>` },
    { name: t("Details"), kind: "acts", cell: (event) => html`<${Details} title=${event.action} of=${event} />` },
  ];
  const verify = async () => (setReport(undefined), setReport(await get("/api/admin/audit/verify")));
  return html`<${Card} title=${t("Audit log")} actions=${html`<${Act} act=${verify}><${Icon} of=${ShieldCheck} />${t("Verify the log")}<//>`}>
    ${report && html`<${Report} of=${report} />`}
    <${Filters}>${filters.map(([name, label, type]) => html`<${Field} name=${name} label=${t(label)} type=${type} />`)}<//>
    <${List} path=${filtered("/api/admin/audit", filters.map(([name]) => name))} label=${t("Audit log")} columns=${columns} empty=${t("Nothing matches.")} />
  <//>`;
}
