// Lays the page out. The program joins all the scripts into one, without their imports and with
// this one last: so top-level names must be unique, and only this file may use another as it loads.
import { armsCard } from "./arms.js";
import { data } from "./data.js";
import { fill, html } from "./dom.js";
import { flameCard } from "./flame.js";
import { hasFlame } from "./flame-tree.js";
import { onShortcut } from "./keyboard.js";
import { mapCard } from "./map.js";
import { entryNodes, splitResult } from "./result.js";
import { chosenHeap, heapChooser, sliceOf, unnarrowed, unpackSlices } from "./slices.js";
import { chosenTask, rankTasks, taskChooser, taskNoun, taskTitle } from "./tasks.js";
import { themeButton } from "./theme.js";
import { hideTip } from "./tip.js";
import { usageCard } from "./usage.js";
import { changeView, follow, goToPlace, viewLink, viewValue, watchView } from "./view.js";
import { warningList, warningMeanings } from "./warnings.js";

const VERDICT_MARKS = { pass: "✓", fail: "✕", inconclusive: "?" };

function sentence(text, strong) {
  return { field: { kind: "prose", strong }, cell: text };
}

/** A part's entries for the chosen task and heap. Figures that cannot follow the choice say so. */
function chosenEntries(part, whole) {
  const [task, heap] = [chosenTask(), chosenHeap()];
  const slice = sliceOf(part, task, heap);
  if (slice?.result) return splitResult(slice.result, part, true);
  if (slice) {
    const place = [task && `for ${taskTitle(task)}`, heap && `in heap ${heap}`].filter(Boolean);
    return { opening: [sentence(`Nothing is listed ${place.join(" ")}`, true)], rest: [], top: [] };
  }
  const entries = splitResult(whole, part, false);
  if (unnarrowed() && entries.opening.length > 0)
    entries.scope = `These figures are ${unnarrowed()}.`;
  return entries;
}

/** The places for a result's opening, for what goes to the top of the page, and for the rest. */
function partSlots(part, whole, drawOpening = (entries) => entryNodes(entries)) {
  const slot = () => html("div", { class: "slot" });
  const slots = { opening: slot(), top: slot(), rest: slot() };
  if (!whole) return {};
  follow(slots.rest, ["task", "heap"], () => {
    const { opening, top, rest, scope } = chosenEntries(part, whole);
    const remark = scope && html("p", { class: "scope" }, scope);
    fill(slots.opening, drawOpening(opening, remark), part !== data.lead && remark);
    fill(slots.top, entryNodes(top));
    fill(slots.rest, entryNodes(rest));
  });
  return slots;
}

function summary(opening, remark) {
  const { verdict } = data;
  const badge = verdict && html("div", { class: "badge" }, `${VERDICT_MARKS[verdict]} ${verdict}`);
  if (!badge && opening.length === 0) return null;
  // The badge says what the headline starts with.
  const unbadged = (text) => text.replace(/^[A-Z]+: (.)/, (_, first) => first.toUpperCase());
  if (badge) opening[0].cell = unbadged(opening[0].cell);
  const text = html("div", {}, entryNodes(opening), remark);
  const link = data.parts && viewLink("See the checks", { at: "checks" });
  return html("div", { id: "summary", class: `summary ${verdict ?? ""}` }, badge, text, link);
}

/** Each is null where the report lacks the data. */
function pictures() {
  const heatMap = document.getElementById("picture");
  const drawn = heatMap?.content.querySelector("svg");
  // The profile of `leaks` is not the whole heap.
  const flameTitle = data.usage && !data.parts ? "What the suspects hold" : "Flame graph";
  return {
    usage: data.usage?.dumps.length > 1 ? usageCard(data.usage) : null,
    arms: data.arms?.length ? armsCard(data.arms) : null,
    heat: drawn ? html("div", { class: "card picture" }, drawn) : null,
    flame: hasFlame() ? flameCard(flameTitle, data.parts ? "heap" : "") : null,
    map: data.map?.regions.length ? mapCard(data.map) : null,
  };
}

/** The `report` command's parts, with each picture beside the tables that it belongs to. */
function overviewSections(checks, drawn) {
  const around = (part, picture) => {
    const { opening, top, rest } = partSlots(part, data.parts[part]);
    return { top, nodes: [opening, picture, rest] };
  };
  return [
    { id: "leaks", title: "Leaks", ...around("leaks", drawn.usage) },
    { id: "checks", title: "Checks", nodes: [checks] },
    { id: "holders", title: "What keeps it alive", ...around("holders", null) },
    { id: "heap", title: "Who holds the heap", ...around("heap", drawn.flame) },
    { id: "space", title: "Free space", ...around("frag", drawn.map) },
    { id: "dumps", title: "The log", ...around("dumps", null) },
  ].filter(({ nodes }) => nodes.some(Boolean));
}

/** A link may be older than the page, or be for another. */
function strayChoices() {
  const notice = html("div", { class: "slot" });
  follow(notice, ["task", "heap"], () => {
    const stray = (key, chosen, noun) =>
      viewValue(key) &&
      !chosen &&
      html("p", { class: "scope" }, `There is no ${noun} “${viewValue(key)}”, so all are shown.`);
    fill(notice, stray("task", chosenTask(), taskNoun()), stray("heap", chosenHeap(), "heap"));
  });
  return notice;
}

function layOut() {
  const drawn = pictures();
  const lead = partSlots(data.lead, data.result ?? data.parts.check, summary);
  const top = (places) => [
    html("p", { id: "chosen" }),
    strayChoices(),
    lead.opening,
    warningList(places),
    lead.top,
  ];
  if (!data.parts) return [top([]), Object.values(drawn), lead.rest, warningMeanings()];

  const sections = overviewSections(lead.rest, drawn);
  const urgent = sections.map((part) => part.top);
  const urgentPlaces = urgent
    .flatMap((slot) => [...(slot?.children ?? [])])
    .map((node) => ({ id: node.id, title: node.querySelector("h3").textContent }));
  const links = sections.map(({ id, title }) => viewLink(title, { at: id }));
  fill(document.getElementById("contents"), links);
  const section = ({ id, title, nodes }) => html("section", { id }, html("h2", {}, title), nodes);
  return [top([...sections, ...urgentPlaces]), urgent, sections.map(section), warningMeanings()];
}

/** Paper has no controls, so a line says how they were set. */
function sayWhatIsChosen() {
  const chosen = [...document.querySelectorAll("[data-chosen]")].map((node) => node.dataset.chosen);
  fill(document.getElementById("chosen"), chosen.filter(Boolean).join(" · "));
}

data.lead = data.parts ? "check" : "";
await unpackSlices();
const themeToggle = themeButton();
rankTasks();
fill(document.getElementById("main"), layOut());
fill(document.getElementById("controls"), heapChooser(), taskChooser(), themeToggle);
document.querySelector(".skip").addEventListener("click", (event) => {
  event.preventDefault();
  changeView({ at: "main" });
});
document.addEventListener("keydown", onShortcut);
document.addEventListener("scroll", hideTip);
watchView(sayWhatIsChosen);
// The charts take their heights in the first frames.
requestAnimationFrame(() => requestAnimationFrame(goToPlace));
