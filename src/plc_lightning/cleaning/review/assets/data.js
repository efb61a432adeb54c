// A row is a place in the data's arrays. A label is a class's name or, for tags, a JSON list of names,
// as a trusted file spells it. Null is no label.
const data = JSON.parse(byId("data").textContent);
const DROP = -1;
const allRows = [...data.row.keys()];
const hasTags = Boolean(data.tagSets);
const tagsLabel = (tags) => JSON.stringify([...tags].sort());
// Each label by its number; and for each row, [tag, probability that it should be switched].
let [labels, tagDoubts] = [];

function readRound() {
  labels = hasTags ? data.tagSets.map((tags) => tagsLabel(tags.map((tag) => data.classes[tag]))) : [...data.classes];
  tagDoubts = new Map();
  for (const [row, tag, doubt] of data.tagDoubts ?? []) addTo(tagDoubts, row, [data.classes[tag], doubt]);
}

readRound();

const givenOf = (row) => labels[data.given[row]] ?? null;
const correctedOf = (row) => labels[data.corrected[row]] ?? null;
const statusOf = (row) => data.statuses[data.status[row]];
const keyOf = (row) => data.trustedFile.keys?.[row] ?? String(data.row[row]);
const withStatus = (...statuses) => allRows.filter((row) => statuses.includes(statusOf(row)));
const isChanged = (row) => data.given[row] >= 0 && data.corrected[row] !== data.given[row];
const columnsOf = (...roles) => data.columns.filter((column) => roles.includes(column.role));

// A row that fits no class is not offered one.
const suggestedOf = (row) => (["outlier", "unreadable"].includes(statusOf(row)) ? null : (labels[data.suggested[row]] ?? null));
const isDisputed = (row) => suggestedOf(row) !== null && suggestedOf(row) !== givenOf(row);

// The check that this page was made with, from an earlier round.
const trustedOf = (row) => (statusOf(row) === "trusted" ? correctedOf(row) : statusOf(row) === "dropped" ? DROP : null);

// What filters and groups take as a row's suggestion. A check overrules the model, as it does in the matrix.
const proposedOf = (row) => (statusOf(row) === "trusted" ? correctedOf(row) : suggestedOf(row));

const parsedTags = new Map();

// The classes that a label names: one, or a row's tags.
function namesIn(label) {
  if (label === null || label === DROP) return [];
  if (!parsedTags.has(label)) parsedTags.set(label, hasTags ? JSON.parse(label) : [label]);
  return parsedTags.get(label);
}

const labelText = (label) => (label === null ? "no label" : namesIn(label).join(", ") || "no tags");
const lacking = (label, other) => namesIn(label).filter((name) => !namesIn(other).includes(name));
const addedTags = (row) => lacking(proposedOf(row), givenOf(row));
const removedTags = (row) => (proposedOf(row) === null ? [] : lacking(givenOf(row), proposedOf(row)));

// For each row, [annotator, label].
const votesByRow = once(() => {
  const votes = new Map();
  const answers = data.answers.map((answer) => (hasTags ? tagsLabel(answer) : answer));
  for (let at = 0; at < data.votes.length; at += 3) {
    addTo(votes, data.votes[at], [data.annotators[data.votes[at + 1]], answers[data.votes[at + 2]]]);
  }
  return votes;
});

const duplicateGroups = once(() => {
  const groups = new Map();
  data.duplicateGroup?.forEach((group, row) => group >= 0 && addTo(groups, group, row));
  return new Map([...groups].sort(([first], [second]) => first - second));
});
// In sets of the very same row.
const sameRows = (rows) => [...Map.groupBy(rows, (row) => data.same?.[row] ?? row).values()];
const labelsDisagree = (rows, labelOf = givenOf) => new Set(rows.map(labelOf).filter((label) => label !== null)).size > 1;
const splitsOf = (rows) => [...new Set(rows.map((row) => data.split?.[row]))];

const pageFolder = location.protocol === "file:"
  ? decodeURIComponent(location.pathname).replace(/\/[^/]*$/, "").replace(/^\/(?=[A-Za-z]:)/, "")
  : "FOLDER";
