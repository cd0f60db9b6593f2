// Lays the page out. The program joins all the scripts into one, without their imports and with
// this one last: so top-level names must be unique, and only this file may use another as it loads.
import { armsCard } from "./arms.js";
import { data } from "./data.js";
import { fill, html } from "./dom.js";
import { flameCard } from "./flame.js";
import { hasFlame } from "./flame-tree.js";
import { mapCard } from "./map.js";
import { counted } from "./numbers.js";
import { entryNodes, splitResult } from "./result.js";
import { chooseTask, rankTasks, taskChooser } from "./tasks.js";
import { themeButton } from "./theme.js";
import { hideTip } from "./tip.js";
import { usageCard } from "./usage.js";

const VERDICT_MARKS = { pass: "✓", fail: "✕", inconclusive: "?" };

function summary(opening) {
  const { verdict } = data;
  const badge = verdict && html("div", { class: "badge" }, `${VERDICT_MARKS[verdict]} ${verdict}`);
  if (!badge && opening.length === 0) return null;
  // The badge says what the headline starts with.
  const unbadged = (text) => text.replace(/^[A-Z]+: (.)/, (_, first) => first.toUpperCase());
  if (badge) opening[0].cell = unbadged(opening[0].cell);
  const text = html("div", {}, entryNodes(opening));
  const link = data.parts && html("a", { href: "#checks" }, "See the checks");
  return html("div", { id: "summary", class: `summary ${verdict ?? ""}` }, badge, text, link);
}

function warnings() {
  if (data.warnings.length === 0) return null;
  const items = data.warnings.map(({ code, message }) =>
    html("li", {}, html("code", {}, code), message),
  );
  const title = html("h2", {}, counted(items.length, "warning"));
  return html("div", { id: "warnings", class: "warnings" }, title, html("ul", {}, items));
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
    flame: hasFlame() ? flameCard(flameTitle) : null,
    map: data.map?.regions.length ? mapCard(data.map) : null,
  };
}

/** The `report` command's parts, with each picture beside the tables that it belongs to. */
function overviewSections(parts, checks, drawn) {
  const around = (name, picture) => {
    const { opening, rest } = splitResult(parts[name]);
    return [entryNodes(opening), picture, entryNodes(rest)];
  };
  return [
    { id: "leaks", title: "Leaks", nodes: around("leaks", drawn.usage) },
    { id: "checks", title: "Checks", nodes: entryNodes(checks) },
    { id: "holders", title: "What keeps it alive", nodes: around("holders", null) },
    { id: "heap", title: "Who holds the heap", nodes: around("heap", drawn.flame) },
    { id: "space", title: "Free space", nodes: around("frag", drawn.map) },
    { id: "dumps", title: "The log", nodes: around("dumps", null) },
  ].filter(({ nodes }) => nodes.flat(Infinity).some(Boolean));
}

function layOut() {
  const drawn = pictures();
  const { opening, rest } = splitResult(data.result ?? data.parts.check);
  const top = [summary(opening), warnings()];
  if (!data.parts) return [top, Object.values(drawn), entryNodes(rest)];

  const sections = overviewSections(data.parts, rest, drawn);
  const links = sections.map(({ id, title }) => html("a", { href: `#${id}` }, title));
  fill(document.getElementById("contents"), links);
  const section = ({ id, title, nodes }) => html("section", { id }, html("h2", {}, title), nodes);
  return [top, sections.map(section)];
}

function onShortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select")) return;
  const focus = (node) => {
    event.preventDefault();
    node?.focus();
  };
  if (event.key === "/") {
    const boxes = [...document.querySelectorAll("input[type=search]")];
    focus(boxes.find((box) => box.getBoundingClientRect().top > 0) ?? boxes.at(-1));
  } else if (event.key === "t") focus(document.getElementById("task"));
  else if (event.key === "Escape") chooseTask(null);
}

const themeToggle = themeButton();
rankTasks();
fill(document.getElementById("main"), layOut());
fill(document.getElementById("controls"), taskChooser(), themeToggle);
document.addEventListener("keydown", onShortcut);
document.addEventListener("scroll", hideTip);
