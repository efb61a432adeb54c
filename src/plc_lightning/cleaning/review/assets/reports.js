// The views that are not lists of rows.
const MATRIX_CLASSES = 20;
const MOST_LISTED_PAIRS = 50;
const changedPairs = once(() => data.matrix.filter(([given, corrected]) => given !== corrected).sort((a, b) => b[2] - a[2]));
const pairText = (given, corrected) => `${data.classes[given]} → ${data.classes[corrected]}`;
const listPair = (view, given, suggested) => openView(view, { given: data.classes[given], suggested: data.classes[suggested] });
const table = (className, headings, lines) =>
  element("table", className, element("tr", {}, headings.map((text) => element("th", {}, text))),
    lines.map((cells) => element("tr", {}, cells.map((cell) => element("td", {}, cell)))));

// Of many classes, those in the commonest changes.
function matrixClasses() {
  if (data.classes.length <= MATRIX_CLASSES) return [...data.classes.keys()];
  return [...new Set(changedPairs().flatMap((pair) => pair.slice(0, 2)))].slice(0, MATRIX_CLASSES).sort((a, b) => a - b);
}

function matrixReport() {
  const classes = matrixClasses();
  const counts = new Map(data.matrix.map(([given, corrected, count]) => [`${given} ${corrected}`, count]));
  const short = new Intl.NumberFormat("en-US", { notation: "compact" });
  const heading = (number, scope) => element("th", { scope, title: data.classes[number] }, element("span", {}, data.classes[number]));

  function cell(given, corrected) {
    const count = counts.get(`${given} ${corrected}`) ?? 0;
    const title = `${pairText(given, corrected)}: ${formatted(count)}`;
    if (given === corrected) return element("td", { className: "same", title }, short.format(count));
    if (!count) return element("td");
    const weight = Math.sqrt(count / changedPairs()[0][2]);
    const node = button(short.format(count), () => listPair("changed", given, corrected), { title, className: weight > 0.7 ? "strong" : "" });
    node.style.setProperty("--weight", percent(weight));
    return element("td", {}, node);
  }

  const matrix = element(
    "table",
    { id: "matrix", className: classes.length <= 5 || classes.every((number) => data.classes[number].length <= 3) ? "few" : "" },
    element("tr", {}, element("th"), classes.map((number) => heading(number, "col"))),
    classes.map((given) => element("tr", {}, heading(given, "row"), classes.map((corrected) => cell(given, corrected)))),
  );
  const commonest = changedPairs().slice(0, MOST_LISTED_PAIRS).map(([given, corrected, count]) => [
    button(pairText(given, corrected), () => listPair("changed", given, corrected), { className: "link" }),
    formatted(count),
  ]);
  const cut = classes.length < data.classes.length && quiet(`The ${classes.length} of ${formatted(data.classes.length)} classes in the commonest changes.`);
  return [element("section", "scrolls", matrix, cut), element("section", {}, table("plain", ["Commonest changes", "Rows"], commonest))];
}

function overlapReport() {
  const rowsOfClass = Map.groupBy(data.suspects.toReversed(), (row) => data.given[row]);
  const side = (own, other) => {
    const rows = rowsOfClass.get(own) ?? [];
    const disputed = rows.filter((row) => proposedOf(row) === data.classes[other]).length;
    return element(
      "div",
      {},
      samples(rows.slice(0, data.picturePlace ? 6 : 3).map((row) => sample(row, "given"))),
      button(`All ${formatted(rows.length)} of ${data.classes[own]}`, () => openView("all", { given: data.classes[own] }), { className: "link" }),
      disputed > 0 && button(`${formatted(disputed)} look like ${data.classes[other]}`, () => listPair("all", own, other), { className: "link" }),
    );
  };
  return data.overlaps.slice(0, MOST_LISTED_PAIRS).map(([first, second, overlap]) =>
    element(
      "section",
      "overlap",
      element("h3", {}, `${data.classes[first]} and ${data.classes[second]}`, meter(overlap),
        element("span", "quiet", `${Math.round(100 * overlap)}% overlap. At 100% they cannot be told apart.`)),
      side(first, second),
      side(second, first),
    ),
  );
}

function annotatorReport() {
  const annotators = data.summary.annotators.toSorted((a, b) => (a.quality ?? 2) - (b.quality ?? 2));
  const lines = annotators.map(({ annotator, votes, quality, confusions }) => [
    button(annotator, () => openView("outvoted", { annotator }), { className: "link", title: "List the disputed votes" }),
    formatted(votes),
    quality === null ? "–" : [meter(quality), percent(quality)],
    confusions.map((each) => element("p", {}, `Says ${each.voted} for ${each.true} `, element("span", "quiet", `about ${counted(Math.max(1, Math.round(each.votes)), "time")}`))),
  ]);
  return element("section", "scrolls", table("plain", ["Annotator", "Votes", "Quality", "Commonest confusions"], lines));
}

function notesReport() {
  const { judged_by, min_confidence, status } = data.summary;
  const meanings = {
    kept: "agree with the model",
    corrected: "corrected by the model",
    uncertain: "doubted, but left as given",
    trusted: "checked in an earlier round",
    dropped: "dropped in an earlier round",
    unlabelled: "unlabelled, now with a suggestion",
    outlier: "fit no class",
    test_split: "doubted, but in the test split",
    class_too_small: "in a class too small to judge",
    unreadable: "could not be read",
  };
  const lines = Object.entries(meanings).filter(([name]) => status[name]).map(([name, meaning]) => [formatted(status[name]), meaning]);
  return [
    element("section", {},
      element("p", {}, `Judged by ${judged_by}. A label changes at a confidence of ${+(100 * min_confidence).toFixed(2)}% or more.`),
      table("plain", ["Rows", ""], lines)),
    data.notes.length > 0 && element("section", {}, element("ul", "notes", data.notes.map((note) => element("li", {}, note)))),
  ];
}
