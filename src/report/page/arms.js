// Where each arm of a benchmark spends its CPU time: a bar for each arm, divided into buckets.
import { card, html, swatch } from "./dom.js";
import { largest, percent, seconds, sum } from "./numbers.js";
import { colourOf } from "./tasks.js";
import { hideTip, showTip } from "./tip.js";

function armRow(arm, colours, measure, longest) {
  const buckets = Object.entries(arm.buckets).filter(([, bucket]) => bucket[measure] > 0);
  const total = arm.cpu_seconds ?? sum(buckets, ([, bucket]) => bucket[measure]);
  const segments = buckets.map(([name, bucket]) => {
    const share = percent(bucket.percent);
    const text = measure === "seconds" ? `${seconds(bucket.seconds)}, ${share}` : share;
    const part = bucket[measure] / longest;
    const attributes = {
      role: "img",
      tabindex: 0,
      "aria-label": `${arm.name}, ${name}: ${text}`,
      style: { width: `${100 * part}%`, "--hue": colours.get(name) },
      onpointermove: (event) => showTip(event, name, text),
      onpointerleave: hideTip,
    };
    return html("div", attributes, part > 0.05 && name);
  });
  return [
    html("strong", {}, arm.name),
    html("div", { class: "segments" }, segments),
    html("span", { class: "number" }, measure === "seconds" && seconds(total)),
  ];
}

export function armsCard(arms) {
  const bucketsOf = (arm) => Object.values(arm.buckets);
  const timed = arms.every((arm) => bucketsOf(arm).some((bucket) => bucket.seconds !== null));
  const measure = timed ? "seconds" : "percent";
  const longest = largest(arms, (arm) => sum(bucketsOf(arm), (bucket) => bucket[measure]));

  const names = [...new Set(arms.flatMap((arm) => Object.keys(arm.buckets)))].filter((name) =>
    arms.some((arm) => arm.buckets[name]?.[measure] > 0),
  );
  const colours = new Map(
    names.map((name, rank) => [name, colourOf(name === "other" ? Infinity : rank)]),
  );
  const key = names.map((name) => html("span", {}, swatch(colours.get(name)), name));
  const rows = arms.map((arm) => armRow(arm, colours, measure, longest));
  return card(
    timed ? "CPU time by bucket" : "Share of the samples by bucket",
    html("p", { class: "key" }, key),
    html("div", { class: "arms" }, rows),
  );
}
