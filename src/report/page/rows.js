// Which rows of a table are shown, and in what order.
import { rowText, sortValue } from "./cells.js";
import { taskOf } from "./tasks.js";

/** The tasks that a row is about. */
export function ownersOf(row) {
  row.tasks ??= (row.owners ?? [])
    .filter(([pid, name]) => pid !== null || name !== null)
    .map(([pid, name]) => taskOf(pid, name));
  return row.tasks;
}

export function hasOwners(table) {
  return table.rows.some((row) => ownersOf(row).length > 0);
}

export function hasHeaps(table) {
  return table.rows.some((row) => row.heap);
}

/** A tree's rows one after the other, each with its depth and place, but not below closed ones. */
export function flattened(rows, isOpen = () => true, above = null) {
  return rows.flatMap((row, index) => {
    row.depth = above ? above.depth + 1 : 0;
    row.place = `${above?.place ?? ""}-${index}`;
    return row.below && isOpen(row) ? [row, ...flattened(row.below, isOpen, row)] : [row];
  });
}

/** Unknown values come last in either direction. */
function sorted(rows, valueOf, descending) {
  const entries = rows.map((row) => ({ row, value: valueOf(row) }));
  entries.sort((a, b) => {
    if (a.value === null || b.value === null) return (a.value === null) - (b.value === null);
    return ((a.value > b.value) - (a.value < b.value)) * (descending ? -1 : 1);
  });
  return entries.map((entry) => entry.row);
}

/** `view` has the task, the heap, the filter's words, and the column to sort by, or nulls. */
export function selectRows(table, view) {
  let rows = table.rows;
  if (view.task && hasOwners(table)) rows = rows.filter((row) => ownersOf(row).includes(view.task));
  if (view.heap && hasHeaps(table)) rows = rows.filter((row) => row.heap === view.heap);
  for (const word of view.words) rows = rows.filter((row) => rowText(table, row).includes(word));
  if (view.column === null) return rows;
  const field = table.fields[view.column];
  return sorted(rows, (row) => sortValue(field, row.cells[view.column]), view.descending);
}
