// Adds sorting, copying, tables that fit a phone and the details of a chart's points.
// The report reads whole without it.
"use strict";

const scales = {
  ns: 1e-9, us: 1e-6, ms: 1e-3, min: 60, hours: 3600, days: 86400,
  KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, TiB: 2 ** 40, PiB: 2 ** 50,
  kB: 1e3, MB: 1e6, GB: 1e9, TB: 1e12, PB: 1e15, kWh: 1e3, MWh: 1e6,
};
const counts = { M: 1e6, B: 1e9, T: 1e12 };

// "72 ms", "$1,785" and "1.5B" as numbers; NaN for a name or a shape such as 4x4x8.
function quantity(text) {
  const match = /^[<$]*([-+]?\d[\d,]*\.?\d*(?:e[-+]?\d+)?)([MBT%x]?)(?: ([A-Za-z]+)|$| )/.exec(text);
  if (!match) return NaN;
  return match[1].replaceAll(",", "") * (counts[match[2]] ?? 1) * (scales[match[3]] ?? 1);
}

function compareCells(a, b) {
  const x = quantity(a), y = quantity(b);
  if (isNaN(x) && isNaN(y)) return a.localeCompare(b, "en", { numeric: true });
  return isNaN(x) - isNaN(y) || x - y;
}

function makeButton(label, action) {
  const button = document.createElement("button");
  button.textContent = label;
  button.addEventListener("click", () => action(button));
  return button;
}

function sortBy(header) {
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of header.parentElement.cells) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  const body = header.closest("table").tBodies[0];
  const text = (row) => row.cells[header.cellIndex]?.textContent ?? "";
  body.append(...[...body.rows].sort((a, b) => sign * compareCells(text(a), text(b))));
}

// Where the browser withholds the clipboard, the text is left selected.
async function copy(code, button) {
  getSelection().selectAllChildren(code);
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected";
  }
}

// A line under a figure that says what is under the pointer, or what the arrow keys have reached.
function addReadout(figure, svg, hint) {
  const readout = document.createElement("output");
  readout.textContent = hint;
  figure.append(readout);
  svg.tabIndex = 0;
  svg.setAttribute("role", "group");
  svg.setAttribute("aria-label", `${figure.firstChild.textContent}. ${hint}`);
  return readout;
}

function onArrows(svg, move) {
  const moves = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  svg.addEventListener("keydown", (event) => {
    if (!moves[event.key]) return;
    event.preventDefault();
    move(...moves[event.key]);
  });
}

// Calls back with the pointer's place in the drawing's own units.
function onPoint(svg, point) {
  for (const kind of ["pointermove", "pointerdown"]) {
    svg.addEventListener(kind, (event) =>
      point(new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse())));
  }
}

// `marks` are elements; `nearest` gives the index of the one at a place.
function addBrowsing(figure, svg, marks, describe, nearest) {
  const readout = addReadout(figure, svg, "Point at it, or use the arrow keys, for details.");
  let chosen = -1;
  const choose = (index) => {
    marks[chosen]?.classList.remove("chosen");
    chosen = Math.min(Math.max(index, 0), marks.length - 1);
    marks[chosen].classList.add("chosen");
    readout.textContent = describe(chosen);
  };
  onArrows(svg, (across, down) => choose(chosen + across + down));
  onPoint(svg, (place) => choose(nearest(place)));
}

function nearestCircle(circles, place) {
  const distances = circles.map((each) => Math.hypot(each.cx.baseVal.value - place.x, each.cy.baseVal.value - place.y));
  return distances.indexOf(Math.min(...distances));
}

// A table that is wider than the page is set tighter. If that is not enough, or takes more than two
// lines a row, each row becomes a card.
function fitTable(holder) {
  const isTooWide = () => holder.scrollWidth > holder.clientWidth;
  const isTall = (row) => row.offsetHeight > 3 * parseFloat(getComputedStyle(row).lineHeight);
  holder.className = "table";
  if (!isTooWide()) return;
  holder.className = "table tight";
  if (isTooWide() || [...holder.querySelectorAll("tbody tr")].some(isTall)) holder.className = "table stacked";
}

// A card has no heading above it, so each cell carries its own. Its first cell that is more than a
// number in a list, or a star, names it.
function labelCells(table) {
  const titles = [...table.tHead.rows[0].cells].map((header) => header.textContent);
  const rows = [...table.tBodies[0].rows];
  const nameColumn = Number(!titles[0] && rows.every((row) => /^[\d*]*$/.test(row.cells[0].textContent)));
  for (const row of rows) {
    for (const cell of row.cells) cell.dataset.title = titles[cell.cellIndex];
    row.cells[nameColumn]?.classList.add("name");
  }
}

for (const figure of document.querySelectorAll(".chart")) {
  const circles = [...figure.querySelectorAll("circle")];
  addBrowsing(figure, figure.querySelector("svg"), circles,
    (index) => circles[index].textContent.replaceAll("\n", "; "), (place) => nearestCircle(circles, place));
}
for (const header of document.querySelectorAll("th")) {
  if (header.textContent) header.replaceChildren(makeButton(header.textContent, () => sortBy(header)));
}
for (const holder of document.querySelectorAll(".table")) {
  labelCells(holder.firstChild);
  fitTable(holder);
  for (const kind of ["resize", "beforeprint"]) addEventListener(kind, () => fitTable(holder));
}
for (const code of document.querySelectorAll("pre")) {
  // A word in a box of its own moves to the next line whole, and is not broken at its dashes.
  code.replaceChildren(...code.textContent.split(/(\s+)/).map((text) =>
    /\S/.test(text) ? Object.assign(document.createElement("span"), { textContent: text }) : text));
  code.after(makeButton("Copy", (button) => copy(code, button)));
}
