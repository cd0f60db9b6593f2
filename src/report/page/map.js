// The heap by address, coloured by task, with the blocks that split free space marked.
import { frameList } from "./cells.js";
import { data, frameName, framesOf, records } from "./data.js";
import { button, card, fill, html, keys, onWidth, swatch } from "./dom.js";
import { MapCanvas, spanIndexAt } from "./map-canvas.js";
import { address, clamp, counted, shortBytes } from "./numbers.js";
import { chosenHeap } from "./slices.js";
import { chosenTask, taskButton, taskOf, taskTitle } from "./tasks.js";
import { onTheme } from "./theme.js";
import { hideTip, showTip } from "./tip.js";
import { changeView, chooser, follow, isPrinting, keepingFocus, viewValue } from "./view.js";

const MAP_ROWS = 12;
const LEAST_ROW_BYTES = 256;
const TASKS_IN_KEY = 8;

/** Each span comes with its distance from the end of the one before. */
function placed(spans) {
  let end = 0;
  for (const span of spans) {
    span.start += end;
    end = span.start + span.bytes;
  }
  return spans;
}

function readRegion(region, owners) {
  const blocks = placed(records(region.blocks, "start", "bytes", "label", "stack"));
  for (const block of blocks) block.task = owners[block.label];
  const pins = records(region.pins, "block", "rank", "splits")
    .sort((a, b) => a.rank - b.rank)
    .map(({ block, splits }) => Object.assign(blocks[block], { splits }));
  return { ...region, blocks, pins, free: placed(records(region.free, "start", "bytes")) };
}

/** The innermost block that starts at an address, which is text from anywhere; else null. */
function blockAt(region, text) {
  if (!/^0x[\da-f]{1,16}$/.test(text)) return null;
  const offset = Number(BigInt(text) - BigInt(region.address));
  const block = region.blocks[spanIndexAt(region.blocks, offset)];
  return block?.start === offset ? block : null;
}

function rowBytesFor(bytes) {
  return Math.max(LEAST_ROW_BYTES, 2 ** Math.ceil(Math.log2(bytes / MAP_ROWS)));
}

function siteOf(block) {
  return [block.stack, data.map.sites[block.stack] ?? 0];
}

function pinRemark(block) {
  return block.splits && `It splits what would be a free run of ${counted(block.splits, "byte")}.`;
}

let heapMap = null;

class HeapMap {
  constructor(map) {
    const owners = map.labels.map(([pid, name]) => taskOf(pid, name));
    this.regions = map.regions.map((region) => readRegion(region, owners));
    this.details = html("div", { class: "map-details", "aria-live": "polite" });
    this.key = html("p", { class: "key" });
    this.zoomIn = button("+", () => this.zoom(0.5), { "aria-label": "Zoom in" });
    this.zoomOut = button("−", () => this.zoom(2), { "aria-label": "Zoom out" });
    this.nextPin = button("Next ▼", () => this.stepPin(), { title: "Next block that splits" });
    this.strip = new MapCanvas(this.stripCanvas(), false);
    this.detail = new MapCanvas(this.detailCanvas(), true);
    follow(this.detail.canvas, ["task", "heap", "region", "block", "map", "print"], () =>
      this.readView(),
    );
    onWidth(this.detail.canvas, () => this.draw());
    onTheme(() => this.draw());
  }

  stripCanvas() {
    const pan = (event) => {
      const place = event.buttons === 1 && this.strip.locate(event.offsetX, 0);
      if (place) this.askView(place.offset, this.view.rowBytes);
    };
    const title = "The whole region. Click or drag to move the view.";
    return html("canvas", { class: "strip", title, onpointerdown: pan, onpointermove: pan });
  }

