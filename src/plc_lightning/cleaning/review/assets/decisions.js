// A decision is a label, DROP, or null for none. The page holds this reviewer's last word on each row that the folder
// lacks; data/files/evidence/decisions.py says how the words of several reviewers become a check.
// A word also has `blind`, as the trusted file spells it, and the stamps of the others' words that it `replaces`.
const NO_WORD = { decision: null, blind: "no", replaces: "" };
const idOf = (row) => data.storage.rows[row].toString(36);
const rowsById = once(() => new Map(allRows.map((row) => [idOf(row), row])));

// By row, every reviewer's last word in the folder.
const folderWords = once(() => {
  const words = new Map();
  for (const [row, stands, check, blind, reviewer, stamp, replaces] of data.log) {
    const decision = check === "drop" ? DROP : check === "clear" ? null : hasTags ? tagsLabel(check) : check[0];
    addTo(words, row, { decision, blind, reviewer, stamp, stands, replaces: replaces.join(" ") });
  }
  return words;
});
const othersWords = (row) => (folderWords().get(row) ?? []).filter(({ reviewer }) => reviewer !== me());
const folderWord = (row) => folderWords().get(row)?.find(({ reviewer }) => reviewer === me()) ?? NO_WORD;

// By row, the word with the `time` of its step, and that of the `first` step on the row.
const newWords = new Map();
const [undoSteps, redoSteps] = [[], []];
let [lastStep, downloads] = [0, []];
// While letters follow each other quickly: what would take their steps back, should they prove to be a word.
let word;

const myWord = (row) => newWords.get(row) ?? folderWord(row);
// Not yet given to plc-clean.
const isPending = (row) => newWords.has(row) && Object.keys(NO_WORD).some((part) => newWords.get(row)[part] !== folderWord(row)[part]);

function decisionOf(row) {
  if (!isPending(row)) return trustedOf(row);
  const { decision, replaces } = myWord(row);
  return decision ?? (!replaces && othersWords(row).some(({ stands }) => stands) ? trustedOf(row) : null);
}

const isDecided = (row) => decisionOf(row) !== null;
const touchedRows = () => [...new Set([...folderWords().keys(), ...newWords.keys()])].sort((a, b) => a - b);
const lastDownload = () => downloads.at(-1) ?? 0;
// A word that was taken back must be sent too, if the folder may have it from an earlier download.
const wasSent = ({ first, time }) => downloads.some((download) => first <= download && download < time);
const rowsToSend = () => [...newWords.keys()].filter((row) => isPending(row) || wasSent(newWords.get(row)));
const needsDownload = () => rowsToSend().some((row) => newWords.get(row).time > lastDownload());

function remember(row, { decision, blind, replaces }, time) {
  newWords.set(row, { decision, blind, replaces, time, first: newWords.get(row)?.first ?? time });
  lastStep = Math.max(lastStep, time);
}

// A blind answer has seen nobody's, so it overrules only checks that have no name.
function newWord(row, decision, blind) {
  const seen = othersWords(row).filter(({ reviewer }) => blind === "no" || !reviewer);
  const wasAsked = blind === "no" && decision !== null && myWord(row).blind !== "no";
  return { decision, blind: wasAsked ? "shown" : blind, replaces: seen.map(({ stamp }) => stamp).join(" ") };
}

function eachChange(steps, visit) {
  for (const [time, step] of steps) {
    for (const [decision, , blind, ids, replaces] of step) {
      for (const id of ids.split(" ")) if (rowsById().has(id)) visit(rowsById().get(id), { decision, blind, replaces }, time);
    }
  }
}

function loadDecisions() {
  readStores();
  newWords.clear();
  downloads = downloadsIn(ownStore());
  // Every download has held those of earlier releases.
  if (!handedOver(ownStore())) for (const [row, { decision, blind, time }] of oldDecisions()) remember(row, newWord(row, decision, blind ? "yes" : "no"), time);
  eachChange(stepsToHand(ownStore()), remember);
}

// Later than all that is known of this reviewer, whatever the clock says.
const latestStamp = once(() => Date.parse(data.stamps.at(-1)) || 0);
const nextTime = () => Math.max(Date.now(), lastStep + 1, lastDownload() + 1, latestStamp() + 1);

// Takes changes, each [row, word], and returns those that would take them back. A row of null finishes the audit.
function applyStep(changes) {
  const [time, alike] = [nextTime(), new Map()];
  const inverse = changes.map(([row, change]) => {
    if (row === null) return [null, finishAudit(change)];
    const before = myWord(row);
    addTo(alike, JSON.stringify([change.decision, before.decision, change.blind, change.replaces]), idOf(row));
    remember(row, change, time);
    return [row, before];
  });
  const step = [...alike].map(([change, ids]) => JSON.parse(change).toSpliced(3, 0, ids.join(" ")));
  if (step.length) store(`${ownStore()}step:${time}-${randomName()}`, JSON.stringify(step));
  word?.inverses.push(inverse);
  if (data.served) sendDecisions();
  return inverse;
}

function takeStep(changes) {
  undoSteps.push(applyStep(changes));
  redoSteps.length = 0;
}

// Returns how many rows it changed. To repeat a doubted check confirms it.
function setDecisions(rows, decisionFor, blind) {
  const changes = rows.map((row) => [row, newWord(row, decisionFor(row), blind)]);
  const real = changes.filter(([row, { decision }]) => blind !== "no" || decision !== decisionOf(row) || awaitsSettling(row));
  if (real.length) takeStep(real);
  return real.length;
}

const toSettle = once(() => new Set(data.toSettle));
const awaitsSettling = (row) => toSettle().has(row) && !isPending(row);
const isDone = (row) => isDecided(row) && !(state.view === "settle" && awaitsSettling(row));

// Decisions that were made here since stand.
function takeOver(prefix) {
  const changes = new Map();
  const steps = stepsToHand(prefix);
  eachChange(steps, (row, change) => newWords.has(row) || changes.set(row, change));
  store(`${ownStore()}took:${prefix}`, String(steps.at(-1)[0]));
  if (changes.size) takeStep([...changes]);
}

// The input's classes, then those that decisions have added.
function knownClasses() {
  const added = [...newWords.keys()].flatMap((row) => namesIn(decisionOf(row)));
  return [...new Set([...data.classes, ...added])];
}

addEventListener("beforeunload", (event) => {
  if (data.served ? unsaved().length : !storageWorks && needsDownload()) event.preventDefault();
});
