// The tree behind the flame graph. A node's children are worked out when they are first drawn,
// so the cost follows what is on the screen.
import { data, frameName, framesOf, records } from "./data.js";
import { grouped, sum } from "./numbers.js";
import { taskName, taskOf, taskTitle } from "./tasks.js";

/** Events may be scaled, or parts of a whole, so they are only ever shown as percentages. */
export function flameUnit() {
  if (data.weightSeconds) return data.weightSeconds.includes(null) ? "percent" : "nanoseconds";
  return data.profile.unit === "events" ? "percent" : data.profile.unit;
}

function weightScale(shares, side) {
  if (flameUnit() === "percent") return 100 / (sum(shares, (share) => share.weight) || 1);
  return data.weightSeconds ? data.weightSeconds[side] * 1e9 : 1;
}

/** A profile without callers has nothing to add to its table, unless it shows a change. */
export function hasFlame() {
  if (!data.profile) return false;
  const least = data.profile.unit === "bytes" || data.oldProfile ? 1 : 2;
  return data.profile.shares.some((id, at) => at % 4 === 0 && data.stacks[id].length >= least);
}

/** Each task's part of each stack, in the new profile and then in the old one. */
export function readShares({ profile, oldProfile }) {
  return [profile, oldProfile].flatMap((profile, side) => {
    if (!profile) return [];
    const owners = profile.labels.map(([pid, name]) => taskOf(pid, name));
    const shares = records(profile.shares, "stack", "label", "count", "weight");
    const scale = weightScale(shares, side);
    for (const share of shares) {
      share.weight *= scale;
      share.task = owners[share.label];
      share.old = side === 1;
      share.frames = framesOf(share.stack);
    }
    return shares;
  });
}

/** Copies whose weights add up to 100 on each side. */
export function rescaled(shares) {
  const totals = [false, true].map((old) => sum(shares, (s) => (s.old === old ? s.weight : 0)));
  return shares.map((share) => ({
    ...share,
    weight: (100 * share.weight) / (totals[+share.old] || 1),
  }));
}

/** A library's nameless addresses are one box, as they are one row of the tables. */
export function boxName(frame) {
  if (frame.name !== null || frame.image === null) return frameName(frame);
  return frame.image.startsWith("[") ? frame.image : `[${frame.image}]`;
}

export class FlameNode {
  /** `shape` says what the tree measures, which end of a stack is first, and if tasks are. */
  constructor(shape, parent, name) {
    this.shape = shape;
    this.parent = parent;
    this.name = name;
    // What stands for it in the address.
    this.key = name;
    this.depth = parent ? parent.depth + 1 : 0;
    // How many names of each stack lie above this node's children.
    this.level = parent ? parent.level + 1 : 0;
    this.isRemainder = false;
    this.task = parent?.task ?? null;
    this.frame = null;
    this.shares = [];
    this.old = { count: 0, weight: 0 };
    this.now = { count: 0, weight: 0 };
    this.grown = null;
  }

  add(share) {
    const side = share.old ? this.old : this.now;
    side.count += share.count;
    side.weight += share.weight;
    this.shares.push(share);
  }

  /** Both sides of a diff count, so that what is gone stays in sight. */
  get size() {
    return this.old[this.shape.measure] + this.now[this.shape.measure];
  }

  get change() {
    return this.now[this.shape.measure] - this.old[this.shape.measure];
  }

  /** The largest first. */
  get children() {
    this.grown ??= this.grow().sort((a, b) => b.size - a.size || (a.name < b.name ? -1 : 1));
    return this.grown;
  }

  /** One node that stands for several children, and has them as its own. */
  remainder(children) {
    const node = new FlameNode(this.shape, this, `${grouped(children.length)} narrower`);
    Object.assign(node, { level: this.level, isRemainder: true });
    for (const child of children) for (const share of child.shares) node.add(share);
    return node;
  }

  /** The keys that lead from the root to this node. */
  get path() {
    return this.parent ? [...this.parent.path, this.key] : [];
  }

  /** The node that those keys lead to, or the last one on the way. */
  descend([key, ...rest]) {
    const narrower = Number(/^([\d,]+) narrower$/.exec(key)?.[1].replaceAll(",", ""));
    const child =
      this.children.find((node) => node.key === key) ??
      (narrower <= this.children.length && this.remainder(this.children.slice(-narrower)));
    return child ? child.descend(rest) : this;
  }

  grow() {
    const { byTask, innermostFirst } = this.shape;
    const level = this.level - (byTask ? 1 : 0);
    const children = new Map();
    const child = (key, name, traits) => {
      if (!children.has(key)) {
        children.set(key, Object.assign(new FlameNode(this.shape, this, name), traits));
      }
      return children.get(key);
    };

    for (const share of this.shares) {
      const { task, frames } = share;
      if (level < 0) {
        child(task, taskName(task), { task, key: taskTitle(task) }).add(share);
      } else if (level < frames.length) {
        const frame = frames[innermostFirst ? level : frames.length - 1 - level];
        child(boxName(frame), boxName(frame), { frame }).add(share);
      } else if (level === 0) {
        child(null, "(no backtrace)", {}).add(share);
      }
    }
    return [...children.values()];
  }
}

export function flameRoot(shape, name, shares) {
  const root = new FlameNode(shape, null, name);
  for (const share of shares) root.add(share);
  return root;
}
