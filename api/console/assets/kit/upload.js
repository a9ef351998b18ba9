// A field for a list: a CSV file, which the service reads, or JSON.
import { html, ListChecks, useLayoutEffect, useState } from "../lib/index.min.js";
import { fetchText, Refusal } from "./api.js";
import { Field } from "./forms.js";
import { parse } from "./json.js";
import { plural, t } from "./language.js";
import { Notice, Problem } from "./parts.js";

/** As much as the service reads. */
const MAX_FILE = 20 << 20;

/** @param {File} file @param {object} rest @returns {Promise<API.List>} */
async function readList(file, rest) {
  if (file.size > MAX_FILE) throw new Refusal("too_large", t("A file may have up to 20 MiB."));
  const reader = new FileReader();
  await new Promise((resolve) => (Object.assign(reader, { onloadend: resolve }).readAsDataURL(file)));
  if (reader.error) throw reader.error;
  return parse(await fetchText("/api/lists", { method: "POST", body: JSON.stringify({ ...rest, file: String(reader.result).split(",")[1] ?? "" }) }));
}

/** @param {{name: string, label: string, hint?: string, job: API.Job, param: string, children: unknown}} props The children are the field for JSON. */
export function Upload({ name, label, hint, job, param, children }) {
  const [file, setFile] = useState(/** @type {File | undefined} */ (undefined));
  const [options, setOptions] = useState({});
  const [{ data, error }, setRead] = useState(/** @type {API.Loaded<API.List>} */ ({}));
  useLayoutEffect(() => {
    let current = true;
    setRead({});
    if (file) readList(file, { ...job, param, ...options }).then((data) => ({ data }), (error) => ({ error })).then((read) => current && setRead(read));
    return () => void (current = false);
  }, [file, options, job.namespace]);
  /** @param {string} option */
  const set = (option) => (/** @type {{currentTarget: HTMLInputElement}} */ { currentTarget: field }) =>
    setOptions({ ...options, [option]: (field.type === "checkbox" ? field.checked : field.value) || undefined });

  return html`<${Field} type="file" accept=".csv,.tsv,.txt" label="${label} (CSV)" hint=${hint}
      onChange=${(/** @type {{currentTarget: HTMLInputElement}} */ event) => setFile(event.currentTarget.files?.[0])} />
    ${file ? html`
      <div class="filters bare">
        <${Field} label=${t("Decimal mark")} onChange=${set("decimal")} options=${[["", t("From the file")], ["point", "1,204.50"], ["comma", "1.204,50"]]} />
        <${Field} label=${t("Dates")} onChange=${set("dates")} options=${[["", t("From the file")], ["dmy", "31/01/2027"], ["mdy", "01/31/2027"], ["ymd", "2027/01/31"]]} />
      </div>
      <label class="check"><input type="checkbox" onChange=${set("no_totals")} />${t("Every row is an item, even one that looks like a total")}</label>
      <${Problem} of=${error} />
      ${data && html`<${Notice} tone=${data.notes?.length ? "warn" : "good"} icon=${ListChecks} role="status">
        <strong>${plural(data.count, "1 row", "{n} rows")}</strong>${data.notes?.map((note) => html`<p>${note}</p>`)}
      <//><input type="hidden" name=${name} value=${JSON.stringify(data.rows)} />`}`
    : html`<details><summary>${t("Or type it as JSON")}</summary>${children}</details>`}`;
}
