// The page of `report`. user/report/html.c writes its data.
const markerName = (process, index) => process.markers.labels[index];

function groupsTable(id, heading, groups) {
  return table(id, [`#${heading}`, "allocated under"], groups.map((group) => [
    element("b", {}, estimate(group.bytes, group.error)),
    [element("code", {}, group.where), group.call && element("small", {}, `in ${group.call}`),
      group.callers && element("small", {}, `from ${group.callers}`)],
  ]));
}

function showVerdict(main, process) {
  main.append(element("h1", { className: process.leaks ? "grow" : "" }, process.verdict),
    element("small", {}, `${process.command} (pid ${process.pid})`));
  if (process.groups.length) main.append(groupsTable("groups", process.unit, process.groups));
  if (process.handle_lines) main.append(element("pre", {}, process.handle_lines));
}

// `rows` holds node, interval and bytes, one after the other.
function treeOf(process, rows, from, to) {
  const sums = new Map(), nodes = new Map();
  const nodeAt = (id) => {
    if (!nodes.has(id)) {
      nodes.set(id, { name: id ? data.names[process.tree.names[id]] : "all", grown: 0, shrunk: 0, children: [] });
      if (id) nodeAt(process.tree.parents[id]).children.push(nodes.get(id));
    }
    return nodes.get(id);
  };
  const total = (node) => node.children.forEach((child) => {
    total(child);
    node.grown += child.grown;
    node.shrunk += child.shrunk;
  });
  for (let i = 0; i < rows.length; i += 3)
    if (rows[i + 1] >= from && rows[i + 1] < to) sums.set(rows[i], (sums.get(rows[i]) ?? 0) + rows[i + 2]);
  for (const [id, bytes] of sums) if (bytes) nodeAt(id)[bytes > 0 ? "grown" : "shrunk"] += Math.abs(bytes);
  total(nodeAt(0));
  return nodeAt(0);
}

// Returns the function that chooses a span.
function showSpans(main, process) {
  const markers = process.markers, xs = markers.labels.map((_, index) => index);
  const choice = (id, options) => element("select", { id, onchange: () => choose(+from.value, +to.value) },
    options.map(([value, text]) => element("option", { value }, text)));
  const [from, to] = ["from", "to"].map((id) => choice(id, xs.map((x) => [x, `${x}: ${markers.labels[x]}`])));
  const measure = choice("measure", [["delta", "delta"], ["kept", "kept"]]);
  const summary = element("p", { id: "span", role: "status" }), opened = element("div");
  const options = { nameOf: (x) => markerName(process, x), choose: (first, last) => choose(first, last) };

  main.append(element("h2", {}, "Over the markers"), element("small", {}, "Drag across a chart to choose a span."));
  const plots = [chart(main, xs, [{ label: "live bytes", values: markers.live },
    { label: "resident bytes", values: markers.resident }, { label: "threads", values: markers.threads, scale: "count" }], options)];
  if (process.leaders.length) {
    main.append(element("h2", {}, "Growth of the leading lines"));
    plots.push(chart(main, xs, process.leaders, options));
  }
  main.append(element("h2", { id: "stacks", tabIndex: -1 }, "Stacks"), element("div", { className: "controls" },
    element("label", {}, "From ", from), element("label", {}, "to ", to), element("label", {}, "Show ", measure)), summary, opened);
  const draw = flameGraph(main);

  function choose(first, last, test) {
    [first, last] = [Math.min(first, last), Math.max(first, last)];
    [from.value, to.value] = [first, last];
    if (test) measure.value = "kept";
    const trees = { delta: treeOf(process, process.tree.delta, first, last), kept: treeOf(process, process.tree.kept, first, last) };
    const net = (tree) => tree.grown - tree.shrunk, about = process.is_sampled ? "about " : "";
    const peak = markers.peaks?.slice(first, last).reduce((most, each) => Math.max(most, each - markers.live[first]), 0);
    summary.textContent = `Delta ${about}${signed(net(trees.delta))}, kept ${about}${grouped(net(trees.kept))}, ` +
      `peak ${peak === undefined ? "unknown" : grouped(peak)} bytes.`;
    opened.replaceChildren(...(test ? [element("p", { id: "test" }, element("b", {}, test.id),
      ` kept ${estimate(test.kept, test.error)} bytes, apart from what pytest itself did.`),
    ...(test.groups.length ? [groupsTable("test-groups", "bytes kept", test.groups)] : [])] : []));
    for (const plot of plots.filter(Boolean)) {
      queueMicrotask(() => {
        const left = plot.valToPos(first, "x");
        plot.setSelect({ left, width: plot.valToPos(last, "x") - left, top: 0, height: plot.over.clientHeight }, false);
      });
    }
    draw(trees[measure.value]);
  }

  choose(...process.span);
  return choose;
}

