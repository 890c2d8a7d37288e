// Draws the canvas. The work for a span is a comparison or two, unless it fills new pixels.

const pen = canvas.getContext("2d");
const fadedAlpha = { wide: 0.3, narrow: 0.5 };  // a narrow bar is easily lost
const mostArrows = 200;  // on each side of a span
const mostLinks = 300;   // between the steps in sight
let colours = null;

function readColours() {
  const style = getComputedStyle(document.body);
  const read = (variable) => style.getPropertyValue(variable).trim();
  const kinds = data.kinds.map((_, kind) => read(colourVariable(kind)));
  colours = { kinds, font: style.fontFamily };
  for (const name of ["card", "stripe", "line", "ink", "muted", "failed"]) {
    colours[name] = read(`--${name}`);
  }
}

function fill(colour, x, y, width, height) {
  pen.fillStyle = colour;
  pen.fillRect(x, y, width, height);
}

/** Writes `text`, shortened to `room` pixels. */
function write(text, x, y, room, colour, { align = "left", weight = 400 } = {}) {
  pen.font = `${weight} 11px ${colours.font}`;
  let shown = text.slice(0, room / 2);
  const width = pen.measureText(shown).width;
  if (width > room || shown.length < text.length) {
    shown = `${shown.slice(0, Math.max(shown.length * Math.min(room / width, 1) - 2, 1))}…`;
  }
  pen.fillStyle = colour;
  pen.textAlign = align;
  pen.textBaseline = "middle";
  pen.fillText(shown, x, y + 0.5, room);
}

function within(x, y, width, height, drawInside) {
  pen.save();
  pen.beginPath();
  pen.rect(x, y, width, height);
  pen.clip();
  drawInside();
  pen.restore();
}

/** Canvas coordinates are floats, so those far out of sight are brought near. */
const nearX = (time) => clamp(xOf(time), gutter - 8, layout.width + 8);

function drawAxis() {
  const rough = (110 / plotWidth()) * (view.to - view.from);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(power * ([1, 2, 5].find((times) => times * power >= rough) ?? 10), 1);
  const first = Math.ceil(view.from / step);
  for (let i = 0; i <= (view.to - view.from) / step; i++) {
    const time = (first + i) * step;
    if (time > view.to) break;
    const x = Math.round(xOf(time));
    fill(colours.line, x, 8, 1, layout.height);
    if (x > layout.width - 60) continue;
    write(formatMoment(time, step, view.to), x + 5, 14, 100, colours.muted);
  }
}

/** Each column of pixels is shared out among the kinds that take its time. */
function drawStrip(steps) {
  const columns = Math.ceil(plotWidth());
  const cover = data.kinds.map(() => new Float64Array(columns));
  const add = (kind, from, to) => {
    const left = Math.max(xOf(from) - gutter, 0);
    const right = Math.min(xOf(to) - gutter, columns);
    for (let x = Math.floor(left); x < right; x++) {
      cover[kind][x] += Math.min(right, x + 1) - Math.max(left, x);
    }
  };
  for (const step of steps) {
    add(submissionKind, step.begin, step.ready);
    add(launchKind, step.ready, step.start);
    add(step.span.kind, step.start, step.end);
  }
  for (let x = 0; x < columns; x++) {
    let bottom = axisHeight + stripHeight;
    cover.forEach((shares, kind) => {
      const height = shares[x] * stripHeight;
      if (height > 0) fill(colours.kinds[kind], gutter + x, (bottom -= height), 1.5, height);
    });
  }
  write("critical path", gutter - 10, axisHeight + stripHeight / 2, gutter, colours.ink,
        { align: "right", weight: 600 });
}

/** Draws the spans on the path, or those off it. Touching slivers of one colour become one bar. */
function drawSpans(lane, onPath) {
  const faded = view.highlight && !onPath;
  const inset = layout.pitch >= 16 ? 2 : 0.5;
  const top = topOf(lane) + Math.floor(inset);
  const height = layout.pitch - 2 * inset;
  const pixel = (view.to - view.from) / plotWidth();
  let bar = { colour: colours.card, left: 0, right: 0 };
  let filledUntil = view.from;
  const finishBar = () => {
    const width = bar.right - bar.left;
    if (faded && bar.colour !== colours.failed) {
      pen.globalAlpha = width > 6 ? fadedAlpha.wide : fadedAlpha.narrow;
    }
    fill(bar.colour, bar.left, top, width > 3 ? width - 1 : width, height);
    pen.globalAlpha = 1;
    if (!bar.name || height < 12) return;
    write(bar.name, bar.left + 5, top + height / 2, width - 10, faded ? colours.ink : "#fff");
  };
  for (const span of lane.spans) {
    if (span.start > view.to) break;
    const failed = span.ending === "failed";
    if (span.end < (failed ? view.from : filledUntil) || (span.step !== null) !== onPath) continue;
    const colour = failed ? colours.failed : colours.kinds[span.kind];
    const left = Math.max(Math.round(xOf(span.start)), gutter);
    const right = Math.max(Math.round(nearX(span.end)), left + (failed ? 3 : 1));
    const isSliver = span.end - span.start < 3 * pixel;
    if (isSliver && bar.isSliver && colour === bar.colour && left <= bar.right) {
      bar.right = Math.max(right, bar.right);
    } else {
      finishBar();
      bar = { colour, left, right, isSliver, name: right - left > 34 ? span.name : "" };
    }
    filledUntil = timeAt(right);
  }
  finishBar();
}

