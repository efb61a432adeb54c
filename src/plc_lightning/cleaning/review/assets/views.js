// A view lists `rows`, or draws a `report`. One without a `count` is left out of the sidebar, unless `always` there.
const confidentFirst = (rows) => rows.sort((a, b) => data.confidence[b] - data.confidence[a]);
const suspectsWhere = (fits) => data.suspects.filter(fits);
const hasCount = (found) => (found ? 1 : 0);

const VIEWS = {
  next: {
    section: "Review",
    title: "Check next",
    explanation: "The model is least sure of these rows, so checking them mends most. It chooses anew each time that it learns.",
    rows: () => data.queue.filter(isMine),
    always: true,
    uncounted: true,
  },
  settle: {
    section: "Review",
    title: "To settle",
    explanation: "Reviewers disagree on these rows, or a check goes against both the given label and a sure model. Your decision stands.",
    rows: () => data.toSettle,
  },
  suspects: {
    section: "Review",
    title: "Most suspect",
    explanation: "The labels least likely to be right come first. Work down the list until you stop finding errors.",
    rows: once(() => suspectsWhere((row) => givenOf(row) !== null && trustedOf(row) === null)),
    always: true,
    uncounted: true,
  },
  audit: {
    section: "Review",
    title: "Audit",
    explanation: "Label a random sample yourself to measure how many labels are wrong. Labels and suggestions are hidden, so that they do not sway you.",
    report: () => auditReport(),
    count: () => data.audit.order.length,
    badge: () => `${auditState().answered.length} of ${auditState().rows.length}`,
  },
  changed: {
    section: "Labels",
    title: "Changed",
    explanation: "The labels that corrected.csv changes, by the model or by your earlier checks. The most confident come first.",
    rows: once(() => confidentFirst(allRows.filter(isChanged))),
    always: true,
  },
  matrix: {
    section: "Labels",
    title: "Changes by class",
    explanation: "Each row is a given class, and each column a corrected class. Click a cell to list its rows.",
    report: () => matrixReport(),
    count: () => hasCount(!hasTags && data.changedByModel + data.changedByChecks),
    uncounted: true,
  },
  missing: {
    section: "Labels",
    title: "Missing tags",
    explanation: "These rows probably lack a tag. Click a tag, or press its number, to switch it on or off.",
    rows: once(() => (hasTags ? suspectsWhere((row) => addedTags(row).length) : [])),
  },
  wrong: {
    section: "Labels",
    title: "Wrong tags",
    explanation: "These rows probably have a tag too many. Click a tag, or press its number, to switch it on or off.",
    rows: once(() => (hasTags ? suspectsWhere((row) => removedTags(row).length) : [])),
  },
  doubted: {
    section: "Labels",
    title: "Doubted, not changed",
    explanation: "The model prefers another label, but is not sure enough, or the row is in the test split.",
    rows: once(() => confidentFirst(withStatus("uncertain", "test_split"))),
  },
  unlabelled: {
    section: "Labels",
    title: "Unlabelled",
    explanation: "These rows came without a label. The least confident suggestions come first.",
    rows: once(() => confidentFirst(allRows.filter((row) => givenOf(row) === null)).reverse()),
  },
  decided: {
    section: "Labels",
    title: "Your decisions",
    explanation: "All that you have decided, in this round and in earlier ones. Any of them can be changed or cleared.",
    rows: () => touchedRows().filter(isDecided),
    always: true,
    revisits: true,
  },
  all: {
    section: "Labels",
    title: "All rows",
    explanation: allRows.length < data.summary.rows
      ? `The page holds ${formatted(allRows.length)} of ${formatted(data.summary.rows)} rows, the most suspect among them. All are in corrected.csv.`
      : "Every row, in the order of the input.",
    rows: () => allRows,
  },
  duplicates: {
    section: "Other faults",
    title: "Duplicates",
    explanation: "Copies and near-copies. Groups whose labels disagree come first, then those that leak across splits.",
    rows: once(() => [...duplicateGroups().values()].flat()),
    groupOf: (row) => data.duplicateGroup[row],
    badge: () => counted(duplicateGroups().size, "group"),
  },
  outliers: {
    section: "Other faults",
    title: "Fit no class",
    explanation: "These rows are unlike every class, so their labels were left alone. Drop them, keep them, or give them a new class.",
    rows: once(() => withStatus("outlier").sort((a, b) => data.outlierScore?.[b] - data.outlierScore?.[a])),
  },
  overlaps: {
    section: "Other faults",
    title: "Overlapping classes",
    explanation: "These classes are so alike that they may be one. To merge two, rename one in your input and clean it again.",
    report: () => overlapReport(),
    count: () => data.overlaps.length,
    badge: () => counted(data.overlaps.length, "pair"),
  },
  annotators: {
    section: "About the data",
    title: "Annotators",
    explanation: "Quality is the share of an annotator's votes that is probably right. The lowest comes first.",
    report: () => annotatorReport(),
    count: () => data.summary.annotators.length,
  },
  outvoted: {
    title: "One annotator's disputed votes",
    explanation: "The rows on which this annotator's vote differs from the corrected label.",
    rows: () => allRows.filter((row) => votesByRow().get(row)?.some(([name, vote]) => name === state.annotator && vote !== correctedOf(row))),
  },
  notes: {
    section: "About the data",
    title: "Notes on this run",
    explanation: "How the labels were judged, and what was noticed in the input.",
    report: () => notesReport(),
    count: () => data.notes.length,
    uncounted: !data.notes.length,
    always: true,
  },
};

const countOf = (view) => (view.count ? view.count() : view.rows().length);
const listedViews = once(() => Object.keys(VIEWS).filter((name) => VIEWS[name].section && (VIEWS[name].always || countOf(VIEWS[name]))));
