// The trusted file, and the command that takes it.
const [FORMULA, HARMLESS] = [data.trustedFile.formula, data.trustedFile.harmless].map((pattern) => new RegExp(pattern));

// As formulas.escape does: a spreadsheet must not run a cell, and plc-clean takes the apostrophe off again.
const escaped = (cell) => (FORMULA.test(cell.replace(/^'+/, "")) && !HARMLESS.test(cell) ? `'${cell}` : cell);
const csvCell = (cell) => (/^[\w./-]*$/.test(cell) ? cell : `"${cell.replaceAll('"', '""')}"`);

function trustedLines() {
  const lines = [];
  for (const row of touchedRows()) {
    const decision = decisionOf(row);
    // As row_numbers.row_codes has it: a number alone would name another row once the input is sorted.
    const add = (label, action) => lines.push([keyOf(row), label, action, `r${data.storage.rows[row].toString(16)}`, isBlind(row) ? "yes" : "no"]);
    if (decision === DROP) add("", "drop");
    else if (decision !== null) add(decision, "");
    // A cleaning folder keeps its checks, so one that it has, or may have from an earlier download, is named.
    else if (trustedOf(row) !== null || histories.get(row).steps[0][0] <= downloadOfThisRound) add("", "clear");
  }
  return lines;
}

function download() {
  const lines = trustedLines();
  if (!lines.length) return say("Nothing is decided yet, so there is nothing to download.");
  const { header } = data.trustedFile;
  const action = header.some((name) => name.trim().toLowerCase() === "action") ? "plc_action" : "action";
  const written = [true, true, lines.some((line) => line[2]), !data.trustedFile.keys, true];
  const text = [[...header, action, "row_code", data.trustedFile.blindColumn], ...lines].map((cells) => `${cells.filter((_, place) => written[place]).map(escaped).map(csvCell).join(",")}\n`);
  const href = URL.createObjectURL(new Blob([text.join("")], { type: "text/csv;charset=utf-8" }));
  element("a", { href, download: "trusted.csv" }).click();
  const time = nextTime();
  store(`${DOWNLOADS}${data.storage.round}:${time}`, String(time));
  noteDownloads();
  drawProgress();
  say(`Downloaded trusted.csv, with ${counted(lines.length, "row")}. Next, with the path of the newest download: ${nextCommand()}`, 20);
}

function nextCommand() {
  const quoted = /^[A-Za-z]:/.test(pageFolder) ? `"${pageFolder}"` : `'${pageFolder.replaceAll("'", "'\\''")}'`;
  return `plc-clean ${/^[\w./-]+$/.test(pageFolder) ? pageFolder : quoted} --trusted trusted.csv`;
}
