// Joins the views to the address and the keyboard. Opening a case adds one step to the browser's
// history, and closing it takes that step back.

const grid = new Grid(() => history.replaceState(null, "", addressOf(grid.filters)));
const caseView = new CaseView({ onStep: step, onClose: closeCase });
const missingCase = h("p.problem.missing", { role: "alert", hidden: "" });
/** The link that opened the case, to which the focus returns. */
let openedFrom = null;
let isGoingBack = false;

function followAddress() {
  const keys = keysOf(location.hash);
  const row = rowNamedIn(keys);
  isGoingBack = false;
  grid.show(filtersIn(keys));
  missingCase.hidden = Boolean(row) || !keys.has("case");
  if (!missingCase.hidden) sayMissing(keys);
  if (row) showCase(row, keys.get("run"));
  else if (caseView.row) returnFromCase();
}

function sayMissing(keys) {
  const runner = keys.has("runner") ? ` on ${keys.get("runner")}` : "";
  const name = `${keys.get("skill") ?? ""} / ${keys.get("case")}${runner}`;
  fill(missingCase, `The link is to “${name}”, which is not in this report. It may have been renamed, or not run.`);
  missingCase.scrollIntoView({ block: "nearest" });
}

function showCase(row, run) {
  const place = grid.rows.indexOf(row) + 1;
  caseView.open(row, {
    text: place ? `${number(place)} of ${number(grid.rows.length)}` : "",
    hasPrevious: place > 1,
    hasNext: place < grid.rows.length,
  }, run, grid.words);
}

function returnFromCase() {
  const { row } = caseView;
  caseView.close();
  if (openedFrom?.isConnected) openedFrom.focus();
  else grid.focus(row);
  openedFrom = null;
  setTimeout(() => (history.scrollRestoration = "auto"));
}

function closeCase() {
  if (isGoingBack) return;
  // A case that came with the address has no step of ours behind it.
  isGoingBack = Boolean(history.state?.wasOpenedHere);
  if (isGoingBack) return history.back();
  history.replaceState(null, "", addressOf(grid.filters));
  followAddress();
}

/** A link to a case keeps the filters. Any other sets them, and leads to the list. */
function followLink(event) {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  if (caseView.row) return;
  const keys = keysOf(link.hash);
  if (!keys.has("case")) return grid.jumpTo(filtersIn(keys));
  openedFrom = link;
  // Going back would otherwise scroll away from the row that the reader has stepped to.
  history.scrollRestoration = "manual";
  history.pushState({ wasOpenedHere: true }, "", addressOf(grid.filters, link.hash));
  followAddress();
}

function step(by) {
  if (!caseView.row) return grid.step(by);
  const next = grid.beside(caseView.row, by);
  if (!next || isGoingBack) return;
  openedFrom = null;
  history.replaceState(history.state, "", addressOf(grid.filters, linkTo(next)));
  followAddress();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
  if (event.target.matches("input[type=search], select")) return;
  const actions = { j: () => step(1), k: () => step(-1), t: switchTheme };
  if (caseView.row) {
    actions.Escape = closeCase;
  } else {
    Object.assign(actions, { "/": () => grid.search.focus(), f: () => grid.failuresOnly.click() });
    if (grid.focused()) Object.assign(actions, { ArrowDown: actions.j, ArrowUp: actions.k });
  }
  if (event.key in actions) {
    event.preventDefault();
    actions[event.key]();
  }
}

fill(document.querySelector("main"),
  missingCase,
  verdictView(),
  report.routing && routingView(report.routing),
  report.coverage && coverageView(report.coverage),
  figuresView(
    report.targets && targetsView(report.targets),
    !report.coverage && plots((skills) => grid.jumpTo({ skills }))),
  saveButtons[1],
  grid.view,
  closingViews(),
  caseView.view);
addEventListener("popstate", followAddress);
addEventListener("click", followLink);
addEventListener("keydown", onKey);
followAddress();
