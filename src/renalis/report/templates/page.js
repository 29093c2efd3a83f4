const order = new Intl.Collator("en", { numeric: true });
const valueOf = (cell) => cell.dataset.value ?? (cell.firstChild?.textContent ?? "").trim();
const isGap = (value) => value === "" || value === "–";
const compare = (a, b) => (isNaN(a) || isNaN(b) ? order.compare(a, b) : a - b);

for (const heading of document.querySelectorAll("thead th:not(:empty)")) {
  const body = heading.closest("table").tBodies[0];
  const button = document.createElement("button");
  button.append(...heading.childNodes);
  heading.append(button);
  button.onclick = () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.children) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const rows = [...body.rows].map((row) => [valueOf(row.cells[heading.cellIndex]), row]);
    rows.sort(([a], [b]) => isGap(a) - isGap(b) || sign * compare(a, b));
    body.append(...rows.map(([, row]) => row));
  };
}

for (const table of document.querySelectorAll("table")) {
  const rows = [...table.tBodies[0].rows];
  if (rows.length < 10 && !table.closest(".long")) continue;
  const filter = Object.assign(document.createElement("input"), { type: "search", placeholder: "Filter by any words" });
  filter.ariaLabel = "Filter the table";
  table.parentNode.before(filter);
  filter.oninput = () => {
    const words = filter.value.toLowerCase().split(/\s+/);
    for (const row of rows) {
      const text = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
      row.hidden = !words.every((word) => text.includes(word));
      if (row.dataset.sample) document.getElementById(row.dataset.sample).hidden = row.hidden;
    }
  };
}

const openTarget = () => document.querySelector("details:target")?.setAttribute("open", "");
addEventListener("hashchange", openTarget);
openTarget();
