// The flame graph, with zoom and search; differential if there is an old profile.
import { data } from "./data.js";
import { button, card, classes, fill, html, keys, swatch } from "./dom.js";
import { boxName, flameRoot, flameUnit, readShares, rescaled } from "./flame-tree.js";
import { counted, percent, seconds, signed, sum } from "./numbers.js";
import { chosenHeap, sliceOf, unnarrowed } from "./slices.js";
import { chosenTask, colourOf, taskName, taskNoun } from "./tasks.js";
import { hideTip, showTip } from "./tip.js";
import { changeView, chooser, follow, searchBox, searchText, viewList, viewValue } from "./view.js";

const BOX_HEIGHT = 22;
const NARROWEST_BOX = 0.002;
const NARROWEST_LABEL = 0.015;
const MOST_BOXES = 4000;

const UNITS = {
  bytes: { measures: ["Bytes", "Blocks"], weight: (n) => counted(n, "byte"), count: "block" },
  nanoseconds: { measures: ["Time"], weight: (n) => seconds(n / 1e9), count: "sample" },
  percent: { measures: ["Share"], weight: (n) => percent(n), count: "sample" },
};

let flameGraph = null;

class FlameGraph {
  /** `part` is that of the report whose profile is drawn. */
  constructor(part) {
    this.part = part;
    this.unit = UNITS[flameUnit()];
    this.shares = readShares(data);
    // A perf diff's two programs may have different names, and must still be matched.
    this.manyTasks =
      !data.weightSeconds && this.shares.some(({ task }) => task !== this.shares[0].task);
    this.query = "";
    this.imageRanks = new Map();
    this.nodesByBox = new Map();
    this.status = html("p", { class: "status", "aria-live": "polite" });
    this.found = html("span", { class: "faint found", "aria-live": "polite" });
    this.reset = button("Reset zoom", () => this.askZoom(this.root));
    this.element = html("div", {
      class: "flame",
      tabindex: 0,
      role: "application",
      "aria-label": "Flame graph. Arrow keys move, Enter zooms in, Escape zooms out.",
      onclick: (event) => this.askZoom(this.nodesByBox.get(event.target)),
      onpointermove: (event) => this.hover(event),
      onpointerleave: hideTip,
      onkeydown: keys({
        ArrowUp: () => this.select(this.current.parent),
        ArrowDown: () => this.select([...this.boxes.keys()].find((n) => n.parent === this.current)),
        ArrowLeft: () => this.stepSideways(-1),
        ArrowRight: () => this.stepSideways(1),
        Enter: () => this.askZoom(this.current),
        Escape: () => this.zoom !== this.root && this.askZoom(this.root),
      }),
    });
    const shaping = ["task", "heap", "width", "order"];
    follow(this.element, shaping, () => this.reshape());
    follow(this.element, [...shaping, "zoom"], () =>
      this.zoomTo(this.root.descend(viewList("zoom"))),
    );
    follow(this.element, [...shaping, "search"], () => this.search(searchText("search")));
  }

  reshape() {
    const [task, heap] = [chosenTask(), chosenHeap()];
    const innermostFirst = viewValue("order") === "callees";
    const byCount = viewValue("width") === "count" && this.unit.measures.length > 1;
    const byTask = this.manyTasks && !task && !innermostFirst;
    this.shape = { measure: byCount ? "count" : "weight", innermostFirst, byTask };

    const slice = heap && sliceOf(this.part, null, heap);
    let shares = slice ? readShares(slice) : this.shares;
    if (task) shares = shares.filter((share) => share.task === task);
    // Shares of a recording are of what is chosen, as in the tables.
    if (task && this.unit === UNITS.percent) shares = rescaled(shares);
    const name = [task ? taskName(task) : "all", slice ? `in ${heap}` : unnarrowed(false)];
    this.root = flameRoot(this.shape, name.filter(Boolean).join(" "), shares);
    this.root.task = task;
    this.names = null;
  }

  askZoom(node) {
    if (node) changeView({ zoom: node.path });
  }

  amount(value) {
    const byWeight = this.shape.measure === "weight";
    return byWeight ? this.unit.weight(value) : counted(value, this.unit.count);
  }

  describe(node) {
    const { measure } = this.shape;
    if (data.oldProfile) {
      const change = signed(node.change, (value) => this.amount(value));
      return `${change}, from ${this.amount(node.old[measure])} to ${this.amount(node.now[measure])}`;
    }
    const { count, weight } = node.now;
    const amount =
      this.unit.weight(weight) + (count ? ` in ${counted(count, this.unit.count)}` : "");
    if (node === this.root || this.unit === UNITS.percent) return amount;
    return `${amount}, ${percent(node.size, this.root.size)} of ${this.root.name}`;
  }

  /** A hue, and how much of it: by change in a diff, by library for perf, else by task. */
  paint(node) {
    if (data.oldProfile) {
      const strength = node.change
        ? 0.1 + 0.65 * Math.sqrt(Math.abs(node.change) / node.size)
        : 0.2;
      const hue = node.change > 0 ? "var(--grew)" : "var(--shrank)";
      return [node.change ? hue : colourOf(Infinity), strength];
    }
    const image = node.frame?.image;
    if (image) {
      if (!this.imageRanks.has(image)) this.imageRanks.set(image, this.imageRanks.size);
      return [colourOf(this.imageRanks.get(image)), 0.4];
    }
    const hue = node.task?.colour ?? colourOf(node.frame ? 0 : Infinity);
    return [hue, node.frame ? 0.35 : 0.55];
  }

