// The address holds the filters and the open case, so that a reload or a link shows the same.

const linkTo = ({ skill, case: name, runner }) => `#${new URLSearchParams({ skill, case: name, runner })}`;
const keysOf = (hash) => new URLSearchParams(hash.slice(1));

const filtersIn = (keys) => ({
  search: keys.get("search") ?? "",
  failures: keys.has("failures"),
  skills: keys.getAll("only"),
  order: keys.get("order") ?? "",
});

/** The address of these filters, with the case that `link` names open over them. */
function addressOf({ search, failures, skills, order }, link = "") {
  const keys = keysOf(link);
  if (search) keys.set("search", search);
  if (failures) keys.set("failures", 1);
  for (const skill of skills) keys.append("only", skill);
  if (order) keys.set("order", order);
  const fragment = keys.toString();
  return location.href.split("#")[0] + (fragment && `#${fragment}`);
}

const rowNamedIn = (keys) =>
  report.rows.find((row) =>
    row.skill === keys.get("skill") && row.case === keys.get("case") &&
    row.runner === (keys.get("runner") ?? row.runner));
