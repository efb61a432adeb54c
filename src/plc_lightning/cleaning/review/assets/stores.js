// What the browser keeps. Each entry has a name of its own, so that two tabs never overwrite each other.
// The names hold the folder's path and the reviewer, so a copy of the folder, or a colleague, starts afresh.
const FOLDER_STORE = `plc-clean-4:${data.storage.folder}:`;
const storeOf = (path, name) => `${FOLDER_STORE}${encodeURIComponent(path)}:${encodeURIComponent(name)}:`;
// Where earlier releases kept this folder's decisions. These are only read.
const THIRD_STORE = `plc-clean-3:${data.storage.folder}:`;
const SHARED_STORE = `plc-clean-2:${data.storage.data}${data.storage.byFolder ? pageFolder : ""}:`;
const FIRST_STORE = `plc-clean:${data.storage.firstFormat}:`;
const OLD_STORES = data.storage.wasShared ? [FIRST_STORE, SHARED_STORE, THIRD_STORE] : [THIRD_STORE];
const [CHOSEN_NAME, BROWSER_NAME] = [`${FOLDER_STORE}name`, "plc-clean-4:reviewer"];

const stored = new Map();
let storageWorks = true;

function store(name, value) {
  stored.set(name, value);
  try {
    localStorage.setItem(name, value);
  } catch {
    storageWorks = false;
  }
  return value;
}

function readStores() {
  try {
    for (const name of Object.keys(localStorage)) {
      if ([FOLDER_STORE, BROWSER_NAME, ...OLD_STORES].some((prefix) => name.startsWith(prefix))) stored.set(name, localStorage.getItem(name));
    }
  } catch {
    storageWorks = false;
  }
}

// [the rest of its name, value] of each entry, in the order of the names.
const under = (prefix) => [...stored].filter(([name]) => name.startsWith(prefix)).map(([name, value]) => [name.slice(prefix.length), value]).sort();
const randomName = () => Math.random().toString(36).slice(2, 6);

readStores();
let teamName = data.reviewers.includes(stored.get(CHOSEN_NAME)) ? stored.get(CHOSEN_NAME) : "";
const ownStore = () => storeOf(pageFolder, teamName);
// Without a team, the browser stands for its user. A server's port changes, and with it the browser's store.
const me = () => teamName || (data.served ? "local" : (stored.get(BROWSER_NAME) ?? store(BROWSER_NAME, `reviewer-${randomName()}`)));

// Each step is [time, [[decision, decision before, blind, ids of the rows, replaces], ...]].
const stepsIn = (prefix) => under(`${prefix}step:`).map(([name, step]) => [parseInt(name), JSON.parse(step)]);
// A decision is stamped with the first download that held it. The folder names the stamps that it has.
const downloadsIn = (prefix) => under(`${prefix}download:`).map(([time]) => Number(time));
const stampOf = (time) => new Date(time).toISOString();
const handedOver = (prefix) => downloadsIn(prefix).findLast((time) => stamps().has(stampOf(time))) ?? 0;
const stamps = once(() => new Set(data.stamps));

function stepsToHand(prefix) {
  const handed = handedOver(prefix);
  return stepsIn(prefix).filter(([time]) => time > handed);
}

// Stores with steps that the folder lacks, from before it was moved or copied, or got a team.
function otherStores() {
  const places = new Set(under(FOLDER_STORE).map(([name]) => /^[^:]*:[^:]*:(?=step:)/.exec(name)?.[0]));
  const takenUntil = (prefix) => Number(stored.get(`${ownStore()}took:${prefix}`) ?? 0);
  const isLeft = (prefix) => prefix !== ownStore() && stepsToHand(prefix).some(([time]) => time > takenUntil(prefix));
  return [...places].filter((place) => ["", encodeURIComponent(teamName)].includes(place?.split(":")[1])).map((place) => FOLDER_STORE + place).filter(isLeft);
}
