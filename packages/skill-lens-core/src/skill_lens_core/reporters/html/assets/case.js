const ARM_NAMES = report.coverage
  ? { candidate: "Whole skill", baseline: "With a cut" }
  : { candidate: "Candidate", baseline: "Baseline" };
const STEPS_AT_FIRST = 200;

const bytes = (size) => (size < 1000 ? `${size} B` : `${number(Math.round(size / 100) / 10)} kB`);
const block = (text, quotations) =>
  text ? h("pre", { tabindex: text.length > 500 ? 0 : null }, marked(text, quotations)) : h("p.muted", "(empty)");
const labelled = (label, text, quotations) => h(".labelled", h("span.muted", label), block(text, quotations));
const hasAny = (text, quotations) => quotations.some((quotation) => text?.includes(quotation));

/** The text, with each passage that the judge quoted marked where it first stands. */
function marked(text, quotations = []) {
  const spans = quotations.map((quotation) => [text.indexOf(quotation), quotation.length]);
  const pieces = [];
  let shown = 0;
  for (const [start, length] of spans.filter(([start]) => start >= 0).sort((a, b) => a[0] - b[0])) {
    if (start + length <= shown) continue;
    const from = Math.max(start, shown);
    pieces.push(text.slice(shown, from), h("mark", { title: "Quoted by the judge" }, text.slice(from, start + length)));
    shown = start + length;
  }
  return [pieces, text.slice(shown)];
}

function callView(call, quotations) {
  const brief = call.arguments.map(([name, value]) => `${name}=${value.slice(0, 200)}`).join(", ");
  return disclosure(call.withheld ? "call.withheld" : "call",
    [h("code", call.tool), call.withheld && h("span.badge.regressed", "did not run"),
      call.agent && h("span.badge", call.agent), h("span.brief", brief, call.result && ` → ${call.result.slice(0, 200)}`)],
    () => [call.arguments.map(([name, value]) => labelled(name, value, quotations)), labelled("→ result", call.result, quotations)],
    call.withheld);
}

function transcriptView({ steps = [], denials = [], hooks = [], notes = [], quotations }, prompts) {
  function stepView(step) {
    if ("tool" in step) return callView(step, quotations);
    if ("prompt" in step) return h(".said.user", prompts[step.prompt] ?? `Prompt ${step.prompt + 1}`);
    if ("user" in step) return h(".said.user", step.user);
    if ("remark" in step) return h(".said.remark", marked(step.remark, quotations));
    return h(".said.reply", step.reply ? marked(step.reply, quotations) : h("span.muted", "(empty reply)"));
  }
  const hookView = (hook) =>
    disclosure("call", [h("code", hook.name), h("span.brief", `${hook.event} hook: ${hook.outcome}`)],
      () => [labelled("exit code", `${hook.exit_code ?? ""}`), labelled("stdout", hook.stdout), labelled("stderr", hook.stderr)]);
  const list = h(".steps");
  return [
    list, inSteps(list, steps, stepView, STEPS_AT_FIRST),
    denials.map((text) => h("p.problem", h("strong", "Denied "), text)),
    hooks.map(hookView),
    notes.map((text) => h("p.muted", text)),
  ];
}

function commandView({ command, exit_code, output, is_fake, stopped }) {
  const status = exit_code !== null && h(exit_code ? "span.badge.regressed" : "span.badge", `exit ${exit_code}`);
  return disclosure("call.command",
    [h("code", command.slice(0, 200)), is_fake && h("span.badge", "fake"),
      stopped ? h("span.badge.regressed", "stopped") : status],
    () => [labelled("$", command), labelled("→ output", output)]);
}

function commandsView({ commands = [] }) {
  if (!commands.length) return h("p.muted", "None");
  const list = h(".steps");
  return [list, inSteps(list, commands, commandView, STEPS_AT_FIRST)];
}

function fileView(file, open, quotations) {
  const isQuoted = hasAny(file.text, quotations);
  if (file.diff && !isQuoted) return fileDiffView(file.path, file.diff, open);
  const summary = [h("code", file.path), h("span.brief", `${file.change}, ${file.kind}, ${bytes(file.size)}`)];
  if (file.image === null && file.text === null) return h(".call.named", summary);
  return disclosure("call", summary, () =>
    file.image
      ? h("img", { src: `data:${file.kind};base64,${file.image}`, alt: file.path })
      : [block(file.text, quotations), file.is_cut && h("p.muted", "The rest is cut."),
        file.diff && fileDiffView(file.path, file.diff, open)], open || isQuoted);
}

