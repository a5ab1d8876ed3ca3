const endsOf = (mark) => JSON.parse(mark.dataset.nodes);

// Thin lines and small boxes are hard to hit, so each gets a larger, invisible twin.
function widenTargets(canvas) {
  for (const shape of all("a > path[stroke]:first-of-type, g[data-nodes] > rect", canvas)) {
    const twin = shape.cloneNode();
    twin.setAttribute("class", "target");
    shape.before(twin);
  }
}

// The card of the chosen variable lists its links, which is how a keyboard reaches them.
function fillCard(name, edges) {
  const card = byId("card");
  card.hidden = name === undefined;
  if (card.hidden) return;
  card.dataset.name = JSON.stringify(name);
  card.querySelector("bdi").textContent = name;
  const outcome = all(".outcome").find((panel) => JSON.parse(panel.dataset.node)[0] === name);
  byId("card-drivers").hidden = !outcome;
  byId("card-drivers").href = `#${outcome?.id}`;
  const hashes = new Set(edges.map((edge) => edge.getAttribute("href")));
  const links = all("#choice option")
    .filter((option) => hashes.has(`#${option.value}`))
    .map((option) => element("a", { href: `#${option.value}` }, option.text));
  card.querySelector("p").replaceChildren(...(links.length ? links : ["No link to it is drawn."]));
  card.dispatchEvent(new Event("filled"));
}

// A chosen variable keeps its links and neighbours, and the rest of the graph fades.
function exploreGraph(canvas) {
  const [nodes, edges] = [all("g[data-nodes]", canvas), all("a[data-nodes]", canvas)];
  const nameOf = (node) => node && endsOf(node)[0];
  let lit;
  const light = (node) => {
    lit = node ?? undefined;
    const name = nameOf(lit);
    const near = edges.filter((edge) => !lit || endsOf(edge).includes(name));
    const [kept, neighbours] = [new Set(near), new Set([name, ...near.flatMap(endsOf)])];
    for (const edge of edges) edge.classList.toggle("dim", !kept.has(edge));
    for (const other of nodes) {
      other.classList.toggle("dim", Boolean(lit) && !neighbours.has(nameOf(other)));
      other.classList.toggle("lit", other === lit);
      other.setAttribute("aria-pressed", other === lit);
    }
    fillCard(name, near);
  };
  const close = () => {
    lit?.focus();
    light();
  };
  for (const node of nodes) {
    for (const [name, value] of [["tabindex", 0], ["role", "button"], ["aria-pressed", false]]) node.setAttribute(name, value);
  }
  canvas.addEventListener("click", (event) => {
    if (!event.target.closest("a")) light(event.target.closest("g[data-nodes]:not(.lit)"));
  });
  canvas.addEventListener("keydown", (event) => {
    if (!["Enter", " "].includes(event.key) || !nodes.includes(event.target)) return;
    event.preventDefault();
    light(event.target === lit ? undefined : event.target);
    if (lit) byId("card").focus({ preventScroll: true });
  });
  byId("graph").addEventListener("keydown", (event) => event.key === "Escape" && close());
  byId("card-close").addEventListener("click", close);

  // Enter goes on to the next match.
  const find = (onward) => {
    const wanted = byId("find").value.trim().toLowerCase();
    const matches = nodes.filter((node) => wanted && nameOf(node).toLowerCase().includes(wanted));
    const exact = matches.findIndex((node) => nameOf(node).toLowerCase() === wanted);
    const place = onward ? (matches.indexOf(lit) + 1) % matches.length : Math.max(exact, 0);
    light(matches[place]);
    const more = matches.length > 1 ? `${place + 1} of ${matches.length}; Enter for the next` : "";
    byId("found").textContent = wanted && !lit ? "No such variable is drawn" : more;
    lit?.scrollIntoView({ block: "center", inline: "center" });
  };
  byId("find").addEventListener("input", () => find(false));
  byId("find").addEventListener("keydown", (event) => event.key === "Enter" && find(true));
}

// A graph larger than its frame starts at its middle, and zooms about what is in view.
function makeZoomable(canvas) {
  const lookAt = (x, y) =>
    canvas.scrollTo(x * canvas.scrollWidth - canvas.clientWidth / 2, y * canvas.scrollHeight - canvas.clientHeight / 2);
  lookAt(0.5, 0.5);
  let zoom = 1;
  const zoomBy = (factor) => {
    const x = (canvas.scrollLeft + canvas.clientWidth / 2) / canvas.scrollWidth;
    const y = (canvas.scrollTop + canvas.clientHeight / 2) / canvas.scrollHeight;
    zoom = Math.min(Math.max(zoom * factor, 0.1), 5);
    canvas.style.setProperty("--zoom", zoom);
    lookAt(x, y);
  };
  byId("zoom-in").addEventListener("click", () => zoomBy(1.3));
  byId("zoom-out").addEventListener("click", () => zoomBy(1 / 1.3));
}

whenReady(() => {
  all(".canvas").forEach(widenTargets);
  if (!byId("find")) return;
  const canvas = document.querySelector("#graph .canvas");
  exploreGraph(canvas);
  makeZoomable(canvas);
});