  addBox(node, left, width) {
    const [hue, strength] = this.paint(node);
    const style = {
      left: `${100 * left}%`,
      width: `${100 * width}%`,
      top: `${node.depth * BOX_HEIGHT}px`,
      "--hue": hue,
      "--strength": strength,
    };
    const names = classes({
      box: true,
      above: node.depth < this.zoom.depth,
      plain: !node.frame,
      remainder: node.isRemainder,
    });
    const box = html("div", { class: names, style }, width >= NARROWEST_LABEL && node.name);
    this.boxes.set(node, box);
    this.nodesByBox.set(box, node);
  }

  /** Those that are too narrow become one box, lest their room be taken for the parent's own. */
  childrenToDraw(node) {
    if (node.isRemainder && node !== this.zoom) return [];
    const fits = (size) => size > 0 && size >= NARROWEST_BOX * this.zoom.size;
    const wide = node.children.filter((child) => fits(child.size));
    const narrow = node.children.slice(wide.length);
    return fits(sum(narrow, (child) => child.size)) ? [...wide, node.remainder(narrow)] : wide;
  }

  zoomTo(target) {
    this.zoom = target;
    this.element.dataset.chosen = target.parent ? `Zoom: ${target.path.join(" › ")}` : "";
    this.boxes = new Map();
    this.nodesByBox.clear();
    for (let node = target.parent; node; node = node.parent) this.addBox(node, 0, 1);

    // Level by level, so that what the limit cuts off is the deepest.
    const queue = [{ node: target, left: 0, width: 1 }];
    for (const { node, left, width } of queue) {
      this.addBox(node, left, width);
      let next = left;
      for (const child of queue.length < MOST_BOXES ? this.childrenToDraw(node) : []) {
        const part = child.size / target.size;
        queue.push({ node: child, left: next, width: part });
        next += part;
      }
    }
    const height = `${(queue.at(-1).node.depth + 1) * BOX_HEIGHT}px`;
    fill(this.element, html("div", { style: { height } }, [...this.boxes.values()]));
    this.reset.disabled = target === this.root;
    this.markMatches();
    this.select(target, false);
  }

  select(node, reveal = true) {
    if (!node) return;
    this.boxes.get(this.current)?.classList.remove("current");
    this.current = node;
    this.boxes.get(node).classList.add("current");
    if (reveal) this.boxes.get(node).scrollIntoView({ block: "nearest" });
    fill(this.status, html("strong", {}, node.name), `: ${this.describe(node)}`);
  }

  stepSideways(step) {
    const level = [...this.boxes.keys()].filter((node) => node.depth === this.current.depth);
    this.select(level[level.indexOf(this.current) + step]);
  }

  hover(event) {
    const node = this.nodesByBox.get(event.target);
    if (node) showTip(event, node.name, this.describe(node), node.frame?.file ?? node.frame?.image);
    else hideTip();
  }

  /** A query in quotes is a whole name. */
  matches(frame) {
    frame.searched ??= `"${boxName(frame).toLowerCase()}"`;
    return frame.searched.includes(this.query);
  }

  markMatches() {
    this.element.classList.toggle("searching", this.query !== "");
    for (const [node, box] of this.boxes) {
      box.classList.toggle("match", Boolean(this.query && node.frame && this.matches(node.frame)));
    }
  }

  /** Counts each stack once, also where its boxes are too narrow to be drawn. */
  search(query) {
    this.query = query;
    this.markMatches();
    const hits = query
      ? this.root.shares.filter((share) => share.frames.some((frame) => this.matches(frame)))
      : [];
    const summary = hits.length ? this.describe(flameRoot(this.shape, "", hits)) : "No match";
    fill(this.found, query && summary);
  }
}

/** Whether the flame graph, as it is narrowed, has a function of this name. */
export function flameHas(name) {
  if (!flameGraph) return false;
  if (!flameGraph.names) {
    flameGraph.names = new Set();
    for (const frames of new Set(flameGraph.root.shares.map((share) => share.frames))) {
      for (const frame of frames) flameGraph.names.add(boxName(frame));
    }
  }
  return flameGraph.names.has(name);
}

function flameKey() {
  if (!data.oldProfile) {
    const colour = data.profile.unit === "bytes" ? taskNoun() : "program or library";
    const hasKey = data.isPerf || data.profile.labels.some(([pid]) => pid !== null);
    const hint = html("span", { class: "hint" }, "Click a box to zoom.");
    return [hasKey && `Coloured by ${colour}.`, hint];
  }
  return [
    html("span", {}, swatch("var(--grew)"), "grew"),
    html("span", {}, swatch("var(--shrank)"), "shrank"),
    html("span", {}, "Width is old and new together."),
  ];
}

export function flameCard(title, part) {
  const graph = (flameGraph = new FlameGraph(part));
  const { measures } = graph.unit;
  const tools = [
    graph.found,
    searchBox("search", "Search the flame graph", "Search functions"),
    measures.length > 1 &&
      chooser("width", "Width", [
        [null, measures[0]],
        ["count", measures[1]],
      ]),
    chooser(
      "order",
      "Order",
      [
        [null, "Callers on top"],
        ["callees", "Callees on top"],
      ],
      { zoom: null },
    ),
    graph.reset,
  ];
  const foot = html(
    "div",
    { class: "foot" },
    graph.status,
    html("p", { class: "key" }, flameKey()),
  );
  return Object.assign(card(title, tools, graph.element, foot), { id: "flame" });
}