function filesView({ files = [], moreFiles, removedFiles = [], quotations = [] }) {
  if (!files.length && !removedFiles.length) return h("p.muted", "None");
  return [
    files.map((file) => fileView(file, files.length <= 2, quotations)),
    moreFiles && h("p.muted", moreFiles),
    removedFiles.map((path) => h(".call.named", h("code", path), h("span.brief", "removed"))),
  ];
}

/** One row for each check, with the arms aligned and the candidate's failures first. */
function checksView(row, arms) {
  const checks = new Map();
  arms.forEach(({ run }, side) => {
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
    h(".check",
      h("h4", check.statement && h("span", check.statement), h("code", check.name)),
      sideBySide(arms, ({ run }, side) => result(check.sides[side], run))));
}

function sideBySide(arms, draw) {
  return h(".sides", arms.map((arm, side) =>
    h(`.side.${arm.name}`, arms.length > 1 && h("span.which", ARM_NAMES[arm.name]), draw(arm, side))));
}

/** Its own skill's, and those of the skills that its runs loaded. */
function diffsFor(row, arms) {
  const loaded = arms.flatMap(({ run }) => run.steps ?? []).map((step) => step.loads);
  return report.diffs.filter(({ skill_name }) => skill_name === row.skill || loaded.includes(skill_name));
}

class CaseView {
  row = null;

  constructor({ onStep, onClose }) {
    this.onStep = onStep;
    this.view = h("dialog", {
      "aria-labelledby": "case-title",
      onclose: () => !this.view.open && onClose(this.row),
      onclick: (event) => event.target === this.view && this.view.close(),
    });
  }

  /** Opens on the runs that explain most: one that failed, beside a baseline that passed. */
  open(row, place, cutRun) {
    const detail = detailOf(row);
    const first = (name, test) => Math.max(detail[name].findIndex((run) => test(run.status)), 0);
    this.row = row;
    this.chosen = {
      candidate: first("candidate", (status) => status !== "passed"),
      baseline: first("baseline", (status) => status === (isFailure(row) ? "passed" : "failed")),
    };
    const asked = detail.baseline.findIndex((run) => `${run.number}` === cutRun);
    if (asked >= 0) this.chosen.baseline = asked;
    this.body = h(".sheet", { tabindex: -1 });
    fill(this.view, this.heading(row, detail, place), this.body);
    this.draw();
    if (!this.view.open) this.view.showModal();
    this.body.focus();
  }

  heading(row, detail, { text, hasPrevious, hasNext }) {
    const button = (label, sign, onclick, enabled = true) =>
      h("button", { "aria-label": label, title: label, onclick, disabled: enabled ? null : "" }, sign);
    return h("header",
      h(".title",
        h("h2", { id: "case-title" }, h("span.muted", row.skill, " / "), h("a", { href: linkTo(row) }, row.case), badge(row.label)),
        h("p.muted", [row.runner, detail.place].filter(Boolean).join(" · "))),
      h("nav", saveButtons[0], h("span.muted.wide", text),
        button("Previous case", "↑", () => this.onStep(-1), hasPrevious),
        button("Next case", "↓", () => this.onStep(1), hasNext),
        button("Close", "✕", () => this.view.close())));
  }

  draw() {
    const detail = detailOf(this.row);
    const arms = Object.keys(ARM_NAMES).filter((name) => detail[name].length)
      .map((name) => ({ name, runs: detail[name], run: detail[name][this.chosen[name]] }));
    const part = (title, content) => [content].flat().length > 0 && h("section", h("h3", title), content);
    fill(this.body,
      part("Prompt", detail.prompts.slice(0, 1).map((text) => h(".said.user", text))),
      h(".sides.runs", arms.map((arm) => this.armHeading(arm))),
      part("Checks", checksView(this.row, arms)),
      part("What changed", diffsFor(this.row, arms).map((diff) => diffView(diff, diff.diff.length < 3000))),
      part("Transcript", sideBySide(arms, ({ run }) => transcriptView(run, detail.prompts))),
      arms.some(({ run }) => run.commands) && part("Commands", sideBySide(arms, ({ run }) => commandsView(run))),
      arms.some(({ run }) => run.files || run.removedFiles) && part("Files", sideBySide(arms, ({ run }) => filesView(run))));
  }

  armHeading({ name, runs, run }) {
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
        h("strong", report.baseline || report.coverage ? ARM_NAMES[name] : "Result"),
        name === "baseline" && h("span.muted", report.baseline),
        runs.length > 1 ? runs.map(button) : mark(run.status)),
      "lacked" in run && h("p", run.lacked ? `Without ${run.lacked}` : "With nothing taken out"),
      h("p.muted", run.confirming && "confirmation run · ", run.figures),
      run.problems?.map((text) => h("p.problem", text)));
  }
}
