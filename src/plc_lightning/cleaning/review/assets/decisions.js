// A decision is a label, DROP, or null for none. The browser stores a log of steps, each under a name of its own,
// so that two tabs never overwrite each other. A step is a list of [decision, decision before, blind, ids of the rows].
// Blind is whether the row was answered in the audit, without sight of its labels.
const STORE = `plc-clean-2:${data.storage.data}${data.storage.byFolder ? pageFolder : ""}:`;
const [STEPS, DOWNLOADS] = [`${STORE}step:`, `${STORE}download:`];
const idOf = (row) => data.storage.rows[row].toString(36);
const rowsById = once(() => new Map(allRows.map((row) => [idOf(row), row])));
const isTouched = Uint8Array.from(allRows, (row) => trustedOf(row) !== null);

let decisions = [];
// By row: when its first and last decisions were made, and every decision that it has had.
const histories = new Map();
const stored = new Map();
const [undoSteps, redoSteps] = [[], []];
let [lastStep, lastDownload] = [0, 0];
let storageWorks = true;

const decisionOf = (row) => decisions[row];
const isDecided = (row) => decisionOf(row) !== null;
// Not yet given to plc-clean.
const isPending = (row) => decisionOf(row) !== trustedOf(row);
const isBlind = (row) => histories.get(row)?.blind ?? false;
const touchedRows = () => allRows.filter((row) => isTouched[row]);
const downloadOfThisRound = () => Number(stored.get(DOWNLOADS + data.storage.round) ?? 0);
const needsDownload = () => lastStep > lastDownload && (downloadOfThisRound() > 0 || allRows.some(isPending));

function remember(row, decision, before, blind, time) {
  isTouched[row] = 1;
  decisions[row] = decision;
  if (!histories.has(row)) histories.set(row, { first: time, seen: [] });
  const history = Object.assign(histories.get(row), { blind, last: time });
  history.seen.push(decision, before);
  lastStep = Math.max(lastStep, time);
}

function store(name, value) {
  stored.set(name, value);
  try {
    localStorage.setItem(name, value);
  } catch {
    storageWorks = false;
  }
}

function loadDecisions() {
  const firstFormat = `plc-clean:${data.storage.firstFormat}:`;
  try {
    for (const name of Object.keys(localStorage)) {
      if (name.startsWith(STORE) || name.startsWith(firstFormat)) stored.set(name, localStorage.getItem(name));
    }
  } catch {
    storageWorks = false;
  }
  const under = (prefix) => [...stored.keys()].filter((name) => name.startsWith(prefix)).sort();
  const latest = (names) => Math.max(0, ...names.map((name) => Number(stored.get(name))));
  histories.clear();
  decisions = [...trustedChecks];
  lastDownload = latest(under(DOWNLOADS));
  const rowsByKey = once(() => new Map(allRows.map((row) => [escaped(keyOf(row)), row])));
  for (const name of under(firstFormat)) {
    const row = rowsByKey().get(name.slice(firstFormat.length));
    const label = data.classes.find((each) => escaped(each) === stored.get(name));
    if (row !== undefined && label !== undefined && trustedOf(row) === null) remember(row, label, null, false, 1);
  }
  for (const name of under(STEPS)) {
    const time = parseInt(name.slice(STEPS.length));
    for (const [decision, before, blind, ids] of JSON.parse(stored.get(name))) {
      for (const id of ids.split(" ")) {
        if (rowsById().has(id)) remember(rowsById().get(id), decision, before, blind, time);
      }
    }
  }
  // A check that this browser never saw came from an edited file, which is newer than what was downloaded.
  const handedOver = latest(under(DOWNLOADS).filter((name) => name !== DOWNLOADS + data.storage.round));
  for (const [row, { seen, last }] of histories) {
    if (trustedOf(row) !== null && !seen.includes(trustedOf(row)) && last <= handedOver) decisions[row] = trustedOf(row);
  }
}

// Later than all that is stored, whatever the clock says.
const nextTime = () => Math.max(Date.now(), lastStep + 1, lastDownload + 1);

// Takes changes, each [row, decision, blind], and returns those that would take them back.
function applyStep(changes) {
  const [time, alike] = [nextTime(), new Map()];
  const inverse = changes.map(([row, decision, blind]) => {
    const [before, wasBlind] = [decisionOf(row), isBlind(row)];
    addTo(alike, JSON.stringify([decision, before, blind]), idOf(row));
    remember(row, decision, before, blind, time);
    return [row, before, wasBlind];
  });
  const step = [...alike].map(([change, ids]) => [...JSON.parse(change), ids.join(" ")]);
  store(`${STEPS}${time}-${Math.random().toString(36).slice(2, 6)}`, JSON.stringify(step));
  return inverse;
}

// Returns how many rows it changed.
function setDecisions(rows, decisionFor, blind) {
  const changes = rows.map((row) => [row, decisionFor(row), blind || (isBlind(row) && isDecided(row))]);
  const real = changes.filter(([row, decision]) => blind || decision !== decisionOf(row));
  if (!real.length) return 0;
  undoSteps.push(applyStep(real));
  redoSteps.length = 0;
  return real.length;
}

// The input's classes, then those that decisions have added.
function knownClasses() {
  const added = [...histories.keys()].flatMap((row) => namesIn(decisionOf(row)));
  return [...new Set([...data.classes, ...added])];
}

addEventListener("beforeunload", (event) => {
  if (!storageWorks && needsDownload()) event.preventDefault();
});
