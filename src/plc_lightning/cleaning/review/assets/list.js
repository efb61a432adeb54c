// An item is a place in the data's arrays. Only one page of items is in the document at a time.
const PAGE = 50;
const VIEWS = { corrected: "Corrected", uncertain: "Doubted, left as given", unlabelled: "Unlabelled" };
const filters = Object.fromEntries(["show", "given", "suggested", "undecided", "doubtful"].map((id) => [id, byId(id)]));
const allItems = [...data.row.keys()];
const itemsOf = (view) => allItems.filter((item) => data.statuses[data.status[item]] === view);
const undoSteps = [];
let items = [];
let cursor = 0;

function content(item) {
  if (data.shows === "columns") {
    const pair = ([name, cells]) => element("div", {}, element("dt", {}, name), element("dd", {}, cells[item] || "–"));
    return element("dl", { className: "values" }, ...data.columns.map(pair));
  }
  return element("p", { className: data.shows === "text" ? "text" : "quiet path", dir: "auto" }, data.columns[0][1][item]);
}

function card(item, place) {
  const [given, suggested, decided] = [data.given[item], data.suggested[item], decisionOf(item)];
  const verdict = decided === undefined ? "" : decided === suggested ? "accepted" : decided === given ? "rejected" : "other";
  const label = (number, className) => element("bdi", { className: `label ${className}` }, data.classes[number] ?? "no label");
  const button = (text, action, name) =>
    element("button", { className: name, ariaPressed: verdict === name, onclick: () => action(place) }, text);
  const change = element("p", { className: "change" }, label(given, "given"), "→", label(suggested, "suggested"));
  if (verdict === "other") change.append("→", label(decided, "picked"));
  const percent = Math.floor(1000 * data.confidence[item]) / 10;
  change.append(element("span", { className: "quiet" }, `${percent}% confident · row ${data.row[item]}`));
  const node = element(
    "li",
    { className: verdict, ariaCurrent: place === cursor },
    element("div", { className: "about" }, change, content(item)),
    element(
      "div",
      { className: "actions" },
      button("Accept", accept, "accepted"),
      ...(given === NONE ? [] : [button("Reject", reject, "rejected")]),
      button("Other…", another, "other"),
    ),
  );
  if (data.shows === "image") {
    const picture = data.pictures[item];
    node.prepend(element("img", picture ? { src: `data:image/webp;base64,${picture}`, alt: "" } : { alt: "No picture" }));
  }
  node.onclick = (event) => event.target.closest("button") || getSelection().toString() || moveTo(place);
  return node;
}

function moveTo(place) {
  cursor = Math.max(0, Math.min(place, items.length - 1));
  const start = cursor - (cursor % PAGE);
  const page = items.slice(start, start + PAGE);
  const states = page.map((item, offset) => [item, start + offset, start + offset === cursor, decisionOf(item)].join());
  // Only the cards whose state differs are drawn again: decoding a page of pictures would slow each key.
  const list = byId("rows");
  if (list.children.length !== page.length) list.replaceChildren(...page.map(() => element("li")));
  page.forEach((item, offset) => {
    if (list.children[offset].state === states[offset]) return;
    list.children[offset].replaceWith(Object.assign(card(item, start + offset), { state: states[offset] }));
  });
  const cards = list.children;
  // The next row too, so that the reader sees what is coming.
  for (const offset of [1, 0]) cards[cursor - start + offset]?.scrollIntoView({ block: "nearest" });
  byId("place").textContent = items.length
    ? `${formatted(start + 1)}–${formatted(start + cards.length)} of ${formatted(items.length)}`
    : "";
  byId("previous").disabled = start === 0;
  byId("next").disabled = start + PAGE >= items.length;
  byId("undo").disabled = !undoSteps.length;
  byId("progress").textContent =
    `${formatted(decisions.size)} decided` +
    (trusted.size ? `, ${formatted(trusted.size)} trusted before` : "") +
    (storageWorks ? "" : ". This browser is not saving them: download before you leave.");
}

