// The warnings at the top of the page, and what they mean at its end.
import { data } from "./data.js";
import { html } from "./dom.js";
import { counted } from "./numbers.js";
import { viewLink } from "./view.js";

// Where `report` shows what a warning is about.
const WARNING_PARTS = [
  [/^(incomplete-dump|(damaged|cut)-backtraces|corrupt-heap|clock-jump|reboot)$/, "dumps"],
  [/^(too-few-dumps|leak-undecided|lost-unproven|no-task-list)$/, "leaks"],
  [/^(crash|damaged-crash|totals-only)$/, "checks"],
  [/^free-space-estimated$/, "space"],
  [/^allocation-failed$/, "table.frag.failures"],
];

/** `places` are those on the page that a warning may point to, as { id, title }. */
export function warningList(places) {
  if (data.warnings.length === 0) return null;
  const items = data.warnings.map(({ code, message }) => {
    const link = viewLink(html("code", {}, code), { at: `warning-${code}` });
    const part = WARNING_PARTS.find(([codes]) => codes.test(code))?.[1];
    const place = places.find(({ id }) => id === part);
    const see = place && viewLink(`See “${place.title}”`, { at: place.id }, { class: "see" });
    return html("li", {}, link, message, see);
  });
  const title = html("h2", {}, counted(items.length, "warning"));
  return html("div", { id: "warnings", class: "warnings" }, title, html("ul", {}, items));
}

/** The manual's words for a code. Those on perf and those on heaps may use one code differently. */
function meaningsOf(code) {
  const all = data.meanings.filter(([other]) => other === code);
  const fitting = all.filter(([, page]) => page.includes("perf") === data.isPerf);
  return (fitting.length ? fitting : all).map(([, page, text]) => {
    const plain = text.replace(/\[(.*?)\]\(.*?\)/g, "$1").replace(/^[a-z]/, (a) => a.toUpperCase());
    const pieces = plain.split("`").map((piece, at) => (at % 2 ? html("code", {}, piece) : piece));
    return html("p", {}, pieces, ". ", html("span", { class: "faint" }, `More in ${page}.`));
  });
}

export function warningMeanings() {
  const entries = [...new Set(data.warnings.map(({ code }) => code))].map((code) => {
    const term = html("dt", {}, html("code", {}, code));
    return html("div", { id: `warning-${code}` }, term, html("dd", {}, meaningsOf(code)));
  });
  const title = html("h3", {}, "What the warnings mean");
  return (
    entries.length > 0 && html("div", { class: "card meanings" }, title, html("dl", {}, entries))
  );
}
