// Where lanes and spans lie on the canvas, in CSS pixels.

const gutter = 136;  // for the lanes' names
const rightMargin = 14;
const axisHeight = 26;
const stripHeight = 20;  // the critical path's own lane
const headHeight = axisHeight + stripHeight + 10;

const canvas = byId("chart");
const scroller = byId("scroller");
const lanes = data.rows.map((row) => ({ ...row, spans: [], top: 0 }));
for (const span of spans) lanes[span.row].spans.push(span);

const layout = { width: 0, height: 0, pitch: 0, headings: [] };

/** Lanes get thinner as they get more. Past the thinnest, they scroll under the time axis. */
function layOut() {
  const room = Math.max(window.innerHeight - 290, 460);
  layout.pitch = clamp(Math.floor((room - headHeight) / lanes.length), 7, 30);
  layout.headings = [];
  let top = headHeight;
  lanes.forEach((lane, i) => {
    const opensContext = lane.device !== lanes[i - 1]?.device;
    lane.opensGroup = opensContext || lane.group !== lanes[i - 1].group;
    if (lane.opensGroup && i > 0) top += 10;
    if (opensContext && data.devices.length > 1) {
      const text = `Context ${lane.device + 1}: ${data.devices[lane.device]}`;
      layout.headings.push({ top, text });
      top += 22;
    }
    lane.top = top;
    top += layout.pitch;
  });
  const whole = Math.max(top + 12, 320);
  layout.height = Math.min(whole, Math.max(window.innerHeight - 90, room));
  byId("all-lanes").style.height = `${whole}px`;
  scroller.style.height = canvas.style.height = `${layout.height}px`;
  layout.width = canvas.clientWidth;
}

const plotWidth = () => Math.max(layout.width - gutter - rightMargin, 1);
const xOf = (time) => gutter + ((time - view.from) / (view.to - view.from)) * plotWidth();
const timeAt = (x) => view.from + ((x - gutter) / plotWidth()) * (view.to - view.from);
const topOf = (lane) => lane.top - scroller.scrollTop;
const middleOf = (span) => topOf(lanes[span.row]) + layout.pitch / 2;
const isInSight = (lane) => topOf(lane) + layout.pitch > headHeight && topOf(lane) < layout.height;

/** The span at a point, or one so near that it was probably meant. */
function spanAt(x, y) {
  if (x < gutter || y < axisHeight) return null;
  const time = timeAt(x);
  if (y < headHeight) return path.find((step) => time <= step.end)?.span ?? null;
  const lane = lanes.find((each) => y >= topOf(each) && y < topOf(each) + layout.pitch);
  let nearest = null;
  let least = timeAt(x + 3) - time;
  for (const span of lane?.spans ?? noSpans) {
    const distance = Math.max(span.start - time, time - span.end, 0);
    if (distance < least) [nearest, least] = [span, distance];
  }
  return nearest;
}
