// Any command's result: its sentences, figures and tables, in the order of its columns.
import { cellText, frameLine, frameList, inlineCell, seriesText, sparkline } from "./cells.js";
import { classes, fill, html } from "./dom.js";
import { grouped } from "./numbers.js";
import { selectRows } from "./rows.js";
import { chosenHeap } from "./slices.js";
import { filterBox, filterWords, innerTable, tableCard } from "./table.js";
import { chosenTask } from "./tasks.js";
import { follow, isPrinting } from "./view.js";

const FIGURE_KINDS = ["text", "number"];
// The keys of the tables that go to the top of the page.
const URGENT_KEYS = ["failures"];

function longContent(field, cell) {
  switch (field.kind) {
    case "code":
      return html("pre", { tabindex: 0 }, cell);
    case "series":
      return html("p", { class: "values" }, seriesText(cell));
    case "frames":
      return isPrinting() ? frameLine(cell) : frameList(cell);
    default:
      return innerTable(cell);
  }
}

/** A cell that is too long for a column, under its heading. */
export function longCell(field, cell) {
  if (field.kind === "prose") {
    const label = field.heading && html("span", { class: "label" }, `${field.heading}: `);
    return html("p", { class: classes({ prose: true, strong: field.strong }) }, label, cell);
  }
  const isPlain = isPrinting() && field.kind === "frames";
  const label = field.heading && !isPlain && html("div", { class: "label" }, field.heading);
  return html("div", { class: "long" }, label, longContent(field, cell));
}

/**
 * A row as a list of { field, cell, id, narrowed }, less what there is no need to call unknown.
 * The id names a table in the address. One that is `narrowed` has only the chosen task and heap.
 */
function entriesOf(table, row, parentId, narrowed) {
  const isFigure = (field) => FIGURE_KINDS.includes(field.kind) && !field.optional;
  const idOf = (field, index) => [parentId, field.key ?? `t${index}`].filter(Boolean).join(".");
  return table.fields
    .map((field, index) => ({ field, cell: row.cells[index], id: idOf(field, index), narrowed }))
    .filter(({ field, cell }) => cell !== null || isFigure(field));
}

function figure({ field, cell }) {
  const value = cell === null ? "unknown" : inlineCell(field, cell);
  return html("div", {}, html("dt", {}, field.heading), html("dd", { class: field.kind }, value));
}

function sectionCard(table, row, id, narrowed) {
  const [first, ...rest] = entriesOf(table, row, `${id}.${table.rows.indexOf(row)}`, narrowed);
  const title = html("h3", {}, first && cellText(first.field, first.cell));
  return html("div", { class: "card section" }, title, entryNodes(rest));
}

/** A table whose rows are cards. */
function sectionCards({ field, cell: table, id, narrowed }) {
  const cards = html("div", { class: "slot" });
  follow(cards, [`filter.${id}`], () => {
    const choice = narrowed ? {} : { task: chosenTask(), heap: chosenHeap() };
    const rows = selectRows(table, { ...choice, words: filterWords(id), column: null });
    const all = table.rows.length;
    const notes = [
      rows.length < all && `${grouped(rows.length)} of ${grouped(all)} match.`,
      table.note,
    ];
    fill(
      cards,
      rows.map((row) => sectionCard(table, row, id, narrowed)),
      notes.map((note) => note && html("p", { class: "faint" }, note)),
    );
  });
  const title = field.heading && html("h3", {}, field.heading);
  const search = filterBox(field.heading || titleOf(field.key), table, id);
  const tools = html("div", { class: "tools" }, search);
  return [(title || search) && html("div", { class: "card-head" }, title, tools), cards];
}

export function titleOf(key) {
  return key ? key[0].toUpperCase() + key.slice(1).replaceAll("_", " ") : "";
}

function entryNode(entry) {
  const { field, cell } = entry;
  if (field.kind === "table" && field.sections) return sectionCards(entry);
  if (field.kind === "table") {
    const card = tableCard(field.heading || titleOf(field.key), entry);
    card.classList.toggle("urgent", URGENT_KEYS.includes(field.key));
    return card;
  }
  if (FIGURE_KINDS.includes(field.kind)) {
    return longCell({ ...field, kind: "prose" }, cellText(field, cell));
  }
  return [longCell(field, cell), field.kind === "series" && sparkline(cell)];
}

/** Figures that follow each other stand side by side. */
export function entryNodes(entries) {
  const nodes = [];
  let figures = null;
  for (const entry of entries) {
    if (FIGURE_KINDS.includes(entry.field.kind) && entry.field.heading) {
      if (!figures) nodes.push((figures = html("dl", { class: "figures" })));
      figures.append(figure(entry));
    } else {
      figures = null;
      nodes.push(entryNode(entry));
    }
  }
  return nodes;
}

/** Splits a result into the sentences and figures that it opens with, what is urgent, and the rest. */
export function splitResult(result, part, narrowed) {
  const entries = entriesOf(result, result.rows[0], part, narrowed);
  const end = entries.findIndex(({ field }) => ![...FIGURE_KINDS, "prose"].includes(field.kind));
  const rest = entries.splice(end < 0 ? entries.length : end);
  const top = rest.filter(({ field }) => URGENT_KEYS.includes(field.key));
  return { opening: entries, top, rest: rest.filter((entry) => !top.includes(entry)) };
}
