// Draws a stretch of a heap region, wrapped into rows like text.
import { address } from "./numbers.js";
import { resolvedColour } from "./theme.js";
import { isPrinting } from "./view.js";

const MAP_ROW = { pitch: 26, bar: 17, marker: 7 };

/** The index of the last span that starts at or before `offset`; 0 if there is none. */
export function spanIndexAt(spans, offset) {
  let [low, high] = [0, spans.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (spans[middle].start <= offset) low = middle;
    else high = middle;
  }
  return low;
}

export class MapCanvas {
  /** Without `labelled`, there is no margin with addresses. */
  constructor(canvas, labelled) {
    this.canvas = canvas;
    this.labelled = labelled;
  }

  /** `view` is { start, rows, rowBytes }, with `start` counted from the region's own. */
  begin(region, view) {
    // Paper has more dots than a screen.
    const scale = isPrinting() ? 3 : devicePixelRatio;
    const width = this.canvas.clientWidth;
    const height = view.rows * MAP_ROW.pitch;
    Object.assign(this.canvas, { width: width * scale, height: height * scale });
    this.pen = this.canvas.getContext("2d");
    this.pen.scale(scale, scale);
    this.pen.font = `11px ${resolvedColour("var(--mono)")}`;

    this.view = view;
    this.end = Math.min(region.bytes, view.start + view.rows * view.rowBytes);
    this.colours = new Map();
    const label = address(region.address, region.bytes);
    this.left = this.labelled ? Math.ceil(this.pen.measureText(label).width) + 12 : 0;
    this.rowWidth = Math.max(1, width - this.left);
    this.use("var(--faint)");
    for (let row = 0; this.labelled && view.start + row * view.rowBytes < this.end; row++) {
      const text = address(region.address, view.start + row * view.rowBytes);
      this.pen.fillText(text, 0, (row + 1) * MAP_ROW.pitch - 6);
    }
  }

  use(colour) {
    if (!this.colours.has(colour)) this.colours.set(colour, resolvedColour(colour));
    this.pen.fillStyle = this.pen.strokeStyle = this.colours.get(colour);
  }

  /** Counts pixels along all the rows, as if they were one. */
  pixel(offset) {
    return Math.round(((offset - this.view.start) / this.view.rowBytes) * this.rowWidth);
  }

  /** The offset under a point of the canvas, and the bytes that one pixel stands for. */
  locate(x, y) {
    const row = Math.floor(y / MAP_ROW.pitch);
    const pixelBytes = this.view.rowBytes / this.rowWidth;
    const offset = this.view.start + row * this.view.rowBytes + (x - this.left) * pixelBytes;
    return x < this.left || offset >= this.end ? null : { offset, pixelBytes };
  }

  /** Calls `draw` with a rectangle for each row that the span touches. */
  eachPiece(span, leastPixels, draw) {
    if (span.start >= this.end || span.start + span.bytes <= this.view.start) return;
    let from = Math.max(0, this.pixel(span.start));
    let to = Math.max(from + leastPixels, this.pixel(Math.min(this.end, span.start + span.bytes)));
    // A hairline tells neighbours of one colour apart.
    if (to - from > 4) to--;
    while (from < to) {
      const row = Math.floor(from / this.rowWidth);
      const stop = Math.min(to, (row + 1) * this.rowWidth);
      const top = row * MAP_ROW.pitch + MAP_ROW.marker + 1;
      draw(this.left + from - row * this.rowWidth, top, stop - from, MAP_ROW.bar);
      from = stop;
    }
  }

  /** Spans under a pixel show in proportion to their bytes, unless `leastPixels` forces them. */
  fill(span, colour, leastPixels = 0) {
    if (!leastPixels && this.pixel(span.start) === this.pixel(span.start + span.bytes)) return;
    this.eachPiece(span, leastPixels, (...rectangle) => {
      this.use(colour);
      this.pen.fillRect(...rectangle);
    });
  }

  outline(span, colour) {
    this.use(colour);
    this.pen.lineWidth = 2;
    this.eachPiece(span, 2, (...rectangle) => this.pen.strokeRect(...rectangle));
  }

  /** A triangle over the span's middle. */
  mark(span) {
    this.use("var(--ink)");
    this.eachPiece({ start: span.start + span.bytes / 2, bytes: 1 }, 1, (x, y, width) => {
      const middle = x + width / 2;
      this.pen.beginPath();
      this.pen.moveTo(middle, y);
      this.pen.lineTo(middle - 5, y - MAP_ROW.marker);
      this.pen.lineTo(middle + 5, y - MAP_ROW.marker);
      this.pen.fill();
    });
  }

  /** With a `task`, the blocks of the others are grey. */
  paint(region, view, task) {
    this.begin(region, view);
    this.fill({ start: 0, bytes: region.bytes }, "var(--unlisted)");
    for (const run of region.free) this.fill(run, "var(--free)");
    for (const block of region.blocks) {
      this.fill(block, task ? "var(--dimmed)" : block.task.colour);
    }
    for (const block of task ? region.blocks : []) {
      if (block.task === task) this.fill(block, task.colour, 1);
    }
    for (const pin of this.labelled ? region.pins : []) {
      if (!task || pin.task === task) this.mark(pin);
    }
  }
}