function decide(place, number) {
  const item = items[place];
  undoSteps.push([item, decisionOf(item)]);
  setDecision(item, number);
  moveTo(place + 1);
}

const accept = (place) => decide(place, data.suggested[items[place]]);
const reject = (place) => (data.given[items[place]] === NONE ? another(place) : decide(place, data.given[items[place]]));
const another = (place) => pickClass((number) => decide(place, number));
const turnPage = (step) => moveTo(cursor - (cursor % PAGE) + step * PAGE);

function undo() {
  if (!undoSteps.length) return;
  const [item, before] = undoSteps.pop();
  setDecision(item, before);
  if (items.includes(item)) return moveTo(items.indexOf(item));
  filters.undecided.checked = false;
  applyFilters(data.statuses[data.status[item]], NONE, NONE);
  moveTo(items.indexOf(item));
}

function fillClassFilter(name, inView, chosen) {
  const counts = new Map(chosen === NONE ? [] : [[chosen, 0]]);
  for (const item of inView) counts.set(data[name][item], (counts.get(data[name][item]) ?? 0) + 1);
  const numbers = [...counts.keys()].filter((number) => number !== NONE).sort((a, b) => a - b);
  const option = (number) => new Option(`${data.classes[number]} (${formatted(counts.get(number))})`, number);
  filters[name].replaceChildren(new Option("Any class", NONE), ...numbers.map(option));
  filters[name].value = chosen;
}

function applyFilters(view, given, suggested) {
  const fits = (name, chosen) => (item) => chosen === NONE || data[name][item] === chosen;
  const inView = itemsOf(view).filter((item) => !filters.undecided.checked || decisionOf(item) === undefined);
  filters.show.value = view;
  fillClassFilter("given", inView.filter(fits("suggested", suggested)), given);
  fillClassFilter("suggested", inView.filter(fits("given", given)), suggested);
  items = inView.filter(fits("given", given)).filter(fits("suggested", suggested));
  if (filters.doubtful.checked) items.reverse();
  drawMatrix(given, suggested, (...pair) => applyFilters("corrected", ...pair));
  moveTo(items.findIndex((item) => decisionOf(item) === undefined));
}

const KEYS = {
  a: () => items.length && accept(cursor),
  r: () => items.length && reject(cursor),
  c: () => items.length && another(cursor),
  u: undo,
  d: download,
  j: () => moveTo(cursor + 1),
  k: () => moveTo(cursor - 1),
  arrowdown: () => moveTo(cursor + 1),
  arrowup: () => moveTo(cursor - 1),
  arrowright: () => turnPage(1),
  arrowleft: () => turnPage(-1),
};

addEventListener("keydown", (event) => {
  const action = KEYS[event.key.toLowerCase()];
  const typing = byId("picker").open || event.target.closest("select");
  if (!action || typing || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});
addEventListener("storage", () => {
  loadDecisions();
  moveTo(cursor);
});
for (const filter of Object.values(filters)) {
  filter.onchange = () => {
    const classes = filter === filters.show ? [NONE, NONE] : [+filters.given.value, +filters.suggested.value];
    applyFilters(filters.show.value, ...classes);
    // Else the next A or R would choose an option, not decide a row.
    byId("rows").focus({ preventScroll: true });
  };
}
byId("undo").onclick = undo;
byId("download").onclick = download;
byId("previous").onclick = () => turnPage(-1);
byId("next").onclick = () => turnPage(1);

for (const [view, name] of Object.entries(VIEWS)) {
  const [held, all] = [itemsOf(view).length, data.statusCounts[view]];
  const count = held < all ? `the top ${formatted(held)} of ${formatted(all)}` : formatted(all);
  if (all || view === "corrected") filters.show.add(new Option(`${name} (${count})`, view));
}
loadDecisions();
applyFilters(Object.keys(VIEWS).find((view) => data.statusCounts[view]) ?? "corrected", NONE, NONE);
