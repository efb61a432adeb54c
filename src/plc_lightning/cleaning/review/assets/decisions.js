// A decision is a label, DROP, or null for none. The browser stores a log of steps, each under a name of its own,
// so that two tabs never overwrite each other. A step is a list of [decision, decision before, blind, ids of the rows].
// Blind is whether the row was answered in the audit, without sight of its labels.
const STORE = `plc-clean-3:${data.storage.folder}:`;
const [STEPS, DOWNLOADS] = [`${STORE}step:`, `${STORE}download:`];
// Where this folder's page kept them before it had a name of its own. These are only read.
const SHARED_STORE = `plc-clean-2:${data.storage.data}${data.storage.byFolder ? pageFolder : ""}:`;
const FIRST_STORE = `plc-clean:${data.storage.firstFormat}:`;
const STORES = data.storage.wasShared ? [STORE, SHARED_STORE, FIRST_STORE] : [STORE];
const idOf = (row) => data.storage.rows[row].toString(36);
const rowsById = once(() => new Map(allRows.map((row) => [idOf(row), row])));
const isTouched = Uint8Array.from(allRows, (row) => trustedOf(row) !== null);

let decisions = [];
// By row: each decision that it has had, as [time, decision], and whether the last was blind.
const histories = new Map();
const stored = new Map();
const [undoSteps, redoSteps] = [[], []];
let [lastStep, lastDownload] = [0, 0];
let storageWorks = true;
// While letters follow each other quickly: what would take their steps back, should they prove to be a word.
let word;

const decisionOf = (row) => decisions[row];
const isDecided = (row) => decisionOf(row) !== null;
// Not yet given to plc-clean.
const isPending = (row) => decisionOf(row) !== trustedOf(row) || (isBlind(row) && decisionOf(row) !== DROP && !wasBlind.has(row));
const wasBlind = new Set(data.blind);
const isBlind = (row) => isDecided(row) && (histories.get(row)?.blind ?? wasBlind.has(row));
const touchedRows = () => allRows.filter((row) => isTouched[row]);
// Each download's time, and the round of the page that made it.
const downloads = () =>
  [...stored].flatMap(([name, time]) => (/^[^:]*-[23]:.*:download:/.test(name) ? [{ time: Number(time), round: name.split(":download:").at(-1).split(":")[0] }] : []));
const latest = (some) => Math.max(0, ...some.map(({ time }) => time));
let downloadOfThisRound = 0;
const needsDownload = () => lastStep > lastDownload && (downloadOfThisRound > 0 || allRows.some(isPending));

function remember(row, decision, blind, time) {
  isTouched[row] = 1;
  decisions[row] = decision;
  if (!histories.has(row)) histories.set(row, { steps: [] });
  Object.assign(histories.get(row), { blind }).steps.push([time, decision]);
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

function noteDownloads() {
  lastDownload = latest(downloads());
  downloadOfThisRound = latest(downloads().filter(({ round }) => round === data.storage.round));
}

function loadDecisions() {
  try {
    for (const name of Object.keys(localStorage)) {
      if (STORES.some((prefix) => name.startsWith(prefix))) stored.set(name, localStorage.getItem(name));
    }
  } catch {
    storageWorks = false;
  }
  const under = (prefix) => [...stored.keys()].filter((name) => name.startsWith(prefix)).map((name) => [name.slice(prefix.length), stored.get(name)]);
  histories.clear();
  decisions = [...trustedChecks];
  noteDownloads();

  const rowsByKey = once(() => new Map(allRows.map((row) => [escaped(keyOf(row)), row])));
  for (const [key, value] of under(FIRST_STORE)) {
    const [row, label] = [rowsByKey().get(key), data.classes.find((each) => escaped(each) === value)];
    if (row !== undefined && label !== undefined && trustedOf(row) === null) remember(row, label, false, 1);
  }
  for (const [name, step] of [...under(`${SHARED_STORE}step:`), ...under(STEPS)].sort()) {
    for (const [decision, , blind, ids] of JSON.parse(step)) {
      for (const id of ids.split(" ")) {
        if (rowsById().has(id)) remember(rowsById().get(id), decision, blind, parseInt(name));
      }
    }
  }
  yieldToTheFolder();
}

// The folder's checks came from the download that is most like them. Where they differ, the file was edited since.
function yieldToTheFolder() {
  const checked = [...histories].filter(([row]) => trustedOf(row) !== null);
  const likeness = (time) => checked.filter(([row, { steps }]) => steps.findLast(([made]) => made <= time)?.[1] === trustedOf(row)).length;
  const earlier = downloads().filter(({ round }) => round !== data.storage.round).map(({ time }) => [likeness(time), time]);
  const [[, handedOver] = [0, 0]] = earlier.sort((a, b) => b[0] - a[0] || b[1] - a[1]);
  for (const [row, history] of checked) {
    if (history.steps.at(-1)[0] > handedOver || decisionOf(row) === trustedOf(row)) continue;
    decisions[row] = trustedOf(row);
    history.blind = wasBlind.has(row);
  }
}

// Later than all that is stored, whatever the clock says.
const nextTime = () => Math.max(Date.now(), lastStep + 1, lastDownload + 1);

// Takes changes, each [row, decision, blind], and returns those that would take them back.
function applyStep(changes) {
  const [time, alike] = [nextTime(), new Map()];
  const inverse = changes.map(([row, decision, blind]) => {
    const [before, blindBefore] = [decisionOf(row), isBlind(row)];
    addTo(alike, JSON.stringify([decision, before, blind]), idOf(row));
    remember(row, decision, blind, time);
    return [row, before, blindBefore];
  });
  const step = [...alike].map(([change, ids]) => [...JSON.parse(change), ids.join(" ")]);
  store(`${STEPS}${time}-${Math.random().toString(36).slice(2, 6)}`, JSON.stringify(step));
  word?.inverses.push(inverse);
  return inverse;
}

// Returns how many rows it changed.
function setDecisions(rows, decisionFor, blind) {
  const changes = rows.map((row) => [row, decisionFor(row), blind]);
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
