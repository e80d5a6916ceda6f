// What the pages of `report` and `history` share. All text from a capture goes in as text, never as markup.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const grouped = (number) => number.toLocaleString("en-US");
const signed = (number) => (number > 0 ? "+" : "") + grouped(number);
const estimate = (bytes, error) => grouped(bytes) + (error ? ` ± ${grouped(error)}` : "");
const dark = matchMedia("(prefers-color-scheme: dark)");
const hasCharts = typeof uPlot !== "undefined";
const COLOURS = ["#d9480f", "#1c7ed6", "#2f9e44", "#ae3ec9", "#e09100", "#0c8599", "#d6336c", "#868e96"];

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter((child) => child || child === 0));
  return made;
}

function brief(number) {
  const unit = Math.min(Math.floor(Math.log10(Math.abs(number) || 1) / 3), 4);
  return `${+(number / 1000 ** Math.max(unit, 0)).toPrecision(4)}${["", " k", " M", " G", " T"][Math.max(unit, 0)]}`;
}

// A cell sorts by the number that its text begins with, or else by the text.
function makeSortable(table) {
  const heads = [...table.rows[0].cells];
  heads.forEach((head, column) => {
    const key = (row) => row.cells[column].textContent;
    const number = (row) => parseFloat(key(row).replaceAll(",", "")) || 0;
    const onclick = () => {
      const isNumber = head.classList.contains("number");
      const rising = head.ariaSort ? head.ariaSort === "descending" : !isNumber;
      const order = (a, b) => (isNumber ? number(a) - number(b) : key(a).localeCompare(key(b)));
      const rows = [...table.rows].slice(1).sort((a, b) => (rising ? order(a, b) : order(b, a)));
      heads.forEach((each) => each.removeAttribute("aria-sort"));
      head.ariaSort = rising ? "ascending" : "descending";
      rows.forEach((row) => table.tBodies[0].append(row));
    };
    head.replaceChildren(element("button", { onclick }, head.textContent));
  });
}

// A heading that begins with # is that of a column of numbers.
function table(id, headings, rows) {
  const kind = (column) => ({ className: headings[column].startsWith("#") ? "number" : "" });
  const row = (tag, cells) => element("tr", {}, cells.map((cell, column) => element(tag, kind(column), cell)));
  const head = element("thead", {}, row("th", headings.map((heading) => heading.replace("#", ""))));
  const made = element("table", { id }, head, element("tbody"));
  rows.forEach((cells) => made.tBodies[0].append(row("td", cells)));
  makeSortable(made);
  return element("div", { className: "scroll" }, made);
}

// `lines` are {label, values, scale}. `nameOf` names an x that is an index, and `choose` takes a dragged range.
function chart(parent, xs, lines, { nameOf, choose, stepped } = {}) {
  if (!hasCharts) return null;
  const box = parent.appendChild(element("div"));
  const axis = { stroke: () => (dark.matches ? "#9ba5b0" : "#59636e"), grid: { stroke: "#8883", width: 1 } };
  const ticks = (format) => (_, values) => values.map(format);
  const xAxis = nameOf
    ? { space: 130, incrs: [1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 2e3, 5e3, 1e4, 1e5],
        values: ticks((x) => (nameOf(x) ?? "").slice(-18)) }
    : { values: ticks((x) => `${grouped(x)} ms`), space: 110 };
  const plot = new uPlot({
    width: box.clientWidth,
    height: 210,
    padding: [10, 50, 0, 0],
    scales: { x: { time: false }, count: { range: (_, low, high) => [0, high + 1] } },
    cursor: { drag: { setScale: !choose } },
    hooks: { setSelect: [(u) => choose && u.select.width > 0 &&
      choose(u.posToIdx(u.select.left), u.posToIdx(u.select.left + u.select.width))] },
    axes: [
      { ...axis, ...xAxis },
      { ...axis, size: 70, values: ticks((y) => `${brief(y)}${Math.abs(y) < 1000 ? " " : ""}B`) },
      ...(lines.some((line) => line.scale) ? [{ ...axis, scale: "count", side: 1, grid: { show: false },
        incrs: [1, 2, 5, 10, 20, 50, 100, 500, 1000, 5000] }] : []),
    ],
    series: [
      { label: "at", value: (_, x) => (x === null ? "" : nameOf ? nameOf(x) : `${grouped(x)} ms`) },
      ...lines.map((line, index) => ({
        label: line.label,
        scale: line.scale ?? "y",
        stroke: COLOURS[index % COLOURS.length],
        width: 2,
        dash: line.scale ? [4, 4] : undefined,
        paths: stepped ? uPlot.paths.stepped({ align: 1 }) : undefined,
        value: (_, y) => (y === null ? "" : grouped(y)),
      })),
    ],
  }, [xs, ...lines.map((line) => line.values)], box);
  new ResizeObserver(() => box.clientWidth && plot.setSize({ width: box.clientWidth, height: 210 })).observe(box);
  dark.addEventListener("change", () => plot.redraw(false, true));
  return plot;
}

