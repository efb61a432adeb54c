// The keyboard, and the guards that keep a key or a click from deciding what it was not meant to.
const TYPING_PAUSE = 1000;
// Milliseconds between the letters of a word, and how many letters may be keys of this page before one is not.
const [LETTER_PAUSE, LONGEST_START] = [500, 5];
let lastTyped = -Infinity;

const selectGroup = () => switchSelection(list.group(currentRow()) ?? [currentRow()]);
const sideways = (direction, shift) => (isGrid() ? step(direction, shift) : turnPage(direction));

// These repeat while they are held. No other key does.
const MOVING_KEYS = {
  j: (shift) => step(1, shift),
  k: (shift) => step(-1, shift),
  arrowdown: (shift) => stepLine(1, shift),
  arrowup: (shift) => stepLine(-1, shift),
  arrowright: (shift) => sideways(1, shift),
  arrowleft: (shift) => sideways(-1, shift),
  pagedown: () => turnPage(1),
  pageup: () => turnPage(-1),
  home: (extend) => moveTo(0, { extend }),
  end: (extend) => moveTo(list.rows.length - 1, { extend }),
};
const LIST_KEYS = {
  a: () => act("accept"),
  r: () => act("keep"),
  c: () => act("other"),
  x: () => act("drop"),
  backspace: () => act("clear"),
  delete: () => act("clear"),
  " ": (shift) => currentRow() === undefined || recoverCursor() || (shift ? selectGroup() : switchSelection([currentRow()])),
  escape: () => switchSelection([...selection]),
  g: switchLayout,
  "/": () => byId("search").select(),
};
const PAGE_KEYS = {
  u: (shift) => (shift ? redo() : undo()),
  d: download,
  "?": () => byId("help").showModal(),
  "[": () => stepView(-1),
  "]": () => stepView(1),
};

function switchNumberedTag(number) {
  const [row] = selection.size ? [] : targetRows();
  const tag = row === undefined ? undefined : shownTags(row)[number - 1];
  if (tag !== undefined) switchTag([row], tag);
}

function actionFor(key, event) {
  if (event.altKey && !"[]".includes(key)) return undefined;
  if ((event.ctrlKey || event.metaKey) && !event.altKey) {
    return { z: PAGE_KEYS.u, a: currentView().report ? undefined : () => switchSelection(list.rows) }[key];
  }
  if (currentView().report) return PAGE_KEYS[key] ?? (isAuditing() ? auditKey(key) : undefined);
  if (hasTags && /^[1-9]$/.test(key)) return () => switchNumberedTag(Number(key));
  return PAGE_KEYS[key] ?? MOVING_KEYS[key] ?? LIST_KEYS[key];
}

// A word typed with no field in focus. A letter that means nothing here takes back the ones just before it,
// and the next letters mean nothing either.
function isStrayTyping(key, action, event) {
  if (!/^\p{L}$/u.test(key) || event.ctrlKey || event.metaKey) return (word = undefined);
  if (!word || event.timeStamp - word.time > LETTER_PAUSE) word = { letters: 0, inverses: [], steps: [[...undoSteps], [...redoSteps]], row: currentRow() };
  Object.assign(word, { time: event.timeStamp, letters: word.letters + 1 });
  if (action && event.timeStamp - lastTyped > TYPING_PAUSE) return false;
  const { letters, inverses, steps, row } = word;
  word = undefined;
  if (inverses.length && letters <= LONGEST_START + 1) {
    inverses.reverse().forEach(applyStep);
    [undoSteps, redoSteps].forEach((stack, place) => stack.splice(0, stack.length, ...steps[place]));
    returnTo(row);
    drawDecisions();
    say("That looked like typing, so what its first letters did was taken back. Press / to search.", 8);
  } else if (action && !byId("message").textContent.startsWith("That looked")) say("That looked like typing, so the key was ignored. Press / to search.");
  lastTyped = event.timeStamp;
  return true;
}

// On a keyboard of another script, a key stands for the Latin letter in its place.
const keyName = ({ key, code }) => (/^[^\P{L}\p{Script=Latin}]$/u.test(key) && code.startsWith("Key") ? code.slice(3) : key).toLowerCase();

addEventListener("keydown", (event) => {
  const key = keyName(event);
  if (document.querySelector("dialog[open]") || event.isComposing) return;
  if (event.target.matches("select, input:not([type=checkbox])")) {
    lastFilterKey = event.timeStamp;
    if (key === "escape" || (key === "enter" && event.target.matches("input"))) {
      event.preventDefault();
      focusRows();
    }
    return;
  }
  if ([" ", "enter"].includes(key) && event.target.matches("button, input, summary")) {
    if (event.repeat) event.preventDefault();
    return;
  }
  const action = actionFor(key, event);
  if (isStrayTyping(key, action, event) || !action) return;
  event.preventDefault();
  if (!event.repeat || key in MOVING_KEYS) action(event.shiftKey);
});

// Once a class is chosen, the keys are the rows' again. A name that is being typed gets time to be finished.
let [lastFilterKey, filterTimer] = [-Infinity];
for (const select of document.querySelectorAll("#filters select")) {
  const leave = () => document.activeElement === select && focusRows();
  select.addEventListener("keydown", () => filterTimer && wait());
  const wait = () => {
    clearTimeout(filterTimer);
    filterTimer = setTimeout(() => (leave(), (filterTimer = undefined)), TYPING_PAUSE);
  };
  select.addEventListener("change", (event) => (event.timeStamp - lastFilterKey < TYPING_PAUSE ? wait() : leave()));
}

// The second click of a double click would land on whatever the first one brought there.
addEventListener("click", (event) => {
  word = undefined;
  if (event.detail > 1 && !event.target.closest(".repeats")) event.stopPropagation();
}, { capture: true });

// After a click, Space must select a row, and not press the same button again.
addEventListener("click", (event) => {
  const isDone = event.detail > 0 && event.target.closest("button, [type=checkbox]") && !document.querySelector("dialog[open]");
  if (isDone) focusRows();
});

byId("help-button").onclick = PAGE_KEYS["?"];
