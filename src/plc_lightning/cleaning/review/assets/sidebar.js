// The summary, the list of views, and the count of decisions in the header.
function headline() {
  const { changedByModel, changedByChecks } = data;
  const [changed, rows] = [changedByModel + changedByChecks, data.summary.rows];
  return [
    element("p", "headline", element("strong", {}, formatted(changed)), ` of ${formatted(rows)} labels changed`),
    changedByChecks > 0 && quiet(`${formatted(changedByModel)} by the model, ${formatted(changedByChecks)} by your checks`),
    data.summary.status.unlabelled > 0 && quiet(`${counted(data.summary.status.unlabelled, "missing label")} filled in`),
  ];
}

function estimate() {
  // A figure that moved with each answer would tell the auditor whether the answer matched the label.
  if (isAsking()) return [quiet("The error rate appears here once the model has learnt from the audit.")];
  const { audit, team } = data.summary;
  const agreement = team.checked_twice > 0 && quiet(`Reviewers disagreed on ${formatted(team.disagreed)} of ${counted(team.checked_twice, "shared row")}.`);
  if (audit) return [ratesTable(audit), quiet(`From an audit of ${counted(audit.sample_size, "random row")}.`), ...forecastPart(), agreement];
  return [
    element(
      "div",
      { id: "caveat" },
      element("p", {}, "This counts only the errors that the data itself betrays. A consistent mistake looks right, so there may be many more."),
      data.audit.order.length > 0 && button("Measure it with an audit", () => openView("audit"), { className: "link" }),
    ),
    ...forecastPart(),
    agreement,
  ];
}

function drawViewList() {
  const sections = Map.groupBy(listedViews(), (name) => VIEWS[name].section);
  const entry = (name) => button([VIEWS[name].title, element("span", "quiet")], () => openView(name), { id: `view-${name}` });
  fill("views", [...sections].flatMap(([section, names]) => [element("h2", {}, section), ...names.map(entry)]));
}

function savingText() {
  const touched = touchedRows();
  if (data.served) return [counted(touched.filter(isDecided).length, "decision") + (unsaved().length ? ", not saved" : ", saved"), sendingFault];
  const pending = touched.filter(isPending).length;
  const earlier = touched.filter((row) => !isPending(row) && isDecided(row)).length;
  return [
    counted(pending, earlier ? "new decision" : "decision") + (needsDownload() ? ", not downloaded" : pending ? ", downloaded" : ""),
    earlier > 0 && `${formatted(earlier)} from earlier rounds`,
    !storageWorks && "This browser is not saving them: download before you leave",
  ];
}

function drawProgress() {
  fill("progress", savingText().filter(Boolean).join(" · "));
  byId("progress").classList.toggle("warning", data.served ? Boolean(sendingFault) : !storageWorks);
  byId("download").hidden = data.served && !sendingFault;
  byId("undo").disabled = !undoSteps.length;
  fill("summary", headline(), estimate(), offerOtherStores());
  for (const name of listedViews()) {
    const [view, node] = [VIEWS[name], byId(`view-${name}`)];
    node.ariaCurrent = name === state.view;
    node.lastChild.textContent = view.badge?.() ?? (view.uncounted ? "" : formatted(countOf(view)));
  }
}

function stepView(direction) {
  const names = listedViews();
  openView(names.at((names.indexOf(state.view) + direction) % names.length));
}
