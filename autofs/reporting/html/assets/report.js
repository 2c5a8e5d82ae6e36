// The header, the selection of a point, and the entry point.

// After a selection, at least this many pixels of the point's panel are scrolled into view.
const MIN_VISIBLE_PANEL_HEIGHT = 280;

const getUrlFragment = (point) => `#point=${point.index ?? "baseline"}`;
const getFrontRows = () => getElement("front-table").querySelectorAll("tbody tr");
const isZoomed = () => getElement("zoom").ariaPressed === "true";

function selectPoint(point) {
  const selectedIndex = points.indexOf(point);
  getElement("picker").selectedIndex = selectedIndex;
  getElement("smaller").disabled = selectedIndex === 0;
  getElement("larger").disabled = selectedIndex === points.length - 1;
  getFrontRows().forEach((row, index) => row.classList.toggle("selected", index === selectedIndex));
  highlightPoint(point);
  renderClassifier(point);
  renderPoint(point);
}

function navigateToPoint(point) {
  selectPoint(point);
  try {
    history.replaceState(null, "", getUrlFragment(point));
  } catch {
    // A sandboxed frame, such as MLflow's, has no URL to change.
  }
}

function scrollToPoint(point) {
  navigateToPoint(point);
  const distance = getElement("point-section").getBoundingClientRect().top + MIN_VISIBLE_PANEL_HEIGHT - innerHeight;
  if (distance > 0) scrollBy({ top: distance, behavior: "smooth" });
}

function selectPointFromUrl() {
  const linkedPoint = points.find((point) => getUrlFragment(point) === location.hash);
  if (!linkedPoint) return;
  selectPoint(linkedPoint);
  getElement("point-section").scrollIntoView();
}

function drawCharts() {
  drawFront(scrollToPoint, isZoomed());
  const point = points[getElement("picker").selectedIndex];
  highlightPoint(point);
  drawCoverage(point);
  drawProgress();
  drawGenerations();
}

function renderHeader() {
  document.title = escapeControlCharacters(`${run.corpus.name} · autofs`);
  setChildren(getElement("title"), `${run.corpus.name}: ${run.metric} by number of ${run.size_unit}`);
  setChildren(getElement("recommendation"), run.recommendation);
  setChildren(
    getElement("overview"),
    `${formatInteger(run.classes.length)} classes${run.multilabel ? ", multi-label" : ""}. `,
    `${formatInteger(run.rows.train)} training rows, validated on ${formatCount(run.folds, "folds")}; `,
    run.rows.test ? `${formatCount(run.rows.test, "test rows")}. ` : "no test set. ",
    formatCount(run.trial_count, "trials"),
    run.is_finished ? ` in ${formatInteger(Math.round(run.seconds))} s${run.stop_description}.` : " so far.",
  );
}

function renderNotices() {
  const skipped = Object.entries(run.corpus.skipped).map(([reason, rowCount]) => `${formatInteger(rowCount)} (${reason})`);
  const isReliable = ![bestPoint, compactPoint].some((point) => point && isUnreliable(point));
  const assessmentSelector = isReliable ? "p.assessment.muted" : "p.assessment.notice";
  const notices = [
    run.leak,
    !run.is_finished && "This run has not finished, so it has no test scores.",
    run.is_finished &&
      !hasTestScores &&
      "There is no test set. The points were selected by their validation scores, which are therefore slightly optimistic.",
    run.failed_trial_count && `${formatInteger(run.failed_trial_count)} of ${formatCount(run.trial_count, "trials")} failed.`,
    skipped.length && `Skipped rows: ${skipped.join(", ")}.`,
    run.advice,
  ];
  setChildren(
    getElement("notices"),
    run.assessments.map((summary) => createElement(assessmentSelector, summary)),
    notices.filter(Boolean).map((notice) => createElement("p.notice", notice)),
  );
}

function renderFooter() {
  const versions = ["autofs", "python", "scikit-learn"].map((name) => `${name} ${run.versions[name]}`).join(", ");
  setChildren(
    getElement("footer"),
    `Started ${run.created.slice(0, "YYYY-MM-DDThh:mm".length).replace("T", " ")} UTC. `,
    run.has_text && `Text: ${run.corpus.text.join(", ")}. `,
    `Label: ${run.corpus.label}. `,
    `Search space: ${run.space}. Seed: ${run.seed}. ${versions}.`,
  );
}

