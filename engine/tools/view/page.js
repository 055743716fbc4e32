// Draws the data that page.cpp writes. Text enters the document only through `textContent`.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const POINTS_PER_INCH = 72;
const SHEET_GAP = 70;

function add(parent, tag, attributes = {}, text = "") {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

// Who did what.

const rules = new Map();
const removedBy = new Map();
const addedBy = new Map();
for (const edit of data.edits) {
  if (!rules.has(edit.rule)) {
    // Steps of the golden angle keep any number of hues apart.
    rules.set(edit.rule, { edits: [], count: 0, hue: (25 + 137.5 * rules.size) % 360 });
  }
  rules.get(edit.rule).edits.push(edit);
  rules.get(edit.rule).count += edit.count;
  for (const id of edit.removed) removedBy.set(id, edit);
  // Folding adds inputs, which only the values that it replaces tell of.
  for (const id of [...edit.added, ...edit.heirs]) if (!addedBy.has(id)) addedBy.set(id, edit);
}

/** Reads Graphviz's `plain` format, and stacks its graphs from top to bottom, centred on x = 0. */
function readLayout(plain) {
  const sheets = [];
  let sheet = { bottom: 0 };
  const x = (inches) => inches * POINTS_PER_INCH - sheet.width / 2;
  const y = (inches) => sheet.bottom - inches * POINTS_PER_INCH;
  for (const line of plain.split("\n")) {
    const [kind, ...words] = line.split(" ");
    const n = words.map(Number);
    if (kind === "graph") {
      const top = sheet.bottom + SHEET_GAP;
      const bottom = top + n[2] * POINTS_PER_INCH;
      sheet = { top, bottom, width: n[1] * POINTS_PER_INCH, boxes: [], edges: [] };
      sheets.push(sheet);
    } else if (kind === "node") {
      const [width, height] = [n[3] * POINTS_PER_INCH, n[4] * POINTS_PER_INCH];
      sheet.boxes.push({ id: Math.floor(n[0]), x: x(n[1]), y: y(n[2]), width, height, sheet });
    } else if (kind === "edge") {
      const points = Array.from({ length: n[2] }, (_, i) => [x(n[3 + 2 * i]), y(n[4 + 2 * i])]);
      const ends = [n[0], n[1]].map(Math.floor);
      sheet.edges.push({ ends, path: `M${points[0]}C${points.slice(1).join(" ")}` });
    }
  }
  return sheets;
}

/** One side. Only the sheets in view are in the document, so a graph's size costs nothing. */
class Pane {
  constructor(name, label) {
    const section = document.getElementById(name);
    this.svg = section.querySelector(".graph");
    this.map = section.querySelector(".map");
    this.canvas = add(this.svg, "g");
    this.sheets = readLayout(data[name].layout);
    this.nodes = new Map();
    this.boxes = new Map();
    data[name].sheets.forEach(({ graph, nodes }, i) => {
      const continues = i > 0 && data[name].sheets[i - 1].graph === graph;
      this.sheets[i].heading = continues ? "" : graph;
      for (const node of nodes) this.nodes.set(node.id, node);
      for (const box of this.sheets[i].boxes) if (!this.boxes.has(box.id)) this.boxes.set(box.id, box);
    });
    this.selected = new Set();
    this.length = this.sheets.at(-1).bottom + SHEET_GAP;
    this.view = { x: 0, y: 0, scale: 0.8 }; // The point in the middle.
    this.window = add(this.map, "rect", { width: 1 });

    const header = section.querySelector("header");
    add(header, "strong", {}, label);
    add(header, "span", { class: "count" }, `${data[name].calls} nodes`);
    add(header, "button", { title: "Fit the width" }, "Fit").onclick = () => this.fit();
    add(header, "button", { title: "Zoom out" }, "−").onclick = () => this.zoom(1 / 1.4);
    add(header, "button", { title: "Zoom in" }, "+").onclick = () => this.zoom(1.4);
    this.listen();
  }

  listen() {
    let travelled = 0;
    this.svg.onpointerdown = () => (travelled = 0);
    this.svg.onpointermove = (event) => {
      if (event.buttons !== 1) return;
      travelled += Math.hypot(event.movementX, event.movementY);
      if (travelled > 4) this.svg.setPointerCapture(event.pointerId);
      this.pan(-event.movementX, -event.movementY);
    };
    this.svg.onclick = (event) => {
      const box = event.target.closest(".node")?.box;
      if (box && travelled <= 4) showNode(this, box.id, box !== this.boxes.get(box.id));
    };
    this.svg.onwheel = (event) => {
      event.preventDefault();
      if (!event.ctrlKey && !event.metaKey) return this.pan(event.deltaX, event.deltaY);
      const { left, top, width, height } = this.svg.getBoundingClientRect();
      const factor = Math.exp(-Math.max(-40, Math.min(40, event.deltaY)) / 150);
      this.zoom(factor, event.clientX - left - width / 2, event.clientY - top - height / 2);
    };
    this.map.onpointerdown = this.map.onpointermove = (event) => {
      if (event.buttons !== 1) return;
      this.map.setPointerCapture(event.pointerId);
      const { top, height } = this.map.getBoundingClientRect();
      Object.assign(this.view, { x: 0, y: ((event.clientY - top) / height) * this.length });
      this.refresh();
    };
    new ResizeObserver(() => this.refresh()).observe(this.svg);
  }

  /** A tick for each changed node. Each rule has a lane, so that none hides the others. */
  drawMap() {
    this.map.setAttribute("preserveAspectRatio", "none");
    const lanes = Math.min(rules.size, 4);
    [...rules].forEach(([name, { hue }], i) => {
      const ticks = [...this.boxes.values()]
        .filter(({ id }) => editOf(this, id)?.rule === name)
        .map(({ y }) => `M${(i % lanes) / lanes},${y}h${1 / lanes}`);
      add(this.map, "path", { d: ticks.join("") }).style.setProperty("--hue", hue);
    });
    this.map.append(this.window);
  }

  /** The scale at which the sheet in the middle is as wide as the pane, or has its natural size. */
  fittingScale() {
    const sheet = this.sheets.find(({ bottom }) => bottom > this.view.y) ?? this.sheets.at(-1);
    return Math.min(1, this.svg.getBoundingClientRect().width / (sheet.width + SHEET_GAP));
  }

  fit() {
    Object.assign(this.view, { x: 0, scale: this.fittingScale() });
    this.refresh();
  }

  pan(right, down) {
    this.view.x += right / this.view.scale;
    this.view.y += down / this.view.scale;
    this.refresh();
  }

  /** Keeps still the point that lies `right` and `down` of the middle. */
  zoom(factor, right = 0, down = 0) {
    const scale = Math.max(0.04, Math.min(4, this.view.scale * factor));
    const growth = scale / this.view.scale - 1;
    this.view.scale = scale;
    this.pan(right * growth, down * growth);
  }

  refresh() {
    const { width, height } = this.svg.getBoundingClientRect();
    const { scale } = this.view;
    const [across, down] = [width / 2 / scale, height / 2 / scale];
    const y = (this.view.y = Math.max(down, Math.min(this.length - down, this.view.y)));
    const inView = ({ top, bottom }) => bottom + SHEET_GAP > y - down && top - SHEET_GAP < y + down;
    const widest = Math.max(0, ...this.sheets.filter(inView).map((sheet) => sheet.width));
    const slack = Math.max(0, (widest + SHEET_GAP) / 2 - across);
    const x = (this.view.x = Math.max(-slack, Math.min(slack, this.view.x)));
    this.map.setAttribute("viewBox", `0 0 1 ${Math.max(this.length, 2 * down)}`);
    this.window.setAttribute("y", y - down);
    this.window.setAttribute("height", 2 * down);
    const shift = [width / 2 - x * scale, height / 2 - y * scale];
    this.canvas.setAttribute("transform", `translate(${shift}) scale(${scale})`);
    for (const sheet of this.sheets) {
      if (inView(sheet)) {
        sheet.element ??= this.draw(sheet);
      } else {
        this.erase(sheet);
      }
    }
  }

  erase(sheet) {
    sheet.element?.remove();
    sheet.element = null;
  }

  draw(sheet) {
    const group = add(this.canvas, "g");
    const y = sheet.top - SHEET_GAP / 2;
    if (sheet.heading) {
      add(group, "text", { class: "heading", y }, `graph ${sheet.heading}`);
    } else {
      add(group, "path", { class: "seam", d: `M${-sheet.width / 2},${y}h${sheet.width}` });
    }
    for (const { ends, path } of sheet.edges) {
      const selected = ends.some((id) => this.selected.has(id));
      add(group, "path", { class: selected ? "edge selected" : "edge", d: path });
    }
    for (const box of sheet.boxes) this.drawBox(group, box);
    return group;
  }

  drawBox(parent, box) {
    const { id, x, y, width, height } = box;
    const node = this.nodes.get(id);
    const edit = editOf(this, id);
    const group = add(parent, "g", { class: "node", transform: `translate(${x},${y})` });
    group.box = box;
    group.classList.toggle("boundary", !node.call);
    group.classList.toggle("borrowed", box !== this.boxes.get(id));
    group.classList.toggle("selected", this.selected.has(id));
    group.classList.toggle("changed", Boolean(edit));
    if (edit) group.style.setProperty("--hue", rules.get(edit.rule).hue);
    add(group, "title", {}, edit ? `${node.line}\n${edit.rule}` : node.line);
    add(group, "rect", { x: -width / 2, y: -height / 2, width, height, rx: 6 });
    add(group, "text", { y: node.detail ? -2 : 4 }, node.title);
    add(group, "text", { y: 11 }, node.detail);
  }

  /** Marks some nodes, and with `move` brings the last of them to the middle. */
  select(ids, move) {
    this.selected = new Set(ids);
    const box = this.boxes.get(ids.at(-1));
    if (box && move) Object.assign(this.view, { x: box.x, y: box.y });
    for (const sheet of this.sheets) this.erase(sheet);
    this.refresh();
  }
}

const before = new Pane("before", "Before");
const after = new Pane("after", "After");

/** The edit that removed a node of the left side, or added one of the right. */
function editOf(pane, id) {
  if (pane === before) return removedBy.get(id);
  return before.nodes.has(id) ? undefined : addedBy.get(id);
}

/** The nodes of one side that stand for an edit, which may have worked on those of other edits. */
function nodesOf(pane, edit) {
  const reached = new Set([edit]);
  const found = [];
  for (const { removed, added, heirs } of reached) {
    const ids = pane === before && removed.length > 0 ? removed : [...added, ...heirs];
    for (const id of ids) {
      if (pane.nodes.has(id)) found.push(id);
      else reached.add((pane === before ? addedBy : removedBy).get(id) ?? edit);
    }
  }
  return found;
}

function showDetails(node, edit) {
  const details = document.getElementById("details");
  details.replaceChildren();
  if (node) add(details, "div", {}, node.line);
  if (node?.source) add(details, "div", { class: "source" }, node.source);
  const styles = { "@": "firing", "-": "removed", "+": "added" };
  for (const line of edit?.diff.split("\n") ?? []) {
    add(details, "div", { class: styles[line[0]] ?? "" }, line);
  }
  for (const [name, { button }] of rules) button.classList.toggle("current", name === edit?.rule);
}

function showNode(pane, id, move) {
  const other = pane === before ? after : before;
  const edit = editOf(pane, id);
  pane.select([id], move);
  other.select(edit ? nodesOf(other, edit) : other.nodes.has(id) ? [id] : [], true);
  showDetails(pane.nodes.get(id), edit);
}

function showEdit(edit) {
  for (const pane of [before, after]) pane.select(nodesOf(pane, edit), true);
  showDetails(null, edit);
}

/** The position after `at` in a ring, or before it; -1 stands before the start. */
function step(at, length, backwards) {
  return backwards ? (Math.max(at, 0) + length - 1) % length : (at + 1) % length;
}

function listRules() {
  const list = document.getElementById("rules");
  if (rules.size === 0) add(list, "p", { class: "count" }, "Nothing fired.");
  for (const [name, rule] of [...rules].sort((a, b) => b[1].count - a[1].count)) {
    rule.button = add(list, "button", { title: name });
    rule.button.style.setProperty("--hue", rule.hue);
    add(rule.button, "span", { class: "rule" }, name);
    add(rule.button, "span", { class: "count" }, rule.count);
    let at = -1;
    rule.button.onclick = (event) => {
      at = step(at, rule.edits.length, event.shiftKey);
      showEdit(rule.edits[at]);
    };
  }
}

function enableSearch() {
  const input = document.getElementById("search");
  const entries = [
    ...[...before.nodes.values()].map((node) => [before, node]),
    ...[...after.nodes.values()].filter(({ id }) => !before.nodes.has(id)).map((n) => [after, n]),
  ];
  let hits = [];
  let at = -1;
  const advance = (backwards) => {
    at = hits.length > 0 ? step(at, hits.length, backwards) : -1;
    document.getElementById("hits").textContent = input.value && `${at + 1}/${hits.length}`;
    if (at >= 0) showNode(hits[at][0], hits[at][1].id, true);
  };
  input.oninput = () => {
    const query = input.value.toLowerCase();
    const has = ({ line, detail }) => query && `${line} ${detail}`.toLowerCase().includes(query);
    const defines = ([, { line }]) => line.toLowerCase().split(/[ ,:]/, 1)[0] === query;
    hits = entries.filter(([, node]) => has(node)).sort((a, b) => defines(b) - defines(a));
    at = -1;
    advance(false);
  };
  input.onkeydown = (event) => {
    if (event.key === "Enter") advance(event.shiftKey);
  };
  // A link such as `page.html#linear_3` opens at that node.
  window.onhashchange = () => {
    input.value = location.hash.slice(1);
    input.oninput();
  };
  window.onhashchange();
}

document.title = `${data.title} · reknit`;
document.getElementById("title").textContent = data.title;
listRules();
before.drawMap();
after.drawMap();
// Both sides start at one scale: all of a small graph, and legible type on a large one.
const fitting = Math.min(before.fittingScale(), after.fittingScale());
before.view.scale = after.view.scale = Math.max(before.sheets.length > 1 ? 0.75 : 0.55, fitting);
// The first edit that leaves something to see on both sides, or else the first node.
const opening = data.edits.find(({ heirs }) => heirs.length > 0);
if (opening) showEdit(opening);
else showNode(before, before.nodes.keys().next().value, true);
enableSearch();
