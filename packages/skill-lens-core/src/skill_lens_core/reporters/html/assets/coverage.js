const asClass = (words) => words.replaceAll(" ", "-");

/** A link that opens a case on one of the runs that lacked some passages. */
const linkToRun = (one) => `${linkTo(one)}&run=${one.run}`;

function pieceView({ line, text, status, cases = [], cleared = [] }) {
  const links = [
    cases.map((one) => h("a", { href: linkToRun(one), title: `Fails without it: ${one.checks}` }, one.text)),
    cleared.length > 0 && disclosure("cleared", `${number(cleared.length)} passed without it`, () =>
      cleared.map((one) => h("a", { href: linkToRun(one) }, `'${one.case}'`))),
  ];
  return h(status ? `.piece.${asClass(status)}` : ".piece",
    h("span.line", line && number(line)),
    h("pre", text || " "),
    status && h(".why-marked", h("strong", status), links));
}

function skillMapView(map, _, all) {
  const parts = Object.entries(map.tokens).filter(([, tokens]) => tokens);
  const bar = h("span.bar", parts.map(([status, tokens]) =>
    h(`span.${asClass(status)}`, { title: `${status}: ${number(tokens)} tokens`, style: { flexGrow: tokens } })));
  return disclosure("map",
    [h("code", map.file), report.severalRunners && h("span.muted", map.runner), bar, h("span", map.summary)],
    () => [map.pieces.map(pieceView), map.files.map(pieceView)], all.length === 1);
}

const coverageView = (maps) =>
  section("What the cases guard",
    h("p.muted.lead", "A passage is guarded if a case fails when it is taken out. Each link opens the run that shows it."),
    maps.map(skillMapView));
