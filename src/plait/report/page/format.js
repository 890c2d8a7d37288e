// Numbers as text.

const timeUnits = ["ns", "µs", "ms", "s"];

/** The place in `units`, each 1000 times the one before, of the one that suits `value`. */
function unitFor(value, units) {
  let place = 0;
  while (value >= 999.5 * 1000 ** place && place < units.length - 1) place++;
  return place;
}

function withUnit(value, units) {
  const place = unitFor(value, units);
  return `${Number((value / 1000 ** place).toPrecision(3))} ${units[place]}`;
}

const formatTime = (time) => withUnit(time, timeUnits);
const formatBytes = (bytes) => withUnit(bytes, ["B", "kB", "MB", "GB", "TB"]);
const formatRate = (rate) => `${formatBytes(rate)}/s`;
const formatCount = (count) => count.toLocaleString("en-US");

function formatShare(share) {
  return share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`;
}

/** A moment in the unit that suits `latest`, with enough digits to tell moments `step` apart. */
function formatMoment(time, step, latest = time) {
  const place = unitFor(latest, timeUnits);
  const digits = Math.max(0, 3 * place - Math.floor(Math.log10(step) + 1e-9));
  return `${(time / 1000 ** place).toFixed(digits)} ${timeUnits[place]}`;
}
