// The page's scripts are joined into one module, in the order in which review.html includes them.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const NONE = -1;
const formatted = (number) => number.toLocaleString("en-US");

// Strings become text nodes, so nothing from the user's data is ever parsed as markup.
function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}
