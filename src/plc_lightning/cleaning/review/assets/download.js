// The trusted file, and the command that takes it.
const [FORMULA, HARMLESS] = [data.trustedFile.formula, data.trustedFile.harmless].map((pattern) => new RegExp(pattern));

// As formulas.escape does: a spreadsheet must not run a cell, and plc-clean takes the apostrophe off again.
const escaped = (cell) => (FORMULA.test(cell.replace(/^'+/, "")) && !HARMLESS.test(cell) ? `'${cell}` : cell);
const csvCell = (cell) => (/^[\w./-]*$/.test(cell) ? cell : `"${cell.replaceAll('"', '""')}"`);

function stampDecisions() {
  if (needsDownload()) {
    downloads.push(nextTime());
    store(`${ownStore()}download:${lastDownload()}`, "");
  }
  return lastDownload();
}

function stampedWord(row) {
  const own = newWords.get(row);
  return { ...own, reviewer: me(), stamp: stampOf(downloads.find((time) => time >= own.time)) };
}

// The folder's checks are repeated under their own stamps, so the file is whole, and undoes nothing that came later.
function trustedLines() {
  const toSend = new Set(rowsToSend());
  return touchedRows().flatMap((row) => {
    const own = toSend.has(row) ? [stampedWord(row)] : [];
    const isKept = ({ stands, stamp, reviewer }) => stands && !own.some(({ replaces }) => reviewer === me() || replaces.includes(stamp));
    return [...(folderWords().get(row) ?? []).filter(isKept), ...own].map(({ decision, blind, reviewer, stamp, replaces }) => {
      const action = decision === DROP ? "drop" : decision === null ? "clear" : "";
      return [keyOf(row), action ? "" : decision, action, data.trustedFile.codes?.[row] ?? "", blind, reviewer, stamp, replaces];
    });
  });
}

const fileName = () => (teamName ? `trusted-${teamName.replace(/[^\p{L}\p{N}]+/gu, "-")}.csv` : "trusted.csv");

function download() {
  stampDecisions();
  const lines = trustedLines();
  if (!lines.length) return say("Nothing is decided yet, so there is nothing to download.");
  const { header } = data.trustedFile;
  const written = header.map((_, place) => place < 2 || lines.some((line) => line[place]));
  const text = [header, ...lines].map((cells) => `${cells.filter((_, place) => written[place]).map(escaped).map(csvCell).join(",")}\n`);
  const href = URL.createObjectURL(new Blob([text.join("")], { type: "text/csv;charset=utf-8" }));
  element("a", { href, download: fileName() }).click();
  drawProgress();
  say(`Downloaded ${fileName()}, with ${counted(lines.length, "row")}. Next, with the path of the newest download: ${nextCommand()}`, 20);
}

function nextCommand() {
  const quoted = /^[A-Za-z]:/.test(pageFolder) ? `"${pageFolder}"` : `'${pageFolder.replaceAll("'", "'\\''")}'`;
  return `plc-clean ${/^[\w./-]+$/.test(pageFolder) ? pageFolder : quoted} --trusted ${fileName()}`;
}
