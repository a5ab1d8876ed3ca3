// A correction says that a column is exogenous, or what to do with one link.
const arrowOf = ({ does, ends }) => ({ confirm: ends, reverse: [ends[1], ends[0]] })[does];

function describe(correction) {
  const [arrow, [a, b]] = [arrowOf(correction), correction.ends];
  if (arrow) return `${arrow[0]} causes ${arrow[1]}`;
  return correction.does === "forbid" ? `No link between ${a} and ${b}` : `Nothing here causes ${a}`;
}

function reachedFrom(start, arrows) {
  const reached = new Set(arrows.filter(([cause]) => cause === start).map(([, effect]) => effect));
  for (const node of reached) for (const [cause, effect] of arrows) if (cause === node) reached.add(effect);
  return reached;
}

// Return the knowledge in force with the corrections applied in turn. Whatever one contradicts gives
// way to it, since a file that contradicts itself is refused; `remarks` says what did.
function corrected(known, corrections) {
  const [lists, remarks] = [structuredClone(known.lists), new Set()];
  const drop = (key, unwanted, remark) => {
    if (remark) for (const item of lists[key].filter(unwanted)) remarks.add(remark(item));
    lists[key] = lists[key].filter((item) => !unwanted(item));
  };
  const is = (a, b) => ([cause, effect]) => cause === a && effect === b;
  const add = (key, ...pair) => lists[key].some(is(...pair)) || lists[key].push(pair);
  const forbid = (a, b) => {
    drop("required", is(a, b));
    add("forbidden", a, b);
  };
  const loseRole = (key, name) => drop(key, (other) => other === name, () => `${name} is no longer listed under "${key}".`);
  for (const correction of corrections) {
    const [arrow, [a, b]] = [arrowOf(correction), correction.ends];
    if (correction.does === "exogenous") {
      drop("required", ([, effect]) => effect === a, ([cause]) => `${cause} → ${a} is no longer required.`);
      loseRole("outcomes", a);
      if (!lists.exogenous.includes(a)) lists.exogenous.push(a);
    } else if (correction.does !== "confirm") forbid(a, b);
    if (correction.does === "forbid") forbid(b, a);
    if (!arrow) continue;
    drop("forbidden", is(...arrow));
    add("required", ...arrow);
    loseRole("exogenous", arrow[1]);
    loseRole("randomized", arrow[1]);
  }
  for (const name of [...lists.outcomes]) {
    const onward = [...reachedFrom(name, lists.required)];
    if (onward.some((effect) => !lists.outcomes.includes(effect))) loseRole("outcomes", name);
  }
  const tierOf = (name) => lists.tiers.findIndex((tier) => tier.includes(name));
  const cycles = [];
  for (const cause of new Set(lists.required.map(([cause]) => cause))) {
    for (const effect of reachedFrom(cause, lists.required)) {
      if (effect === cause) cycles.push(cause);
      if (tierOf(effect) < 0 || tierOf(effect) >= tierOf(cause)) continue;
      lists.tiers = lists.tiers.map((tier) => tier.filter((name) => name !== effect));
      remarks.add(`${effect} leaves its tier, which came before that of ${cause}.`);
    }
  }
  if (cycles.length) remarks.add(`The required arrows form a cycle through ${cycles.join(", ")}. Undo one to save.`);
  // A trait that was found has its name in the next run only if the file defines it.
  const named = new Set(corrections.flatMap(({ ends }) => ends));
  const traits = [...new Map([...known.found.filter(([name]) => named.has(name)), ...known.groups.traits])];
  return { lists, groups: { ...known.groups, traits }, remarks: [...remarks], valid: !cycles.length };
}

function toml({ lists, groups }) {
  const escape = (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const text = (name) => JSON.stringify(name).replace(/[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufeff]/g, escape);
  const value = (item) => (Array.isArray(item) ? `[${item.map(value).join(", ")}]` : text(item));
  const lines = ["# What is known about the graph, for causalgauge's --knowledge."];
  for (const [key, items] of Object.entries(lists)) {
    if (items.length) lines.push(`${key} = [`, ...items.map((item) => `  ${value(item)},`), "]");
  }
  for (const [key, entries] of Object.entries(groups)) {
    if (entries.length) lines.push(`[${key}]`, ...entries.map(([name, items]) => `${text(name)} = ${value(items)}`));
  }
  return `${lines.join("\n")}\n`;
}

function collectCorrections(section) {
  const known = JSON.parse(section.dataset.known);
  // One correction for each link and each column, the latest last.
  const made = new Map();
  const root = (name) => ({ does: "exogenous", ends: [name], key: `column ${name}` });
  const meant = (button) => {
    const position = button.parentElement.dataset.position;
    if (position === undefined) return root(JSON.parse(byId("card").dataset.name ?? "null"));
    return { does: button.dataset.does, ends: known.links[position], key: `#arrow-${Number(position) + 1}` };
  };
  const isMade = ({ key, does }) => made.get(key)?.does === does;
  const refresh = () => {
    for (const button of all("button[data-does]")) button.setAttribute("aria-pressed", isMade(meant(button)));
    for (const edge of all(".canvas a")) edge.classList.toggle("corrected", made.has(edge.getAttribute("href")));
    const item = (correction) => {
      const undo = element("button", { class: "screen", "aria-label": `Undo: ${describe(correction)}` }, "Undo");
      undo.addEventListener("click", () => {
        toggle(correction);
        section.focus({ preventScroll: true });
      });
      return element("li", {}, element("bdi", {}, describe(correction)), " ", undo);
    };
    byId("made").replaceChildren(...[...made.values()].map(item));
    const knowledge = corrected(known, [...made.values()]);
    byId("clashes").replaceChildren(...knowledge.remarks.map((remark) => element("p", {}, remark)));
    byId("clashes").hidden = !knowledge.remarks.length;
    byId("file").textContent = toml(knowledge);
    byId("save").disabled = !knowledge.valid;
    byId("rerun").hidden = byId("pending").hidden = !made.size;
    byId("pending").textContent = `${made.size} correction${made.size > 1 ? "s" : ""}: review and save`;
    section.classList.toggle("used", made.size > 0);
  };
  const toggle = (correction) => {
    const undone = isMade(correction);
    made.delete(correction.key);
    if (!undone) made.set(correction.key, correction);
    refresh();
  };
  document.addEventListener("click", (event) => {
    const button = event.target.closest("button[data-does]");
    if (button) toggle(meant(button));
  });
  byId("card").addEventListener("filled", () => {
    const button = byId("card").querySelector("[data-does]");
    button.hidden = !known.nodes.includes(meant(button).ends[0]);
    button.setAttribute("aria-pressed", isMade(meant(button)));
  });
  byId("add-root").addEventListener("click", () => {
    const correction = root(known.nodes[byId("root").selectedIndex]);
    if (!isMade(correction)) toggle(correction);
  });
  byId("save").addEventListener("click", () => {
    const href = URL.createObjectURL(new Blob([byId("file").textContent], { type: "application/toml" }));
    element("a", { href, download: section.dataset.file }).click();
  });
}

whenReady(() => byId("corrections") && collectCorrections(byId("corrections")));
