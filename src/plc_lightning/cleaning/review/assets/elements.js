// The page's scripts are joined into one, in the order that page.py gives.
const byId = (id) => document.getElementById(id);
const formatted = (number) => number.toLocaleString("en-US");
const counted = (number, noun) => `${formatted(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (share) => `${(100 * share).toFixed(1)}%`;
// Never 0% or 100%: the model is not certain.
const likelihood = (share) => (share > 0.99 ? "over 99%" : share < 0.01 ? "under 1%" : `${Math.round(100 * share)}%`);
const present = (children) => children.flat().filter((child) => child || child === 0);

// Strings become text nodes, so nothing from the user's data is ever parsed as markup.
function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), typeof properties === "string" ? { className: properties } : properties);
  node.append(...present(children));
  return node;
}

const fill = (id, ...children) => byId(id).replaceChildren(...present(children));
const button = (text, onclick, properties = {}) => element("button", { onclick, ...properties }, text);
const quiet = (...children) => element("p", "quiet", ...children);

function meter(share) {
  const bar = element("span", "meter");
  bar.style.setProperty("--share", percent(share));
  return bar;
}

let messageTimer;

function say(text, seconds = 4) {
  byId("message").textContent = text;
  clearTimeout(messageTimer);
  messageTimer = setTimeout(() => fill("message"), 1000 * seconds);
}

function addTo(lists, key, value) {
  if (!lists.has(key)) lists.set(key, []);
  lists.get(key).push(value);
}

// Computed once for each round of the model.
function once(compute) {
  let [value, round] = [];
  return () => {
    if (round !== data.round) [value, round] = [compute(), data.round];
    return value;
  };
}
