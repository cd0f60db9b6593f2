// What the reader has chosen. It lives in the address, as in #task=3&search=alloc, so that a reload,
// Back and a link all show it. Controls only change the address; the page follows it.
import { html } from "./dom.js";

let chosenView = new URLSearchParams(location.hash.slice(1));
let followers = [];
let printing = false;
// The key that was last typed into, whose next change replaces its step in the history.
let typedKey = null;

/** The value of a key, or null. */
export function viewValue(key) {
  return chosenView.get(key);
}

export function viewList(key) {
  return chosenView.getAll(key);
}

export function isPrinting() {
  return printing;
}

/** `changes` has a value or a list for each key; null or "" takes the key away. */
function changedView(changes) {
  const view = new URLSearchParams(chosenView);
  for (const [key, values] of Object.entries({ at: null, ...changes })) {
    view.delete(key);
    for (const value of [values].flat())
      if (value !== null && value !== "") view.append(key, value);
  }
  return view;
}

/** Calls `draw` now, and whenever one of `keys` changes, for as long as `node` is on the page. */
export function follow(node, keys, draw) {
  const state = () =>
    JSON.stringify(keys.map((key) => (key === "print" ? printing : viewList(key))));
  followers.push({ node, state, draw, drawn: state() });
  draw();
}

/** Runs `redraw`, and hands the focus, and its place in the window, to the control's new copy. */
export function keepingFocus(redraw) {
  const active = document.activeElement;
  const scope = active.closest("[id]")?.id;
  const { top } = active.getBoundingClientRect();
  redraw();
  if (active.isConnected || !active.dataset.focus) return;
  const copy = document
    .getElementById(scope)
    ?.querySelector(`[data-focus="${active.dataset.focus}"]`);
  copy?.focus({ preventScroll: true });
  if (copy) scrollBy(0, copy.getBoundingClientRect().top - top);
}

function tellFollowers() {
  keepingFocus(() => {
    for (const follower of [...followers]) {
      const state = follower.state();
      if (state === follower.drawn || !follower.node.isConnected) continue;
      follower.drawn = state;
      follower.draw();
    }
  });
  followers = followers.filter(({ node }) => node.isConnected);
}

/** Scrolls to the element whose id is the value of "at". */
export function goToPlace() {
  const place = document.getElementById(viewValue("at"));
  if (!place) return;
  if (!place.hasAttribute("tabindex")) place.tabIndex = -1;
  place.scrollIntoView();
  (place.querySelector(":scope > [role=application]") ?? place).focus({ preventScroll: true });
}

/** A run of `small` changes to one key, as from typing, is one step for Back. */
export function changeView(changes, small = false) {
  const [key] = Object.keys(changes);
  const view = changedView(changes);
  if (String(view) !== String(chosenView)) {
    history[small && key === typedKey ? "replaceState" : "pushState"](null, "", `#${view}`);
    typedKey = small ? key : null;
    chosenView = view;
    tellFollowers();
  }
  goToPlace();
}

export function viewLink(label, changes, attributes = {}) {
  const aim = () => (link.href = `#${changedView(changes)}`);
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    changeView(changes);
  };
  const link = html("a", { onclick, onpointerenter: aim, onfocus: aim, ...attributes }, label);
  aim();
  return link;
}

/**
 * A drop-down list for a key. `options` are [value, text], and the first is the default.
 * A choice also makes the changes in `besides`.
 */
export function chooser(key, label, options, besides = {}) {
  const onchange = () => {
    const value = list.selectedIndex ? options[list.selectedIndex][0] : null;
    changeView({ [key]: value, ...besides });
  };
  const items = options.map(([, text]) => html("option", {}, text));
  const list = html("select", { "aria-label": label, onchange }, items);
  follow(list, [key], () => {
    const index = options.findIndex(([value]) => value === viewValue(key));
    list.selectedIndex = Math.max(0, index);
    list.classList.toggle("active", index > 0);
    list.dataset.chosen = index > 0 ? `${label}: ${list.value}` : "";
  });
  return list;
}

export function searchBox(key, label, placeholder) {
  const oninput = () => changeView({ [key]: box.value }, true);
  const attributes = { type: "search", "aria-label": label, "data-focus": "search", placeholder };
  const box = html("input", { ...attributes, oninput });
  follow(box, [key], () => {
    const text = viewValue(key) ?? "";
    if (box.value !== text) box.value = text;
    box.dataset.chosen = text && `${label}: ${text}`;
  });
  return box;
}

/** What was typed under a key, as it is compared. */
export function searchText(key) {
  return (viewValue(key) ?? "").trim().toLowerCase();
}

/** Follows Back, Forward and the printer. `onPaper` is called once the page is drawn for print. */
export function watchView(onPaper) {
  addEventListener("popstate", () => {
    chosenView = new URLSearchParams(location.hash.slice(1));
    typedKey = null;
    tellFollowers();
    goToPlace();
  });
  const usePaper = (wanted) => {
    printing = wanted;
    document.documentElement.classList.toggle("paper", wanted);
    tellFollowers();
    if (wanted) onPaper();
  };
  addEventListener("beforeprint", () => usePaper(true));
  addEventListener("afterprint", () => usePaper(false));
  matchMedia("print").addEventListener("change", (event) => usePaper(event.matches));
}
