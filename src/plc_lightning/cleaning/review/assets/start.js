let drawnView;

function drawView() {
  if (waitingRound && !isAsking()) takeRound();
  const view = (drawnView = currentView());
  document.querySelector("main").hidden = data.reviewers.length > 0 && !teamName;
  Object.assign(byId("reviewer"), { textContent: teamName, hidden: !teamName });
  fill("command", nextCommand().split(/( )(?=--)/).map((part) => (part.trim() ? element("span", {}, part) : part)));
  byId("picker").close();
  document.querySelector("main").className = view.report ? "report" : "listing";
  fill("title", state.view === "outvoted" ? `Disputed votes of ${state.annotator}` : view.title);
  fill("explanation", view.explanation);
  byId("select-copies").hidden = state.view !== "duplicates";
  fill("report", view.report?.());
  if (view.report) {
    // The audit must not have labels about it, even out of sight.
    cards.clear();
    selection.clear();
    for (const id of ["rows", "detail"]) fill(id);
  } else {
    drawControls();
    openList();
  }
  drawProgress();
}

// After decisions have changed. The list keeps its rows, so that none moves under the reader.
function drawDecisions() {
  if (drawnView !== currentView()) {
    drawView();
    focusRows();
    if (!isAuditing()) say(`The audit has enough answers.${data.served ? "" : " The rows here are chosen better once the model has learnt from them: download, and run again."}`, 15);
  } else if (!currentView().report) drawCards();
  else if (isAuditing()) {
    fill("report", auditReport());
    if (document.activeElement === document.body) focusRows();
  }
  drawProgress();
}

function reloadDecisions() {
  loadDecisions();
  drawDecisions();
}

history.scrollRestoration = "manual";
addEventListener("popstate", (event) => {
  readAddress();
  returnTo(rowsById().get(event.state));
});
addEventListener("storage", reloadDecisions);
addEventListener("pageshow", (event) => event.persisted && reloadDecisions());

byId("next-step").hidden = data.served;
loadDecisions();
drawViewList();
readAddress();
focusRows();
showAwaitedPictures();
if (data.reviewers.length && !teamName) askName();
if (data.served) keepInTouch();
addEventListener("load", () => prepareSearch());
