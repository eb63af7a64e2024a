// Draws networks, pods and timelines from the JSON in each figure. Uses controls.js.

function addShape(parent, name, attributes, text = "") {
  const shape = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) shape.setAttribute(key, value);
  shape.textContent = text;
  parent.append(shape);
  return shape;
}

// A page that is loaded out of sight has no width yet.
const roomIn = (figure) => Math.max(figure.clientWidth, 280);

function addLegend(figure, entries) {
  const legend = document.createElement("p");
  legend.className = "legend";
  for (const [style, text] of entries) {
    const entry = document.createElement("span"), swatch = document.createElement("i");
    swatch.className = style;
    entry.append(swatch, text);
    legend.append(entry);
  }
  figure.append(legend);
}

// A frame has a character for each of a chip's six ports: "#" on a dead chip, "!" for a dead link,
// "." for no link, and otherwise a letter for its load, from A (idle) to y (the busiest).
const PORTS = ["+x", "-x", "+y", "-y", "+z", "-z"];
const REACH = [[.5, 0], [-.5, 0], [0, .5], [0, -.5], [.3, -.3], [-.3, .3]];
const LEVELS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxy", SHADES = 5;
const loadOf = (character) => LEVELS.indexOf(character) / (LEVELS.length - 1);

// Planes of equal z stand side by side, in rows that make the whole about twice as wide as high,
// or fewer in a row where `room` pixels would leave the chips too small to point at.
function layOutPlanes([width, height, depth], room) {
  const across = width + 1, leastPitch = 16, labelPixels = 20;
  let columns = Math.min(depth, Math.ceil(Math.sqrt(2 * depth * (height + 2) / across)),
    Math.max(1, Math.floor(room / Math.max(across * leastPitch, 56))));
  columns = Math.ceil(depth / Math.ceil(depth / columns));
  const rows = Math.ceil(depth / columns);
  const pitch = Math.min(room / (columns * across), 48, Math.max(608 / (rows * (height + 1)), leastPitch));
  const top = 1 + (depth > 1 ? labelPixels / pitch : 0), down = height + top;
  return {
    width: columns * across, height: rows * down, pitch,
    place: ([x, y, z]) => [z % columns * across + x + 1, Math.floor(z / columns) * down + y + top],
    chipAt: ({ x, y }) => [Math.floor(x % across - .5), Math.floor(y % down - top + .5),
                           Math.floor(y / down) * columns + Math.floor(x / across)],
  };
}

function addStepper(figure, frameCount, steps, show) {
  const row = document.createElement("label"), slider = document.createElement("input");
  const name = document.createElement("span"), firstStep = (frame) => Math.ceil(frame * steps / (frameCount - 1));
  Object.assign(slider, { type: "range", min: 0, max: frameCount - 1, value: 0 });
  slider.addEventListener("input", () => {
    const frame = slider.valueAsNumber, first = firstStep(frame - 1) + 1, last = firstStep(frame);
    name.textContent = frame === 0 ? `All ${steps} steps; slide to go through them`
      : first === last ? `Step ${first} of ${steps}` : `Steps ${first} to ${last} of ${steps}`;
    show(frame);
  });
  row.className = "stepper";
  row.append(slider, name);
  figure.append(row);
  slider.dispatchEvent(new Event("input"));
}

