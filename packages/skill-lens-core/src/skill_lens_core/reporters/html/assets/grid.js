// The list of cases, with its filters and the reader's place in it.

const ROWS_AT_FIRST = 100;

class Grid {
  filters = filtersIn(keysOf(""));
  /** The row that last had the focus. */
  current = null;
  skillNames = [...new Set(report.rows.map((row) => row.skill))].sort();

  search = h("input", {
    type: "search", placeholder: "Search cases, runs and diffs", "aria-label": "Search",
    oninput: () => this.filter({ search: this.search.value }),
  });
  skill = h("select", {
    "aria-label": "Skill",
    onchange: () => this.filter({ skills: this.skillChoices[this.skill.selectedIndex] }),
  });
  failuresOnly = h("input", { type: "checkbox", onchange: () => this.filter({ failures: this.failuresOnly.checked }) });
  order = h("select", { "aria-label": "Order", onchange: () => this.filter({ order: this.order.value }) },
    [...ORDERS].map(([value, { name }]) => h("option", { value }, name)));
  tally = h("span.tally.muted", { role: "status" });
  toolbar = h(".toolbar", { onkeydown: (event) => this.leaveToolbar(event) },
    h("h2", "Cases"), this.tally, this.search, this.skill, h("label", this.failuresOnly, "Failures only"), this.order);
  list = h("div", { onfocusin: () => (this.current = this.focused() ?? this.current) });
  view = h("section.cases", this.toolbar, keyView(), this.list);

  constructor(onFilter) {
    this.onFilter = onFilter;
  }

  /** Change some filters. A focused row keeps its place, and otherwise the results start in view. */
  filter(changes) {
    const focused = this.focused();
    const onwards = this.isInView(focused) ? this.rows.slice(this.rows.indexOf(focused)) : [];
    this.show({ ...this.filters, ...changes });
    this.onFilter();
    const listed = new Set(this.rows);
    this.current = null;
    if (onwards.length) this.focus(onwards.find((row) => listed.has(row)) ?? this.rows.at(-1));
    else if (this.view.getBoundingClientRect().top < 0) this.scrollToStart();
  }

  /** Show these cases and no others, for a reader who is elsewhere on the page. */
  jumpTo(filters) {
    this.filter({ ...filtersIn(keysOf("")), order: this.filters.order, ...filters });
    this.scrollToStart();
    this.focus(this.rows[0]);
  }

  scrollToStart() {
    scrollBy(0, this.view.getBoundingClientRect().top);
  }

  show(filters) {
    if (!ORDERS.has(filters.order)) filters.order = "";
    if (this.rows && addressOf(filters) === addressOf(this.filters)) return;
    this.filters = filters;
    this.words = wordsIn(filters.search);
    this.rows = report.rows
      .filter((row) => !filters.skills.length || filters.skills.includes(row.skill))
      .filter((row) => !filters.failures || isFailure(row))
      .filter((row) => !this.words.length || hasWords(row, this.words))
      .sort(ORDERS.get(filters.order).compare);
    this.drawToolbar();
    this.drawRows();
  }

  drawToolbar() {
    const { search, failures, skills, order } = this.filters;
    if (this.search.value !== search) this.search.value = search;
    this.failuresOnly.checked = failures;
    this.order.value = order;
    const some = this.rows.length < report.rows.length ? `${number(this.rows.length)} of ` : "";
    fill(this.tally, some + number(report.rows.length));

    // A point of the plot, or a link, can ask for skills that are not one entry of the menu.
    const isChosen = (choice) => JSON.stringify(choice) === JSON.stringify(skills);
    this.skillChoices = [[], ...this.skillNames.map((name) => [name])];
    if (!this.skillChoices.some(isChosen)) this.skillChoices.push(skills);
    const label = (choice) => (choice.length === 1 ? choice[0] : `${choice.length || "All"} skills`);
    fill(this.skill, this.skillChoices.map((choice) => h("option", label(choice))));
    this.skill.selectedIndex = this.skillChoices.findIndex(isChosen);
    this.skill.hidden = this.skillChoices.length <= 2 && !skills.length;
  }

  drawRows() {
    const order = ORDERS.get(this.filters.order);
    const body = h("tbody");
    this.more = inSteps(body, this.rows, (row) => rowView(row, this.words, order), ROWS_AT_FIRST);
    if (this.rows.length) return fill(this.list, h("table.grid", columnsView(), body), this.more);
    const showAll = h("a.link", { href: "#" }, "Show them all.");
    fill(this.list, h("p.empty", report.rows.length ? ["No case matches. ", showAll] : "No case ran."));
  }

  leaveToolbar(event) {
    const isDone = event.key === "Escape" || (event.key === "Enter" && event.target === this.search);
    if (!isDone || event.isComposing) return;
    event.preventDefault();
    event.target.blur();
    this.step(0);
  }

  /** Move the focus by some rows. If the reader has scrolled away, it starts where they now are. */
  step(by) {
    if (this.isInView(this.current)) return this.focus(this.beside(this.current, by) ?? this.current);
    const drawn = this.rows.slice(0, this.list.querySelectorAll("tbody tr").length);
    const top = this.topOfView();
    this.focus(drawn.find((row) => this.linkOf(row).getBoundingClientRect().top >= top) ?? drawn.at(-1));
  }

  /** The row `step` places from this one, in the order shown. */
  beside(row, step) {
    return this.rows[this.rows.indexOf(row) + step];
  }

  topOfView() {
    return Math.max(this.toolbar.getBoundingClientRect().bottom, 0);
  }

  isInView(row) {
    const box = row && this.linkOf(row)?.closest("tr").getBoundingClientRect();
    return Boolean(box) && box.bottom > this.topOfView() && box.top < innerHeight;
  }

  linkOf(row) {
    return document.getElementById(`row-${row.index}`);
  }

  focused() {
    return report.rows[document.activeElement.id.match(/^row-(\d+)$/)?.[1]];
  }

  focus(row) {
    if (!this.rows.includes(row)) return;
    while (!this.linkOf(row)) this.more.click();
    this.linkOf(row).focus({ preventScroll: true });
    this.linkOf(row).closest("tr").scrollIntoView({ block: "nearest" });
  }
}
