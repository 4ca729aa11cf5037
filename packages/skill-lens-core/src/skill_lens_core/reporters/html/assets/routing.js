// The mistakes come first, and then the matrix. A mistake links to a case that shows it.

const LEVEL_HEADINGS_UP_TO = 7;

function routingView({ sentences, mistakes, matrix, skills }) {
  const link = ({ text, href, example }) => h("a", { href, title: `Such as: ${example}` }, text);
  const mistakeCell = (cell) => (cell.href ? h("td.example", link(cell)) : h("td", cell));
  function matrixCell(cell) {
    if (cell.href) return h("td.wrong", link(cell));
    return h(cell === "·" ? "td.muted" : "td.right", cell);
  }
  const panel = (kind, title, remark, table) =>
    h(`figure.${kind}`, h("figcaption", h("h3", title), h("span.muted", remark)), table);
  const isWide = matrix[0]?.length > LEVEL_HEADINGS_UP_TO;
  return section("Routing",
    sentences.length > 0 && h("ul.sentences", sentences.map((text) => h("li", sentence(text)))),
    h(".routing",
      mistakes.length > 0 && panel("mistakes", "Mistakes", "the commonest first", tableView(mistakes, mistakeCell)),
      matrix.length > 0 &&
        panel(isWide ? "matrix.upright" : "matrix", "Where each prompt went", "runs; a red cell opens an example",
          tableView(matrix, matrixCell)),
      panel("shares", "Each skill", "recall is the share of its prompts that it took; precision, the share of what it took that was its own",
        tableView(skills))));
}
