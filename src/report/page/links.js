// From a row to its function in the flame graph, and to its block on the map.
import { cellText } from "./cells.js";
import { framesOf } from "./data.js";
import { flameHas } from "./flame.js";
import { boxName } from "./flame-tree.js";
import { placeOnMap } from "./map.js";
import { ownersOf } from "./rows.js";
import { viewLink } from "./view.js";

const FUNCTION_HEADINGS = ["Site", "Function", "Holder"];

function cellWhere(table, row, fits) {
  const index = table.fields.findIndex((field, at) => fits(field) && row.cells[at] !== null);
  return index < 0 ? null : { field: table.fields[index], cell: row.cells[index] };
}

/** With `byStack`, a row stands for all the blocks that have its backtrace. */
export function rowLinks(table, row, byStack) {
  const [stack, firstShown] = cellWhere(table, row, ({ kind }) => kind === "frames")?.cell ?? [];
  const site = stack === undefined ? null : framesOf(stack)[firstShown];
  const label = cellWhere(table, row, ({ heading }) => FUNCTION_HEADINGS.includes(heading));
  // An inlined function is labelled "inner in outer".
  const text = label && cellText(label.field, label.cell);
  const names = [text, text?.split(" in ")[0], site && boxName(site)];
  const name = names.find((candidate) => candidate && flameHas(candidate));
  const place = (row.address || byStack) && placeOnMap(row.address, stack, ownersOf(row));

  // The quotes ask for that name, and none that merely contains it.
  const search = { search: `"${name}"`, zoom: null, at: "flame" };
  return [
    name && viewLink("graph", search, { title: `Find ${name} in the flame graph` }),
    place &&
      viewLink("map", { ...place, at: "map" }, { title: `Show the block at ${place.block}` }),
  ];
}
