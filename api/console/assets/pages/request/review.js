// All that a person needs to decide on a request. Its page and the chat both show this.
import { html, useLayoutEffect, useMemo, useState } from "../../lib/index.min.js";
import { add, decimal, written } from "../../kit/decimal.js";
import { visible } from "../../kit/json.js";
import { plural, t } from "../../kit/language.js";
import { Badge, Card, Code, Notice, Time } from "../../kit/parts.js";
import { Answer, Consent, Reconcile, strikeOuts } from "./decide.js";
import { hasWarning, isInvented, Lines } from "./lines.js";
import { amountOf, outline, struckBy, waitsFor } from "./row.js";

/** Adds up as the service does: by tool and currency, and negative amounts apart. @param {API.Line[]} lines @returns {API.Total[]} */
function totalsOf(lines) {
  const counted = lines.filter((line) => line.amount && !line.undoes);
  const groups = Map.groupBy(counted, (line) => JSON.stringify([line.tool, line.currency, line.amount?.startsWith("-")]));
  return [...groups.values()].map((group) => ({
    tool: group[0].tool, currency: group[0].currency ?? "", calls: group.length,
    amount: written(group.flatMap((line) => decimal(line.amount ?? "") ?? []).reduce(add, { units: 0n, places: 0 })),
  }));
}

/** @param {{totals?: API.Total[]}} props */
const Totals = ({ totals }) => !!totals?.length && html`<dl class="totals">
  ${totals.map((total) => html`<div><dt>${total.tool} · ${plural(total.calls, "1 call", "{n} calls")}</dt><dd>${amountOf(total)}</dd></div>`)}
</dl>`;

/** @type {Record<string, import("../../kit/language.js").Text>} */
const deeds = {
  approve: "approved", reject: "rejected", revise: "asked for a change", answer: "answered",
  applied: "said that it happened", not_applied: "said that it did not happen",
};

/** @param {{request: API.Request}} props */
const Votes = ({ request }) => html`<div class="votes" role="status">
  <p><${Badge} of=${request.status} /> ${request.status === "open" && waitsFor(request)}</p>
  ${request.votes.map((vote) => html`<p>
    <strong>${vote.voter}</strong> ${t(request.kind === "confirm" && vote.decision === "approve" ? "confirmed" : deeds[vote.decision])}
    ${vote.skip && ` · ${t("{n} struck out", { n: vote.skip.length })}`} <span class="quiet">· <${Time} of=${vote.at} /></span>
    ${vote.comment && html`<q class="verbatim">${visible(vote.comment)}</q>`}
  </p>`)}
  ${request.status === "open" && request.expires_at && html`<p class="quiet">${t("Expires")} <${Time} of=${request.expires_at} /></p>`}
</div>`;

/** @param {{of: API.LeftOut}} props */
const LeftOut = ({ of }) => html`<details>
  <summary>${t("Left out of {step}: {n}", { step: of.step, n: of.count })} · <code>${visible(of.when)}</code></summary>
  <${Code} of=${of.items.join("\n")} />
</details>`;

/** @param {{request: API.Request, mayDecide?: boolean, rows?: number}} props */
export function Review({ request, mayDecide, rows }) {
  const [struck, setStruck] = useState(strikeOuts.get(request.id) ?? new Set());
  const { calls, kind } = request;
  const deciding = request.status === "open" && mayDecide;
  useLayoutEffect(() => void (deciding && strikeOuts.set(request.id, struck)), [deciding, struck]);
  const consents = kind === "confirm" || kind === "approve";
  const [warned, invented] = useMemo(() => [calls.filter(hasWarning).length, calls.filter(isInvented).length], [calls]);
  const kept = useMemo(() => {
    const out = deciding ? struck.union(struckBy(request)) : struckBy(request);
    return calls.filter((line) => !out.has(line.id));
  }, [request, struck, deciding]);
  const cut = kept.length < calls.length;
  const left = useMemo(() => (cut ? totalsOf(kept) : (request.totals ?? [])), [kept]);
  const asking = { user: request.requester, calls: plural(calls.length, "1 call", "{n} calls") };

  return html`<div class="review stack">
    <${Card}><div class="brief">
      <div class="stack">
        <${Totals} totals=${request.totals} />
        ${kind === "reconcile" && html`<p class="question">${t("The call was sent, but no clear answer came back. Look in {source} to see whether it took effect.", { source: calls[0].tool.split(".")[0] })}</p>`}
        <div>
          ${consents && html`<p>${t("{user} asks to send {calls}.", asking)}</p>`}
          ${outline(request).slice(1).map((line) => html`<p class=${kind === "input" ? "question verbatim" : "quiet"}>${line}</p>`)}
          ${request.left_out?.map((of) => html`<${LeftOut} of=${of} />`)}
        </div>
      </div>
      <${Votes} request=${request} />
    </div><//>
    ${warned > 0 && html`<${Notice}>${plural(warned, "1 call has a warning, such as being a repeat.", "{n} calls have a warning, such as being a repeat.")}<//>`}
    ${invented > 0 && html`<${Notice}>${plural(invented, "1 call holds a value that came from the model alone.", "{n} calls hold a value that came from the model alone.")}<//>`}
    ${calls.length > 0 && html`<${Lines} request=${request} rows=${rows} struck=${struck} strike=${deciding && consents && setStruck} />`}
    ${(cut || deciding) && html`<${Card}><div class="inset stack">
      ${(cut || (consents && left.length > 0)) && html`<p class="remainder" role="status">
        <span>${cut ? t("{n} struck out, which leaves {left}", { n: calls.length - kept.length, left: kept.length }) : t("In all")}</span>
        <span class="sums">${left.map((total) => html`<span title=${total.tool}>${amountOf(total)}</span>`)}</span>
      </p>`}
      ${deciding && html`<div class="decide"><${consents ? Consent : kind === "input" ? Answer : Reconcile} request=${request} struck=${struck} n=${kept.length} /></div>`}
    </div><//>`}
  </div>`;
}