  detailCanvas() {
    return html("canvas", {
      class: "map",
      tabindex: 0,
      role: "application",
      "aria-label": "Heap map. Arrow keys choose a block, plus and minus zoom.",
      onclick: (event) => this.select(this.spanAt(event, this.region.blocks)),
      ondblclick: (event) => this.zoom(0.25, this.detail.locate(event.offsetX, event.offsetY)),
      onpointermove: (event) => this.hover(event),
      onpointerleave: hideTip,
      onkeydown: keys({
        ArrowLeft: () => this.step(-1, 0),
        ArrowRight: () => this.step(1, 0),
        ArrowUp: () => this.step(-1, this.view.rowBytes),
        ArrowDown: () => this.step(1, this.view.rowBytes),
        "+": () => this.zoom(0.5),
        "=": () => this.zoom(0.5),
        "-": () => this.zoom(2),
        n: () => this.stepPin(),
      }),
    });
  }

  /** The regions of the chosen heap, if it has any. */
  chosenRegions() {
    const own = this.regions.filter((region) => region.heap === chosenHeap());
    return chosenHeap() && own.length ? own : this.regions;
  }

  /** Starts on the part that is in use, since many heaps end in one long free run. */
  firstRowBytes() {
    const { bytes, free } = this.region;
    const tail = free.findLast((run) => run.bytes > bytes / 2);
    const ending = tail && bytes - tail.start - tail.bytes < LEAST_ROW_BYTES;
    return rowBytesFor(ending ? tail.start + 1 : bytes);
  }

  /** The address has the region's start, the chosen block's, and "map=MIDDLE-ROWBYTES". */
  readView() {
    const regions = this.chosenRegions();
    this.region = regions.find(({ address }) => address === viewValue("region")) ?? regions[0];
    this.selected = blockAt(this.region, viewValue("block"));
    const [, middle, asked] = /^(\d{1,15})-(\d{1,15})$/.exec(viewValue("map")) ?? [];
    const rowBytes = asked
      ? clamp(Number(asked), LEAST_ROW_BYTES, rowBytesFor(this.region.bytes))
      : this.firstRowBytes();
    const allRows = Math.ceil(this.region.bytes / rowBytes);
    const rows = Math.min(MAP_ROWS, allRows);
    const centre = Number(middle ?? this.selected?.start ?? 0);
    const first = clamp(Math.round(centre / rowBytes - rows / 2), 0, allRows - rows);
    this.view = { start: first * rowBytes, rows, rowBytes };
    this.zoomIn.disabled = rowBytes <= LEAST_ROW_BYTES;
    this.zoomOut.disabled = rows === allRows;
    this.draw();
    this.describe();
  }

  askView(middle, rowBytes, block = viewValue("block")) {
    changeView({ map: `${Math.round(middle)}-${rowBytes}`, block }, true);
  }

  zoom(factor, place) {
    const { start, rows, rowBytes } = this.view;
    const middle = place?.offset ?? this.selected?.start ?? start + (rows * rowBytes) / 2;
    this.askView(middle, clamp(rowBytes * factor, LEAST_ROW_BYTES, rowBytesFor(this.region.bytes)));
  }

  draw() {
    if (!this.detail.canvas.clientWidth) return;
    const { region, view } = this;
    this.strip.paint(region, { start: 0, rows: 1, rowBytes: region.bytes }, chosenTask());
    this.strip.outline({ start: view.start, bytes: view.rows * view.rowBytes }, "var(--ink)");
    this.detail.paint(region, view, chosenTask());
    if (this.selected) this.detail.outline(this.selected, "var(--ink)");
  }

  spanAt(event, spans) {
    const place = this.detail.locate(event.offsetX, event.offsetY);
    const span = place && spans[spanIndexAt(spans, place.offset)];
    const within = (slack) =>
      place.offset >= span.start - slack && place.offset < span.start + span.bytes + slack;
    return span && within(place.pixelBytes) ? span : null;
  }

  title(span) {
    return `${counted(span.bytes, "byte")} at ${address(this.region.address, span.start)}`;
  }

  hover(event) {
    const block = this.spanAt(event, this.region.blocks);
    const run = this.spanAt(event, this.region.free);
    if (block) {
      const site = framesOf(block.stack)[siteOf(block)[1]];
      const lines = [taskTitle(block.task), site && frameName(site), pinRemark(block)];
      showTip(event, this.title(block), lines);
    } else if (run) showTip(event, `Free: ${counted(run.bytes, "byte")}`);
    else hideTip();
  }

