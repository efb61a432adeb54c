// The audit asks about one row at a time. It shows nothing that hints at a label: no suggestion, neighbour or path.
const MOST_ANSWER_BUTTONS = 40;
let auditExtra = 0;
let finishedEarly = false;
let othersUnfolded = false;
// The row that is asked about, the tags ticked so far, and whether its given label was asked for.
let question = {};

function auditGoal() {
  const { suggested } = data.audit;
  if (finishedEarly && canFinish()) return auditedCount();
  return Math.min(auditOrder().length, Math.max(suggested, auditExtra, Math.ceil(auditedCount() / suggested) * suggested));
}

const canFinish = () => auditedCount() >= data.audit.smallest;

function finishAudit() {
  finishedEarly = canFinish();
  if (!finishedEarly) say(`An error rate needs ${data.audit.smallest} answers.`);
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
  question.revealed = true;
  drawDecisions();
}

function auditKey(key) {
  if (question.row === undefined) return undefined;
  const name = data.classes.slice(0, 10).find((_, place) => answerKey(place) === key);
  if (name !== undefined) return () => answer(name);
  return { c: () => pickClass(answer), x: dropQuestion, g: revealGiven, f: finishAudit, enter: hasTags ? confirmTags : undefined }[key];
}

function auditContent(row) {
  const [judged, others] = [[...texts(row), values(row, columnsOf("value"))], columnsOf("image", "other")];
  if (!hasPicture(row) && !columnsOf("text", "value").length) return [quiet(rowName(row)), values(row, others)];
  const folded = element("details", { open: othersUnfolded, ontoggle: ({ target }) => (othersUnfolded = target.open) },
    element("summary", {}, "Other columns, which may give the label away"), values(row, others));
  return [picture(row), ...judged, others.length > 0 && folded];
}

function auditQuestion(row) {
  if (question.row !== row) question = { row, tags: new Set(), revealed: false };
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
      question.revealed ? quiet("Given: ", chip(givenOf(row), "given")) : keyed("G", "I cannot tell: show the given label", revealGiven),
      canFinish() && keyed("F", "Finish now, with a wider interval", finishAudit),
    ),
  );
  node.dataset.row = data.row[row];
  return node;
}

function auditResult(done) {
  question = {};
  const rates = errorRates();
  const more = () => {
    if (!finishedEarly) auditExtra = done + data.audit.suggested;
    finishedEarly = false;
    drawDecisions();
  };
  return element(
    "section",
    { id: "audit-result" },
    element("h3", {}, `The audit of ${counted(done, "row")} is complete`),
    rates && ratesTable(rates),
    rates?.sample_size < done && quiet(`Answers count in tens, so these figures are from the first ${rates.sample_size}.`),
    quiet("The figures hold for all the labelled rows, and take your answers as right. “Corrected” is what stays wrong after the model's changes and your own. Download your decisions and run again: the model then learns from them too."),
    element(
      "div",
      "answers",
      button("Download decisions", download, { className: "primary" }),
      done < auditOrder().length && button("Audit more rows, for a narrower interval", more),
    ),
  );
}

function auditReport() {
  const [done, goal] = [auditedCount(), auditGoal()];
  const progress = element("p", { id: "audit-progress" }, meter(goal ? done / goal : 1), `${done} of ${goal} answered`);
  return [progress, done < goal ? auditQuestion(auditOrder()[done]) : auditResult(done)];
}
