const NOTES_AT_FIRST = 50;

function verdictView() {
  const status = report.passed ? "passed" : "failed";
  return h("header",
    mastheadView(report.scope),
    h(".summary",
      h(`.verdict.${status}`,
        h("h1", mark(status), report.verdict),
        report.headline && h("p.headline", sentence(report.headline)),
        report.reasons.length > 0 && h("ul", report.reasons.map((text) => h("li", sentence(text)))),
        report.scripted && h("p.scripted", report.scripted)),
      report.answers && answersView(report.answers)));
}

function answersView({ question, answer, whereQuestion, where, more, causes, evidence }) {
  const entry = (label, ...content) => h(".answer", h("dt", label), h("dd", content));
  function placeView({ index, counts }) {
    const row = report.rows[index];
    return h("p", h("a.link", { href: linkTo(row) }, row.skill, " / ", row.case),
      report.severalRunners && ` on ${row.runner}`, " ", h("span.muted.counts", counts));
  }
  return h("dl.answers",
    entry(question, h("p", sentence(answer))),
    where.length > 0 && entry(whereQuestion, where.map(placeView), more && h("p", h("a.link", { href: "#failures=1" }, more))),
    causes.length + evidence.length > 0 &&
      entry("Why?", causes.map(causeView), evidence.map((text) => h("p.evidence", text))));
}

/** A sentence on what broke a case, with the line of the skill that it names. */
function causeView({ text, line }) {
  return h(".cause", h("p", sentence(text)), line && h("pre", line));
}

const figuresView = (...views) =>
  section("Figures", h("ul.facts", report.facts.map((text) => h("li", text))), views);

function noteView([heading, lines]) {
  return disclosure("note", [heading, h("span.muted", number(lines.length))], () => {
    const list = h("ul");
    return [list, inSteps(list, lines, (text) => h("li", sentence(text)), NOTES_AT_FIRST)];
  }, lines.length <= 3);
}

function closingViews() {
  const keys = { "/": "search", f: "failures only", "j k": "next, previous", Enter: "open", Esc: "close", t: "theme" };
  return [
    report.diffs.length > 0 && section("What changed", report.diffs.map((diff) => diffView(diff))),
    report.notes.length > 0 && section("Notes", report.notes.map(noteView)),
    h("footer", Object.entries(keys).map(([key, does]) => h("span", h("kbd", key), does))),
  ];
}
