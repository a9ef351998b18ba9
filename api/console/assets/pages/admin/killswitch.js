// The kill switches: those that are on, and a form to turn one on.
import { html } from "../../lib/index.min.js";
import { send } from "../../kit/api.js";
import { Ask, Field, Form } from "../../kit/forms.js";
import { POLL, useLoad } from "../../kit/hooks.js";
import { t } from "../../kit/language.js";
import { Card, Empty, once, Time } from "../../kit/parts.js";
import { Table } from "../../kit/tables.js";

/** @param {boolean} enabled @param {{source?: string, namespace?: string, reason?: string}} scope */
const flip = (enabled, { source, namespace, reason }) =>
  send("POST", "/api/admin/killswitch", { enabled, source, namespace: namespace?.trim(), reason });

/** @param {{me: API.User}} props */
export function KillSwitch({ me }) {
  /** @type {API.Loaded<API.Degradation>} */
  const loaded = useLoad("/api/admin/degrade", POLL);
  /** @type {API.Column<API.Switch>[]} */
  const columns = [
    { name: t("Source"), kind: "main", cell: (on) => on.source || t("Every source") },
    { name: t("Namespace"), cell: (on) => on.namespace },
    { name: t("Who"), cell: (on) => on.by },
    { name: t("When"), cell: (on) => html`<${Time} of=${on.since} />` },
    { name: t("Actions"), kind: "acts", cell: (on) => html`<${Ask} label=${t("Turn off")} title=${t("Let calls go on")} submit=${() => flip(false, on)}>
      <p>${t("Tasks that this switch holds go on at once.")}</p>
    <//>` },
  ];
  return once(loaded, ({ kill_switches: switches, sources }) => html`
    <${Card} title=${t("Switches that are on")}>
      ${switches.length
        ? html`<${Table} label=${t("Switches that are on")} columns=${columns} rows=${switches} identify=${(/** @type {API.Switch} */ on) => `${on.source} ${on.namespace}`} />`
        : html`<${Empty}>${t("No kill switch is on.")}<//>`}
    <//>
    <${Card} title=${t("Stop calls")}><div class="inset narrow">
      <${Form} action=${t("Stop calls now")} tone="danger" submit=${(/** @type {import("../../kit/forms.js").Values} */ values) => flip(true, values)}>
        <p class="quiet">${t("No new call is sent. Tasks pause and lose nothing, and people can still vote.")}</p>
        <${Field} name="source" label=${t("Source")} options=${[["", t("Every source")], ...sources.map(({ name }) => [name, name])]} />
        <${Field} name="namespace" label=${t("Namespace")} required initial=${me.namespaces[0]} hint=${t("It and those below it. * is all of them.")} />
        <${Field} name="reason" label=${t("Reason")} maxlength="1000" />
      <//>
    </div><//>`);
}
