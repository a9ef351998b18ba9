// The admin's sections. An auditor has only the audit log.
import { html } from "../../lib/index.min.js";
import { t } from "../../kit/language.js";
import { Heading, Tabs } from "../../kit/parts.js";
import { Audit } from "./audit.js";
import { KillSwitch } from "./killswitch.js";
import { Quotas } from "./quotas.js";
import { Sources } from "./sources.js";
import { Users } from "./users.js";

/** @type {[string, import("../../kit/language.js").Text, (props: {me: API.User}) => unknown][]} */
const sections = [
  ["sources", "Sources", Sources], ["users", "Users", Users], ["quotas", "Quotas", Quotas],
  ["audit", "Audit log", Audit], ["killswitch", "Kill switch", KillSwitch],
];

/** @param {API.PageProps} props */
export function AdminPage({ me, id }) {
  const mine = sections.filter(([name]) => me.roles.includes("admin") || name === "audit");
  const [current, , Section] = mine.find(([name]) => name === id) ?? mine[0];
  return html`<${Heading} title=${t("Admin")} />
    <${Tabs} label=${t("Admin")} current="/admin/${current}" of=${mine.map(([name, title]) => [`/admin/${name}`, t(title)])} />
    <${Section} me=${me} />`;
}
