// The open case: its cause, its checks, and a run of each side next to the other.

const SIDE_NAMES = report.coverage
  ? { candidate: "Whole skill", baseline: "With a cut" }
  : { candidate: "Candidate", baseline: "Baseline" };
const OPEN_DIFF_CHARACTERS = 3000;

/** One row for each check, with the sides aligned and the candidate's failures first. */
function checksView(row, sides) {
  const checks = new Map();
  sides.forEach(({ run }, side) => {
    const seen = new Map();
    for (const check of run.checks ?? []) {
      seen.set(check.name, (seen.get(check.name) ?? 0) + 1);
      const key = `${seen.get(check.name)} ${check.name}`;
      if (!checks.has(key)) checks.set(key, { ...check, sides: [] });
      checks.get(key).sides[side] = check;
    }
  });
  const held = (check) => (check.sides[0]?.status ?? "passed") === "passed";
  const result = (check, run) =>
    check
      ? [h(".result", mark(check.status), h("span", check.evidence || check.status)), check.output && block(check.output),
        labelView(row, run, check.judged_id)]
      : h("p.muted", "Not checked");
  return [...checks.values()].sort((a, b) => held(a) - held(b)).map((check) =>
    h(".check", checkHeading(check, detailOf(row).lowSignal ?? []),
      sideBySide(sides, ({ run }, side) => result(check.sides[side], run))));
}

function checkHeading({ name, statement }, lowSignal) {
  // A shipped check's name ends with its skill, and a position such as `contains[0]` adds nothing.
  const isLowSignal = lowSignal.some((one) => name === one || name.startsWith(`${one} [`));
  return h("h4",
    statement ? [h("span", statement), h("code", name.replace(/ \S+\[\d+\]$/, ""))] : h("code", name),
    isLowSignal && h("span.badge.low-signal", "low signal: passes without the skill too"));
}

function sideBySide(sides, draw) {
  return h(".sides", sides.map((side, index) =>
    h(`.side.${side.name}`, sides.length > 1 && h("span.which", SIDE_NAMES[side.name]), draw(side, index))));
}

/** The index of the run with most of the searched words and, among those, of one that is `wanted`. */
function bestRun(runs, words, wanted) {
  const merits = runs.map((run) => 2 * wordsFound(run, words) + wanted(run.status));
  return merits.indexOf(Math.max(...merits));
}

class CaseView {
  /** The open case, or null. */
  row = null;
  title = h(".title");
  place = h("span.muted.wide");

  constructor({ onStep, onClose }) {
    const button = (label, sign, onclick) => h("button", { "aria-label": label, title: label, onclick }, sign);
    this.previous = button("Previous case", "↑", () => onStep(-1));
    this.next = button("Next case", "↓", () => onStep(1));
    this.body = h(".sheet", { tabindex: -1 });
    // A disclosure builds its body after this listener has run.
    this.body.addEventListener("toggle", ({ target }) => setTimeout(() => markWords(target, this.words)), true);

    // A drag between the case and the backdrop ends in a click on the dialog too.
    let isOnBackdrop = false;
    this.view = h("dialog", {
      "aria-labelledby": "case-title",
      onclose: () => this.row && !this.view.open && onClose(),
      onpointerdown: (event) => (isOnBackdrop = event.target === this.view),
      onpointerup: (event) => (isOnBackdrop &&= event.target === this.view),
      onclick: (event) => isOnBackdrop && event.target === this.view && onClose(),
    },
    h("header", this.title, h("nav", saveButtons[0], this.place, this.previous, this.next, button("Close", "✕", onClose))),
    this.body);
  }

  /** Opens on the runs that explain most: one that failed, beside a baseline that passed. */
  open(row, { text, hasPrevious, hasNext }, cutRun, words) {
    const detail = detailOf(row);
    this.row = row;
    this.words = words;
    this.chosen = {
      candidate: bestRun(detail.candidate, words, (status) => status !== "passed"),
      baseline: bestRun(detail.baseline, words, (status) => status === (isFailure(row) ? "passed" : "failed")),
    };
    const asked = detail.baseline.findIndex((run) => `${run.number}` === cutRun);
    if (asked >= 0) this.chosen.baseline = asked;

    fill(this.title,
      h("h2", { id: "case-title" }, h("span.muted", row.skill, " / "), h("a", { href: linkTo(row) }, row.case), badge(row.label)),
      h("p.muted", [row.runner, detail.place].filter(Boolean).join(" · ")));
    fill(this.place, text);
    // Not `disabled`, which would drop the focus at the end of the list.
    this.previous.setAttribute("aria-disabled", !hasPrevious);
    this.next.setAttribute("aria-disabled", !hasNext);
    const isStepping = this.view.open && [this.previous, this.next].includes(document.activeElement);
    this.draw();
    if (!this.view.open) this.view.showModal();
    if (!isStepping) this.body.focus();
    this.body.scrollTop = 0;
    this.body.querySelector("mark.found")?.scrollIntoView({ block: "center" });
  }

  close() {
    this.row = null;
    this.view.close();
  }

  draw() {
    const { row, words } = this;
    const detail = detailOf(row);
    const sides = Object.keys(SIDE_NAMES).filter((name) => detail[name].length)
      .map((name) => ({ name, runs: detail[name], run: detail[name][this.chosen[name]] }));
    const part = (title, content) => [content].flat().length > 0 && h("section", h("h3", title), content);
    const startsOpen = ({ diff }) => diff.length < OPEN_DIFF_CHARACTERS || wordsFound(diff, words) > 0;
    fill(this.body,
      part("Finding", (detail.finding ?? []).map(causeView)),
      part("Prompt", detail.prompts.slice(0, 1).map((text) => h(".said.user", text))),
      h(".runs", h(".sides", sides.map((side) => this.sideHeading(side))), row.confirming && h("p.key", shapesKey())),
      part("Checks", checksView(row, sides)),
      part("What changed", diffsFor(row).map((diff) => diffView(diff, startsOpen(diff)))),
      part("Transcript", sideBySide(sides, ({ run }) => transcriptView(run, detail.prompts, words))),
      sides.some(({ run }) => run.commands) && part("Commands", sideBySide(sides, ({ run }) => commandsView(run, words))),
      sides.some(({ run }) => run.files || run.removedFiles) && part("Files", sideBySide(sides, ({ run }) => filesView(run, words))));
    markWords(this.body, words);
  }

  sideHeading({ name, runs, run }) {
    const choose = (index) => {
      this.chosen[name] = index;
      this.draw();
      this.body.querySelector(`.runs .${name} [aria-pressed=true]`).focus();
    };
    const button = (one, index) => {
      const label = `${one.confirming ? "Confirmation run" : "Run"} ${index + 1}: ${one.status}`;
      return h(one.confirming ? "button.confirming" : "button",
        { "aria-pressed": one === run, "aria-label": label, title: label, onclick: () => choose(index) },
        mark(one.status));
    };
    return h(`.side.${name}`,
      h(".picker",
        h("strong", report.baseline || report.coverage ? SIDE_NAMES[name] : "Result"),
        name === "baseline" && h("span.muted", report.baseline),
        runs.length > 1 ? runs.map(button) : mark(run.status)),
      "lacked" in run && h("p", run.lacked ? `Without ${run.lacked}` : "With nothing taken out"),
      h("p.muted", run.confirming && "confirmation run · ", run.figures),
      run.problems?.map((text) => h("p.problem", text)));
  }
}
