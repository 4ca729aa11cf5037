// What one run did. A part that holds any of the searched `words` starts open.

const STEPS_AT_FIRST = 200;

const bytes = (size) => (size < 1000 ? `${size} B` : `${number(Math.round(size / 100) / 10)} kB`);
const block = (text, quotations) =>
  text ? h("pre", { tabindex: text.length > 500 ? 0 : null }, marked(text, quotations)) : h("p.muted", "(empty)");
const labelled = (label, text, quotations) => h(".labelled", h("span.muted", label), block(text, quotations));
const hasAny = (text, quotations) => quotations.some((quotation) => text?.includes(quotation));

/** How many items to draw at first, so that the first with a searched word is among them. */
const enoughToShow = (items, words) =>
  Math.max(STEPS_AT_FIRST, items.findIndex((item) => wordsFound(item, words)) + 1);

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

function callView(call, quotations, words) {
  const brief = call.arguments.map(([name, value]) => `${name}=${value.slice(0, 200)}`).join(", ");
  return disclosure(call.withheld ? "call.withheld" : "call",
    [h("code", call.tool), call.withheld && h("span.badge.regressed", "did not run"),
      call.agent && h("span.badge", call.agent), h("span.brief", brief, call.result && ` → ${call.result.slice(0, 200)}`)],
    () => [call.arguments.map(([name, value]) => labelled(name, value, quotations)), labelled("→ result", call.result, quotations)],
    call.withheld || wordsFound(call, words) > 0);
}

function transcriptView({ steps = [], denials = [], hooks = [], notes = [], quotations }, prompts, words) {
  function stepView(step) {
    if ("tool" in step) return callView(step, quotations, words);
    if ("prompt" in step) return h(".said.user", prompts[step.prompt] ?? `Prompt ${step.prompt + 1}`);
    if ("user" in step) return h(".said.user", step.user);
    if ("remark" in step) return h(".said.remark", marked(step.remark, quotations));
    return h(".said.reply", step.reply ? marked(step.reply, quotations) : h("span.muted", "(empty reply)"));
  }
  const hookView = (hook) =>
    disclosure("call", [h("code", hook.name), h("span.brief", `${hook.event} hook: ${hook.outcome}`)],
      () => [labelled("exit code", `${hook.exit_code ?? ""}`), labelled("stdout", hook.stdout), labelled("stderr", hook.stderr)],
      wordsFound(hook, words) > 0);
  const list = h(".steps");
  return [
    list, inSteps(list, steps, stepView, enoughToShow(steps, words)),
    denials.map((text) => h("p.problem", h("strong", "Denied "), text)),
    hooks.map(hookView),
    notes.map((text) => h("p.muted", text)),
  ];
}

function commandView({ command, exit_code, output, is_fake, stopped }, words) {
  const status = exit_code !== null && h(exit_code ? "span.badge.regressed" : "span.badge", `exit ${exit_code}`);
  return disclosure("call.command",
    [h("code", command.slice(0, 200)), is_fake && h("span.badge", "fake"),
      stopped ? h("span.badge.regressed", "stopped") : status],
    () => [labelled("$", command), labelled("→ output", output)], wordsFound([command, output], words) > 0);
}

function commandsView({ commands = [] }, words) {
  if (!commands.length) return h("p.muted", "None");
  const list = h(".steps");
  return [list, inSteps(list, commands, (one) => commandView(one, words), enoughToShow(commands, words))];
}

function fileView(file, open, quotations, words) {
  const needsText = hasAny(file.text, quotations) || wordsFound(file.text, words) > wordsFound(file.diff, words);
  if (file.diff && !needsText) return fileDiffView(file.path, file.diff, open);
  const summary = [h("code", file.path), h("span.brief", `${file.change}, ${file.kind}, ${bytes(file.size)}`)];
  if (file.image === null && file.text === null) return h(".call.named", summary);
  return disclosure("call", summary, () =>
    file.image
      ? h("img", { src: `data:${file.kind};base64,${file.image}`, alt: file.path })
      : [block(file.text, quotations), file.is_cut && h("p.muted", "The rest is cut."),
        file.diff && fileDiffView(file.path, file.diff, open)], open || needsText);
}

function filesView({ files = [], moreFiles, removedFiles = [], quotations = [] }, words) {
  if (!files.length && !removedFiles.length) return h("p.muted", "None");
  return [
    files.map((file) => fileView(file, files.length <= 2 || wordsFound(file, words) > 0, quotations, words)),
    moreFiles && h("p.muted", moreFiles),
    removedFiles.map((path) => h(".call.named", h("code", path), h("span.brief", "removed"))),
  ];
}