  ofChosenTask(blocks) {
    return chosenTask() ? blocks.filter((block) => block.task === chosenTask()) : blocks;
  }

  /** To the next block in that direction, or the one about `distance` bytes away. */
  step(direction, distance) {
    const blocks = this.ofChosenTask(this.region.blocks);
    const from = blocks.indexOf(this.selected);
    const target = from < 0 ? this.view.start : this.selected.start + direction * distance;
    const index = spanIndexAt(blocks, target);
    const next = blocks[index === from ? from + direction : index];
    if (next) this.select(next);
  }

  stepPin() {
    const pins = this.ofChosenTask(this.region.pins);
    if (pins.length) this.select(pins[(pins.indexOf(this.selected) + 1) % pins.length]);
  }

  select(block) {
    const { start, rows, rowBytes } = this.view;
    const hidden = block && (block.start >= start + rows * rowBytes || block.start < start);
    const middle = hidden ? block.start : start + (rows * rowBytes) / 2;
    this.askView(middle, rowBytes, block && address(this.region.address, block.start));
  }

  describe() {
    const { blocks, free, pins, holes } = this.region;
    const held = new Map();
    for (const { task, bytes } of blocks) held.set(task, (held.get(task) ?? 0) + bytes);
    const owners = [...held.keys()].sort((a, b) => held.get(b) - held.get(a));
    const entry = (mark, text) => html("span", {}, mark, text);
    keepingFocus(() =>
      fill(
        this.key,
        owners.slice(0, TASKS_IN_KEY).map((task) => taskButton(task)),
        owners.length > TASKS_IN_KEY && entry(null, `and ${owners.length - TASKS_IN_KEY} more`),
        free.length > 0 && entry(swatch("var(--free)"), "free"),
        holes > 0 && entry(swatch("var(--unlisted)"), "not listed"),
        pins.length > 0 && entry(null, "▼ splits free space"),
      ),
    );
    this.nextPin.hidden = pins.length === 0;
    this.nextPin.disabled = this.ofChosenTask(pins).length === 0;

    const block = this.selected;
    const sentence = block && [
      html("strong", {}, this.title(block)),
      `, held by ${taskTitle(block.task)}. `,
      pinRemark(block),
    ];
    fill(this.details, block && [html("p", {}, sentence), frameList(siteOf(block))]);
  }
}

/** The view of the block at an address; else of a stack's first, held by one of `tasks`; or null. */
export function placeOnMap(wanted, stack, tasks) {
  const isOwn = (block) => tasks.length === 0 || tasks.includes(block.task);
  for (const region of heapMap?.chosenRegions() ?? []) {
    region.byStack ??= Map.groupBy(region.blocks, (block) => block.stack);
    const block = wanted ? blockAt(region, wanted) : region.byStack.get(stack)?.find(isOwn);
    // Another dump may have had another block at that address.
    if (block && (isOwn(block) || block.stack === stack)) {
      return { region: region.address, block: address(region.address, block.start), map: null };
    }
  }
  return null;
}

export function mapCard(map) {
  const view = (heapMap = new HeapMap(map));
  const name = (region) =>
    `${region.heap ?? "Heap"} at ${region.address}, ${shortBytes(region.bytes)}`;
  const regions = html("span", { class: "faint regions" });
  follow(regions, ["heap", "print"], () => {
    const options = view.chosenRegions().map((region) => [region.address, name(region)]);
    const list = options.length > 1 && !isPrinting();
    fill(
      regions,
      list ? chooser("region", "Region", options, { block: null, map: null }) : name(view.region),
    );
  });
  const node = card(
    `Heap map of dump ${map.dump}`,
    [regions, view.nextPin, view.zoomOut, view.zoomIn],
    view.strip.canvas,
    view.detail.canvas,
    view.key,
    view.details,
  );
  return Object.assign(node, { id: "map" });
}