// A node is {name, grown, shrunk, children}, and its two figures take in its children's.
function flameGraph(parent) {
  const search = element("input", { id: "search", type: "search", placeholder: "function or file" });
  const found = element("span", { id: "found", role: "status" });
  const detail = element("small", { id: "detail" }, "\u00a0");
  const box = element("div", { id: "flame" });
  const matches = (node) => search.value && node.name.toLowerCase().includes(search.value.toLowerCase());
  const sum = (node) => (matches(node) ? node.grown - node.shrunk : node.children.reduce((all, each) => all + sum(each), 0));
  const label = (node) => `${node.name}: ${signed(node.grown - node.shrunk)} bytes` +
    (node.grown && node.shrunk ? ` (${signed(node.grown)}, ${signed(-node.shrunk)})` : "");
  const colour = (node) => {
    const share = node.grown / (node.grown + node.shrunk);
    return matches(node) ? "#e599f7" : share > 0.9 ? "#ffb59e" : share < 0.1 ? "#a5cdfa" : "#d9d4cc";
  };
  let root;

  // Frames too thin to see are left out here, so that the library never has to lay them out.
  const visible = (node, least) => ({
    name: node.name,
    value: node.grown + node.shrunk,
    node,
    children: node.children.filter((each) => each.grown + each.shrunk > least).map((each) => visible(each, least)),
  });

  function draw(top = root, hasFocus = false) {
    found.textContent = search.value ? `${signed(root.children.reduce((all, each) => all + sum(each), 0))} bytes under matching frames` : "";
    box.replaceChildren();
    if (!hasCharts) return;
    if (!top.grown && !top.shrunk) return box.append(element("p", {}, "Nothing changed."));
    const graph = flamegraph().width(box.clientWidth - 16).inverted(true).transitionDuration(0)
      .sort((a, b) => b.value - a.value).setColorMapper((each) => colour(each.data.node))
      .setLabelHandler((each) => label(each.data.node));
    d3.select(box).datum(visible(top, (top.grown + top.shrunk) / box.clientWidth)).call(graph);
    const frames = [...box.querySelectorAll("g")];
    const byDatum = new Map(frames.map((frame) => [frame.__data__, frame]));
    for (const frame of frames) {
      const each = frame.__data__;
      const beside = (by) => each.parent?.children[each.parent.children.indexOf(each) + by];
      const zoom = () => draw(each.parent ? each.data.node : root, true);
      frame.tabIndex = each.parent ? -1 : 0;
      frame.onfocus = frame.onmouseenter = () => (detail.textContent = label(each.data.node));
      d3.select(frame).on("click", zoom);
      frame.onkeydown = (event) => {
        const moves = { ArrowUp: each.parent, ArrowDown: each.children?.[0], ArrowLeft: beside(-1), ArrowRight: beside(1) };
        if (event.key === "Enter") zoom();
        else if (event.key === "Escape") draw(root, true);
        else if (event.key in moves) byDatum.get(moves[event.key])?.focus();
        else return;
        event.preventDefault();
      };
    }
    if (hasFocus) frames[0].focus({ preventScroll: true });
  }

  search.oninput = () => draw();
  parent.append(element("div", { className: "controls" }, element("label", {}, "Search ", search), found),
    element("small", {}, "Callers are above. Orange grew, blue shrank, grey did both. Click or press Enter to zoom; " +
      "the top frame or Escape goes back, and the arrow keys move."), detail, box);
  return (tree) => draw((root = tree));
}

if (!hasCharts) {
  document.body.prepend(element("p", { className: "warning" },
    "This heapdelta was built without its chart libraries: run scripts/setup, and make again."));
}