function showTests(box, process, choose) {
  const open = (test) => element("button", {
    onclick: () => {
      choose(test.from, test.to, test);
      document.getElementById("stacks").focus();
      document.getElementById("stacks").scrollIntoView();
    },
  }, test.id);
  box.append(element("h2", {}, "Tests"), table("tests", ["#kept", "#delta", "#peak", "#position", "test"],
    process.tests.map((test) => [estimate(test.kept, test.error), grouped(test.delta), test.peak === null ? "" : grouped(test.peak),
      grouped(test.position), [open(test), test.remark && element("small", {}, test.remark)]])));
}

function showResident(main, resident) {
  main.append(element("h2", {}, "Resident memory"), element("p", {}, `It changed by ${signed(resident.change)} bytes.`),
    table("resident", ["#bytes", "part", "how it is known"], resident.parts.map((part) => [signed(part.bytes), part.name, part.basis])));
}

function showTimeline(main, timeline) {
  main.append(element("h2", {}, `Timeline of ${timeline.family}`));
  if (timeline.omitted) main.append(element("small", {}, `${grouped(timeline.omitted)} entries far from the peak are left out.`));
  chart(main, timeline.steps.map((step) => step[0]), [{ label: "live bytes", values: timeline.steps.map((step) => step[2]) }],
    { stepped: true });
  main.append(table("", ["#live at its peak", "allocated by"], timeline.at_peak.map(([bytes, name]) => [grouped(bytes), name])),
    element("details", {}, element("summary", {}, "Each entry"), table("", ["#ms", "#bytes", "#live bytes", "allocated by"],
      timeline.steps.map(([time, bytes, live, name]) => [time.toFixed(3), signed(bytes), grouped(live), name]))));
}

function showProcess(main, process) {
  main.replaceChildren();
  showVerdict(main, process);
  const tests = main.appendChild(element("div"));
  const choose = showSpans(main, process);
  if (process.tests.length) showTests(tests, process, choose);
  if (process.handles.length) {
    main.append(element("h2", {}, "Handles and threads"), table("handles", ["#live", "#made", "#deleted", "#misuses", "type"],
      process.handles.map((row) => row.map((cell) => (typeof cell === "number" ? grouped(cell) : cell)))));
  }
  process.timelines.forEach((timeline) => showTimeline(main, timeline));
  if (process.resident) showResident(main, process.resident);
}

function showReport() {
  const header = document.querySelector("header"), main = document.querySelector("main");
  header.append(...data.warnings.map(({ text, incomplete }) =>
    element("p", { className: `warning${incomplete ? " incomplete" : ""}`, role: "alert" }, text)));
  if (data.processes.length > 1) {
    const options = data.processes.map((process, value) =>
      element("option", { value }, `pid ${process.pid} kept ${grouped(process.kept)} bytes: ${process.command.slice(0, 80)}`));
    const onchange = (event) => showProcess(main, data.processes[event.target.value]);
    header.append(element("label", {}, "Process ", element("select", { id: "process", onchange }, options)));
  }
  if (data.others) header.append(element("small", {}, data.others));
  if (data.processes.length) showProcess(main, data.processes[0]);
  else main.append(element("h1", {}, "No process was traced."));
}

if (data.processes) showReport();
