// One cell of a result. A number or a path is [value, text], and a stack is [id, first shown].
import { frameName, framesOf } from "./data.js";
import { classes, html, svg } from "./dom.js";
import { clamp, grouped } from "./numbers.js";

export function cellText(field, cell) {
  if (cell === null) return field.optional ? "" : "?";
  return Array.isArray(cell) ? cell[1] : cell;
}

/** What a column is sorted by; null if unknown. */
export function sortValue(field, cell) {
  if (cell === null) return null;
  if (field.kind === "series") return cell.at(-1) - cell[0];
  if (field.kind === "frames") return stackPreview(cell);
  return Array.isArray(cell) ? cell[0] : cell;
}

export function inlineCell(field, cell) {
  const text = cellText(field, cell);
  if (cell !== null && field.bar) {
    const level = html("span", { style: { width: `${clamp(cell[0], 0, 100)}%` } });
    return html("span", { class: "share" }, html("span", { class: "bar" }, level), text);
  }
  if (cell !== null && field.signed && /[1-9]/.test(text)) {
    return html("span", { class: cell[0] > 0 ? "up" : "down" }, text);
  }
  return cell !== null && field.path ? html("span", { title: cell[0] }, text) : text;
}

export function seriesText(values) {
  return values.map(grouped).join(" · ");
}

/** Bars from zero, one for each value. */
export function sparkline(values) {
  const [width, height] = [112, 22];
  const most = Math.max(1, ...values);
  const step = Math.min(14, width / values.length);
  const bars = values.map((value, index) => {
    const tall = Math.max(1, (height * value) / most);
    const shape = { x: index * step, y: height - tall, width: step * 0.75, height: tall };
    return value !== null && svg("rect", shape);
  });
  const label = seriesText(values);
  const attributes = { class: "spark", width, height, role: "img", "aria-label": label };
  return svg("svg", attributes, svg("title", {}, label), bars);
}

export function stackPreview([stack, firstShown]) {
  return framesOf(stack).slice(firstShown).map(frameName).join(" ← ");
}

function framePlace(frame) {
  if (!frame.file) return frame.image;
  const tail = frame.file.split("/").slice(-2).join("/");
  return frame.line ? `${tail}:${frame.line}` : tail;
}

/** The frames that matter with their places, as running text: for paper, where nothing unfolds. */
export function frameLine([stack, firstShown]) {
  const items = framesOf(stack)
    .slice(firstShown)
    .map((frame, index) => [
      index > 0 && " ← ",
      frameName(frame),
      framePlace(frame) && html("span", { class: "faint" }, ` ${framePlace(frame)}`),
    ]);
  return html("p", { class: "frame-line" }, items);
}

/** Every frame of a stack, the allocator's own dimmed. */
export function frameList([stack, firstShown]) {
  const items = framesOf(stack).map((frame, index) =>
    html(
      "li",
      { class: classes({ faint: index < firstShown, site: index === firstShown }) },
      html("span", { class: "faint" }, frame.name && frame.address),
      html(
        "span",
        { class: "function" },
        frameName(frame),
        frame.inlined && html("span", { class: "tag" }, "inlined"),
      ),
      html("span", { class: "faint", title: frame.file }, framePlace(frame)),
    ),
  );
  return html("ol", { class: "frames" }, items);
}

/** All that a cell shows, folded or not; and numbers without their commas, and whole paths. */
function searchableText(field, cell) {
  if (cell === null) return ["text", "number"].includes(field.kind) ? cellText(field, cell) : "";
  if (field.kind === "series") return `${seriesText(cell)} ${cell.join(" ")}`;
  if (field.kind === "frames") {
    const words = (frame) => [
      frame.address,
      frameName(frame),
      frame.inlined ? "inlined" : "",
      frame.file ? `${frame.file}:${frame.line || ""}` : frame.image,
    ];
    return [stackPreview(cell), ...framesOf(cell[0]).flatMap(words)].join(" ");
  }
  if (field.kind === "table") {
    return [...cell.rows.map((row) => rowText(cell, row)), cell.note].join(" ");
  }
  if (field.kind === "prose" && field.heading) return `${field.heading}: ${cell}`;
  if (!Array.isArray(cell)) return cell;
  return `${cell[1]} ${field.path ? cell[0] : cell[1].replaceAll(",", "")}`;
}

export function rowText(table, row) {
  row.text ??= table.fields
    .map((field, index) => searchableText(field, row.cells[index]))
    .concat((row.below ?? []).map((branch) => rowText(table, branch)))
    .join(" ")
    .toLowerCase();
  return row.text;
}
