// Users, with their roles, namespaces and keys.
import { html, Plus, useState } from "../../lib/index.min.js";
import { send, url } from "../../kit/api.js";
import { Ask, Field, Form, names } from "../../kit/forms.js";
import { t } from "../../kit/language.js";
import { Badge, Card, Code, Dialog, Icon, Tags, Time } from "../../kit/parts.js";
import { List } from "../../kit/tables.js";

/** @typedef {import("../../kit/forms.js").Values} Values */

/** @param {{user: Pick<API.User, "roles" | "namespaces">}} props */
const Rights = ({ user }) => html`
  <${Field} name="roles" label=${t("Roles")} initial=${user.roles.join(", ")} hint=${t("Separated by commas. Built in: admin, approver, auditor.")} />
  <${Field} name="namespaces" label=${t("Namespaces")} required initial=${user.namespaces.join(", ")}
    hint=${t("Separated by commas. Their tasks run in the first.")} />`;

/** @param {Values} values */
const rights = (values) => ({ roles: names(values.roles), namespaces: names(values.namespaces) });

/** @param {{user: API.User, reveal: (reply: {key: string}) => void}} props */
function Keys({ user, reveal }) {
  const path = url`/api/admin/users/${user.id}/keys`;
  /** @type {API.Column<API.Key>[]} */
  const columns = [
    { name: t("Name"), kind: "main", cell: (key) => key.name },
    { name: t("Limited to"), cell: (key) => html`<${Tags} of=${Object.values(key.scope).flat()} />` },
    { name: t("Created"), cell: (key) => html`<${Time} of=${key.created_at} />` },
    { name: t("Actions"), kind: "acts", cell: (key) => (key.revoked ? html`<${Badge} of="revoked" />` : html`
      <${Ask} label=${t("Rotate")} title=${t("Rotate the key")} submit=${() => send("POST", path + url`/${key.name}/rotate`).then(reveal)}>
        <p>${t("The old secret stops working at once. Open tasks go on.")}</p>
      <//>
      <${Ask} label=${t("Revoke")} title=${t("Revoke the key")} tone="danger" submit=${() => send("DELETE", path + url`/${key.name}`)}>
        <p>${t("It stops working at once, and its open tasks lose their rights.")}</p>
      <//>`) },
  ];
  return html`<${List} path=${path} label=${t("Keys")} columns=${columns} empty=${t("There are no keys.")} />
    <${Form} action=${t("Add a key")} submit=${(/** @type {Values} */ { name }) => send("POST", path, { name: name.trim() }).then(reveal)}>
      <${Field} name="name" label=${t("Name of a new key")} required />
    <//>`;
}

/** @param {{me: API.User}} props */
export function Users({ me }) {
  const [secret, setSecret] = useState("");
  const reveal = (/** @type {{key: string}} */ reply) => setSecret(reply.key);
  /** @type {API.Column<API.User>[]} */
  const columns = [
    { name: t("User"), kind: "main", cell: (user) => html`${user.id} ${user.disabled && html`<${Badge} of="disabled" />`}` },
    { name: t("Roles"), cell: (user) => html`<${Tags} of=${user.roles} />` },
    { name: t("Namespaces"), kind: "text", cell: (user) => user.namespaces.join(", ") },
    { name: t("Actions"), kind: "acts", cell: (user) => html`
      <${Ask} label=${t("Edit")} title=${user.id} action=${t("Save")}
        submit=${(/** @type {Values} */ values) => send("PATCH", url`/api/admin/users/${user.id}`, { ...rights(values), disabled: "disabled" in values })}>
        <${Rights} user=${user} />
        <label class="check"><input type="checkbox" name="disabled" defaultChecked=${user.disabled} />${t("Disabled")}</label>
      <//>
      <${Ask} label=${t("Keys")} title=${t("Keys of {user}", { user: user.id })}><${Keys} user=${user} reveal=${reveal} /><//>` },
  ];
  const add = html`<${Ask} label=${html`<${Icon} of=${Plus} />${t("Add a user")}`} look="primary" title=${t("Add a user")}
    submit=${(/** @type {Values} */ values) => send("POST", "/api/admin/users", { id: values.user.trim(), ...rights(values) }).then(reveal)}>
    <${Field} name="user" label=${t("User")} required />
    <${Rights} user=${{ roles: [], namespaces: me.namespaces.filter((namespace) => namespace !== "*").slice(0, 1) }} />
  <//>`;
  return html`<${Card} title=${t("Users")} actions=${add}>
    <${List} path="/api/admin/users" label=${t("Users")} columns=${columns} empty=${t("There are no users.")} />
    ${secret && html`<${Dialog} title=${t("The new key")} close=${() => setSecret("")}>
      <p>${t("Copy it now. It is shown only this once.")}</p>
      <${Code} of=${secret} />
    <//>`}
  <//>`;
}
