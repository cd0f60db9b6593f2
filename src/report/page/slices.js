// The report of one task or heap. The program has worked each out as its command would, so the page
// only picks one: see src/report/html_slices.c.
import { data } from "./data.js";
import { chosenTask, taskNoun, taskOf } from "./tasks.js";
import { chooser, viewValue } from "./view.js";

let sliceTexts = [];

export async function unpackSlices() {
  if (!data.slices) return;
  const bytes = Uint8Array.from(atob(data.slices.packed), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  sliceTexts = (await new Response(stream).text()).split("\0");
}

function heapNames() {
  return [...new Set((data.slices?.list ?? []).map(([, heap]) => heap))].filter(Boolean);
}

/** Null while all heaps are shown. */
export function chosenHeap() {
  return heapNames().includes(viewValue("heap")) ? viewValue("heap") : null;
}

/** The list in the page's header; null if there is nothing to choose from. */
export function heapChooser() {
  const names = heapNames().map((name) => [name, name]);
  const besides = { zoom: null, region: null, block: null, map: null };
  return names.length ? chooser("heap", "Heap", [[null, "All heaps"], ...names], besides) : null;
}

/**
 * What a part says of a task and a heap, either of which may be null: { result, profile }. It is
 * empty if the part has nothing of them, and null if the part is not split in that way.
 */
export function sliceOf(part, task, heap) {
  const list = data.slices?.list ?? [];
  const find = (fits) => list.findIndex((slice) => slice[0] === part && fits(slice[1], slice[2]));
  const isTask = (label) => (label ? taskOf(...label) : null) === task;
  const index = find((name, label) => name === heap && isTask(label));
  if (index >= 0) return JSON.parse(sliceTexts[index]);
  const isSplit = (!task || find((_, label) => label) >= 0) && (!heap || find(Boolean) >= 0);
  return isSplit && (task || heap) ? {} : null;
}

/** Says that something is not narrowed as the reader chose; false if nothing is chosen. */
export function unnarrowed(byTask = true, byHeap = true) {
  const nouns = [byTask && chosenTask() && `${taskNoun()}s`, byHeap && chosenHeap() && "heaps"];
  return nouns.some(Boolean) && `of all ${nouns.filter(Boolean).join(" and ")}`;
}