// Each direction of a link is the half of it that starts at the sender.
function drawNetwork(figure, { shape, frames, steps }) {
  const layout = layOutPlanes(shape, roomIn(figure)), [width, height, depth] = shape;
  const idOf = ([x, y, z]) => x + width * (y + height * z);
  const places = Array.from({ length: width * height * depth }, (_, id) =>
    layout.place([id % width, Math.floor(id / width) % height, Math.floor(id / width / height)]));
  const svg = addShape(figure, "svg", { class: "network", viewBox: `0 0 ${layout.width} ${layout.height}` });
  svg.style.maxWidth = `${layout.width * layout.pitch}px`;
  const paths = {};
  for (const style of ["idle", ...Array.from({ length: SHADES }, (_, i) => `load${i}`), "cut", "chip", "hole"]) {
    paths[style] = addShape(svg, "path", { class: style });
  }
  for (let z = 0; depth > 1 && z < depth; z++) {
    const [x, y] = layout.place([0, 0, z]);
    addShape(svg, "text", { transform: `translate(${x - .5} ${y - .5}) scale(${1 / layout.pitch})`, y: -5 }, `z = ${z}`);
  }
  const ring = addShape(svg, "circle", { class: "cursor", r: 0 });

  let frame = frames[0], chip = null;
  const describe = () => {
    if (!chip) return;
    const ports = [...frame.substr(PORTS.length * idOf(chip), PORTS.length)];
    const links = ports.flatMap((each, port) => each === "." ? []
      : `${PORTS[port]} ${each === "!" ? "dead" : `${Math.round(100 * loadOf(each))}%`}`);
    readout.textContent = `Chip ${chip.slice(0, depth > 1 ? 3 : 2)}: ${ports[0] === "#" ? "dead" : links.join(", ")}`;
    const [cx, cy] = layout.place(chip);
    for (const [key, value] of Object.entries({ cx, cy, r: .45 })) ring.setAttribute(key, value);
  };
  const show = (index) => {
    frame = frames[index];
    const strokes = Object.fromEntries(Object.keys(paths).map((style) => [style, []]));
    places.forEach((place, id) => {
      const isDead = frame[PORTS.length * id] === "#";
      strokes[isDead ? "hole" : "chip"].push(`M${place}h.001`);
      for (let port = 0; port < PORTS.length && !isDead; port++) {
        const character = frame[PORTS.length * id + port], load = loadOf(character);
        const style = character === "!" ? "cut" : load > 0 ? `load${Math.ceil(load * SHADES - 1e-9) - 1}` : "idle";
        if (character !== ".") strokes[style].push(`M${place}l${REACH[port]}`);
      }
    });
    for (const [style, path] of Object.entries(paths)) path.setAttribute("d", strokes[style].join(""));
    describe();
  };
  if (frames.length > 1) addStepper(figure, frames.length, steps, show);
  else show(0);
  addLegend(figure, [
    ["idle", "idle"],
    ...Array.from({ length: SHADES }, (_, i) => [`load${i}`, `to ${100 * (i + 1) / SHADES}%${i + 1 < SHADES ? "" : " of the busiest link's time"}`]),
    ...frame.includes("!") ? [["cut", "dead link"]] : [], ...frame.includes("#") ? [["hole", "dead chip"]] : [],
  ]);
  const readout = addReadout(figure, svg,
    `A line is what a chip sends${depth > 1 ? ", slanted ones along z" : ""}. Point at a chip, or use the arrow keys.`);
  const choose = (wanted) => {
    chip = wanted.map((along, axis) => Math.min(Math.max(along, 0), shape[axis] - 1));
    describe();
  };
  onPoint(svg, (place) => choose(layout.chipAt(place)));
  onArrows(svg, (across, down) => { // Past a plane's edge lies the next plane.
    const [x, y, z] = chip ?? [-across, -down, 0], planes = chip ? Math.floor((x + across) / width) : 0;
    choose(z + planes >= 0 && z + planes < depth ? [x + across - planes * width, y + down, z + planes] : [x, y, z]);
  });
}