function createCard(tag, title, score, note) {
  return createElement(
    `${tag}.card`,
    createElement("span", title),
    createElement("strong", formatScore(score)),
    createElement("span.muted", note),
  );
}

function getHeadlineScore(point) {
  if (point.floor) return { score: point.floor.recall, note: `test recall, at precision ${formatScore(point.floor.precision)}` };
  if (point.test) return { score: point.test_score, note: `test, 95% interval ${formatInterval(point)}` };
  return { score: point.score, note: "validated" };
}

function createPointCard(point, name) {
  const { score, note } = getHeadlineScore(point);
  const card = createCard("button", `${name}: ${formatSize(point)}`, score, isUnreliable(point) ? `${note}; not reliable` : note);
  card.onclick = () => scrollToPoint(point);
  return card;
}

function renderCards() {
  const hasMajorityScore = run.majority_score != null && !bestPoint.floor;
  setChildren(
    getElement("cards"),
    compactPoint !== bestPoint && createPointCard(compactPoint, "Compact"),
    createPointCard(bestPoint, compactPoint === bestPoint ? "Best and compact" : "Best"),
    run.baseline && createPointCard(run.baseline, "Baseline"),
    hasMajorityScore && createCard("div", "Majority class", run.majority_score, "a constant prediction"),
  );
}

function renderFrontTable() {
  setChildren(getElement("teacher-note"), run.teacher?.description);
  setChildren(
    getElement("front-note"),
    "Select a point for its details. ",
    hasTestScores && "Points were selected by validation score; the test set had no influence. ",
    "Compact is the smallest within 0.01 of the best. ",
    `The baseline is a linear SVM on every ${joinPresent([run.has_text && "word", hasColumns && "column"], " and ")}.`,
  );
  const formatTestCells = (point) => [
    formatScore(point.test_score) + (isUnreliable(point) ? " (not reliable)" : ""),
    formatInterval(point),
  ];
  const otherUnit = run.size_unit === "bytes" ? run.feature_noun : "bytes";
  const rows = points.map((point) => [
    formatPointName(point),
    formatInteger(point.size) + formatLengthSuffix(point),
    otherUnit === "bytes" ? formatByteCount(point) : formatInteger(point.terms),
    formatScore(point.score),
    ...(hasTestScores ? formatTestCells(point) : []),
    ...(hasColumns ? [] : [formatPercent(point.uncovered)]),
    point.description,
  ]);
  const testHeaders = hasTestScores ? ["test", "95% interval"] : [];
  const headers = ["", run.size_unit, otherUnit, "validated", ...testHeaders, ...(hasColumns ? [] : ["without a term"]), "recipe"];
  setChildren(getElement("front-table"), createTable(headers, rows));
  getFrontRows().forEach((row, index) => row.addEventListener("click", () => scrollToPoint(points[index])));
}

function setUpControls() {
  const picker = setChildren(getElement("picker"), points.map((point) => createElement("option", formatPointTitle(point))));
  picker.onchange = () => navigateToPoint(points[picker.selectedIndex]);
  getElement("smaller").onclick = () => navigateToPoint(points[picker.selectedIndex - 1]);
  getElement("larger").onclick = () => navigateToPoint(points[picker.selectedIndex + 1]);
  getElement("zoom").onclick = () => {
    getElement("zoom").ariaPressed = String(!isZoomed());
    drawCharts();
  };
  addEventListener("hashchange", selectPointFromUrl);
  // Plotly takes its colors and font sizes as values, not from the style sheet.
  for (const query of [DARK_QUERY, NARROW_QUERY]) matchMedia(query).addEventListener("change", drawCharts);
}

renderHeader();
renderNotices();
renderFooter();
for (const section of document.querySelectorAll("section")) section.hidden = !bestPoint;
if (bestPoint) {
  renderCards();
  renderFrontTable();
  renderChoices();
  renderContributions();
  setUpControls();
  drawCharts();
  selectPoint(compactPoint);
  selectPointFromUrl();
}
