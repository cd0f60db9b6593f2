// Light or dark: as the system has it, until the reader says otherwise. Paper is light.
import { button } from "./dom.js";

const themeListeners = [];

export function onTheme(listener) {
  themeListeners.push(listener);
}

/** The present value of a colour such as "var(--ink)", for a canvas. */
export function resolvedColour(colour) {
  return getComputedStyle(document.documentElement).getPropertyValue(colour.slice(4, -1));
}

export function themeButton() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const toggle = button("", () => apply(root.dataset.theme !== "dark"), { id: "theme" });

  function apply(dark) {
    root.dataset.theme = dark ? "dark" : "light";
    toggle.textContent = dark ? "Light" : "Dark";
    toggle.title = `Switch to the ${toggle.textContent.toLowerCase()} theme`;
    for (const listener of themeListeners) listener();
  }

  system.addEventListener("change", () => apply(system.matches));
  apply(system.matches);
  return toggle;
}
