// Plots are positioned elements, so that their text keeps its size at any width.

const SKILLS_AT_FIRST = 12;
const LABELLED_POINTS = 8;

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
    h(`button.estimate.${tone(skill)}`, { title: skill.summary, onclick: () => onPick(skill) },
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
      h("h2", report.baseline ? "Change in pass rate" : "Pass rate"),
      h("span.muted", "by skill", skills.some((skill) => skill.low < skill.high) && ", with 95% intervals")),
    rows,
    h(".estimate.axis", h("span"),
      h("span.track", ticks.map((value) => h("span", { style: { left: at(value) } }, tick(value))))),
    more,
    report.skills.unplotted.map((text) => h("p.muted", text)));
}

function costPlot(skills, onPick) {
  const { measure, reach, end } = report.skills.costAxis;
  const tallest = skills.reduce((most, skill) => Math.max(most, Math.abs(skill.value)), 0.1);
  const place = (skill) => ({
    left: position(skill[measure], -reach, reach),
    top: position(skill.value, tallest * 1.3, -tallest * 1.3),
  });
  const labelled = [];
  function hasRoom(skill) {
    const near = (other) =>
      Math.abs(other.value - skill.value) < tallest * 0.25 &&
      Math.abs(other[measure] - skill[measure]) < reach * 0.8;
    return labelled.length < LABELLED_POINTS && !labelled.some(near) && labelled.push(skill);
  }
  const point = (skill) =>
    h(`button.point.${tone(skill)}.${skill[measure] > reach * 0.4 ? "leftward" : ""}`,
      { style: place(skill), title: skill.summary, "aria-label": skill.summary, tabindex: -1,
        onclick: () => onPick(skill) },
      h("span.dot"),
      hasRoom(skill) && h("span.name", skillName(skill)));
  return h("figure",
    h("figcaption", h("h2", "Cost against gain"), h("span.muted", `change in ${measure} per run`)),
    h(".scatter",
      h("span.corner.best", "better, cheaper"),
      h("span.corner.worst", "worse, dearer"),
      h(".points", skills.filter((skill) => skill[measure] !== null).map(point))),
    h(".scale", h("span", `-${end}`), h("span", "0"), h("span", `+${end}`)));
}

function plots(onPick) {
  const { rows, costAxis, unplotted } = report.skills;
  return rows.length + unplotted.length > 0 &&
    h("section.plots", intervalPlot(rows, onPick), costAxis && costPlot(rows, onPick));
}
