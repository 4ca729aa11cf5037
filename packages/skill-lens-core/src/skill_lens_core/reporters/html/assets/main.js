// The address names the open case, so a link opens it and Back closes it.

const grid = new Grid();
const caseView = new CaseView({
  onStep: step,
  onClose(row) {
    if (location.hash) history.pushState(null, "", location.href.split("#")[0]);
    grid.focus(row);
  },
});

function followAddress() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const row = report.rows.find((one) =>
    one.skill === asked.get("skill") && one.case === asked.get("case") &&
    one.runner === (asked.get("runner") ?? one.runner));
  if (!row) return caseView.view.close();
  const place = grid.rows.indexOf(row) + 1;
  caseView.open(row, {
    text: place ? `${number(place)} of ${number(grid.rows.length)}` : "",
    hasPrevious: place > 1,
    hasNext: place < grid.rows.length,
  }, asked.get("run"));
}

function step(by) {
  const isOpen = caseView.view.open;
  const next = grid.beside(isOpen ? caseView.row : grid.focused(), by);
  if (!next || !isOpen) return grid.focus(next);
  history.replaceState(null, "", linkTo(next));
  followAddress();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input[type=search], select")) return;
  const actions = { j: () => step(1), k: () => step(-1), t: switchTheme };
  if (!caseView.view.open) {
    Object.assign(actions, { "/": () => grid.search.focus(), f: () => grid.failuresOnly.click() });
    if (grid.focused()) Object.assign(actions, { ArrowDown: actions.j, ArrowUp: actions.k });
  }
  if (event.key in actions) {
    event.preventDefault();
    actions[event.key]();
  }
}

grid.draw();
fill(document.querySelector("main"),
  verdictView(),
  report.targets && targetsView(report.targets),
  report.routing && routingView(report.routing),
  report.coverage ? coverageView(report.coverage) : plots((skill) => grid.showSkill(skill.name)),
  saveButtons[1],
  grid.view,
  closingViews(),
  caseView.view);
addEventListener("hashchange", followAddress);
addEventListener("keydown", onKey);
followAddress();
