// Any command's result: its sentences, figures and tables, in the order of its columns.
import { cellText, frameList, inlineCell, seriesText, sparkline } from "./cells.js";
import { classes, html } from "./dom.js";
import { innerTable, tableCard } from "./table.js";

const FIGURE_KINDS = ["text", "number"];

function longContent(field, cell) {
  switch (field.kind) {
    case "code":
      return html("pre", { tabindex: 0 }, cell);
    case "series":
      return html("p", { class: "values" }, seriesText(cell));
    case "frames":
      return frameList(cell);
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
  const label = field.heading && html("div", { class: "label" }, field.heading);
  return html("div", { class: "long" }, label, longContent(field, cell));
}

/** A row as a list of { field, cell }, less what there is no need to call unknown. */
function entriesOf(table, row) {
  const isFigure = (field) => FIGURE_KINDS.includes(field.kind) && !field.optional;
  return table.fields
    .map((field, index) => ({ field, cell: row.cells[index] }))
    .filter(({ field, cell }) => cell !== null || isFigure(field));
}

function figure({ field, cell }) {
  const value = cell === null ? "unknown" : inlineCell(field, cell);
  return html("div", {}, html("dt", {}, field.heading), html("dd", { class: field.kind }, value));
}

function sectionCard(table, row) {
  const [first, ...rest] = entriesOf(table, row);
  const title = html("h3", {}, first && cellText(first.field, first.cell));
  return html("div", { class: "card section" }, title, entryNodes(rest));
}

function titleOf(key) {
  return key ? key[0].toUpperCase() + key.slice(1).replaceAll("_", " ") : "";
}

function entryNode({ field, cell }) {
  if (field.kind === "table" && field.sections) {
    const sections = cell.rows.map((row) => sectionCard(cell, row));
    const note = cell.note && html("p", { class: "faint" }, cell.note);
    return [field.heading && html("h3", {}, field.heading), sections, note];
  }
  if (field.kind === "table") return tableCard(field.heading || titleOf(field.key), cell);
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

/** Splits a result into the sentences and figures that it opens with, and the rest. */
export function splitResult(result) {
  const entries = result ? entriesOf(result, result.rows[0]) : [];
  const end = entries.findIndex(({ field }) => ![...FIGURE_KINDS, "prose"].includes(field.kind));
  const opening = end < 0 ? entries.length : end;
  return { opening: entries.slice(0, opening), rest: entries.slice(opening) };
}
