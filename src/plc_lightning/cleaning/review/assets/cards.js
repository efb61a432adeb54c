// A row as the list and the grid show it.
const VERDICTS = { accepted: "Accepted", kept: "Kept", other: "Relabelled", dropped: "Dropped" };
const LEFT_AS_GIVEN = {
  outlier: "fits no class",
  unreadable: "could not be read",
  class_too_small: "class too small to judge",
  uncertain: "not changed",
  test_split: "test split, not changed",
};
const chip = (label, kind) => element("bdi", { className: `label ${kind}`, title: labelText(label) }, labelText(label));

function verdictOf(row) {
  const decision = decisionOf(row);
  if (decision === null) return "";
  return decision === DROP ? "dropped" : decision === givenOf(row) ? "kept" : decision === suggestedOf(row) ? "accepted" : "other";
}

function verdictBadge(row) {
  const verdict = verdictOf(row);
  if (!verdict) return isPending(row) && element("span", "verdict", "Cleared");
  return element("span", "verdict", VERDICTS[verdict] + (isPending(row) || data.served ? "" : " earlier"));
}

function modelsView(row) {
  const [confidence, quality] = [data.confidence[row], data.quality[row]];
  let belief = quality !== null && statusOf(row) !== "trusted" && `${likelihood(quality)} likely right`;
  if (isDisputed(row)) belief = confidence !== null && `${likelihood(confidence)} confident`;
  // The chip is then the user's own class, so the suggestion, which Accept would set, is named here.
  if (verdictOf(row) === "other") belief = `suggested: ${labelText(suggestedOf(row))}${confidence === null ? "" : `, ${likelihood(confidence)}`}`;
  return [suggestedOf(row) !== null && belief, LEFT_AS_GIVEN[statusOf(row)]].filter(Boolean).join(" · ");
}

function classChips(row) {
  const picked = verdictOf(row) === "other";
  const last = picked ? chip(decisionOf(row), "picked") : isDisputed(row) && chip(suggestedOf(row), "suggested");
  return [chip(givenOf(row), "given"), last && element("span", "arrow", "→"), last];
}

// A row's tags as they stand: the decided ones, else the given ones.
const currentTags = (row) => namesIn(isDecided(row) && decisionOf(row) !== DROP ? decisionOf(row) : givenOf(row));

// In an order that switching them does not change.
const shownTags = (row) => [
  ...new Set([...namesIn(givenOf(row)), ...(tagDoubts.get(row) ?? []).map(([tag]) => tag), ...currentTags(row)]),
];

function tagChips(row) {
  const [given, doubts] = [namesIn(givenOf(row)), new Map(tagDoubts.get(row))];
  const chips = shownTags(row).map((tag, place) => {
    const doubt = doubts.has(tag) && (given.includes(tag) ? "wrong" : "missing");
    const parts = [
      place < 9 && element("kbd", {}, place + 1),
      element("bdi", {}, tag),
      doubt && element("small", {}, `${doubt}? ${likelihood(doubts.get(tag))}`),
    ];
    return button(parts, () => switchTag([row], tag), { className: `tag ${doubt || ""}`, ariaPressed: currentTags(row).includes(tag) });
  });
  return chips.length ? chips : [chip(givenOf(row), "given")];
}

function rowButtons(row) {
  const offered = (name, text, verdict) =>
    button(text, () => ACTIONS[name]([row], { byMouse: true }), { className: verdict, ariaPressed: verdictOf(row) === verdict, tabIndex: -1 });
  return element(
    "div",
    "actions",
    isDisputed(row) && offered("accept", "Accept", "accepted"),
    givenOf(row) !== null && offered("keep", "Keep", "kept"),
    offered("other", hasTags ? "Tag…" : "Other…", "other"),
    offered("drop", "Drop", "dropped"),
  );
}

// Under a picture: the given label and, on a line of its own, the suggested one or why there is none.
function captions(row) {
  const [given, arrow, last] = classChips(row);
  const sure = isDisputed(row) && verdictOf(row) !== "other" && data.confidence[row] !== null;
  const own = verdictOf(row) === "other" && element("p", { className: "change quiet belief", title: modelsView(row) }, modelsView(row));
  const second = last ? [arrow, last, sure && element("span", "quiet", `${Math.floor(Math.min(99, 100 * data.confidence[row]))}%`)] : modelsView(row);
  return [element("p", "change", given), element("p", { className: `change ${last ? "" : "quiet belief"}`, title: modelsView(row) }, second), own];
}

function card(row, place) {
  const tick = element("input", { type: "checkbox", className: "tick repeats", tabIndex: -1, ariaLabel: `Select row ${data.row[row]}` });
  const change = element("p", "change", hasTags ? tagChips(row) : classChips(row));
  const belief = element("span", "quiet belief", hasTags ? LEFT_AS_GIVEN[statusOf(row)] : modelsView(row));
  const answers = toSettle().has(row) && element("bdi", "badge warning", answersOn(row));
  const split = currentView().groupOf && data.split && element("span", "badge", data.split[row]);
  const parts = isGrid()
    ? [picture(row), ...(hasTags ? [change] : captions(row)), element("p", "marks", split, answers, verdictBadge(row))]
    : [
        picture(row),
        element("div", "about", mainContent(row, 8), element("div", "judgement", change, belief, split, answers)),
        element("div", "deciding", rowButtons(row), element("p", "marks", verdictBadge(row))),
      ];
  const node = element("li", `row ${verdictOf(row)}`, tick, parts);
  node.dataset.row = data.row[row];
  node.onclick = (event) => event.target.closest("button") || clickRow(place, event);
  return node;
}

function groupHeading(rows) {
  let names = [element("bdi", {}, GROUPINGS[state.group]?.(rows[0])), element("span", "quiet", counted(rows.length, "row"))];
  if (currentView().groupOf) {
    const copies = duplicateGroups().get(data.duplicateGroup[rows[0]]);
    names = [
      `${formatted(copies.length)} ${sameRows(copies).length === 1 ? "copies" : "that look alike"}`,
      labelsDisagree(copies) && element("span", "badge warning", "labels disagree"),
      splitsOf(copies).length > 1 && element("span", "badge warning", `in ${splitsOf(copies).join(" and ")}`),
    ];
  }
  return element("li", "heading", element("h3", {}, names), button("Select", () => switchSelection(rows), { className: "link", tabIndex: -1 }));
}
