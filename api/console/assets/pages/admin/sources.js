// Sources, their health, their tools, and the tools that wait in quarantine.
import { html, useState } from "../../lib/index.min.js";
import { send, url } from "../../kit/api.js";
import { Form } from "../../kit/forms.js";
import { POLL, useLoad } from "../../kit/hooks.js";
import { visible } from "../../kit/json.js";
import { t } from "../../kit/language.js";
import { Badge, Card, Empty, Notice, once } from "../../kit/parts.js";
import { List, Pages, Table } from "../../kit/tables.js";

/** @param {string} line */
const diffLine = (line) => html`<span class=${{ "+": "added", "-": "removed" }[line[0]]}>${visible(line)}${"\n"}</span>`;

/** @param {{tool: API.Tool}} props */
function Quarantined({ tool }) {
  // What is accepted is what was first shown, even if the source changes it again meanwhile.
  const [reviewed, setReviewed] = useState(tool);
  return html`<article class="inset stack">
    <h3><code>${tool.name}</code> <${Badge} of=${reviewed.risk} /></h3>
    <pre class="code diff" tabindex="0">${reviewed.diff?.trimEnd().split("\n").map(diffLine)}</pre>
    ${reviewed.pin === tool.pin
      ? html`<${Form} action=${t("Accept this definition")} submit=${() => send("POST", url`/api/admin/tools/${tool.name}/accept`, { pin: reviewed.pin })} />`
      : html`<${Notice}>${t("The source has changed it again.")} <button onClick=${() => setReviewed(tool)}>${t("Show the new definition")}</button><//>`}
  </article>`;
}

function Health() {
  /** @type {API.Loaded<API.Degradation>} */
  const loaded = useLoad("/api/admin/degrade", POLL);
  /** @type {API.Column<API.Source>[]} */
  const columns = [
    { name: t("Source"), kind: "main", cell: (source) => source.name },
    { name: t("Status"), cell: (source) => html`<${Badge} of=${source.unhealthy ? "unhealthy" : source.protocol ? "healthy" : "unreached"} />` },
    { name: t("Protocol"), cell: (source) => source.protocol },
    { name: t("Failures in a row"), kind: "number", cell: (source) => source.consecutive_failures },
    { name: t("Last error"), kind: "text", cell: (source) => visible([source.last_error, ...(source.broken_tools ?? [])].join("\n").trim()) },
  ];
  return once(loaded, ({ sources }) => (sources.length
    ? html`<${Table} label=${t("Sources")} columns=${columns} rows=${sources} identify=${(/** @type {API.Source} */ source) => source.name} />`
    : html`<${Empty}>${t("No source is configured. Add one to agent.toml.")}<//>`));
}

export function Sources() {
  /** @type {API.Column<API.Tool>[]} */
  const columns = [
    { name: t("Tool"), kind: "main", cell: (tool) => html`<code>${tool.name}</code>` },
    { name: t("Risk"), cell: (tool) => html`<${Badge} of=${tool.risk} />` },
    { name: t("Status"), cell: (tool) => html`<${Badge} of=${tool.state} />` },
  ];
  const review = (/** @type {API.Tool[]} */ tools) => tools.map((tool) => html`<${Quarantined} key=${tool.name} tool=${tool} />`);
  return html`
    <${Card} title=${t("Health")}><${Health} /><//>
    <${Card} title=${t("Quarantine")}>
      <${Pages} path="/api/admin/tools?state=quarantined" every=${POLL} draw=${review} empty=${t("No tool is new or changed.")} />
    <//>
    <${Card} title=${t("Tools")}><${List} path="/api/admin/tools" label=${t("Tools")} columns=${columns} empty=${t("There are no tools.")} /><//>`;
}
