// Plots are positioned elements, so that their text keeps its size at any width.

const SKILLS_AT_FIRST = 12;
const LABELLED_POINTS = 12;
// As shares of the cost plot on a phone.
const DOT_WIDTH = 0.04;
const DOT_HEIGHT = 0.07;

const position = (value, low, high) => `${(100 * (value - low)) / (high - low)}%`;
const skillName = (skill) => (report.severalRunners ? `${skill.name} (${skill.runner})` : skill.name);
const signedPoints = (value) => `${value > 0 ? "+" : ""}${Math.round(value * 100)}`;

/** Grey, unless the change was confirmed or, with no test, its interval leaves out zero. */
function tone(skill) {
  if (!report.baseline) return "";
  if (skill.verdict) return { regressed: "worse", improved: "better" }[skill.verdict] ?? "";
  if (skill.low === skill.high) return "";
  return skill.high < 0 ? "worse" : skill.low > 0 ? "better" : "";
}

function intervalPlot(skills, onPick) {
  const widest = skills.reduce((most, skill) => Math.max(most, -skill.low, skill.high), 0);
  const reach = [0.1, 0.2, 0.5].find((size) => size >= widest) ?? 1;
  const [low, high] = report.baseline ? [-reach, reach] : [0, 1];
  const at = (value) => position(value, low, high);
  const rows = h(".rows");
  const draw = (skill) =>
    h(`button.estimate.${tone(skill)}`, { title: skill.summary, onclick: () => onPick([skill.name]) },
      h("span.name", skillName(skill)),
      h("span.track",
        report.baseline && h("span.zero", { style: { left: at(0) } }),
        h("span.interval", { style: { left: at(skill.low), right: `calc(100% - ${at(skill.high)})` } }),
        h("span.dot", { style: { left: at(skill.value) } })),
      h("span.value", skill.text));
  const more = inSteps(rows, skills, draw, SKILLS_AT_FIRST);
  const ticks = [0, 1, 2, 3, 4].map((step) => low + (step * (high - low)) / 4);
  const tick = (value) => (report.baseline ? signedPoints(value) : `${value * 100}%`);
  return h("figure",
    h("figcaption",
      h("h3", report.baseline ? "Change in pass rate" : "Pass rate"),
      h("span.muted", "by skill, over the planned runs", skills.some((skill) => skill.low < skill.high) && ", with 95% intervals")),
    rows,
    h(".estimate.axis", h("span"),
      h("span.track", ticks.map((value) => h("span", { style: { left: at(value) } }, tick(value))))),
    more,
    report.skills.unplotted.map((text) => h("p.muted", text)));
}

/** The skills in groups whose dots would overlap. `x` and `y` are shares of the plot. */
function sharedPoints(skills, measure, reach) {
  const tallest = skills.reduce((most, skill) => Math.max(most, Math.abs(skill.value)), 0.1);
  const points = [];
  for (const skill of skills.filter((one) => one[measure] !== null)) {
    const [x, y] = [0.5 + skill[measure] / (2 * reach), 0.5 - skill.value / (2.8 * tallest)];
    const near = points.find((point) => Math.abs(point.x - x) < DOT_WIDTH && Math.abs(point.y - y) < DOT_HEIGHT);
    if (near) near.skills.push(skill);
    else points.push({ x, y, skills: [skill] });
  }
  return points;
}

/** Put each label on the first side of its dot that has room, and hide one that has none. */
function placeLabels(plot) {
  const boxOf = (element) => element.getBoundingClientRect();
  const frame = boxOf(plot);
  const dots = new Map([...plot.querySelectorAll(".dot")].map((dot) => [dot.parentElement, boxOf(dot)]));
  const corners = [...plot.querySelectorAll(".corner")];
  const texts = [];
  const overlap = (a, b, margin = 0) =>
    a.left < b.right && b.left < a.right && a.top - margin < b.bottom && b.top < a.bottom + margin;
  function hasRoom(label, side) {
    label.dataset.side = side;
    const box = boxOf(label);
    // A label that runs along another dot could be taken for that dot's.
    const isNearADot = [...dots].some(([point, dot]) => point !== label.parentElement && overlap(box, dot, dot.height / 2));
    return box.left >= frame.left && box.right <= frame.right && !isNearADot && !texts.some((text) => overlap(box, text));
  }
  // A corner's caption gives way to a dot, which would otherwise cover it and lose its own label.
  for (const corner of corners) {
    corner.hidden = false;
    const box = boxOf(corner);
    corner.hidden = [...dots.values()].some((dot) => overlap(box, dot, dot.height / 2));
    if (!corner.hidden) texts.push(box);
  }
  for (const label of plot.querySelectorAll(".name")) {
    label.hidden = false;
    label.hidden = !["right", "left", "above", "below"].some((side) => hasRoom(label, side));
    if (!label.hidden) texts.push(boxOf(label));
  }
}

function costPlot(skills, onPick) {
  const { measure, reach, end } = report.skills.costAxis;
  function pointView({ x, y, skills: here }, index) {
    const names = [...new Set(here.map((skill) => skill.name))];
    const label = here.length === 1 ? skillName(here[0]) : names.length === 1 ? names[0] : `${names.length} skills`;
    const title = here.length === 1 ? here[0].summary : here.map(skillName).join(", ");
    const tones = new Set(here.map(tone));
    return h(`button.point.${tones.size === 1 ? tone(here[0]) : ""}`,
      { style: { left: `${100 * x}%`, top: `${100 * y}%` }, title, "aria-label": title, tabindex: -1, onclick: () => onPick(names) },
      h("span.dot"),
      index < LABELLED_POINTS && h("span.name", label));
  }
  const plot = h(".scatter",
    h("span.corner.best", "better, cheaper"),
    h("span.corner.worst", "worse, dearer"),
    h(".points", sharedPoints(skills, measure, reach).map(pointView)));
  new ResizeObserver(() => placeLabels(plot)).observe(plot);
  return h("figure",
    h("figcaption", h("h3", "Cost against gain"), h("span.muted", `change in ${measure} per run`)),
    plot,
    h(".scale", h("span", `-${end}`), h("span", "0"), h("span", `+${end}`)));
}

/** `onPick` gets the names of the skills that the reader clicked. */
function plots(onPick) {
  const { rows, costAxis, unplotted } = report.skills;
  return rows.length + unplotted.length > 0 &&
    h(".plots", intervalPlot(rows, onPick), costAxis && costPlot(rows, onPick));
}
