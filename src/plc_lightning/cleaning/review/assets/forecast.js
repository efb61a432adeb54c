// How many labels are still wrong, and what further checks should buy.
function ratesTable({ before, after }) {
  const line = (name, { rate, low, high }) =>
    element("tr", {}, element("th", {}, name), element("td", "rate", percent(rate)), element("td", "quiet", `${percent(low)} to ${percent(high)}`));
  const head = element("tr", "quiet", element("td", { colSpan: 2 }, "Wrong labels"), element("td", {}, "95% interval"));
  return element("table", "rates", head, line("As given", before), line("Corrected", after));
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// Wrong labels against checks. The dashed end is the forecast.
function forecastPlot({ progress, still_wrong, next_checks, next_mends }) {
  const next = [progress.at(-1)[0] + next_checks, still_wrong - next_mends];
  const most = Math.max(1, ...progress.map(([, wrong]) => wrong));
  const at = ([checks, wrong]) => [36 + (188 * checks) / next[0], 56 - (48 * wrong) / most];
  const text = (x, y, anchor, words) => shape("text", { x, y, "text-anchor": anchor }, words);
  return shape("svg", { id: "plot", viewBox: "0 0 228 70", role: "img", "aria-label": "Wrong labels by the number of checks" },
    shape("path", { class: "axis", d: "M36 4V56H226" }),
    shape("polyline", { points: progress.map(at).join(" ") }),
    shape("polyline", { points: [progress.at(-1), next].map(at).join(" "), "stroke-dasharray": "3 3" }),
    text(32, 12, "end", formatted(most)), text(32, 59, "end", "0"), text(36, 68, "start", "as given"), text(226, 68, "end", `${formatted(next[0])} checks`));
}

function forecastPart() {
  const { forecast } = data.summary;
  return forecast ? [element("p", { id: "forecast" }, data.forecastText), forecast.is_audited && forecastPlot(forecast)] : [];
}
