// The one tooltip, which follows the pointer.
import { fill, html } from "./dom.js";

export function hideTip() {
  document.getElementById("tip").hidden = true;
}

export function showTip(event, title, ...lines) {
  const gap = 14;
  const tip = document.getElementById("tip");
  const rest = lines.flat().map((line) => line && html("div", {}, line));
  fill(tip, html("strong", {}, title), rest);
  tip.hidden = false;

  const place = (pointer, size, room) =>
    Math.max(0, pointer + gap + size < room ? pointer + gap : pointer - gap - size);
  const { clientWidth, clientHeight } = document.documentElement;
  const x = place(event.clientX, tip.offsetWidth, clientWidth);
  const y = place(event.clientY, tip.offsetHeight, clientHeight);
  tip.style.transform = `translate(${x}px, ${y}px)`;
}
