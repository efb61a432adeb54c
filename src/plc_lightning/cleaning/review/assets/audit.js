// The audit asks about one row at a time. It shows nothing that hints at a label: no suggestion, neighbour or path.
const MOST_ANSWER_BUTTONS = 40;
let auditExtra = 0;
let othersUnfolded = false;
// The row that is asked about, and the tags ticked so far.
let question = {};

const wasAsked = once(() => new Set(data.asked));
const shownName = (row) => `${ownStore()}shown:${idOf(row)}`;
const isFinished = () => stored.get(`${ownStore()}finished`) === "true";

// A row that was decided in a list, with its suggestion in sight, is asked about again.
function isAnswered(row) {
  const { decision, blind } = myWord(row);
  if (decision !== null && blind !== "no") return true;
  if (isForTwo(row)) return othersWords(row).filter((each) => each.blind !== "no").length > 1;
  return wasAsked().has(row) && !(decision === null && isPending(row));
}

// This reviewer's rows of the sample, how many of them are answered, and how far into the sample that reaches.
function auditState() {
  const order = data.audit.order.filter((row) => decisionOf(row) !== DROP);
  const { suggested, smallest } = data.audit;
  const open = order.findIndex((row) => isMine(row) && !isAnswered(row));
  const reach = open < 0 ? order.length : open;
  const answered = order.slice(0, reach).filter(isMine);
  const begun = Math.ceil((order.indexOf(answered.at(-1)) + 1) / suggested) * suggested;
  const canFinish = reach >= smallest;
  const size = isFinished() && canFinish ? reach : Math.max(suggested, auditExtra, begun);
  const rows = order.slice(0, size).filter(isMine);
  return { rows, answered, canFinish, size, isShort: answered.length < rows.length && reach < suggested, hasMore: open >= 0 };
}

// "Check next" asks the audit's questions until there are enough answers.
const isAuditing = () => state.view === "audit" || (state.view === "next" && auditState().isShort);

const isAsking = () => isAuditing() && auditState().answered.length < auditState().rows.length;

// Returns what it was before.
function finishAudit(finished) {
  const before = isFinished();
  store(`${ownStore()}finished`, String(finished));
  return before;
}

function finishEarly() {
  if (auditState().canFinish) takeStep([[null, true]]);
  else say(`An error rate needs ${data.audit.smallest} answers.`);
  drawDecisions();
}

// Classes that are digits answer to their own key.
function answerKey(place) {
  if (data.classes.every((name) => /^\d$/.test(name))) return data.classes[place];
  return place < 10 ? String((place + 1) % 10) : undefined;
}

function answer(name) {
  if (!hasTags) return decide([question.row], () => name);
  if (!question.tags.delete(name)) question.tags.add(name);
  drawDecisions();
}

const confirmTags = () => decide([question.row], () => tagsLabel(question.tags));
const dropQuestion = () => decide([question.row], () => DROP);

function revealGiven() {
  store(shownName(question.row), "");
  drawDecisions();
}

function auditKey(key) {
  if (question.row === undefined) return undefined;
  const name = data.classes.slice(0, 10).find((_, place) => answerKey(place) === key);
  if (name !== undefined) return () => answer(name);
  return { c: () => pickClass(answer), x: dropQuestion, g: revealGiven, f: finishEarly, enter: hasTags ? confirmTags : undefined }[key];
}

function auditContent(row) {
  const [judged, others] = [[...texts(row), values(row, columnsOf("value"))], columnsOf("image", "other")];
  if (!hasPicture(row) && !columnsOf("text", "value").length) return [quiet(rowName(row)), values(row, others)];
  const folded = element("details", { open: othersUnfolded, ontoggle: ({ target }) => (othersUnfolded = target.open) },
    element("summary", {}, "Other columns, which may give the label away"), values(row, others));
  return [picture(row), ...judged, others.length > 0 && folded];
}

function auditQuestion(row, canFinish) {
  if (question.row !== row) question = { row, tags: new Set() };
  const keyed = (key, text, onclick, properties) => button([key && element("kbd", {}, key), element("bdi", {}, text)], onclick, properties);
  const offered = data.classes.length <= MOST_ANSWER_BUTTONS ? knownClasses() : data.classes.slice(0, 10);
  const answers = [...new Set([...offered, ...question.tags])].map((name, place) =>
    keyed(place < data.classes.length && answerKey(place), name, () => answer(name), hasTags ? { ariaPressed: question.tags.has(name) } : {}),
  );
  const node = element(
    "section",
    { id: "question" },
    element("h3", {}, hasTags ? "Which tags belong on this row?" : "Which class is this?"),
    element("div", "asked", auditContent(row)),
    element("div", "answers", answers),
    element(
      "div",
      "answers lesser",
      hasTags && keyed("Enter", "These are all", confirmTags, { className: "primary" }),
      keyed("C", hasTags ? "Another tag…" : "Another class…", () => pickClass(answer)),
      keyed("X", "Drop this row", dropQuestion),
      stored.has(shownName(row)) ? quiet("Given: ", chip(givenOf(row), "given"), " The audit counts this row as unsure.") : keyed("G", "I cannot tell: show the given label", revealGiven),
      canFinish && keyed("F", "Finish now, with a wider interval", finishEarly),
    ),
  );
  node.dataset.row = data.row[row];
  return node;
}

function auditResult({ answered, size, hasMore }) {
  question = {};
  const differing = answered.filter((row) => decisionOf(row) !== givenOf(row)).length;
  const isCurrent = data.summary.audit && !answered.some(isPending);
  const more = () => {
    if (!finishAudit(false)) auditExtra = size + data.audit.suggested;
    drawDecisions();
  };
  return element(
    "section",
    { id: "audit-result" },
    element("h3", {}, `${teamName ? "Your share of the audit" : "The audit"} is complete: ${formatted(differing)} of ${counted(answered.length, "answer")} differ from the given label`),
    isCurrent && ratesTable(data.summary.audit),
    quiet(isCurrent
      ? "The figures hold for all the labelled rows, and take the answers as right. “Corrected” is what stays wrong after the model's changes and your own."
      : data.served ? "The error rates follow once the model has learnt from the answers." : "Download your decisions and run again. The model then learns from them, and gives the error rates with their intervals."),
    element(
      "div",
      "answers",
      !data.served && button("Download decisions", download, { className: "primary" }),
      hasMore && button("Audit more rows, for a narrower interval", more),
    ),
  );
}

function auditReport() {
  const audit = auditState();
  const [done, goal] = [audit.answered.length, audit.rows.length];
  const progress = element("p", { id: "audit-progress" }, meter(goal ? done / goal : 1), `${done} of ${goal} answered`);
  return [progress, done < goal ? auditQuestion(audit.rows[done], audit.canFinish) : auditResult(audit)];
}