// Cubes stand in a circle, all but the spare ones spread out so that circuits can be told apart.
function drawPod(figure, { cubes, circuits }) {
  const size = Math.min(roomIn(figure), 512) / 2, radius = size - 36, labelPixels = 30;
  const svg = addShape(figure, "svg", { class: "pod", viewBox: `${-size} ${-size} ${2 * size} ${2 * size}`, "text-anchor": "middle" });
  const notable = cubes.filter((state) => state !== "spare").length;
  const widths = cubes.map((state) => state === "spare" ? 1 : Math.max(1, .5 * cubes.length / notable));
  const total = widths.reduce((a, b) => a + b);
  let passed = 0;
  const angles = widths.map((width) => 2 * Math.PI * ((passed += width) - width / 2) / total);
  const at = (cube, reach, turn = 0) => [reach * Math.sin(angles[cube] + turn), -reach * Math.cos(angles[cube] + turn)];
  for (const { from_cube: from, to_cube: to, axis } of circuits) {
    const depth = radius * (.72 - .2 * axis - (from > to ? .07 : 0)), spread = from === to ? .16 : 0;
    addShape(svg, "path", { class: `s${axis}`, d: `M${at(from, radius)}C${at(from, depth, spread)} ${at(to, depth, -spread)} ${at(to, radius)}` });
  }
  const styles = { "in the slice": "taken", spare: "spare", dead: "hole" };
  const marks = cubes.map((state, cube) => {
    const [cx, cy] = at(cube, radius), share = Math.PI * radius * widths[cube] / total;
    const r = Math.min(state === "in the slice" ? 7 : 5, Math.max(.85 * share, 1));
    return addShape(svg, "circle", { class: styles[state], cx, cy, r });
  });
  const labelled = []; // Cubes are numbered where there is room, the spare ones last.
  for (const state of ["dead", "in the slice", "spare"]) {
    for (const cube of cubes.keys()) {
      const [x, y] = at(cube, radius + 21);
      if (cubes[cube] !== state || labelled.some(([across, down]) => Math.hypot(across - x, down - y) < labelPixels)) continue;
      labelled.push([x, y]);
      addShape(svg, "text", { x, y: y + 4 }, cube);
    }
  }
  addLegend(figure, [..."xyz"].map((name, axis) => [`s${axis}`, `circuits along ${name}`])
    .concat(Object.entries(styles).map(([state, style]) => [style, state])));
  const describe = (cube) => [`Cube ${cube}: ${cubes[cube]}`, ...circuits.filter((each) => each.from_cube === cube)
    .map((each) => `+${"xyz"[each.axis]} to cube ${each.to_cube}`)].join("; ");
  addBrowsing(figure, svg, marks, describe, (place) => nearestCircle(marks, place));
}

function formatSeconds(seconds) {
  const [unit, scale] = [["s", 1], ["ms", 1e-3], ["us", 1e-6]].find(([, each]) => seconds >= each) ?? ["ns", 1e-9];
  return seconds === 0 ? "0" : `${Number((seconds / scale).toPrecision(3))} ${unit}`;
}

// A lane for each kind of work, the longest at the top.
function drawTimeline(figure, { seconds, moments, spans }) {
  const totals = new Map(), starts = [];
  let passed = 0;
  for (const span of spans) {
    totals.set(span.part, (totals.get(span.part) ?? 0) + span.moments);
    starts.push((passed += span.moments) - span.moments);
  }
  const lanes = [...totals.keys()].sort((a, b) => totals.get(b) - totals.get(a));
  const width = roomIn(figure), laneHeight = 40, bottom = lanes.length * laneHeight;
  const svg = addShape(figure, "svg", { class: "timeline", viewBox: `0 0 ${width} ${bottom + 24}` });
  const marks = spans.map((span, index) => addShape(svg, "rect", {
    class: `s${span.name ? lanes.indexOf(span.part) % 7 : 7}`, x: starts[index] * width / moments,
    width: span.moments * width / moments - (span.moments > 4 ? 1 : 0),
    y: lanes.indexOf(span.part) * laneHeight + 19, height: 18,
  }));
  lanes.forEach((part, lane) => {
    addShape(svg, "path", { class: "grid", d: `M0 ${(lane + 1) * laneHeight - 2.5}H${width}` });
    addShape(svg, "text", { y: lane * laneHeight + 14 }, part);
  });
  for (let tick = 0; tick <= 4; tick += width < 480 ? 2 : 1) {
    addShape(svg, "text", { x: tick * width / 4, y: bottom + 16, "text-anchor": ["start", "middle", "middle", "middle", "end"][tick] },
      formatSeconds(tick * seconds / 4));
  }
  const describe = (index) => `${[spans[index].name, spans[index].part].filter(Boolean).join(": ")}; about ` +
    `${formatSeconds(spans[index].moments * seconds / moments)} from ${formatSeconds(starts[index] * seconds / moments)}`;
  addBrowsing(figure, svg, marks, describe, ({ x }) => starts.findLastIndex((start) => start * width / moments <= x));
}

for (const figure of document.querySelectorAll(".drawing")) {
  const drawing = JSON.parse(figure.querySelector("data").textContent);
  ({ network: drawNetwork, pod: drawPod, timeline: drawTimeline })[drawing.kind](figure, drawing);
}
