// The panel of the selected point: its scores, recipe and per-class test metrics.

const MAX_MATRIX_CLASSES = 20;
const UNLIMITED_K = 1e9;
// Each step of a recipe, with the recipe keys that are listed under it.
const STEP_KEYS = {
  terms: ["min_df", "max_df", "lead"],
  scorer: ["combine"],
  selector: ["k"],
  weighting: ["norm", "length_power", "length_features"],
  reducer: ["clusters"],
  classifier: ["distil", "balance", "precision"],
};

function createStatistic(name, value, note) {
  return createElement("div", createElement("span.muted", name), createElement("strong", value), createElement("span.muted", note));
}

function createStatistics(point) {
  const test = point.test;
  const hasNovelScore = test?.novel_score != null && test.novel_rows < run.rows.test;
  return createElement(
    "div.statistics",
    createStatistic("Validated", formatScore(point.score), run.metric),
    test && createStatistic("Test", formatScore(point.test_score), formatInterval(point)),
    hasNovelScore &&
      createStatistic("On new texts", formatScore(test.novel_score), `${formatInteger(test.novel_rows)} with no near-duplicate`),
    test && createStatistic("Macro F1", formatScore(test.macro_f1), "on the test set"),
    test && createStatistic("Worst recall", formatScore(test.worst_recall), test.worst_class),
    !hasColumns && createStatistic("Without a term", formatPercent(point.uncovered), "of training texts"),
    point.bytes != null && createStatistic("Bytes", formatByteCount(point), `${formatCount(point.terms, run.feature_noun)} and their weights`),
    point.dimensions !== point.terms &&
      createStatistic("Dimensions", formatInteger(point.dimensions), `from ${formatCount(point.terms, run.feature_noun)}`),
  );
}

function formatSetting(key, value) {
  const name = key.split(".").at(-1);
  if (key === "k" && value >= UNLIMITED_K) return `${name}: all`;
  return `${name}: ${value === true ? "yes" : value}`;
}

function createRecipeStep(recipe, step) {
  const method = recipe[step];
  const isActive = (key) => recipe[key] && !(key === "max_df" && recipe[key] === 1);
  const stepKeys = step === "selector" && !recipe.reducer ? [...STEP_KEYS[step], "clusters"] : STEP_KEYS[step];
  const hyperparameterKeys = Object.keys(recipe).filter((key) => key.startsWith(`${method}.`));
  const keys = [...stepKeys.filter(isActive), ...hyperparameterKeys];
  const description = run.methods[`${step}/${method}`];
  return createElement(
    "div",
    createElement("span.muted", step),
    createElement("strong", method.replaceAll("+", " + ")),
    description && createElement("span.description", description),
    keys.map((key) => createElement("span.muted", formatSetting(key, recipe[key]))),
  );
}

function createRecipeSection(point) {
  const unusedSteps = point === run.baseline ? ["scorer", "selector"] : [];
  if (!run.has_text) unusedSteps.push("terms");
  const steps = Object.keys(STEP_KEYS).filter((step) => point.recipe[step] && !unusedSteps.includes(step));
  const elements = steps.map((step) => createRecipeStep(point.recipe, step));
  return [createElement("h3", "Recipe"), createElement("div.recipe", elements)];
}

// Return the indices of all classes or, above MAX_MATRIX_CLASSES, of those in the most frequent errors.
function selectMatrixClasses(test) {
  if (run.classes.length <= MAX_MATRIX_CLASSES) return [...run.classes.keys()];
  const errors = test.confusion.filter(([actual, predicted]) => actual !== predicted);
  errors.sort(([, , first], [, , second]) => second - first);
  const indices = new Set([...errors.flatMap(([actual, predicted]) => [actual, predicted]), ...run.classes.keys()]);
  return [...indices].slice(0, MAX_MATRIX_CLASSES);
}

// A table rather than a chart, so that it scrolls beside its row names. Cells are shaded by their fraction of the row.
function createConfusionMatrix(test) {
  const classIndices = selectMatrixClasses(test);
  const counts = new Map(test.confusion.map(([actual, predicted, rowCount]) => [`${actual},${predicted}`, rowCount]));
  const createCell = (actual, predicted) => {
    const rowCount = counts.get(`${actual},${predicted}`) ?? 0;
    const [, , , support] = test.per_class[actual];
    const cell = createElement("td", rowCount ? formatInteger(rowCount) : "");
    cell.style.background = getShade(rowCount ? 0.1 + (0.55 * rowCount) / support : 0);
    return cell;
  };
  const headers = classIndices.map((index) => createElement("span", run.classes[index]));
  const rows = classIndices.map((actual) => [
    run.classes[actual],
    ...classIndices.map((predicted) => createCell(actual, predicted)),
  ]);
  const matrix = createElement("div.scroll", createTable(["true ↓ predicted →", ...headers], rows));
  matrix.id = "confusion";
  return createElement(
    "div",
    createElement("h3", "Confusion matrix"),
    run.classes.length > MAX_MATRIX_CLASSES &&
      createNote(`The ${MAX_MATRIX_CLASSES} classes in the most frequent errors, of ${formatInteger(run.classes.length)}.`),
    matrix,
  );
}

function createClassTable(test) {
  const rows = test.per_class.map(([precision, recall, f1, support], index) => [
    run.classes[index],
    formatInteger(support),
    ...[precision, recall, f1].map((value) => formatScore(support ? value : null)),
  ]);
  return createElement(
    "div",
    createElement("h3", "Per-class test metrics"),
    test.floor_report && createNote(test.floor_report),
    test.unseen_rows > 0 &&
      createNote(`${formatCount(test.unseen_rows, "rows")} with a label that is not in the training set counted as wrong.`),
    createElement("div.scroll", createTable(["Class", "Rows", "Precision", "Recall", "F1"], rows)),
  );
}

function createCoverageSection() {
  const chart = createElement("div");
  chart.id = "coverage";
  return [
    createElement("h3", "Accuracy against coverage"),
    createNote(
      "With export --min-confidence, the model abstains below a threshold.",
      "Coverage is the fraction of test rows that it still answers, and accuracy is measured on those.",
    ),
    chart,
  ];
}

function renderPoint(point) {
  const test = point.test;
  // A responsive chart keeps a listener on the window until it is purged.
  if (getElement("coverage")) Plotly.purge("coverage");
  setChildren(getElement("point-title"), formatPointTitle(point));
  setChildren(
    getElement("point"),
    createStatistics(point),
    point.assessment && createElement(isUnreliable(point) ? "p.notice" : "p.muted", point.assessment.summary),
    createRecipeSection(point),
    createTermsSection(point),
    test && createElement("div.columns", createClassTable(test), test.confusion && createConfusionMatrix(test)),
    test?.coverage && createCoverageSection(),
    point !== run.baseline && createExportSection(point),
  );
  drawCoverage(point);
}
