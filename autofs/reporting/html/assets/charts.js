// The Plotly charts: the Pareto front, a point's accuracy against coverage, and the search's progress.

// Zooming shows the points whose validation score is within this fraction of the front's range from the best.
const ZOOM_FRACTION = 0.25;
const DARK_QUERY = "screen and (prefers-color-scheme: dark)";
const NARROW_QUERY = "(max-width: 600px)";
const PROGRESS_COLORS = ["#9dbdea", "#5b92dd", "#2f6fd0"];
const SELECTION_TRACE_INDEX = 0;

const isNarrow = () => matchMedia(NARROW_QUERY).matches;
const createAxisTitle = (text) => ({ text: escapeForPlotly(text), standoff: 10 });
const formatHoverText = (...lines) => lines.filter(Boolean).map(escapeForPlotly).join("<br>");

function drawChart(element, traces, { xaxis, yaxis, ...layout }) {
  // With dragging on, Plotly captures every swipe and the page cannot scroll.
  const isTouch = matchMedia("(any-pointer: coarse)").matches || isNarrow();
  const layoutDefaults = {
    font: { family: getComputedStyle(document.body).fontFamily, size: isNarrow() ? 11 : 13, color: getColor("text") },
    margin: { l: 10, r: 10, t: 10, b: 10 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    paper_bgcolor: getColor("surface"),
    plot_bgcolor: getColor("surface"),
    dragmode: isTouch ? false : "zoom",
    hovermode: "closest",
    hoverlabel: { bgcolor: getColor("surface"), align: "left", font: { color: getColor("text") } },
  };
  const axisDefaults = {
    gridcolor: getColor("line"),
    linecolor: getColor("border"),
    showline: true,
    zeroline: false,
    automargin: true,
  };
  const axes = { xaxis: { ...axisDefaults, ...xaxis }, yaxis: { ...axisDefaults, ...yaxis } };
  Plotly.newPlot(element, traces, { ...layoutDefaults, ...axes, ...layout }, { responsive: true, displayModeBar: false });
}

function isUnderPointMarker(size, score) {
  const logSizeTolerance = 0.05;
  const scoreTolerance = 0.02 * (bestPoint.score - run.front[0].score) + 0.001;
  const isNear = (pointScore) => pointScore != null && Math.abs(pointScore - score) < scoreTolerance;
  return points.some(
    (point) => Math.abs(Math.log(point.size / size)) < logSizeTolerance && [point.score, point.test_score].some(isNear),
  );
}

// Two traces: Plotly gives hover events to the smallest marker, so those under a point's marker must skip them.
function createTrialTraces({ size, score, trial }, name, scoreName, marker) {
  const describeMarker = (index) =>
    formatHoverText(
      `Trial ${trial[index]}`,
      `${formatCount(size[index], run.size_unit)}, ${scoreName} ${formatScore(score[index])}`,
    );
  return [true, false].map((isCovered) => {
    const indices = [...size.keys()].filter((index) => isUnderPointMarker(size[index], score[index]) === isCovered);
    return {
      name,
      mode: "markers",
      marker: { color: getColor("muted"), size: 5, ...marker },
      legendgroup: name,
      legendrank: 2000,
      showlegend: !isCovered,
      x: indices.map((index) => size[index]),
      y: indices.map((index) => score[index]),
      hovertext: indices.map(describeMarker),
      hoverinfo: isCovered ? "skip" : "text",
    };
  });
}

function describePoint(point) {
  const warning = isUnreliable(point) ? ", not reliable" : "";
  return formatHoverText(
    formatPointTitle(point),
    point.description,
    `Validation ${formatScore(point.score)}`,
    point.test && `Test ${formatScore(point.test_score)} (${formatInterval(point)})${warning}`,
  );
}

function createPointTrace(tracePoints, scoreKey, options) {
  return {
    x: tracePoints.map((point) => point.size),
    y: tracePoints.map((point) => point[scoreKey]),
    customdata: tracePoints.map((point) => points.indexOf(point)),
    hovertext: tracePoints.map(describePoint),
    hoverinfo: "text",
    mode: "markers",
    ...options,
  };
}

// One band, since the error bars of neighboring points would cover each other and the markers.
function createIntervalBand() {
  const reversed = [...run.front].reverse();
  return {
    x: [...run.front, ...reversed].map((point) => point.size),
    y: [...run.front.map((point) => point.test_interval[1]), ...reversed.map((point) => point.test_interval[0])],
    mode: "lines",
    fill: "toself",
    fillcolor: getColor("band"),
    line: { width: run.front.length > 1 ? 0 : 6, color: getColor("band") },
    hoverinfo: "skip",
    legendgroup: "test",
    showlegend: false,
  };
}

function createErrorBar({ test_score: score, test_interval: [lower, upper] }) {
  return { array: [upper - score], arrayminus: [score - lower], color: getColor("band"), thickness: 6, width: 0 };
}

// In drawing order, from back to front.
function createFrontTraces() {
  const baseline = run.baseline;
  const markerSize = isNarrow() ? 6 : 8;
  const selectionMarker = { size: 18, symbol: "circle-open", color: getColor("text"), line: { width: 2 } };
  const testStyle = { legendgroup: "test", marker: { color: getColor("orange"), size: markerSize, symbol: "diamond" } };
  const baselineMarker = { color: getColor("text"), size: 9, symbol: "square" };
  return [
    { x: [], y: [], mode: "markers", marker: selectionMarker, hoverinfo: "skip", showlegend: false },
    hasTestScores && createIntervalBand(),
    ...createTrialTraces(run.pruned, "Pruned trials (first fold)", "first fold", { opacity: 0.4, symbol: "circle-open" }),
    ...createTrialTraces(run.validated, "Other trials", "validation", { opacity: 0.3 }),
    hasTestScores &&
      createPointTrace(run.front, "test_score", {
        ...testStyle,
        name: "Test, 95% interval",
        legendrank: 2,
        mode: "lines+markers",
        line: { color: getColor("orange"), width: 1 },
      }),
    baseline?.test &&
      createPointTrace([baseline], "test_score", { ...testStyle, showlegend: false, error_y: createErrorBar(baseline) }),
    baseline && createPointTrace([baseline], "score", { name: "Baseline", marker: baselineMarker }),
    createPointTrace(run.front, "score", {
      name: "Front, validated",
      legendrank: 1,
      mode: "lines+markers",
      line: { color: getColor("blue"), width: 2, shape: "hv" },
      marker: { color: getColor("blue"), size: markerSize, line: { color: getColor("surface"), width: 1 } },
    }),
  ].filter(Boolean);
}

// The label is `offset` pixels below the front, where it covers no test marker.
function createPointAnnotation(point, name, offset, xanchor = "auto") {
  return {
    x: Math.log10(point.size),
    y: point.score,
    ax: 0,
    ay: offset,
    xanchor,
    text: point.test && !isNarrow() ? `${name}, test ${formatScore(point.test_score)}` : name,
    bgcolor: getColor("surface"),
    arrowhead: 0,
    arrowwidth: 1,
    arrowcolor: getColor("muted"),
    standoff: 6,
  };
}

function createFrontOverlays() {
  const shapes = [];
  const annotations = [createPointAnnotation(bestPoint, "best", 84)];
  if (compactPoint !== bestPoint) {
    annotations.push(createPointAnnotation(compactPoint, "compact", 52, compactPoint.size > 3 ? "right" : "left"));
  }
  const addLine = (name, y, color, dash, x) => {
    const text = `${name}, validated ${formatScore(y)}`;
    shapes.push({ type: "line", xref: "paper", x0: 0, x1: 1, y0: y, y1: y, layer: "below", line: { color, width: 1, dash } });
    annotations.push({ text, xref: "paper", x, xanchor: "left", y, yanchor: "bottom", showarrow: false, font: { color } });
  };
  if (run.baseline) addLine("baseline", run.baseline.score, getColor("muted"), "dash", 0);
  if (run.teacher) addLine("teacher", run.teacher.score, getColor("blue"), "dot", isNarrow() ? 0.5 : 0.25);
  return { shapes, annotations };
}

function computePaddedRange(values, paddingFraction, minPadding) {
  const min = Math.min(...values);
  const max = Math.max(...values);
  const padding = Math.max(paddingFraction * (max - min), minPadding);
  return [min - padding, max + padding];
}

// The ranges cover only the front and the baseline, which low-scoring trials would otherwise compress.
function createFrontAxes(isZoomed) {
  const minScore = isZoomed ? bestPoint.score - ZOOM_FRACTION * (bestPoint.score - run.front[0].score) : -Infinity;
  const visiblePoints = points.filter((point) => point === run.baseline || point.score >= minScore);
  const scores = visiblePoints.flatMap((point) => [point.score, ...(point.test_interval ?? [])]);
  if (run.teacher) scores.push(run.teacher.score);
  const logSizes = visiblePoints.map((point) => Math.log10(Math.max(point.size, 1)));
  const range = computePaddedRange(logSizes, 0.05, 0.08);
  const maxDecadesWithMinorTicks = isNarrow() ? 2 : 4.5;
  const multipliers = range[1] - range[0] > maxDecadesWithMinorTicks ? [1] : [1, 2, 5];
  const tickvals = [0, 1, 2, 3, 4, 5, 6, 7, 8].flatMap((power) => multipliers.map((multiplier) => multiplier * 10 ** power));
  const title = createAxisTitle(`${run.size_unit} (log scale)`);
  return {
    xaxis: { type: "log", range, tickvals, ticktext: tickvals.map(formatInteger), title },
    yaxis: { range: computePaddedRange(scores, 0.08, 0.01), title: createAxisTitle(run.metric) },
  };
}

function drawFront(onSelect, isZoomed) {
  const element = getElement("front");
  drawChart(element, createFrontTraces(), { height: 480, ...createFrontAxes(isZoomed), ...createFrontOverlays() });
  element.on("plotly_click", ({ points: [{ customdata: index }] }) => {
    if (index != null) onSelect(points[index]);
  });
}

function highlightPoint(point) {
  Plotly.restyle(getElement("front"), { x: [[point.size]], y: [[point.score]] }, SELECTION_TRACE_INDEX);
}

function drawCoverage(point) {
  const rows = point.test?.coverage;
  if (!rows || !getElement("coverage")) return;
  const trace = {
    x: rows.map(([, coverage]) => coverage),
    y: rows.map(([, , accuracy]) => accuracy),
    customdata: rows.map(([minConfidence]) => minConfidence),
    mode: "lines+markers",
    line: { color: getColor("orange"), width: 2 },
    hovertemplate: "--min-confidence %{customdata:.3f}<br>coverage %{x:.0%}, accuracy %{y:.3f}<extra></extra>",
  };
  drawChart(getElement("coverage"), [trace], {
    height: 280,
    xaxis: { range: [0, 1.02], tickformat: ".0%", title: createAxisTitle("coverage") },
    yaxis: { title: createAxisTitle("test accuracy") },
  });
}

function drawProgress() {
  const traces = run.progress.lines.map(({ max_size: maxSize, seconds, score }, index) => ({
    name: maxSize ? `At most ${maxSize} ${run.size_unit}` : "Any size",
    x: [...seconds, run.progress.end],
    y: [...score, score.at(-1)],
    mode: "lines+markers",
    line: { shape: "hv", width: 2, color: maxSize ? PROGRESS_COLORS[index] : getColor("text") },
    marker: { size: [...score.map(() => 6), 0], opacity: 1 },
    hovertemplate: "%{y:.3f} after %{x:.1f} s<extra></extra>",
  }));
  drawChart(getElement("progress"), traces, {
    height: 320,
    showlegend: true,
    xaxis: { rangemode: "tozero", title: createAxisTitle("seconds of search") },
    yaxis: { title: createAxisTitle(run.metric) },
  });
}
