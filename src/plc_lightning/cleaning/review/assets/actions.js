// Deciding rows. Each action takes the rows, and makes one step that one undo takes back.
const ACTIONS = {
  accept: (rows, how) => decideOrExplain(rows, suggestedOf, how, "no suggestion"),
  keep: (rows, how) => decideOrExplain(rows, givenOf, how, "no given label"),
  other: (rows, how) => pickClass((name) => (hasTags ? switchTag(rows, name) : decide(rows, () => name, how))),
  drop: (rows, how) => decide(rows, () => DROP, how),
  clear: (rows, how) => decide(rows, () => null, { ...how, stay: true }),
};

// Accepting or keeping a whole list must not wipe out the decisions that were made in it one by one.
function decideOrExplain(rows, labelOf, how, lack) {
  const open = rows.length === 1 && (how?.byMouse || !selection.size) ? rows : rows.filter((row) => !isDone(row));
  const possible = open.filter((row) => labelOf(row) !== null);
  if (possible.length) decide(possible, labelOf, how);
  const left = [[rows.length - open.length, "already decided"], [open.length - possible.length, `with ${lack}`]];
  const reasons = left.filter(([count]) => count).map(([count, reason]) => `${formatted(count)} ${reason}`);
  if (reasons.length) say(`Decided ${counted(possible.length, "row")}, and left alone ${reasons.join(" and ")}.`, 8);
}

// The mouse never scrolls the list, so that no other row comes to lie under the pointer.
function decide(rows, decisionFor, { byMouse = false, stay = false } = {}) {
  const changed = setDecisions(rows, decisionFor, !isAuditing() ? "no" : stored.has(shownName(rows[0])) ? "shown" : "yes");
  if (rows.length > 1) say(`${isDecided(rows[0]) ? "Decided" : "Cleared"} ${counted(changed, "row")}.${changed ? " U takes it back." : ""}`);
  if (drawnView.report || drawnView !== currentView()) return drawDecisions();
  const wasSelected = selection.size > 0 && !byMouse;
  if (wasSelected) selection.clear();
  if (byMouse) moveTo(list.rows.indexOf(rows[0]), { scroll: false });
  else if (stay || !isDecided(currentRow())) drawCards();
  else if (currentView().revisits) moveTo(wasSelected ? cursor : cursor + 1);
  else moveTo(nextUndecided(cursor));
  drawProgress();
}

// Removes the tag if all the rows have it, else adds it. Their other tags stay as they are shown.
function switchTag(rows, tag) {
  const remove = rows.every((row) => currentTags(row).includes(tag));
  const switched = (row) => tagsLabel([...currentTags(row).filter((each) => each !== tag), ...(remove ? [] : [tag])]);
  decide(rows, switched, { stay: true, byMouse: rows.length === 1 && !selection.has(rows[0]) });
}

// The rows that a key or the bar may decide: the selected ones, else the current one if it can be seen.
function targetRows() {
  if (selection.size) return [...selection];
  if (currentRow() === undefined) say("No undecided row follows. Choose a row to change it.");
  else if (recoverCursor()) say("The current row was out of sight, so nothing was decided. It is now the outlined one.");
  else return [currentRow()];
  return [];
}

function act(name) {
  const rows = targetRows();
  if (rows.length) ACTIONS[name](rows);
}

function drawBar() {
  const row = currentRow();
  fill("target", selection.size ? `${formatted(selection.size)} selected` : row === undefined ? "No row" : `Row #${data.row[row]}`);
  byId("bar").classList.toggle("many", selection.size > 0);
  for (const name of Object.keys(ACTIONS)) byId(name).disabled = !selection.size && row === undefined;
  if (!selection.size && row !== undefined) byId("clear").disabled = !isDecided(row);
}

function takeBack(from, to, verb) {
  if (!from.length) return say(`There is nothing to be ${verb.toLowerCase()}.`);
  const changes = from.pop();
  to.push(applyStep(changes));
  const [[row]] = changes;
  say(`${verb}: ${row === null ? "finishing the audit" : changes.length > 1 ? counted(changes.length, "row") : `row #${data.row[row]}`}.`);
  if (row === null || (isAuditing() && data.audit.order.includes(row))) return drawDecisions();
  if (drawnView !== currentView()) drawView();
  // What has changed must be seen, even if the filters hide it.
  if (currentView().report || !list.rows.includes(row)) openView("all");
  moveTo(list.rows.indexOf(row));
  drawProgress();
}

const undo = () => takeBack(undoSteps, redoSteps, "Undone");
const redo = () => takeBack(redoSteps, undoSteps, "Redone");

for (const name of Object.keys(ACTIONS)) byId(name).onclick = () => act(name);
if (hasTags) byId("other").lastChild.textContent = "Switch a tag…";
byId("undo").onclick = undo;
byId("download").onclick = download;
