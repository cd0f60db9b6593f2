// The keys that work anywhere on the page. A chart handles its own first.
import { chooseTask } from "./tasks.js";

/** The first after the focus, if that is in sight, and else the first in sight or below. */
function nextSearchBox() {
  const boxes = [...document.querySelectorAll("input[type=search]")];
  const active = document.activeElement;
  const { top, bottom } = active.getBoundingClientRect();
  const inSight = active.closest("main") && bottom > 0 && top < innerHeight;
  const own = inSight && active.closest(".card")?.querySelector(":scope > .card-head input");
  const edge = Math.max(0, document.querySelector(".top").getBoundingClientRect().bottom);
  const isNext = (box) =>
    inSight
      ? active.compareDocumentPosition(box) & Node.DOCUMENT_POSITION_FOLLOWING
      : box.getBoundingClientRect().top >= edge;
  return (own !== active && own) || (boxes.find(isNext) ?? boxes[0]);
}

export function onShortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  // In a box with text, keys edit it, and Escape clears it.
  const { target, key } = event;
  if (target.matches("input") && (target.value !== "" || key === "t")) return;
  const focus = (node) => {
    event.preventDefault();
    node?.focus();
  };
  if (key === "/") focus(nextSearchBox());
  else if (key === "t" && target.id !== "task") focus(document.getElementById("task"));
  else if (key === "Escape") chooseTask(null);
}
