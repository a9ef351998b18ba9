// The requests that wait for this person.
import { html, Inbox } from "../lib/index.min.js";
import { POLL } from "../kit/hooks.js";
import { t } from "../kit/language.js";
import { Card, Heading } from "../kit/parts.js";
import { Pages } from "../kit/tables.js";
import { RequestRow } from "./request/row.js";

export const InboxPage = () => html`<${Heading} title=${t("Inbox")} lead=${t("What waits for your decision, oldest first.")} />
  <${Card}>
    <${Pages} path="/api/approvals?lines=false" every=${POLL} icon=${Inbox} empty=${t("Nothing waits for you.")}
      draw=${(/** @type {API.Request[]} */ requests) => requests.map((request) => html`<${RequestRow} key=${request.id} request=${request} />`)} />
  <//>`;
