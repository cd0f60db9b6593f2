// Heap use over the dumps, stacked by task.
import { card, fill, html, keys, onWidth, svg, swatch } from "./dom.js";
import { clamp, grouped, largest, shortBytes, signed, sum } from "./numbers.js";
import { titleOf } from "./result.js";
import { unnarrowed } from "./slices.js";
import { chosenTask, colourOf, taskButton, taskOf } from "./tasks.js";
import { follow, keepingFocus } from "./view.js";

const PLOT = { height: 250, left: 62, right: 14, top: 10, bottom: 26 };
const OWN_BANDS = 8;

/** A power of two, so that the axis has round numbers of KiB. */
function axisStep(most) {
  return 2 ** Math.max(0, Math.ceil(Math.log2(most / 5)));
}

class UsageChart {
  constructor(usage) {
    this.dumps = usage.dumps;
    this.noun = usage.noun;
    this.series = usage.tasks.map(({ pid, name, bytes }) => ({ task: taskOf(pid, name), bytes }));
    this.point = this.dumps.length - 1;
    this.legend = html("table", { id: "legend", class: "legend" });
    this.plot = html("div", {
      class: "plot",
      tabindex: 0,
      role: "slider",
      "aria-label": `The ${this.noun} shown in the legend`,
      "aria-valuemin": this.dumps[0],
      "aria-valuemax": this.dumps.at(-1),
      onpointermove: (event) => this.pointAt(event.offsetX),
      onpointerleave: () => this.show(Infinity),
      onkeydown: keys({
        ArrowLeft: () => this.show(this.point - 1),
        ArrowRight: () => this.show(this.point + 1),
        Home: () => this.show(0),
        End: () => this.show(Infinity),
      }),
    });
    follow(this.plot, ["task", "print"], () => this.draw());
    onWidth(this.plot, () => this.draw());
  }

  added(series) {
    return this.dumps.map((_, point) => sum(series, ({ bytes }) => bytes[point]));
  }

  /** The chosen task alone; or the largest tasks, and one band for all the others. */
  chooseBands() {
    const task = chosenTask();
    if (task) return [{ task, bytes: this.added(this.series.filter((s) => s.task === task)) }];
    const isOwn = (s) => s.task.colour !== colourOf(OWN_BANDS);
    const others = this.series.filter((s) => !isOwn(s));
    const lump = { count: others.length, bytes: this.added(others) };
    return [...this.series.filter(isOwn), ...(others.length > 1 ? [lump] : others)];
  }

  x(point) {
    const part = (this.dumps[point] - this.dumps[0]) / (this.dumps.at(-1) - this.dumps[0]);
    return PLOT.left + part * (this.plot.clientWidth - PLOT.left - PLOT.right);
  }

  y(bytes) {
    return PLOT.top + (1 - bytes / this.ceiling) * (PLOT.height - PLOT.top - PLOT.bottom);
  }

  axes(step) {
    const marks = [];
    for (let bytes = 0; bytes <= this.ceiling; bytes += step) {
      const y = this.y(bytes);
      marks.push(
        svg("line", { x1: PLOT.left, x2: this.x(this.dumps.length - 1), y1: y, y2: y }),
        svg("text", { x: PLOT.left - 8, y: y + 4, "text-anchor": "end" }, shortBytes(bytes)),
      );
    }
    let free = 0;
    this.dumps.forEach((dump, point) => {
      if (this.x(point) < free) return;
      const place = { x: this.x(point), y: PLOT.height - 6, "text-anchor": "middle" };
      marks.push(svg("text", place, point === 0 ? `${this.noun} ${dump}` : dump));
      free = this.x(point) + (point === 0 ? 6 * this.noun.length + 24 : 48);
    });
    return marks;
  }

  areas() {
    const line = (values) => values.map((bytes, point) => `${this.x(point)},${this.y(bytes)}`);
    let floor = this.dumps.map(() => 0);
    return this.bands.map((band) => {
      const roof = floor.map((bytes, point) => bytes + band.bytes[point]);
      const points = [...line(roof), ...line(floor).reverse()].join(" ");
      floor = roof;
      return svg("polygon", { points, style: { fill: band.task?.colour ?? colourOf(OWN_BANDS) } });
    });
  }

  draw() {
    this.bands = this.chooseBands();
    const most = largest(this.added(this.bands), (bytes) => bytes) || 1;
    const step = axisStep(most);
    this.ceiling = Math.ceil(most / step) * step;
    this.cursor = svg("line", { class: "cursor", y1: PLOT.top, y2: this.y(0) });
    const size = { viewBox: `0 0 ${this.plot.clientWidth} ${PLOT.height}`, "aria-hidden": true };
    fill(this.plot, svg("svg", size, this.axes(step), this.areas(), this.cursor));
    this.show(this.point);
  }

  pointAt(x) {
    const distances = this.dumps.map((_, point) => Math.abs(this.x(point) - x));
    this.show(distances.indexOf(Math.min(...distances)));
  }

  legendRow(label, bytes) {
    const change = bytes[this.point] - bytes[0];
    const trend = change > 0 ? "up" : change < 0 ? "down" : "faint";
    return html(
      "tr",
      {},
      html("th", { scope: "row" }, label),
      html("td", { class: "number" }, grouped(bytes[this.point])),
      html("td", { class: `number ${trend}` }, signed(change)),
    );
  }

  show(point) {
    this.point = clamp(point, 0, this.dumps.length - 1);
    const dump = this.dumps[this.point];
    const total = this.added(this.bands);
    this.cursor.setAttribute("transform", `translate(${this.x(this.point)})`);
    this.plot.setAttribute("aria-valuenow", dump);
    this.plot.setAttribute(
      "aria-valuetext",
      `${this.noun} ${dump}: ${grouped(total[this.point])} bytes`,
    );

    const label = ({ task, count }) => {
      if (!task) return [swatch(colourOf(OWN_BANDS)), `${count} others`];
      // Readings are of a heap, which is no task to choose.
      return this.noun === "dump" ? taskButton(task) : [swatch(task.colour), task.name];
    };
    const headings = [titleOf(`${this.noun} ${dump}`), "Bytes", `Since ${this.dumps[0]}`].map(
      (text, index) => html("th", { scope: "col", class: index ? "number" : null }, text),
    );
    const rows = this.bands.map((band) => this.legendRow(label(band), band.bytes)).reverse();
    keepingFocus(() =>
      fill(
        this.legend,
        html("thead", {}, html("tr", {}, headings)),
        html("tbody", {}, rows),
        rows.length > 1 && html("tfoot", {}, this.legendRow("Total", total)),
      ),
    );
  }
}

export function usageCard(usage) {
  const chart = new UsageChart(usage);
  const remark = html("span", { class: "faint" });
  follow(remark, ["heap"], () => {
    fill(remark, [usage.remark, unnarrowed(false)].filter(Boolean).join(", "));
  });
  const body = html("div", { class: "usage" }, chart.plot, chart.legend);
  return card(`Heap use over the ${usage.noun}s`, remark, body);
}
