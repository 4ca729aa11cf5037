// What the run's page and the history's page both show.

const THEME_KEY = "skill-lens theme";

/** Our own sentences put names between backticks. */
const sentence = (text) => text.split(/`([^`]+)`/).map((part, n) => (n % 2 ? h("code", part) : part));

/** A page in a sandboxed frame has no storage, and then the theme lasts until it is closed. */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function switchTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  withStorage((storage) => storage.setItem(THEME_KEY, root.dataset.theme));
}

const savedTheme = withStorage((storage) => storage.getItem(THEME_KEY));
if (["light", "dark"].includes(savedTheme)) document.documentElement.dataset.theme = savedTheme;

const mastheadView = (scope) =>
  h(".masthead",
    h("strong", "skill-lens"),
    h("span.muted", scope),
    h("button.quiet", { onclick: switchTheme, title: "Light or dark" }, "Theme"));

function tableView([heading, ...rows], cell = (text) => h("td", text)) {
  return heading && h(".scrolls", h("table.plain",
    h("thead", h("tr", heading.map((text) => h("th", { scope: "col" }, h("span", text))))),
    h("tbody", rows.map(([name, ...cells]) =>
      h("tr", h("th", { scope: "row" }, name), cells.map((content) => cell(content)))))));
}
