// Turns the user's actions into changes of `view`, and starts the page.

const shortestView = Math.max(20, lastEnd * 1e-12);  // what the trace and a double can resolve
const dragThreshold = 4;  // pixels
const viewLength = () => view.to - view.from;

function show(from, length) {
  const shown = clamp(length, Math.min(shortestView, lastEnd), lastEnd);
  view.from = clamp(from, 0, lastEnd - shown);
  view.to = view.from + shown;
  redraw();
}

const fit = () => show(0, data.figures.length || lastEnd);
const pan = (pixels) => show(timeAt(gutter + pixels), viewLength());

/** Keeps the time `fixed` where it is on the screen. */
function zoom(factor, fixed = (view.from + view.to) / 2) {
  const length = clamp(viewLength() / factor, shortestView, lastEnd);
  show(fixed - ((fixed - view.from) * length) / viewLength(), length);
}

function focusOn(span) {
  canvas.style.cursor = span ? "pointer" : "grab";
  const focus = view.selected ?? span;
  if (focus === view.focus) return;
  view.focus = focus;
  view.neighbours = focus && neighboursOf(focus);
  showDetails();
  redraw();
}

function select(span) {
  view.selected = span;
  focusOn(span);
}

/** Selects a span and brings it to the middle. */
function reveal(span) {
  select(span);
  const length = Math.max(5 * (span.end - span.start), shortestView);
  show((span.start + span.end - length) / 2, length);
  scroller.scrollTop = lanes[span.row].top - layout.height / 2;
  byId("timeline").scrollIntoView({ block: "nearest" });
}

function listenToPointer() {
  const spanUnder = (event) => spanAt(event.offsetX, event.offsetY);
  let drag = null;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    drag = { x: event.clientX, y: event.clientY, moved: false };
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (drag === null) return focusOn(spanUnder(event));
    const [left, up] = [drag.x - event.clientX, drag.y - event.clientY];
    if (!drag.moved && Math.hypot(left, up) < dragThreshold) return;
    drag = { x: event.clientX, y: event.clientY, moved: true };
    canvas.style.cursor = "grabbing";
    scroller.scrollTop += up;
    pan(left);
  });
  canvas.addEventListener("pointerup", (event) => {
    if (drag?.moved === false) select(spanUnder(event));
  });
  canvas.addEventListener("lostpointercapture", () => (drag = null));
  canvas.addEventListener("pointerleave", () => focusOn(null));
  canvas.addEventListener("dblclick", () => view.selected && reveal(view.selected));
  canvas.addEventListener("wheel", (event) => {
    if (event.offsetX < gutter) return;  // over the lanes' names, the wheel scrolls as usual
    event.preventDefault();
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) return pan(event.deltaX * pixels);
    zoom(2 ** (-event.deltaY * pixels / 240), timeAt(event.offsetX));
  }, { passive: false });
}

function listenToButtonsAndKeys() {
  const keys = {
    "+": () => zoom(2),
    "=": () => zoom(2),
    "-": () => zoom(0.5),
    "0": fit,
    ArrowLeft: () => pan(-plotWidth() / 5),
    ArrowRight: () => pan(plotWidth() / 5),
    Escape: () => select(null),
  };
  document.addEventListener("keydown", (event) => {
    if (!event.ctrlKey && !event.metaKey && !event.altKey) keys[event.key]?.();
  });
  byId("zoom-in").addEventListener("click", keys["+"]);
  byId("zoom-out").addEventListener("click", keys["-"]);
  byId("fit").addEventListener("click", fit);
  byId("highlight").addEventListener("change", (event) => {
    view.highlight = event.target.checked;
    redraw();
  });
}

function refresh() {
  readColours();
  layOut();
  draw();
}

showHeader();
showLegend();
showTable();
showDetails();
listenToPointer();
listenToButtonsAndKeys();
fit();
refresh();
window.addEventListener("resize", refresh);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", refresh);
scroller.addEventListener("scroll", redraw);
