// A table that sorts and filters, and whose rows unfold to show frames and inner tables.
import { cellText, inlineCell, rowText, sparkline, stackPreview } from "./cells.js";
import { button, card, classes, fill, html } from "./dom.js";
import { rowLinks } from "./links.js";
import { grouped } from "./numbers.js";
import { longCell } from "./result.js";
import { flattened, hasHeaps, hasOwners, ownersOf, selectRows } from "./rows.js";
import { chosenHeap, unnarrowed } from "./slices.js";
import { chosenTask, taskButton } from "./tasks.js";
import { changeView, follow, isPrinting, keepingFocus, searchBox } from "./view.js";
import { searchText, viewValue } from "./view.js";

const FIRST_ROWS = 15;
const SPARE_ROWS = 3;
const MORE_ROWS = 100;
const FILTER_FROM_ROWS = 6;
const COLUMN_KINDS = ["text", "number", "series"];
const FOLDED_KINDS = ["series", "frames", "table", "code"];
const TASK_HEADINGS = ["Task", "Held by", "PID"];

class TableView {
  /** With an `id`, its order and filter are in the address. */
  constructor(table, id, narrowed) {
    Object.assign(this, { table, id, narrowed });
    this.isTree = table.rows.some((row) => row.below?.length);
    this.view = { words: [], column: null, descending: true };
    if (!narrowed) Object.assign(this.view, { task: chosenTask(), heap: chosenHeap() });
    this.limit = table.rows.length <= FIRST_ROWS + SPARE_ROWS ? Infinity : FIRST_ROWS;
    this.unfolded = new Set();
    // A call tree, which is pruned already, starts open; so does a tree with one trunk.
    const isOpen = table.rows.length === 1 || !table.fields.some((field) => field.strong);
    this.opened = new Set(isOpen ? flattened(table.rows) : table.rows.slice(0, 1));
    this.element = html("div", { class: "table" });

    const indices = [...table.fields.keys()];
    const ofKinds = (kinds) => indices.filter((index) => kinds.includes(table.fields[index].kind));
    // A backtrace takes the room that is left, so it comes last.
    this.columns = [...ofKinds(COLUMN_KINDS), ...ofKinds(["frames"])];
    this.folded = ofKinds(FOLDED_KINDS);
    this.sentences = ofKinds(["prose"]);
    this.taskColumn = TASK_HEADINGS.map((heading) =>
      table.fields.findIndex((field) => field.heading === heading),
    ).find((index) => index >= 0);
    this.treeColumn =
      this.columns.find((index) => table.fields[index].strong) ?? this.columns.at(-1);
    if (id) follow(this.element, [`filter.${id}`, `sort.${id}`, "print"], () => this.readView());
    else this.draw();
  }

  /** The order is a column's heading, after a minus if it descends. */
  readView() {
    const [, minus, heading] = /^(-?)(.*)$/s.exec(viewValue(`sort.${this.id}`) ?? "");
    const column = this.columns.find((index) => heading && this.label(index) === heading) ?? null;
    this.view = { ...this.view, words: filterWords(this.id), column, descending: minus !== "" };
    this.draw();
  }

  label(index) {
    const { heading, kind } = this.table.fields[index];
    return heading || (kind === "frames" ? "Backtrace" : "");
  }

  /** A filter opens the branches that it matches. */
  isOpen(row) {
    const { words } = this.view;
    const matches = (below) => words.some((word) => rowText(this.table, below).includes(word));
    return isPrinting() || this.opened.has(row) || row.below.some(matches);
  }

  change(view) {
    Object.assign(this.view, view);
    keepingFocus(() => this.draw());
  }

  draw() {
    const selected = selectRows(this.table, this.view);
    const rows = this.isTree ? flattened(selected, (row) => this.isOpen(row)) : selected;
    const shown = this.isTree || isPrinting() ? rows : rows.slice(0, this.limit);
    const bodies = shown.map((row) => this.rowGroup(row));
    const grid = html("table", {}, html("thead", {}, this.headings()), bodies);
    fill(
      this.element,
      rows.length > 0 && html("div", { class: "scroll" }, grid),
      this.footer(selected.length, rows.length - shown.length),
    );
  }

  headings() {
    return html(
      "tr",
      {},
      this.folded.length > 0 && html("td", { class: "fold" }),
      this.columns.map((index) => this.heading(index)),
      html("td", { class: "rest" }),
    );
  }

  heading(index) {
    const field = this.table.fields[index];
    const active = this.view.column === index;
    const descending = active ? !this.view.descending : ["number", "series"].includes(field.kind);
    const label = this.label(index);
    const sort = () => {
      if (this.id) changeView({ [`sort.${this.id}`]: (descending ? "-" : "") + label });
      else this.change({ column: index, descending });
    };
    const order = this.view.descending ? "descending" : "ascending";
    // A button is left blank where the headings are repeated on a later sheet.
    const isPlain = this.isTree || !label || isPrinting();
    return html(
      "th",
      { scope: "col", class: field.kind, "aria-sort": active ? order : null },
      isPlain ? html("span", {}, label) : button(label, sort, { "data-focus": `sort-${index}` }),
    );
  }

