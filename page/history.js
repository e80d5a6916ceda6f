// The page of `history`. Its tables come ready made.
function showHistory() {
  const main = document.getElementById("charts");
  const node = (name) => ({ name, grown: 0, shrunk: 0, children: [] });
  const root = node("all");

  document.querySelectorAll("table").forEach(makeSortable);
  if (!data.leaks.length) return;
  main.append(element("h2", {}, "Bytes kept in each run"));
  chart(main, data.runs.map((_, run) => run), data.leaks.slice(0, COLOURS.length), { nameOf: (run) => data.runs[run] });
  main.append(element("h2", {}, "Bytes leaked in a run, by line"));
  for (const leak of data.leaks) {
    let at = root;
    root.grown += leak.bytes;
    for (const name of leak.path) {
      at = at.children.find((child) => child.name === name) ?? at.children[at.children.push(node(name)) - 1];
      at.grown += leak.bytes;
    }
  }
  flameGraph(main)(root);
}

if (data.runs) showHistory();
