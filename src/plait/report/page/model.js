// The trace, unpacked from what page.cpp wrote. Times are nanoseconds from the first submission.

const byId = (id) => document.getElementById(id);
const [data, packedSpans, packedPath] = JSON.parse(byId("data").textContent);
const launchKind = data.kinds.indexOf("launch");
const submissionKind = data.kinds.indexOf("submission");
const noSpans = [];

/** In order of their start. */
const spans = [];
for (let at = 0, start = 0; at < packedSpans.length; ) {
  const [id, name, row, kind, ending, staged, bytes, sincePrevious, duration, queued, count] =
    packedSpans.slice(at, (at += 11));
  start += sincePrevious;
  spans.push({
    id, row, kind, staged, bytes, start,
    name: data.names[name],
    ending: data.endings[ending],
    end: start + duration,
    submitted: start - queued,
    after: count > 0 ? packedSpans.slice(at, (at += count)) : noSpans,
    step: null,
  });
}

/** The critical path in order of time. A step's four times are as in critical_path.hpp. */
const path = [];
for (let at = 0, end = 0; at < packedPath.length; ) {
  const [position, submission, launch, running] = packedPath.slice(at, (at += 4));
  const span = spans[position];
  const begin = end;
  end += submission + launch + running;
  span.step = { span, begin, ready: begin + submission, start: end - running, end };
  path.push(span.step);
}

const lastEnd = spans.reduce((latest, span) => Math.max(latest, span.end), 1);

function neighboursOf(span) {
  const position = spans.indexOf(span);
  return {
    before: span.after.map((other) => spans[other]),
    behind: spans.filter((other) => other.after.includes(position)),
  };
}

/** What the user has chosen. `focus` is the selected span, or else the one under the pointer. */
const view = { from: 0, to: 1, highlight: true, selected: null, focus: null, neighbours: null };

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const colourVariable = (kind) => `--${data.kinds[kind].replace(" ", "-")}`;