/** Thin lanes have room for only some names, among them the first of each group. */
function drawLaneNames() {
  const lineHeight = 14;
  const every = Math.ceil(lineHeight / layout.pitch);
  let place = 0;
  lanes.forEach((lane, i) => {
    place = lane.opensGroup ? 0 : place + 1;
    if (!isInSight(lane)) return;
    if (lane.opensGroup && i > 0 && lane.device === lanes[i - 1].device) {
      fill(colours.line, 0, topOf(lane) - 6, layout.width, 1);
    }
    if (place % every > 0) return;
    write(lane.name, gutter - 10, topOf(lane) + layout.pitch / 2, gutter - 14, colours.muted,
          { align: "right" });
  });
  for (const heading of layout.headings) {
    const top = topOf(heading);
    if (top < 0 || top > layout.height) continue;
    fill(colours.stripe, 0, top - 2, layout.width, 20);
    write(heading.text, 16, top + 8, layout.width, colours.ink, { weight: 600 });
  }
}

/** Joins each step to the next, where there are few enough to tell apart. */
function drawLinks(steps) {
  if (steps.length > mostLinks) return;
  pen.beginPath();
  for (let i = 1; i < steps.length; i++) {
    pen.moveTo(nearX(steps[i].begin), middleOf(steps[i - 1].span));
    pen.lineTo(nearX(steps[i].begin), middleOf(steps[i].span));
    pen.lineTo(nearX(steps[i].start), middleOf(steps[i].span));
  }
  pen.strokeStyle = colours.muted;
  pen.lineWidth = 1;
  pen.setLineDash([2, 3]);
  pen.stroke();
  pen.setLineDash([]);
}

function outline(span, lineWidth) {
  const left = nearX(span.start);
  const width = Math.max(nearX(span.end) - left, 2);
  pen.lineWidth = lineWidth;
  pen.strokeRect(left - 0.5, topOf(lanes[span.row]), width, layout.pitch - 1);
}

function drawArrow(from, to) {
  const [x0, y0, x1, y1] = [nearX(from.end), middleOf(from), nearX(to.start), middleOf(to)];
  const bend = y0 === y1 ? 0 : clamp((x1 - x0) / 2, 26, 80);
  pen.lineWidth = 1.25;
  pen.beginPath();
  pen.moveTo(x0, y0);
  pen.bezierCurveTo(x0 + bend, y0, x1 - bend - 6, y1, x1 - 6, y1);
  pen.stroke();
  pen.beginPath();
  pen.moveTo(x1, y1);
  pen.lineTo(x1 - 7, y1 - 3.5);
  pen.lineTo(x1 - 7, y1 + 3.5);
  pen.fill();
}

function drawFocus() {
  pen.strokeStyle = pen.fillStyle = colours.ink;
  outline(view.focus, 2);
  for (const other of view.neighbours.before.slice(-mostArrows)) {
    outline(other, 1);
    drawArrow(other, view.focus);
  }
  for (const other of view.neighbours.behind.slice(0, mostArrows)) {
    outline(other, 1);
    drawArrow(view.focus, other);
  }
}

function draw() {
  const ratio = window.devicePixelRatio;
  canvas.width = Math.round(layout.width * ratio);
  canvas.height = Math.round(layout.height * ratio);
  pen.scale(ratio, ratio);
  fill(colours.card, 0, 0, layout.width, layout.height);
  const inSight = lanes.filter(isInSight);
  const steps = path.filter((step) => step.end >= view.from && step.begin <= view.to);
  drawAxis();
  drawStrip(steps);
  within(0, headHeight - 4, layout.width, layout.height, drawLaneNames);
  within(gutter, headHeight - 4, plotWidth(), layout.height, () => {
    for (const lane of inSight) {
      drawSpans(lane, false);
      drawSpans(lane, true);
    }
    if (view.highlight) drawLinks(steps);
    if (view.focus) drawFocus();
  });
}

let drawIsDue = false;

function redraw() {
  if (drawIsDue) return;
  drawIsDue = true;
  requestAnimationFrame(() => {
    drawIsDue = false;
    draw();
  });
}
