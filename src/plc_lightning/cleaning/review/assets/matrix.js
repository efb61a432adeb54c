const MATRIX_CLASSES = 12;
const pairCounts = new Map(data.matrix.map(([given, corrected, count]) => [`${given} ${corrected}`, count]));
const changedPairs = data.matrix.filter(([given, corrected]) => given !== corrected).sort((a, b) => b[2] - a[2]);

// Of many classes, the chosen ones and those in their commonest changes.
function matrixClasses(chosen) {
  if (data.classes.length <= MATRIX_CLASSES) return [...data.classes.keys()];
  const shown = new Set(chosen);
  for (const [given, corrected] of changedPairs) {
    if (!chosen.length || chosen.includes(given) || chosen.includes(corrected)) shown.add(given).add(corrected);
    if (shown.size >= MATRIX_CLASSES) break;
  }
  return [...shown].slice(0, MATRIX_CLASSES).sort((a, b) => a - b);
}

function drawMatrix(chosenGiven, chosenSuggested, choose) {
  const classes = matrixClasses([chosenGiven, chosenSuggested].filter((number) => number !== NONE));
  const short = new Intl.NumberFormat("en-US", { notation: "compact" });
  const heading = (number, scope) =>
    element("th", { scope, title: data.classes[number] }, element("span", {}, data.classes[number]));

  function cell(given, corrected) {
    const count = pairCounts.get(`${given} ${corrected}`) ?? 0;
    const title = `${data.classes[given]} → ${data.classes[corrected]}: ${formatted(count)}`;
    if (given === corrected) return element("td", { className: "same", title }, short.format(count));
    if (!count) return element("td");
    const chosen = given === chosenGiven && corrected === chosenSuggested;
    const onclick = () => (chosen ? choose(NONE, NONE) : choose(given, corrected));
    const button = element("button", { title, onclick, ariaPressed: chosen }, short.format(count));
    const weight = Math.sqrt(count / changedPairs[0][2]);
    button.style.setProperty("--weight", `${Math.round(100 * weight)}%`);
    button.classList.toggle("strong", weight > 0.7);
    return element("td", {}, button);
  }

  byId("matrix").classList.toggle("few", classes.length <= 5 || classes.every((number) => data.classes[number].length <= 3));
  byId("matrix").replaceChildren(
    element("tr", {}, element("th"), ...classes.map((number) => heading(number, "col"))),
    ...classes.map((given) =>
      element("tr", {}, heading(given, "row"), ...classes.map((corrected) => cell(given, corrected))),
    ),
  );
  byId("matrix-note").textContent =
    (classes.length < data.classes.length
      ? `The ${classes.length} of ${formatted(data.classes.length)} classes in the commonest changes; filter by a class to see its own. `
      : "") + "Click a cell to list its rows.";
}
