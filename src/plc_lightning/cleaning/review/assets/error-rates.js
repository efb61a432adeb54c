// The audit's figures while it is answered, by the rule of cleaning/rows/audit.py, which explains it.
const auditOrder = () => data.audit.order.filter((row) => decisionOf(row) !== DROP);

// A row that was decided in a list, with its suggestion in sight, is asked about again.
function auditedCount() {
  const order = auditOrder();
  const open = order.findIndex((row) => !isBlind(row));
  return open < 0 ? order.length : open;
}

const logFactorials = once(() => {
  const sums = new Float64Array(data.audit.population + 1);
  for (let number = 1; number < sums.length; number++) sums[number] = sums[number - 1] + Math.log(number);
  return sums;
});

// The probability of at most `found` wrong rows in a sample of `size`, if `wrong` of all `rows` are wrong.
function hypergeometricCdf(found, rows, wrong, size) {
  const logs = logFactorials();
  const logChoose = (n, k) => logs[n] - logs[k] - logs[n - k];
  let sum = 0;
  for (let k = Math.max(0, size - rows + wrong); k <= Math.min(found, wrong); k++) {
    sum += Math.exp(logChoose(wrong, k) + logChoose(rows - wrong, size - k) - logChoose(rows, size));
  }
  return sum;
}

// The first number up to `last` that passes a test, which all later ones pass too.
function firstPassing(last, passes) {
  let [low, high] = [0, last + 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (passes(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

function errorRates() {
  const { step, smallest, tail } = data.audit;
  const audited = auditedCount();
  if (audited === 0) return null;
  const labelled = touchedRows().filter((row) => givenOf(row) !== null && isDecided(row));
  const kept = labelled.filter((row) => decisionOf(row) !== DROP);
  const done = kept.filter(isBlind);
  const rows = data.audit.population - (labelled.length - kept.length);
  const mended = kept.filter((row) => !isBlind(row) && decisionOf(row) !== heldOutOf(row)).length;
  const size = audited === rows ? rows : audited - (audited % step);
  if (size === 0 || size < Math.min(smallest, rows)) return null;
  const sample = auditOrder().slice(0, size);

  function rate(labelOf, checksMend) {
    const wrongIn = (some) => some.filter((row) => labelOf(row) !== decisionOf(row)).length;
    const [found, known] = [wrongIn(sample), wrongIn(done)];
    const share = (count) => (Math.min(Math.max(count, known), known + rows - done.length) - (checksMend ? known : 0)) / rows;
    const low = firstPassing(rows, (wrong) => 1 - hypergeometricCdf(found - 1, rows, wrong, size) > tail);
    const high = firstPassing(rows, (wrong) => hypergeometricCdf(found, rows, wrong, size) <= tail) - 1;
    return { rate: share((found / size) * rows), low: Math.max(0, share(low) - (checksMend ? mended / rows : 0)), high: share(high) };
  }

  return { sample_size: size, before: rate(givenOf, false), after: rate(heldOutOf, true) };
}

function ratesTable({ before, after }) {
  const line = (name, { rate, low, high }) =>
    element("tr", {}, element("th", {}, name), element("td", "rate", percent(rate)), element("td", "quiet", `${percent(low)} to ${percent(high)}`));
  const head = element("tr", "quiet", element("td", { colSpan: 2 }, "Wrong labels"), element("td", {}, "95% interval"));
  return element("table", "rates", head, line("As given", before), line("Corrected", after));
}
