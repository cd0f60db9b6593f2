// Builds elements. Strings only ever become text nodes, so nothing from a log can be markup.

// Control characters other than tab and newline, and those that reorder the text around them.
const UNPRINTABLE = /[^\P{Cc}\t\n]|\p{Bidi_Control}/gu;

export function printable(text) {
  return text.replace(UNPRINTABLE, "?");
}

/** Replaces what is in `parent`. Lists are flattened, and null and false are left out. */
export function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) parent.append(child);
    else if (child || child === 0) parent.append(printable(String(child)));
  }
  return parent;
}

function configure(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined) continue;
    if (name === "style") {
      // The content security policy forbids style attributes, but not this.
      for (const [property, setting] of Object.entries(value)) {
        node.style.setProperty(property, setting);
      }
    } else if (name.startsWith("on")) {
      node.addEventListener(name.slice(2), value);
    } else {
      node.setAttribute(name, printable(String(value)));
    }
  }
  return fill(node, children);
}

export function html(tag, attributes = {}, ...children) {
  return configure(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return configure(node, attributes, children);
}

export function classes(flags) {
  const names = Object.keys(flags).filter((name) => flags[name]);
  return names.length ? names.join(" ") : null;
}

export function button(label, onclick, attributes = {}) {
  return html("button", { type: "button", onclick, ...attributes }, label);
}

export function swatch(colour) {
  return html("span", { class: "swatch", style: { background: colour } });
}

/** A keydown listener that runs `actions[key]`. One that gives false leaves the key to others. */
export function keys(actions) {
  return (event) => {
    const action = actions[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    if (action() === false) return;
    event.preventDefault();
    event.stopPropagation();
  };
}

/** Calls `draw` once `node` has a width, and whenever that changes. */
export function onWidth(node, draw) {
  let width = 0;
  new ResizeObserver(() => {
    if (node.clientWidth === width) return;
    width = node.clientWidth;
    requestAnimationFrame(draw);
  }).observe(node);
}

export function card(title, tools, ...content) {
  const heading = title && html("h3", {}, title);
  const head = html("div", { class: "card-head" }, heading, html("div", { class: "tools" }, tools));
  return html("div", { class: "card" }, head, content);
}
