// Unified diffs. The line numbers are drawn by the style sheet, so that copying leaves them out.

const HUNK_HEADER = /^@@ -(\d+)\S* \+(\d+)/;

const diffView = ({ skill_name, diff }, open) => fileDiffView(`${skill_name}/SKILL.md`, diff, open);

function fileDiffView(path, diff, open) {
  const lines = diff.replace(/\n$/, "").split("\n");
  const total = (sign) => `${sign}${lines.filter((text) => text[0] === sign).length}`;
  return disclosure("diff",
    [h("code", path), h("span.better", total("+")), h("span.worse", total("-"))],
    () => h(HUNK_HEADER.test(diff) ? "pre.numbered" : "pre", diffLines(lines)), open);
}

function diffLines(lines) {
  // A report from an earlier version has a bare `@@`, and so no numbers.
  let before, now;
  return lines.map((text, n) => {
    if (text.startsWith("@@")) {
      [, before, now] = text.match(HUNK_HEADER) ?? [];
      return n > 0 && h("hr");
    }
    const tag = { "+": "ins", "-": "del" }[text[0]] ?? "span";
    const numbers = {};
    if (before !== undefined && tag !== "ins") numbers["data-before"] = before++;
    if (now !== undefined && tag !== "del") numbers["data-now"] = now++;
    return h(tag, numbers, text.slice(1) || " ");
  });
}
