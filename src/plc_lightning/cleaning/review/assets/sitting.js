// A page that plc-clean serves sends each decision at once, and takes in what the model has learnt.
const ASKING_PAUSE = 1000;
let [savedUntil, isSending, sendingFault, waitingRound] = [0, false, "", undefined];
const unsaved = () => rowsToSend().filter((row) => newWords.get(row).time > savedUntil);

async function ask(path, options) {
  const response = await fetch(path, options).catch(() => Promise.reject(new Error("plc-clean has stopped. Download your decisions, and give them with --trusted.")));
  if (!response.ok) throw new Error(await response.text());
  return response.status === 204 ? undefined : response.json();
}

async function sendDecisions() {
  if (isSending || !unsaved().length) return;
  isSending = true;
  const time = stampDecisions();
  const decisions = unsaved().map((row) => {
    const { decision, blind, stamp, replaces } = stampedWord(row);
    const check = decision === DROP ? "drop" : decision === null ? "clear" : namesIn(decision);
    return [data.row[row], check, blind, me(), stamp, replaces ? replaces.split(" ") : []];
  });
  try {
    await ask("decisions", { method: "POST", body: JSON.stringify(decisions) });
    [savedUntil, sendingFault] = [time, ""];
  } catch (error) {
    sendingFault = error.message;
  }
  isSending = false;
  drawProgress();
  if (!sendingFault) sendDecisions();
}

async function keepInTouch() {
  sendDecisions();
  try {
    waitingRound = (await ask(`round/${(waitingRound ?? data).round}`)) ?? waitingRound;
    if (waitingRound && !isAsking() && !selection.size && !document.querySelector("dialog[open]")) drawNewRound();
  } catch (error) {
    say(error.message);
  }
  setTimeout(keepInTouch, ASKING_PAUSE);
}

function takeRound() {
  Object.assign(data, waitingRound);
  waitingRound = undefined;
  readRound();
  loadDecisions();
  drawViewList();
}

// The rows in sight keep their places and suggestions, so that no key means something new as it is pressed.
function drawNewRound() {
  const shown = [...cards].filter(([, node]) => isInSight(node)).map(([place]) => place);
  const frozen = shown.map((place) => list.rows[place]).map((row) => [row, labels[data.suggested[row]], data.confidence[row]]);
  const [scrolled, kept] = [byId("rows").scrollTop, list.rows.slice(0, Math.max(cursor, ...shown) + 1)];
  takeRound();
  if (currentView().report) return drawView();
  for (const [row, label, confidence] of frozen.filter(([, label]) => label !== undefined)) {
    data.suggested[row] = labels.includes(label) ? labels.indexOf(label) : labels.push(label) - 1;
    data.confidence[row] = confidence;
  }
  if (state.view === "next" && !state.group) list.rows = [...new Set([...kept, ...filteredRows().rows])];
  pageStart = -1;
  moveTo(cursor, { scroll: false });
  byId("rows").scrollTop = scrolled;
  drawProgress();
}
