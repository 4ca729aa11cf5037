// The scripts are joined into one module. Every element is made here, and text only as text.

const embedded = (id) => JSON.parse(document.getElementById(id).textContent);
const report = embedded("overview-data");
let parsedDetails;
const detailOf = (row) => (parsedDetails ??= embedded("details-data"))[row.index];

const UNPRINTABLE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;

/** Controls and bidi marks are spelt out, so that they can neither hide nor reorder anything. */
function visible(text) {
  return text.replaceAll("\r\n", "\n").replace(UNPRINTABLE, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code.padStart(4, "0")}` : `\\x${code.padStart(2, "0")}`;
  });
}

/** `h("td.number", {title}, ...children)`. The attributes are optional, and blanks are dropped. */
function h(spelling, ...children) {
  const [tag, ...classes] = spelling.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes.filter(Boolean));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null) element.setAttribute(name, visible(String(value)));
  }
  return fill(element, children);
}

function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity).filter(Boolean)) {
    element.append(child instanceof Node ? child : visible(child));
  }
  return element;
}

const section = (title, ...children) => h("section", h("h2", title), children);
const number = (value) => value.toLocaleString("en");

const MARKS = { passed: "✓", failed: "✕", errored: "!" };
const mark = (status) => h(`span.mark.${status}`, { role: "img", "aria-label": status }, MARKS[status]);
const badge = (label) => label && h(`span.badge.${label.replaceAll(" ", "-")}`, label);
const direction = (change) => (change < 0 ? "worse" : change > 0 ? "better" : "");

function focusWithin(element) {
  const target = element.matches("button") ? element : element.querySelector("a, button, summary");
  if (!target) element.tabIndex = -1;
  (target ?? element).focus({ preventScroll: true });
}

/** The first `step` items, and a button that adds the next and moves the focus to them. */
function inSteps(container, items, draw, step) {
  let shown = 0;
  const button = h("button.more", { onclick: () => focusWithin(more()[0]) });
  function more() {
    const added = items.slice(shown, (shown += step)).map(draw);
    container.append(...added);
    button.hidden = shown >= items.length;
    fill(button, `Show more (${number(items.length - shown)} left)`);
    return added;
  }
  more();
  return button;
}

/** A disclosure whose body is built when it is first opened. */
function disclosure(kind, summary, body, open = false) {
  const details = h(`details.${kind}`, h("summary", summary));
  const build = () => details.childElementCount === 1 && details.append(h(".body", body()));
  details.addEventListener("toggle", build);
  if ((details.open = open)) build();
  return details;
}
