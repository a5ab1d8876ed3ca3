function makeSortable(table) {
  const body = table.tBodies[0];
  for (const heading of all("thead th", table)) {
    heading.addEventListener("click", () => {
      const numeric = heading.classList.contains("number");
      const before = heading.getAttribute("aria-sort");
      const descending = before ? before === "ascending" : numeric;
      const compare = (...rows) => {
        const [a, b] = rows.map((row) => row.cells[heading.cellIndex]);
        if (!numeric) return a.textContent.localeCompare(b.textContent, undefined, { numeric: true });
        return Number(a.dataset.value) - Number(b.dataset.value) || 0;
      };
      body.append(...[...body.rows].sort((a, b) => (descending ? compare(b, a) : compare(a, b))));
      for (const other of all("thead th", table)) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    });
  }
}

// A list shows one of its panels at a time. If the address names a panel, it is the one shown.
function showOnePanel(list) {
  const ids = new Set(all("option", list).map((option) => option.value));
  const first = list.value;
  let shown = first;
  const show = (id) => {
    byId(shown).classList.remove("chosen");
    byId(id).classList.add("chosen");
    list.value = shown = id;
  };
  const follow = (hash) => {
    const id = hash.slice(1);
    if (!hash) show(first);
    if (!ids.has(id)) return;
    show(id);
    byId(id).focus({ preventScroll: true });
    byId(id).scrollIntoView();
  };
  list.addEventListener("change", () => {
    show(list.value);
    history.replaceState(null, "", `#${shown}`);
  });
  // Following a link to the address that is already there raises no event.
  document.addEventListener("click", (event) => {
    const hash = event.target.closest("a[href^='#']")?.getAttribute("href");
    if (hash && ids.has(hash.slice(1))) show(hash.slice(1));
  });
  window.addEventListener("hashchange", () => follow(location.hash));
  follow(location.hash);
  show(shown);
}

function stepThrough(list) {
  for (const [id, by] of [["previous", -1], ["next", 1]]) {
    byId(id).addEventListener("click", () => {
      list.selectedIndex = (list.selectedIndex + by + list.length) % list.length;
      list.dispatchEvent(new Event("change"));
    });
  }
}

// Two sliders hide the weaker and the less sure links, in the graphs and in the table.
function filterLinks() {
  const rows = all("#arrows tr[data-link]");
  const [bits, probability] = [byId("least-bits"), byId("least-probability")];
  const strongest = Math.max(...rows.map((row) => Number(row.dataset.bits)).filter(Number.isFinite));
  const stops = [0, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.75, 1, 1.25, 1.5, 2, 3, 5];
  if (bits) bits.max = Math.max(stops.filter((stop) => stop <= strongest).length - 1, 1);
  const describe = (slider, text) => {
    slider?.setAttribute("aria-valuetext", text);
    if (slider) byId(`${slider.id}-text`).textContent = text;
  };
  const apply = () => {
    const [least, sure] = [stops[bits?.value ?? 0], Number(probability?.value ?? 0)];
    describe(bits, `${least} bits`);
    describe(probability, `${sure}%`);
    // A link without a number is never below a limit.
    for (const row of rows) row.hidden = Number(row.dataset.bits) < least || 100 * row.dataset.probability < sure - 1e-9;
    const gone = new Set(rows.filter((row) => row.hidden).map((row) => `#${row.dataset.link}`));
    for (const edge of all(".canvas a")) edge.classList.toggle("gone", gone.has(edge.getAttribute("href")));
    const limits = [least && `under ${least} bits`, sure && `less than ${sure}% likely`].filter(Boolean);
    const text = `${gone.size} of ${rows.length} links are hidden, as ${limits.join(" or ")}.`;
    for (const note of all(".filtered")) note.textContent = gone.size ? text : "";
  };
  for (const slider of [bits, probability]) slider?.addEventListener("input", apply);
  apply();
}

whenReady(() => {
  all("table.sortable").forEach(makeSortable);
  if (!byId("choice")) return;
  all("#choice, #outcome").forEach(showOnePanel);
  stepThrough(byId("choice"));
  filterLinks();
});
