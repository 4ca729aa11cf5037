// Finding words in a case, and showing where they are.

const SNIPPET_BEFORE = 30;
const SNIPPET_AFTER = 120;

// These hold words of ours, which would match in every case, or copies of what is shown elsewhere.
const UNSEARCHED = new Set(["status", "figures", "image", "kind", "change", "judged", "judged_id", "quotations", "lowSignal"]);
const PARTS_OF_A_RUN = { steps: "transcript", checks: "checks", commands: "commands", files: "files" };

const wordsIn = (search) => search.toLowerCase().split(/\s+/).filter(Boolean);
const patternOf = (words) =>
  new RegExp(`(${words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|")})`, "i");

function textsIn(value, found = []) {
  if (typeof value === "string") found.push(value);
  else for (const key in value) if (!UNSEARCHED.has(key)) textsIn(value[key], found);
  return found;
}

const searchable = (value) => textsIn(value).join("\n").toLowerCase();
const titleOf = (row) => [row.skill, row.case, row.runner, row.label];

/** How many of the words stand anywhere in a value. */
function wordsFound(value, words) {
  const text = words.length ? searchable(value) : "";
  return words.filter((word) => text.includes(word)).length;
}

const diffBySkill = new Map(report.diffs.map((diff) => [diff.skill_name, diff]));

/** The diff of the case's own skill, and those of the skills that its runs loaded. */
function diffsFor(row) {
  if (!diffBySkill.size) return [];
  const { candidate, baseline } = detailOf(row);
  const loaded = [...candidate, ...baseline].flatMap((run) => run.steps ?? []).map((step) => step.loads);
  return [...new Set([row.skill, ...loaded])].map((skill) => diffBySkill.get(skill)).filter(Boolean);
}

function hasWords(row, words) {
  row.text ??= searchable([titleOf(row), detailOf(row)]);
  // Many cases share a diff, so it is not copied into the text of each.
  row.diffs ??= diffsFor(row);
  const isInADiff = (word) => row.diffs.some((diff) => (diff.text ??= diff.diff.toLowerCase()).includes(word));
  return words.every((word) => row.text.includes(word) || isInADiff(word));
}

/** Each part of a case that a search reads, with its name. */
function* partsOf(row) {
  const detail = detailOf(row);
  yield ["the prompt", detail.prompts];
  for (const side of ["candidate", "baseline"]) {
    const whose = side === "candidate" ? "the" : report.coverage ? "a cut run's" : "the baseline's";
    for (const run of detail[side]) {
      for (const [key, name] of Object.entries(PARTS_OF_A_RUN)) yield [`${whose} ${name}`, run[key]];
    }
  }
  for (const diff of diffsFor(row)) yield [`the diff of ${diff.skill_name}`, diff.diff];
  yield ["its details", detail];
}

/** A line on where the first word stands that the case's title does not have. */
function matchView(row, words) {
  const title = searchable(titleOf(row));
  const word = words.find((one) => !title.includes(one));
  if (!word) return null;
  for (const [name, part] of partsOf(row)) {
    const text = textsIn(part).find((one) => one.toLowerCase().includes(word));
    if (!text) continue;
    const at = text.toLowerCase().indexOf(word);
    const start = Math.max(at - SNIPPET_BEFORE, 0);
    return h(".why.match", `In ${name}: `, start > 0 && "…", h("span", text.slice(start, at + SNIPPET_AFTER)));
  }
}

/** Wrap each of the words in a `mark`, wherever it stands in the element's text. */
function markWords(element, words) {
  if (!words.length) return;
  const pattern = patternOf(words);
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  for (const node of nodes) {
    if (!pattern.test(node.data) || node.parentElement.closest("mark.found, h3, .which, .picker")) continue;
    // One wrapper, since the pieces would each become an item of a flexible box.
    node.replaceWith(h("bdi", { dir: "ltr" }, node.data.split(pattern).map((part, n) => (n % 2 ? h("mark.found", part) : part))));
  }
}
