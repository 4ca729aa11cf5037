// One case as a row of the list, and the orders that rows can be put in.

const MARKS_UP_TO = 5;

report.rows.forEach((row, index) => (row.index = index));
const firstFailure = (row) => row.candidate.find((status) => status !== "passed");
const isConfirmed = (row) => ["regressed", "new and failing"].includes(row.label);
const isExcused = (row) => ["accepted", "failed before too", "intended"].includes(row.label);
const isFailure = (row) => isConfirmed(row) || (!isExcused(row) && firstFailure(row) !== undefined);

/** Lower is worse: a confirmed failure, then any that counts, each by the size of its drop. */
const rank = (row) =>
  (isConfirmed(row) ? 0 : isFailure(row) ? 3 : 6) + Math.min(row.change[0], 0);

/** By their keys in the address. `figure` is the column by which each one sorts. */
const ORDERS = new Map([
  ["", { name: "Worst first", figure: "change", compare: (a, b) => rank(a) - rank(b) }],
  ["written", { name: "As written", compare: () => 0 }],
  ["improved", { name: "Most improved", figure: "change", compare: (a, b) => b.change[0] - a.change[0] }],
  ["cost", { name: "Dearest", figure: "cost", compare: (a, b) => b.cost[0] - a.cost[0] }],
  ["time", { name: "Slowest", figure: "time", compare: (a, b) => b.time[0] - a.time[0] }],
]);
if (!report.baseline) ORDERS.delete("improved");
if (!report.hasCosts) ORDERS.delete("cost");

function marksView(statuses, kind = "") {
  if (statuses.length <= MARKS_UP_TO) return h(`span.marks.${kind}`, statuses.map(mark));
  const passed = statuses.filter((status) => status === "passed").length;
  const seen = Object.keys(MARKS).filter((status) => statuses.includes(status));
  return h(`span.marks.${kind}`, seen.map(mark), h("span", `${passed}/${statuses.length}`));
}

function resultsView(row, side) {
  const confirming = row.confirming?.[side] ?? [];
  if (!row[side].length) return h("span.muted", "not run");
  return h(".results", marksView(row[side]), confirming.length > 0 && marksView(confirming, "confirming"));
}

/** What the shapes of the marks mean. */
const shapesKey = () => [
  h("span", h("span.mark.shape"), "planned run"),
  h("span.confirming", h("span.mark.shape"), "confirmation run, added to test a difference"),
];

function rowView(row, words, order) {
  const link = h("a", { href: linkTo(row), id: `row-${row.index}` }, row.case || "(no name)");
  const open = (event) => !link.contains(event.target) && getSelection().isCollapsed && link.click();
  const name = h("span", h("span.muted", row.skill, " / "), link);
  const match = words.length > 0 && matchView(row, words);
  markWords(name, words);
  if (match) markWords(match.lastChild, words);
  return h("tr", { onclick: open },
    h("td.title",
      name, report.severalRunners && h("span.muted", ` on ${row.runner}`), badge(row.label),
      // A phone has no room for the columns of figures, so it shows here the one that sorts the list.
      order.figure && h("span.narrow.sorted-by.muted", row[order.figure][1]),
      row.why && h(".why", row.why), match),
    h("td", resultsView(row, "candidate")),
    report.baseline && [
      h("td.baseline", resultsView(row, "baseline")),
      h(`td.number.wide.${direction(row.change[0])}`, row.change[1]),
    ],
    report.hasCosts && h("td.number.wide.muted", row.cost[1]),
    h("td.number.wide.muted", row.time[1]));
}

const columnsView = () =>
  h("thead", h("tr",
    h("th", "Case"),
    h("th.runs-of", report.baseline ? "Candidate" : "Result"),
    report.baseline && [h("th.runs-of", "Baseline"), h("th.number.wide", "Change")],
    report.hasCosts && h("th.number.wide", "Cost a run"),
    h("th.number.wide", "Time")));

function keyView() {
  const hasConfirmation = report.rows.some((row) => row.confirming);
  return report.baseline && h("p.key", h("span", `Baseline: ${report.baseline}`), hasConfirmation && shapesKey());
}
