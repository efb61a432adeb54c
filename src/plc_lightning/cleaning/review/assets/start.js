function drawView() {
  const view = currentView();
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
  if (!currentView().report) drawCards();
  else if (state.view === "audit") {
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

fill("command", nextCommand().split(/( )(?=--)/).map((part) => (part.trim() ? element("span", {}, part) : part)));
loadDecisions();
drawViewList();
readAddress();
focusRows();
showAwaitedPictures();
addEventListener("load", () => prepareSearch());
