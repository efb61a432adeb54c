// Who is reviewing, and which rows are theirs.
const reviewersOf = (row) => data.shares[row].map((place) => data.reviewers[place]);
const isMine = (row) => !teamName || reviewersOf(row).includes(teamName);
const isForTwo = (row) => Boolean(teamName) && new Set(reviewersOf(row)).size > 1;

function askName() {
  const choose = (name) => {
    teamName = store(CHOSEN_NAME, name);
    undoSteps.length = redoSteps.length = savedUntil = 0;
    byId("names").close();
    loadDecisions();
    drawView();
  };
  fill("name-list", data.reviewers.map((name) => button(name, () => choose(name))));
  byId("names").showModal();
}

byId("reviewer").onclick = askName;
byId("names").addEventListener("close", () => teamName || askName());

// Each reviewer's answer, on a row that needs settling.
const answersOn = (row) => (folderWords().get(row) ?? []).filter(({ stands }) => stands)
  .map(({ reviewer, decision }) => `${reviewer || "checked"}: ${decision === DROP ? "drop" : labelText(decision)}`).join(" · ");

function offerOtherStores() {
  const others = otherStores();
  const take = () => (others.forEach(takeOver), drawDecisions());
  return others.length > 0 && element("p", { className: "quiet", id: "other-stores" },
    "This browser has decisions from before this folder was moved, copied or shared out. ", button("Take them over", take, { className: "link" }));
}
