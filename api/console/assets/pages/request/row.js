// A request in a few words, and as one row of a list.
import { ChevronRight, html } from "../../lib/index.min.js";
import { url } from "../../kit/api.js";
import { inThousands } from "../../kit/decimal.js";
import { t } from "../../kit/language.js";
import { Badge, Icon, Time } from "../../kit/parts.js";

/** @type {Record<API.Request["kind"], import("../../kit/language.js").Text>} */
const titles = { confirm: "Confirmation", approve: "Approval", reconcile: "Did this call happen?", input: "Question" };

/** @param {API.Request} request */
export const titleOf = (request) => t(titles[request.kind]);

/** A question, or a restatement without its indented lines, which spell out the first few calls. @param {API.Request} request */
export const outline = (request) => request.summary.split("\n").filter((line) => request.kind === "input" || !line.startsWith(" "));

/** @param {API.Total} total */
export const amountOf = ({ amount, currency }) => html`${inThousands(amount)} <small>${currency}</small>`;

/** @param {API.Request} request */
export function waitsFor({ roles, quorum, votes, requester }) {
  const approvals = votes.filter((vote) => vote.decision === "approve").length;
  return roles.length
    ? t("Waits for {n} with the role {roles}", { n: Math.max(quorum - approvals, 1), roles: roles.join(" / ") })
    : t("Waits for {user}", { user: requester });
}

/** The lines that voters have struck out. One voter is enough. @param {API.Request} request */
export const struckBy = ({ status, votes }) => new Set(["open", "approved"].includes(status) ? votes.flatMap((vote) => vote.skip ?? []) : []);

/** @param {{request: API.Request}} props */
export function RequestRow({ request }) {
  const open = request.status === "open";
  const struck = struckBy(request).size;
  const voters = request.votes.map((vote) => vote.voter).join(", ");
  return html`<a class="request-row" href=${url`/requests/${request.id}`}>
    <div>
      <p><strong>${titleOf(request)}</strong> <${Badge} of=${request.status} /></p>
      <p class="gist">${outline(request).slice(1).filter((line) => !line.startsWith("Why: ")).join(" · ")}</p>
      <p class="quiet">
        ${t("From {user}", { user: request.requester })} · <${Time} of=${request.created_at} />
        ${open ? ` · ${waitsFor(request)}` : voters && ` · ${t("Decided by {user}", { user: voters })}`}
      </p>
      ${struck > 0 && html`<p class="warning">${t("{n} of these struck out", { n: struck })}</p>`}
    </div>
    <p class="sums">${request.totals?.slice(0, 3).map((total) => html`<span>${amountOf(total)}</span>`)}${request.totals?.[3] && "…"}</p>
    <${Icon} of=${ChevronRight} />
  </a>`;
}