  content(row, index) {
    const field = this.table.fields[index];
    const cell = row.cells[index];
    const owners = ownersOf(row);

    if (field.kind === "series") return cell && sparkline(cell);
    if (field.kind === "frames") return cell && stackPreview(cell);
    if (index === this.taskColumn && owners.length === 1 && cell !== null) {
      return taskButton(owners[0], cellText(field, cell));
    }
    const content = inlineCell(field, cell);
    return field.kind === "text" ? html("span", { class: "words" }, content) : content;
  }

  cell(row, index) {
    const { kind, strong } = this.table.fields[index];
    const names = classes({ [kind]: true, strong, faint: row.cells[index] === null });
    const content = this.content(row, index);
    // A narrow window has no room for columns, and labels each cell instead.
    const attributes = { class: names, "data-label": this.label(index) };
    if (!this.isTree || index !== this.treeColumn) return html("td", attributes, content);
    const style = { "--depth": row.depth };
    const twig = html("span", { class: "fold" }, row.below?.length > 0 && this.branchButton(row));
    return html("td", attributes, html("div", { class: "branch", style }, twig, content));
  }

  branchButton(row) {
    const toggle = (event) => {
      event.stopPropagation();
      if (!this.opened.delete(row)) this.opened.add(row);
      this.change({});
    };
    return button("", toggle, {
      "aria-label": "Branches",
      "aria-expanded": String(this.isOpen(row)),
      "data-focus": `branch-${row.place}`,
    });
  }

  /** A row, with its sentences and what it unfolds to. */
  rowGroup(row) {
    const known = (indices) => indices.filter((index) => row.cells[index] !== null);
    const under = (indices, name) => {
      const cells = indices.map((index) => longCell(this.table.fields[index], row.cells[index]));
      const content = html("td", { colspan: this.columns.length + 2 }, cells);
      return html("tr", { class: name }, this.folded.length > 0 && html("td"), content);
    };
    const folded = known(this.folded);
    const sentences = known(this.sentences);
    const fold = folded.length > 0 && button("", null, { "aria-label": "Details" });
    const line = html(
      "tr",
      { class: classes({ row: true, folds: fold }) },
      this.folded.length > 0 && html("td", { class: "fold" }, fold),
      this.columns.map((index) => this.cell(row, index)),
      html(
        "td",
        { class: "rest" },
        !isPrinting() && rowLinks(this.table, row, /\bstacks$/.test(this.id)),
      ),
    );
    const group = html("tbody", {}, line, sentences.length > 0 && under(sentences, "sentences"));
    if (fold) this.makeFoldable(row, group, fold, () => under(folded, "details"));
    return group;
  }

  makeFoldable(row, group, fold, details) {
    const show = (open) => {
      fold.setAttribute("aria-expanded", open);
      if (open) group.append(details());
      else group.querySelector(":scope > .details")?.remove();
    };
    show(isPrinting() || this.unfolded.has(row));
    group.firstChild.addEventListener("click", (event) => {
      const selecting = !fold.contains(event.target) && !getSelection().isCollapsed;
      if (selecting || event.target.closest(".task, a")) return;
      if (!this.unfolded.delete(row)) this.unfolded.add(row);
      show(this.unfolded.has(row));
    });
  }

  footer(matching, hidden) {
    const all = this.table.rows.length;
    const more = () => {
      this.limit += MORE_ROWS;
      this.change({});
    };
    const scope = !this.narrowed && unnarrowed(!hasOwners(this.table), !hasHeaps(this.table));
    const remarks = [
      matching < all && `${grouped(matching)} of ${grouped(all)} rows match.`,
      all === 0 && !this.table.note && "None.",
      all > 0 && scope && `These are ${scope}.`,
      this.table.note,
    ].filter(Boolean);
    const label = `Show ${hidden > MORE_ROWS ? `${MORE_ROWS} of ` : ""}${grouped(hidden)} more`;
    return html(
      "div",
      { class: "table-foot" },
      hidden > 0 && button(label, more, { "data-focus": "more" }),
      remarks.map((remark) => html("span", {}, remark)),
    );
  }
}

/** A table inside another's row: it is about that row, whichever task is chosen. */
export function innerTable(table) {
  return new TableView(table, null, true).element;
}

export function filterWords(id) {
  return searchText(`filter.${id}`).split(/\s+/).filter(Boolean);
}

/** False for a table that is too short to need one. */
export function filterBox(title, table, id) {
  const isNeeded = flattened(table.rows).length >= FILTER_FROM_ROWS || filterWords(id).length > 0;
  return isNeeded && searchBox(`filter.${id}`, `Filter ${title}`.trim(), "Filter");
}

export function tableCard(title, { cell: table, id, narrowed }) {
  const node = card(title, filterBox(title, table, id), new TableView(table, id, narrowed).element);
  node.id = `table.${id}`;
  return node;
}
