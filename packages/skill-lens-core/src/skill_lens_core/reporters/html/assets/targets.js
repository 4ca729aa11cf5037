// Points carry numbers and the legend has the names, which are too long to sit beside them.

function scorePlot({ measure, points, reach, ticks, unplotted }) {
  const point = ({ number, name, x, y, text }) =>
    h("span.pin",
      { style: { left: position(x, 0, reach), bottom: position(y, 0, 1) }, title: `${name}: ${text}` },
      String(number));
  const entry = ({ number, name, text }) =>
    h("li", h("span.pin", String(number)), h("span", name, " ", h("span.muted", text)));
  return h("figure",
    h("figcaption",
      h("h3", `Score against ${measure}`),
      h("span.muted", "means of a run; higher and further left is better")),
    h(".chart",
      h(".frame",
        ["100%", "50%", "0%"].map((text) => h("span.level", { style: { bottom: text } }, text)),
        ticks.map((text, n) => h("span.tick", { style: { left: `${n * 50}%` } }, text)),
        points.map(point)),
      h("ol.legend", points.map(entry))),
    unplotted.map((text) => h("p.muted", text)));
}

const targetsView = ({ table, plot }) =>
  h(".targets", h(".panel", h("h3", "Targets"), tableView(table)), plot && scorePlot(plot));
