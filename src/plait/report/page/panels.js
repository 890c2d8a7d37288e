// All that is not on the canvas. Names are users' text, so nothing here parses markup.

const kindLabels = {
  cpu: "CPU task",
  access: "host access",
  jobs: "jobs by depth",
  launch: "launch overhead",
  submission: "waiting for submission",
};
const kindLabel = (kind) => kindLabels[data.kinds[kind]] ?? data.kinds[kind];
const shareOfPath = (time) => (time > 0 ? time / data.figures.length : 0);
const mostListed = 12;  // neighbours on each side of a span

/** `tag` may end in ".class". A string among the children becomes a text node. */
function element(tag, ...children) {
  const [name, className] = tag.split(".");
  const node = document.createElement(name);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function coloured(tag, variable) {
  const node = element(tag);
  node.style.background = `var(${variable})`;
  return node;
}

const swatch = (kind) => coloured("span.swatch", colourVariable(kind));
const term = (name, ...value) => [element("dt", name), element("dd", ...value)];

function linkTo(span) {
  const link = element("button.link", swatch(span.kind), span.name);
  link.addEventListener("click", () => reveal(span));
  return link;
}

function showHeader() {
  document.title = `${data.title} · plait timeline`;
  const devices = [...new Set(data.devices)];
  byId("source").textContent = ["plait timeline", data.title, ...devices].join(" · ");
  byId("sentence").textContent = data.sentence;
  const add = (name, value, note = "") =>
    byId("figures").append(element("div", ...term(name, value, element("small", note))));
  const { length, tasks, medianTask, hiddenShare, uploads, downloads } = data.figures;
  add("Critical path", formatTime(length),
      `through ${formatCount(path.length)} of ${formatCount(spans.length)} spans`);
  add("Tasks", formatCount(tasks), tasks > 0 ? `median ${formatTime(medianTask)}` : "");
  for (const [name, { bytes, rate }] of [["Uploads", uploads], ["Downloads", downloads]]) {
    if (rate > 0) add(name, formatRate(rate), formatBytes(bytes));
  }
  if (hiddenShare !== null) add("Copying hidden", formatShare(hiddenShare), "behind computing");
  const { failed, cancelled, dropped } = data.figures;
  const troubles = { Failed: failed, Cancelled: cancelled, "Spans not recorded": dropped };
  for (const [name, count] of Object.entries(troubles)) {
    if (count > 0) add(name, element("span.bad", formatCount(count)));
  }
}

function showLegend() {
  const present = new Set();
  for (const span of spans) present.add(span.kind);
  data.figures.timeByKind.forEach((time, kind) => {
    if (time === 0 && !present.has(kind)) return;
    const share = element("b", formatShare(shareOfPath(time)));
    byId("legend").append(element("li", swatch(kind), kindLabel(kind), share));
  });
  if (data.figures.failed > 0) {
    byId("legend").append(element("li", coloured("span.swatch", "--failed"), "failed"));
  }
}

function showTable() {
  for (const { kind, count, time, onPath, longest } of data.table.rows) {
    const span = spans[longest];
    const bar = coloured("div.bar", colourVariable(kind));
    bar.style.width = `${100 * shareOfPath(onPath)}%`;
    const times = [time, time / count, span.end - span.start].map(formatTime);
    const cells = [linkTo(span), kindLabel(kind), formatCount(count), ...times,
                   formatShare(shareOfPath(onPath)), bar];
    byId("table").append(element("tr", ...cells.map((cell) => element("td", cell))));
  }
  if (data.table.leftOut > 0) {
    byId("left-out").textContent = `Names not listed: ${formatCount(data.table.leftOut)}`;
  }
}

function factsOf(span) {
  const duration = span.end - span.start;
  const facts = [
    ["Kind", kindLabel(span.kind) + (span.staged ? ", staged" : "")],
    ["Lane", lanes[span.row].name],
    ["Id", String(span.id)],
    ["Start", formatMoment(span.start, clamp(duration / 10, 1, span.start / 100 + 1))],
    ["Duration", formatTime(duration)],
    ["Submitted", `${formatTime(span.start - span.submitted)} earlier`],
  ];
  if (span.bytes > 0) facts.push(["Size", formatBytes(span.bytes)]);
  if (span.bytes > 0 && duration > 0 && data.kinds[span.kind] !== "memory") {
    facts.push(["Rate", formatRate((1e9 * span.bytes) / duration)]);
  }
  if (span.ending !== "succeeded") facts.push(["Outcome", element("b.bad", span.ending)]);
  facts.push(["Critical path", span.step ? "yes" : "no"]);
  if (span.step) {
    const { begin, ready, start } = span.step;
    if (ready > begin) facts.push(["Wait for submission", formatTime(ready - begin)]);
    if (start > ready) facts.push(["Launch overhead", formatTime(start - ready)]);
  }
  return element("dl", ...facts.flatMap((fact) => term(...fact)));
}

function listOf(heading, others) {
  if (others.length === 0) return "";
  const more = others.length - mostListed;
  return element("div", element("h4", heading), ...others.slice(0, mostListed).map(linkTo),
                 more > 0 ? element("p.note", `and ${formatCount(more)} more`) : "");
}

function showDetails() {
  const span = view.focus;
  if (span === null) {
    const help = [
      "Point at a span to see its details and dependencies. Click to keep them.",
      "Scroll to zoom, drag to pan, and double-click a span to go to it.",
      "The legend gives each kind's share of the critical path.",
    ];
    byId("details").replaceChildren(...help.map((line) => element("p.note", line)));
    return;
  }
  byId("details").replaceChildren(
    element("h3", swatch(span.kind), span.name),
    factsOf(span),
    listOf("Depends on", view.neighbours.before),
    listOf("Needed by", view.neighbours.behind));
}
