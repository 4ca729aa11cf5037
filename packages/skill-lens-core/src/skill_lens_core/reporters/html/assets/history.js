// The page of `skill-lens history`.

const SERIES_AT_FIRST = 20;
const CASES_AT_FIRST = 8;
const DOTS_UP_TO = 40;

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** The line is stretched to fit, and the dots and words are elements, which keep their size. */
function trendView({ name, top, heights, texts }, runs) {
  const x = (n) => (runs.length > 1 ? (100 * n) / (runs.length - 1) : 100);
  const y = (n) => 100 * (1 - heights[n]);
  const known = [...heights.keys()].filter((n) => heights[n] !== null);
  const path = known.map((n) => `${n > 0 && heights[n - 1] !== null ? "L" : "M"}${x(n)} ${y(n)}`);
  const dot = (n) =>
    h(`span.dot.${known.length > DOTS_UP_TO && n < runs.length - 1 ? "faint" : ""}`,
      { title: `${runs[n].long}: ${texts[n]}`, style: { left: `${x(n)}%`, top: `${y(n)}%` } });
  return h(".trend",
    h(".trend-head", h("span.muted", name), h("strong", texts.at(-1))),
    h(".trend-plot", { role: "img", "aria-label": `${name}, from ${texts[0]} to ${texts.at(-1)}` },
      h("span.trend-top", top), h("span.trend-bottom", "0"),
      h(".trend-area",
        svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, svg("path", { d: path.join("") })),
        known.map(dot))),
    h(".trend-ends", h("span", runs.length > 1 && runs[0].short), h("span", runs.at(-1).short)));
}

function seriesView(series) {
  const change = series.change < 0 ? "regressed" : "improved";
  const runs = () => [tableView([report.columns, ...series.rows]), h("p.muted", series.earlier)];
  return h("figure.series",
    h("figcaption",
      h("h3", series.title),
      h("span.muted", series.target),
      series.changeText && h(`span.badge.${change}`, { title: "Since the run before" }, series.changeText)),
    series.runs.length > 0
      ? h(".trends", series.charts.map((chart) => trendView(chart, series.runs)))
      : h("p.muted", "No run has scored every case yet, so there is no trend."),
    disclosure("note", ["Runs", h("span.muted", number(series.rows.length))], runs, report.series.length === 1));
}

function casesView(heading, cases, status) {
  const list = h("ul.cases");
  const draw = (one) =>
    h("li", h(`span.mark.${status}`, { "aria-hidden": true }, MARKS[status]),
      h("div", h("strong", one.name), " ", h("span.muted", one.place), h("p", one.detail)));
  return cases.length > 0 && section(heading, list, inSteps(list, cases, draw, CASES_AT_FIRST));
}

function allSeriesView() {
  const shown = h("div");
  function draw(words) {
    const matches = (one) => `${one.title} ${one.target}`.toLowerCase().includes(words.toLowerCase());
    const [list, found] = [h(".all-series"), report.series.filter(matches)];
    fill(shown, list, inSteps(list, found, seriesView, SERIES_AT_FIRST), !found.length && h(".empty", "Nothing matches."));
  }
  draw("");
  const label = "Search skills and targets";
  const search = h("input", { type: "search", placeholder: label, "aria-label": label, oninput: () => draw(search.value) });
  return h("section", h(".toolbar", h("h2", "Over time"), search), shown);
}

fill(document.querySelector("main"),
  h("header",
    mastheadView(""),
    h(".summary", h(".verdict.history", h("h1", "History"), h("p.headline", report.headline)))),
  casesView("Failing", report.failing, "failed"),
  casesView("Flakiest", report.flaky, "errored"),
  report.series.length > 0 && allSeriesView(),
  report.notices.length > 0 && section("Notes", h("ul", report.notices.map((text) => h("li", text)))));
