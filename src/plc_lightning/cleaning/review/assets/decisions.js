// A decision is a row's key and its checked label, both as a trusted file spells them.
// Each has its own entry in the browser's storage, so two tabs do not overwrite each other.
const PREFIX = `plc-clean:${data.id}:`;
const trusted = new Map(data.trusted.map(([key, label]) => [key, data.labels[label]]));
const classOfLabel = new Map(data.labels.map((label, number) => [label, number]));
const decisions = new Map();
let storageWorks = true;
let downloaded = true;

function loadDecisions() {
  decisions.clear();
  try {
    for (const name of Object.keys(localStorage)) {
      const key = name.slice(PREFIX.length);
      if (name.startsWith(PREFIX) && !trusted.has(key)) decisions.set(key, localStorage.getItem(name));
    }
  } catch {
    storageWorks = false;
  }
}

function decisionOf(item) {
  return classOfLabel.get(decisions.get(data.keys[item]));
}

// An undefined class takes the decision back.
function setDecision(item, number) {
  const key = data.keys[item];
  const label = data.labels[number];
  downloaded = false;
  if (label === undefined) decisions.delete(key);
  else decisions.set(key, label);
  try {
    if (label === undefined) localStorage.removeItem(PREFIX + key);
    else localStorage.setItem(PREFIX + key, label);
  } catch {
    storageWorks = false;
  }
}

function download() {
  const quoted = (cell) => (/^[\w./-]+$/.test(cell) ? cell : `"${cell.replaceAll('"', '""')}"`);
  const lines = [data.header, ...trusted, ...decisions].map((cells) => `${cells.map(quoted).join(",")}\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "text/csv;charset=utf-8" }));
  element("a", { href, download: "trusted.csv" }).click();
  downloaded = true;
}

addEventListener("beforeunload", (event) => {
  if (!storageWorks && !downloaded) event.preventDefault();
});
