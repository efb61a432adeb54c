// The address holds what is shown, and the controls are set from it, so Back and a reload cannot part the two.
const DEFAULTS = { view: "next", search: "", given: "", suggested: "", group: "", undecided: "", layout: "", annotator: "" };
let state = { ...DEFAULTS };
const currentView = () => VIEWS[isAuditing() ? "audit" : state.view];
const isGrid = () => Boolean(data.picturePlace) && state.layout !== "list";

function readAddress() {
  state = { ...DEFAULTS, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
  if (!Object.hasOwn(VIEWS, state.view)) state.view = DEFAULTS.view;
  if (!Object.hasOwn(GROUPINGS, state.group)) state.group = "";
  drawView();
}

function navigate(changes, replace = false) {
  if (!replace) history.replaceState(currentRow() === undefined ? null : idOf(currentRow()), "");
  state = { ...state, ...changes };
  const address = `#${new URLSearchParams(Object.entries(state).filter(([name, value]) => value !== DEFAULTS[name]))}`;
  if (address !== (location.hash || "#")) history[replace ? "replaceState" : "pushState"](null, "", address);
  drawView();
}

function openView(view, filters = {}) {
  navigate({ ...DEFAULTS, layout: state.layout, view, ...filters });
  focusRows();
}

const focusRows = () => byId(currentView().report ? "report" : "rows").focus({ preventScroll: true });

const searchTexts = [];
const searchText = (row) =>
  (searchTexts[row] ??= [keyOf(row), givenOf(row), ...data.columns.map(({ cells }) => cells[row])].join("\n").normalize().toLowerCase());

// A little at a time, so that neither the first keys nor the first search wait.
function prepareSearch(start = 0) {
  allRows.slice(start, start + 1000).forEach(searchText);
  if (start < allRows.length) setTimeout(prepareSearch, 10, start + 1000);
}

function searched(rows) {
  const query = state.search.trim().normalize().toLowerCase();
  if (!query) return rows;
  const [number, words] = [Number(/^#(\d+)$/.exec(query)?.[1]), query.split(/\s+/)];
  if (number >= 0) return rows.filter((row) => data.row[row] === number);
  return rows.filter((row) => words.every((word) => searchText(row).includes(word)));
}

const FILTERED_NAMES = {
  given: (row) => namesIn(givenOf(row)),
  suggested: (row) => (hasTags ? [...addedTags(row), ...removedTags(row)] : namesIn(proposedOf(row))),
};
const fitting = (filter, rows) => (state[filter] ? rows.filter((row) => FILTERED_NAMES[filter](row).includes(state[filter])) : rows);

function changeText(row) {
  if (proposedOf(row) === null || proposedOf(row) === givenOf(row)) return `${labelText(givenOf(row))}, no change`;
  if (!hasTags) return `${labelText(givenOf(row))} → ${proposedOf(row)}`;
  return [...addedTags(row).map((tag) => `add ${tag}`), ...removedTags(row).map((tag) => `remove ${tag}`)].join(", ");
}

const GROUPINGS = { class: (row) => labelText(givenOf(row)), change: changeText };

// The rows to list and, if they are grouped, the rows of each one's group. A group stands where its first row would.
function filteredRows() {
  const view = currentView();
  const found = searched(view.rows()).filter((row) => !state.undecided || !isDone(row));
  const [byGiven, bySuggested] = [fitting("given", found), fitting("suggested", found)];
  drawClassFilter("given", bySuggested);
  drawClassFilter("suggested", byGiven);
  const rows = fitting("suggested", byGiven);
  const groupOf = view.groupOf ?? GROUPINGS[state.group];
  if (!groupOf) return { rows, group: () => null };
  const groups = Map.groupBy(rows, groupOf);
  return { rows: [...groups.values()].flat(), group: (row) => groups.get(groupOf(row)) };
}

function drawClassFilter(filter, rows) {
  const counts = new Map(state[filter] ? [[state[filter], 0]] : []);
  for (const row of rows) for (const name of FILTERED_NAMES[filter](row)) counts.set(name, (counts.get(name) ?? 0) + 1);
  const names = [...new Set([...data.classes, state[filter]])].filter((name) => counts.has(name));
  const options = [[hasTags ? "Any tag" : "Any class", ""], ...names.map((name) => [`${name} (${formatted(counts.get(name))})`, name])];
  const [select, drawn] = [byId(filter), JSON.stringify(options)];
  // New options would restart the word that is being typed to choose one.
  if (select.drawn !== drawn) select.replaceChildren(...options.map(([text, name]) => new Option(text, name)));
  Object.assign(select, { drawn, value: state[filter] });
}

function drawControls() {
  if (byId("search").value !== state.search) byId("search").value = state.search;
  byId("undecided").checked = Boolean(state.undecided);
  Object.assign(byId("group"), { value: state.group, hidden: Boolean(currentView().groupOf) });
  byId("layout").hidden = !data.picturePlace;
  fill("layout", element("kbd", {}, "G"), isGrid() ? " List" : " Grid");
}

function switchLayout() {
  if (!data.picturePlace) return;
  const row = currentRow();
  navigate({ layout: isGrid() ? "list" : "" });
  returnTo(row);
}

byId("filters").onsubmit = (event) => event.preventDefault();
byId("search").oninput = ({ target }) => navigate({ search: target.value }, Boolean(state.search));
for (const id of ["given", "suggested", "group"]) byId(id).onchange = ({ target }) => navigate({ [id]: target.value });
byId("undecided").onchange = ({ target }) => navigate({ undecided: target.checked ? "1" : "" });
byId("layout").onclick = switchLayout;
