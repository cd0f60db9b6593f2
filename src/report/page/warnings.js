// The warnings at the top of the page, and what they mean at its end.
import { data } from "./data.js";
import { html } from "./dom.js";
import { counted } from "./numbers.js";
import { viewLink } from "./view.js";

// Where `report` shows what a warning is about.
const WARNING_PARTS = [
  [/^(incomplete-dump|damaged-backtraces|corrupt-heap|clock-jump)$/, "dumps"],
  [/^(too-few-dumps|leak-undecided|lost-unproven|no-task-list)$/, "leaks"],
  [/^(allocation-failed|free-space-estimated)$/, "space"],
];

export function warningList() {
  if (data.warnings.length === 0) return null;
  const items = data.warnings.map(({ code, message }) => {
    const link = viewLink(html("code", {}, code), { at: `warning-${code}` });
    return html("li", {}, link, message);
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

/** `sections` are those on the page, as { id, title }. */
export function warningMeanings(sections) {
  const entries = [...new Set(data.warnings.map(({ code }) => code))].map((code) => {
    const part = WARNING_PARTS.find(([codes]) => codes.test(code))?.[1];
    const section = sections.find(({ id }) => id === part);
    const link = section && viewLink(`See “${section.title}”`, { at: section.id });
    const term = html("dt", {}, html("code", {}, code));
    return html("div", { id: `warning-${code}` }, term, html("dd", {}, meaningsOf(code), link));
  });
  const title = html("h3", {}, "What the warnings mean");
  return (
    entries.length > 0 && html("div", { class: "card meanings" }, title, html("dl", {}, entries))
  );
}
