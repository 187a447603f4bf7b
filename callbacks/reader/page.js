"use strict";
// Only the rows in view exist as elements, so that a long log scrolls like a short one.
const ROW_HEIGHT = 26, INDENT = 16, MARKS_SHOWN = 200;
const byId = (id) => document.getElementById(id);
const { title, rows } = JSON.parse(byId("data").textContent);
const tree = byId("tree"), list = byId("rows"), search = byId("search");
let matches = null; // a regular expression, while searching
let shown = [];
let selected = null;

const lineage = [];
for (const row of rows) {
  lineage[row.depth] = row;
  row.root = lineage[0];
  row.parent = lineage[row.depth - 1];
  if (row.parent) row.parent.hasChildren = true;
  row.isProblem = row.kind === "event"
    ? row.status !== "info"
    : row.notes.some(([level]) => level !== "info");
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function marked(text) {
  const parts = [];
  let done = 0;
  for (const found of matches ? text.matchAll(matches) : []) {
    if (parts.length >= 2 * MARKS_SHOWN) break;
    parts.push(text.slice(done, found.index), element("mark", "", found[0]));
    done = found.index + found[0].length;
  }
  return [...parts, text.slice(done)];
}

function isWanted(row) {
  if (byId("problems").checked && !row.isProblem) return false;
  if (!matches) return true;
  const texts = [...row.notes, ...row.passages].map(([, text]) => text);
  return [row.name, row.facts, row.heading ?? "", ...texts].some((t) => t.search(matches) >= 0);
}

function filter() {
  const query = search.value.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  matches = query ? new RegExp(query, "gi") : null;
  for (const row of rows) {
    row.wanted = isWanted(row);
    row.kept = row.collapsed = false;
    for (let up = row; row.wanted && up && !up.kept; up = up.parent) up.kept = true;
  }
  const wanted = rows.filter((row) => row.wanted);
  const runs = rows.filter((row) => !row.depth && row.kept).length;
  const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
  const problems = wanted.filter((row) => row.isProblem);
  byId("count").textContent =
    [count(runs, "run"), count(wanted.length, "step"), count(problems.length, "problem")].join(", ");
  byId("fold").textContent = "Collapse all";
  tree.scrollTop = 0;
  arrange();
  select(wanted[0]);
}

function arrange() {
  for (const row of rows) {
    row.visible = row.kept && (!row.parent || (row.parent.visible && !row.parent.collapsed));
  }
  shown = rows.filter((row) => row.visible);
  list.style.height = `${shown.length * ROW_HEIGHT}px`;
  draw();
}

function draw() {
  const first = Math.max(Math.floor(tree.scrollTop / ROW_HEIGHT) - 10, 0);
  const inView = shown.slice(first, first + Math.ceil(tree.clientHeight / ROW_HEIGHT) + 20);
  list.replaceChildren(...inView.map((row, index) => rowElement(row, first + index)));
}

function rowElement(row, position) {
  const toggle = element("span", "toggle", !row.hasChildren ? "" : row.collapsed ? "▸" : "▾");
  const notes = row.notes.filter(([level]) => level !== "info");
  const label = element(
    "span", "label",
    element("span", "name", row.name),
    ...notes.map(([level, text]) => element("span", `note ${level}`, oneLine(text))),
    row.preview ? element("span", "preview", row.preview) : element("span", "facts", oneLine(row.facts)),
  );
  const track = element("span", "track");
  if (row.bar) {
    const bar = track.appendChild(element("span", "bar"));
    [bar.style.left, bar.style.width] = row.bar.map((share) => `${share * 100}%`);
  }
  const classes = `row ${row.kind} ${row.status} ${row.wanted ? "" : "context"}`;
  const made = element("div", classes, toggle, label, element("span", "outcome", row.outcome), track);
  made.id = `row-${position}`;
  made.setAttribute("role", "treeitem");
  made.setAttribute("aria-level", row.depth + 1);
  made.setAttribute("aria-selected", row === selected);
  if (row.hasChildren) made.setAttribute("aria-expanded", !row.collapsed);
  made.style.top = `${position * ROW_HEIGHT}px`;
  made.style.height = `${ROW_HEIGHT}px`;
  made.style.paddingLeft = `${10 + row.depth * INDENT}px`;
  made.onclick = (click) => {
    if (click.target === toggle) collapse(row, !row.collapsed);
    select(row);
  };
  return made;
}

function oneLine(text) {
  return text.slice(0, 300).replaceAll("\n", " ");
}

function collapse(row, collapsed) {
  row.collapsed = collapsed;
  arrange();
}

function select(row) {
  selected = row;
  const detail = byId("detail");
  detail.replaceChildren(row ? element("h2", "", row.name) : "Nothing to show.");
  detail.scrollTop = 0;
  if (!row) return draw();
  const facts = row.kind === "event" ? "" : `${row.facts}  ${row.outcome}`.trim();
  detail.append(element("p", "facts", facts), element("p", "facts", ...marked(row.root.heading)));
  for (const [level, text] of row.notes) detail.append(element("p", `note ${level}`, ...marked(text)));
  row.passages.forEach(([label, text], index) => {
    if (label !== row.passages[index - 1]?.[0]) detail.append(element("h3", "", label));
    detail.append(element("pre", "", ...marked(text)));
  });
  detail.querySelector("mark")?.scrollIntoView({ block: "nearest" });

  const position = shown.indexOf(row), top = position * ROW_HEIGHT;
  tree.scrollTop = Math.min(top, Math.max(tree.scrollTop, top + ROW_HEIGHT - tree.clientHeight));
  tree.setAttribute("aria-activedescendant", `row-${position}`);
  draw();
}

const KEYS = {
  ArrowDown: () => select(shown[shown.indexOf(selected) + 1] ?? selected),
  ArrowUp: () => select(shown[shown.indexOf(selected) - 1] ?? selected),
  ArrowRight: () => collapse(selected, false),
  ArrowLeft: () => selected.hasChildren && !selected.collapsed
    ? collapse(selected, true)
    : select(selected.parent ?? selected),
};
tree.onkeydown = (press) => {
  if (!selected || !(press.key in KEYS)) return;
  press.preventDefault();
  KEYS[press.key]();
};
byId("fold").onclick = ({ target }) => {
  const collapsing = target.textContent === "Collapse all";
  for (const row of rows) row.collapsed = collapsing && !row.depth;
  target.textContent = collapsing ? "Expand all" : "Collapse all";
  arrange();
  select(selected?.root);
};
search.oninput = byId("problems").onchange = filter;
tree.onscroll = window.onresize = draw;
document.title = byId("title").textContent = title;
filter();
