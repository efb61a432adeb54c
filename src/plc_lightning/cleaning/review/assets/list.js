// The listed rows, the cursor and the selection. Only one page of rows is in the document at a time.
// The cursor may stand after the last row, where no key decides anything.
let list = { rows: [], group: () => null };
let [cursor, anchor, pageStart] = [0, 0, -1];
const selection = new Set();
const cards = new Map();
const pageSize = () => (isGrid() ? 120 : 50);
const currentRow = () => list.rows[cursor];

function openList() {
  list = filteredRows();
  selection.clear();
  pageStart = -1;
  byId("rows").className = isGrid() ? "grid" : "";
  moveTo(currentView().revisits || state.search ? 0 : nextUndecided(0), { firstPage: true });
}

function returnTo(row) {
  if (!currentView().report && list.rows.includes(row)) moveTo(list.rows.indexOf(row));
}

function nextUndecided(from) {
  let place = from;
  while (place < list.rows.length && isDone(list.rows[place])) place++;
  return place;
}

function moveTo(place, { scroll = true, extend = false, firstPage = false } = {}) {
  cursor = Math.max(0, Math.min(place, list.rows.length));
  if (extend) for (const row of list.rows.slice(Math.min(anchor, cursor), Math.max(anchor, cursor) + 1)) selection.add(row);
  else anchor = cursor;
  const atEnd = cursor === list.rows.length;
  const shown = atEnd ? (firstPage ? 0 : Math.max(0, cursor - 1)) : cursor;
  if (shown - (shown % pageSize()) !== pageStart) drawPage(shown - (shown % pageSize()));
  drawCards();
  if (!scroll || (atEnd && firstPage)) return;
  // The next row too, so that the reader sees what is coming.
  for (const node of atEnd ? [byId("end")] : [cards.get(cursor + 1), cards.get(cursor)]) node?.scrollIntoView({ block: "nearest" });
}

function drawPage(start) {
  pageStart = start;
  cards.clear();
  const [nodes, total] = [[], list.rows.length];
  list.rows.slice(start, start + pageSize()).forEach((row, offset) => {
    const group = list.group(row);
    if (group && (offset === 0 || group[0] === row)) nodes.push(groupHeading(group));
    cards.set(start + offset, element("li"));
    nodes.push(cards.get(start + offset));
  });
  const isLast = start + pageSize() >= total;
  fill("rows", nodes, element("li", { id: "end", className: "quiet" }, isLast ? endText() : button("Next page", () => turnPage(1))));
  byId("rows").scrollTop = 0;
  fill("place", total ? `${formatted(start + 1)}–${formatted(start + cards.size)} of ${formatted(total)}` : "No rows");
  Object.assign(byId("page"), { value: start / pageSize() + 1, max: Math.ceil(total / pageSize()) || 1 });
  byId("previous").disabled = start === 0;
  byId("next").disabled = isLast;
}

function endText() {
  const { search, given, suggested } = state;
  const elsewhere = (search || given || suggested) && state.view !== "all";
  return [
    list.rows.length ? "End of the list. " : "No rows here. ",
    elsewhere && button("Look in all rows", () => openView("all", { search, given, suggested }), { className: "link" }),
  ];
}

// Only a card whose decision has changed is made again: decoding a page of pictures would slow each key.
function drawCards() {
  for (let [place, node] of cards) {
    const row = list.rows[place];
    if (!node.className || node.decision !== decisionOf(row) || node.isPending !== isPending(row)) {
      const old = node;
      node = Object.assign(card(row, place), { decision: decisionOf(row), isPending: isPending(row) });
      old.replaceWith(node);
      cards.set(place, node);
    }
    if (node.ariaCurrent !== String(place === cursor)) node.ariaCurrent = place === cursor;
    node.classList.toggle("selected", selection.has(row));
    node.firstChild.checked = selection.has(row);
  }
  fill("select-all", selection.size ? "Select none" : `Select all ${formatted(list.rows.length)}`);
  drawDetail(currentRow());
  drawBar();
}

// The wheel moves the page, not the cursor. Enough of a row must show to tell which one it is.
function isInSight(node) {
  const [box, frame] = [node.getBoundingClientRect(), byId("rows").getBoundingClientRect()];
  const shown = Math.min(box.bottom, frame.bottom, innerHeight) - Math.max(box.top, frame.top, 0);
  return shown >= Math.min(box.height, frame.height) / 2;
}

// Returns whether the cursor was out of sight, and has now been brought to the first row in sight.
function recoverCursor() {
  if (!cards.has(cursor) || isInSight(cards.get(cursor))) return false;
  const [place] = [...cards].find(([, node]) => isInSight(node)) ?? [cursor];
  moveTo(place, { scroll: place === cursor });
  return true;
}

function step(places, extend) {
  if (!recoverCursor()) moveTo(Math.min(cursor + places, list.rows.length - 1), { extend });
}

// To the nearest card of the line above or below. Headings make a grid's lines uneven.
function stepLine(direction, extend) {
  if (!isGrid() || !cards.has(cursor)) return step(direction, extend);
  const here = cards.get(cursor);
  let place = cursor;
  while (cards.get(place)?.offsetTop === here.offsetTop) place += direction;
  const top = cards.get(place)?.offsetTop;
  const isShort = () => direction * (here.offsetLeft - cards.get(place).offsetLeft) > 0;
  while (cards.has(place) && cards.get(place + direction)?.offsetTop === top && isShort()) place += direction;
  step(place - cursor, extend);
}

function turnPage(pages) {
  const start = pageStart + pages * pageSize();
  if (start >= 0 && start < list.rows.length) moveTo(start);
}

function switchSelection(rows) {
  const selected = rows.every((row) => selection.has(row));
  for (const row of rows) selection[selected ? "delete" : "add"](row);
  drawCards();
}

function clickRow(place, event) {
  if (event.shiftKey) getSelection().removeAllRanges();
  moveTo(place, { scroll: false, extend: event.shiftKey });
  if (!event.shiftKey && (event.target.matches(".tick") || event.ctrlKey || event.metaKey)) switchSelection([list.rows[place]]);
}

// The row that stays is the test row, so that the test split remains what it was; else one that was decided;
// else one with a label; else that with the shortest name, since a copy's name is the original's and more.
function selectExtraCopies() {
  const rank = (row) => 4 * ["val", "test"].indexOf(data.split?.[row]) + 2 * isDecided(row) + (givenOf(row) !== null);
  selection.clear();
  for (const group of [...new Set(list.rows.map(list.group))].flatMap(sameRows)) {
    const left = group.filter((row) => decisionOf(row) !== DROP);
    if (labelsDisagree(left, labelNow)) continue;
    left.sort((a, b) => rank(b) - rank(a) || keyOf(a).length - keyOf(b).length);
    for (const row of left.slice(1)) if (!isDecided(row)) selection.add(row);
  }
  drawCards();
  say(`Selected ${counted(selection.size, "extra row")}. Left out: rows that only look alike, that you decided, or whose labels disagree.`, 8);
}

byId("select-all").onclick = () => switchSelection(selection.size ? [...selection] : list.rows);
byId("select-copies").onclick = selectExtraCopies;
byId("previous").onclick = () => turnPage(-1);
byId("next").onclick = () => turnPage(1);
byId("page").onchange = ({ target }) => {
  moveTo((Math.min(Math.floor(target.value) || 1, target.max) - 1) * pageSize());
  target.value = pageStart / pageSize() + 1;
};
