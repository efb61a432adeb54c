// The pane beside the list: the current row in full, and the reasons for its suggestion.
const labelNow = (row) => (isDecided(row) && decisionOf(row) !== DROP ? decisionOf(row) : givenOf(row));

// A row in small, which leads to the row itself.
function sample(row, kind) {
  const content = element("div", "about", mainContent(row, 4));
  const label = element("p", "change", chip(labelNow(row), kind), !data.picturePlace && element("span", "quiet", `#${data.row[row]}`));
  const node = element("li", { title: rowName(row) }, picture(row), label, !data.picturePlace && content);
  node.onclick = () => String(getSelection()) || openView("all", { search: `#${data.row[row]}` });
  return node;
}

const samples = (nodes) => element("ul", `samples ${data.picturePlace ? "pictures" : ""}`, nodes);

function neighbourPart(row) {
  const near = (data.neighbours?.[row] ?? []).filter((other) => other >= 0);
  if (!near.length) return [];
  const agrees = (other) => isDisputed(row) && labelNow(other) === suggestedOf(row);
  const [kind, label] = isDisputed(row) ? ["suggested", suggestedOf(row)] : ["given", givenOf(row)];
  const tally = `${near.filter((other) => labelNow(other) === label).length} of ${near.length} have the ${kind} label`;
  return [
    element("h3", {}, "Most similar rows", !hasTags && label !== null && element("span", "quiet", tally)),
    samples(near.map((other) => sample(other, agrees(other) ? "suggested" : "given"))),
  ];
}

function votePart(row) {
  const votes = votesByRow().get(row) ?? [];
  const columns = votes.map(([name, vote]) => ({ name, cells: { [row]: labelText(vote) } }));
  return votes.length ? [element("h3", {}, "Votes"), values(row, columns)] : [];
}

function drawDetail(row) {
  if (row === undefined) return fill("detail", quiet("The current row appears here, with the rows most like it."));
  const columns = columnsOf("value", "image", "other").filter(({ name }) => !data.trustedFile.keys || name !== data.trustedFile.header[0]);
  const copies = duplicateGroups().get(data.duplicateGroup?.[row]);
  const facts = [
    ["Given", labelText(givenOf(row))],
    isDisputed(row) && ["Suggested", labelText(suggestedOf(row))],
    ["In corrected.csv", statusOf(row) === "dropped" ? "dropped" : labelText(correctedOf(row))],
    answersOn(row) && ["Checked by", answersOn(row)],
    isPending(row) && isDecided(row) && ["Your decision", decisionOf(row) === DROP ? "drop" : labelText(decisionOf(row))],
    copies && ["Copies", copies.filter((other) => other !== row).slice(0, 10).map((other) => `#${data.row[other]}`).join(", ")],
  ];
  fill(
    "detail",
    element("p", { className: "quiet", id: "row-name" }, rowName(row)),
    element("div", "lead", picture(row), values(row, facts.filter(Boolean).map(([name, cell]) => ({ name, cells: { [row]: cell } })))),
    texts(row),
    votePart(row),
    neighbourPart(row),
    columns.length > 0 && [element("h3", {}, "Columns"), values(row, columns)],
  );
}
