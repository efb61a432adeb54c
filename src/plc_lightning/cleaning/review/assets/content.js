// What a row holds: its picture, texts and values.
const pictureBlocks = [];
let awaitedPictures = [];
const hasPicture = (row) => data.picturePlace?.[row] >= 0;

// Undefined while that part of the file is still loading.
function pictureAddress(row) {
  const place = data.picturePlace[row];
  const number = Math.floor(place / data.picturesPerBlock);
  const block = byId(`pictures-${number}`);
  if (!block?.nextSibling) return undefined;
  pictureBlocks[number] ??= block.textContent.split(" ");
  return `data:image/webp;base64,${pictureBlocks[number][place % data.picturesPerBlock]}`;
}

function picture(row) {
  if (!data.picturePlace) return null;
  if (!hasPicture(row)) return element("span", "picture quiet", "No picture");
  const [image, address] = [element("img", { className: "picture", alt: "" }), pictureAddress(row)];
  if (address) image.src = address;
  else awaitedPictures.push([image, row]);
  return image;
}

function showAwaitedPictures() {
  awaitedPictures = awaitedPictures.filter(([image, row]) => !(pictureAddress(row) && (image.src = pictureAddress(row))));
  if (document.readyState === "loading") setTimeout(showAwaitedPictures, 50);
}

const texts = (row) => columnsOf("text").map(({ name, cells }) => element("p", { className: "text", dir: "auto", title: name }, cells[row]));

function values(row, columns) {
  const pair = ({ name, cells }) => element("div", {}, element("dt", {}, name), element("dd", { dir: "auto" }, cells[row] || "–"));
  return columns.length > 0 && element("dl", "values", columns.map(pair));
}

// What was judged or, if the page has none of that, whatever names the row.
function mainContent(row, mostValues) {
  const judged = data.picturePlace || columnsOf("text").length ? columnsOf("value") : columnsOf("value", "image");
  const shown = data.picturePlace || columnsOf("text").length || judged.length ? judged : data.columns;
  return [...texts(row), values(row, shown.slice(0, mostValues))];
}

function rowName(row) {
  const key = data.trustedFile.keys?.[row];
  return [`#${data.row[row]}`, key !== String(data.row[row]) && key, data.split?.[row]].filter(Boolean).join(" · ");
}
