// The tables that compare the search's methods and its sources of trials, and the chart of its generations.

// A method whose score is this far below the best at a size is not shaded.
const MAX_SHADED_GAP = 0.08;
const GENERATION_COLORS = ["#2f6fd0", "#d9822b", "#2e9e6b", "#b256b8", "#8a8f98"];
const SOURCE_LABELS = {
  start: "Starting recipes",
  tpe: "Optuna (TPE)",
  random: "Random sampling",
  resize: "Earlier recipes at more sizes",
  genetic: "Genetic selectors",
};

function createScoreCell(row, sizeIndex, bestScore) {
  const score = row.scores[sizeIndex];
  if (score == null) return createElement("td.first-fold", formatScore(row.first_fold[sizeIndex]));
  const cell = createElement(score === bestScore ? "td.best" : "td", formatScore(score));
  cell.style.background = getShade(0.36 * Math.max(1 - (bestScore - score) / MAX_SHADED_GAP, 0));
  return cell;
}

function createMethodLabel(kind, name) {
  const description = run.methods[`${kind}/${name}`];
  if (!description) return name;
  return createElement("details", createElement("summary", name), createElement("span.description", description));
}

function createChoiceTable([kind, rows]) {
  const { sizes } = run.choices;
  const bestScores = sizes.map((_, index) => Math.max(...rows.map((row) => row.scores[index] ?? -Infinity)));
  const cells = rows.map((row) => [
    createMethodLabel(kind, row.name),
    formatInteger(row.trials),
    formatInteger(row.pruned),
    ...bestScores.map((bestScore, index) => createScoreCell(row, index, bestScore)),
  ]);
  return createTable([kind, "trials", "pruned", ...sizes.map((size) => `≤ ${formatInteger(size)}`)], cells);
}

function renderChoices() {
  setChildren(
    getElement("choices-note"),
    `Each method's best validation score within each number of ${run.size_unit}; a stronger color is closer to the best. `,
    "Expand a method's name for its description. ",
    "Gray italics are first-fold scores, which are not comparable with the others. ",
    "The search favors methods that score well, so one with few trials may be underrated.",
  );
  const kinds = Object.entries(run.choices.choices);
  const constantChoices = kinds.filter(([, rows]) => rows.length === 1).map(([kind, [row]]) => `${kind} ${row.name}`);
  setChildren(
    getElement("choices"),
    kinds.filter(([, rows]) => rows.length > 1).map(createChoiceTable),
    constantChoices.length > 0 && createNote(`Every trial had the ${constantChoices.join(", the ")}.`),
  );
}

function formatGain({ max_gain: gain, max_gain_size: size }) {
  if (gain == null) return "–";
  return gain > 0 ? `+${formatScore(gain)} at ${formatCount(size, run.size_unit)}` : "none";
}

function renderContributions() {
  const rows = run.contributions.map((row) => [
    SOURCE_LABELS[row.source] ?? row.source,
    formatInteger(row.trial_count),
    `${formatInteger(row.point_count)} of ${formatInteger(run.front.length)}`,
    formatGain(row),
  ]);
  const hasOrigins = run.contributions.some((row) => row.source !== "genetic");
  setChildren(
    getElement("contributions"),
    createNote(
      "The gain is a source's largest lead in validation score over all other trials' models of at most the same size.",
      hasOrigins
        ? "Genetic selectors run inside trials, which the other rows count too."
        : "This run's journal does not record what proposed each trial.",
    ),
    createElement("div.scroll", createTable(["Source", "Trials", "Points on the front", "Largest gain"], rows)),
  );
}

// `statistic` is "best_fitness" or, for runs that recorded no fitness, "hypervolume".
function createGenerationTraces({ trial, selector, generations }, color, statistic) {
  const name = escapeForPlotly(`Trial ${trial} (${selector})`);
  const createTrace = (key, label, dash) => ({
    name,
    legendgroup: name,
    showlegend: dash === "solid",
    x: generations.map((_, index) => index),
    y: generations.map((generation) => generation[key]),
    text: generations.map(({ size }) => (key === "best_fitness" ? ` with ${formatCount(size, "terms")}` : "")),
    mode: dash === "solid" ? "lines+markers" : "lines",
    line: { color, dash, width: dash === "solid" ? 2 : 1.5 },
    marker: { size: 5 },
    hovertemplate: `${name}, generation %{x}<br>${label} %{y:.3f}%{text}<extra></extra>`,
  });
  if (statistic === "hypervolume") return [createTrace("hypervolume", "hypervolume", "solid")];
  return [createTrace("best_fitness", "best fitness", "solid"), createTrace("mean_fitness", "mean fitness", "dot")];
}

function drawGenerations() {
  const { trial_count: trialCount, series } = run.generations;
  getElement("generations-section").hidden = trialCount === 0;
  if (trialCount === 0) return;
  const hasFitness = series.every(({ generations }) => generations[0].best_fitness != null);
  setChildren(
    getElement("generations-note"),
    hasFitness
      ? "The population's best (solid) and mean (dotted) fitness after each generation, on the first fold. "
      : "The hypervolume of the evaluated subsets after each generation, on the first fold. ",
    "Fitness is the score that the selector itself maximizes, so it is optimistic. ",
    series.length < trialCount && `Shown: ${series.length} of ${formatInteger(trialCount)} genetic trials, front and best first.`,
  );
  const statistic = hasFitness ? "best_fitness" : "hypervolume";
  const traces = series.flatMap((item, index) => createGenerationTraces(item, GENERATION_COLORS[index], statistic));
  const maxGenerationCount = Math.max(...series.map(({ generations }) => generations.length));
  drawChart(getElement("generations"), traces, {
    height: 320,
    showlegend: true,
    xaxis: { dtick: Math.ceil(maxGenerationCount / 10), title: createAxisTitle("generation") },
    yaxis: { title: createAxisTitle(hasFitness ? "fitness" : "hypervolume") },
  });
}
