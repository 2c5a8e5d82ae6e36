// The report's data, from `build_report_data`, and the formatting of its values.

const run = JSON.parse(document.getElementById("data").textContent);
const points = run.baseline ? [...run.front, run.baseline] : run.front;
const bestPoint = run.front.at(-1);
const compactPoint = run.front[run.compact_index];
const hasColumns = run.feature_noun !== "terms";
const hasTestScores = Boolean(bestPoint?.test);

const HALF_EVEN_FORMAT = new Intl.NumberFormat("en-US", { minimumFractionDigits: 3, roundingMode: "halfEven" });

const isUnreliable = (point) => point.assessment?.trustworthy === false;
const joinPresent = (parts, separator) => parts.filter(Boolean).join(separator);

const formatInteger = (value) => value.toLocaleString("en-US");
const formatPercent = (fraction) => `${(100 * fraction).toFixed(fraction > 0 && fraction < 0.1 ? 1 : 0)}%`;
const formatCount = (count, plural) => `${formatInteger(count)} ${count === 1 ? plural.replace(/s$/, "") : plural}`;
const formatInterval = (point) => point.test_interval.map(formatScore).join(point.test_interval[0] < 0 ? " to " : "–");
const formatByteCount = (point) => (point.bytes == null ? "–" : formatInteger(point.bytes));
const formatLengthSuffix = (point) => (point.uses_length && run.size_unit !== "bytes" ? " + length" : "");
const formatSize = (point) => formatCount(point.size, run.size_unit) + formatLengthSuffix(point);
const formatPointTitle = (point) => `${formatPointName(point)}: ${formatSize(point)}`;

// As in Python, exact ties (odd sixteenths) round to even, so that 0.8125 is 0.812 here and in the terminal.
function formatScore(value) {
  if (value == null) return "–";
  return Number.isInteger(16 * value) ? HALF_EVEN_FORMAT.format(value) : value.toFixed(3);
}

function formatPointName(point) {
  if (point === run.baseline) return "Baseline";
  const roles = joinPresent([point === compactPoint && "compact", point === bestPoint && "best"], " and ");
  return roles ? `Point ${point.index} (${roles})` : `Point ${point.index}`;
}
