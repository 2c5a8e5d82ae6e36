// The selected point's terms, grouped by class.

const INITIAL_TERM_COUNT = 20;
const MAX_CLASSES_WITHOUT_SCROLLING = 10;
const MIN_STABILITY = 0.5;

const isUnstable = ({ stability }) => stability != null && stability < MIN_STABILITY;
const hasExamples = ({ examples }) => examples?.length > 0;
const getWeightShade = (weight, maxWeight) => getShade(0.05 + (0.4 * weight) / maxWeight);
const createClassRow = (name, content) => createElement("div.class", createElement("strong", name), content);

function createTermChip(term, weight, maxWeight) {
  const examples = hasExamples(term) && createElement("small", term.examples.slice(0, 2).join(", "));
  const chip = createElement("span.term", createElement("code", term.name), examples);
  const tooltipLines = [
    `Weight ${weight}`,
    term.stability != null && `Selected in ${formatPercent(term.stability)} of folds`,
    hasExamples(term) && `Matches ${term.examples.join(", ")}`,
  ];
  chip.classList.toggle("unstable", isUnstable(term));
  chip.style.background = getWeightShade(weight, maxWeight);
  chip.title = tooltipLines.filter(Boolean).map(escapeControlCharacters).join("\n");
  return chip;
}

function createLengthChip(name, weight, maxWeight) {
  const chip = createElement("span.term.length", name);
  chip.style.background = getWeightShade(weight, maxWeight);
  chip.title = `Weight ${weight} for one standard deviation`;
  return chip;
}

// Near-copies, and terms beyond INITIAL_TERM_COUNT, appear only on request.
function createChipList(chips) {
  const initial = chips.filter((chip) => !chip.classList.contains("near-copy")).slice(0, INITIAL_TERM_COUNT);
  const overflow = chips.filter((chip) => !initial.includes(chip));
  if (!overflow.length) return createElement("div.terms", chips);
  const expandButton = createElement("button", `${overflow.length} more`);
  expandButton.onclick = () => expandButton.replaceWith(...overflow);
  return createElement("div.terms", initial, expandButton);
}

function createTermsNote(point) {
  const terms = point.listed_terms;
  const scope = point.ranked_term_count < point.terms ? `the first ${formatInteger(point.ranked_term_count)} of ` : "";
  return createNote(
    terms.length < point.terms && `The strongest ${formatInteger(terms.length)} of ${scope}${formatInteger(point.terms)}.`,
    `A ${hasColumns ? "feature" : "term"} is listed under the classes whose probability it raises;`,
    "a stronger color means a larger weight.",
    hasColumns && "A numeric column's weight is that of a high value against a low one.",
    point.near_copies.length > 0 && "Near-copies of a listed term are under “more”.",
    point.length_weights.length > 0 && "Document length features are in italics.",
    point.is_scaled_by_length && "A term has less weight in a longer text.",
    terms.some(isUnstable) && "Those with a dashed border were selected in fewer than half of the folds.",
    point.legend,
    terms.some(hasExamples) && "The most frequent matches are in small type.",
  );
}

// Return each class's chips, by descending weight.
function createChipsByClass(point) {
  const entries = [...point.term_weights, ...point.length_weights];
  entries.sort(([, , first], [, , second]) => second - first);
  const maxWeight = entries[0]?.[2] || 1;
  const nearCopies = new Set(point.near_copies.map(String));
  const chipsByClass = run.classes.map(() => []);
  for (const [classIndex, feature, weight] of entries) {
    const chip =
      typeof feature === "string"
        ? createLengthChip(feature, weight, maxWeight)
        : createTermChip(point.listed_terms[feature], weight, maxWeight);
    chip.classList.toggle("near-copy", nearCopies.has(`${classIndex},${feature}`));
    chipsByClass[classIndex].push(chip);
  }
  return chipsByClass;
}

function createTermsSection(point) {
  const heading = createElement("h3", hasColumns ? "Features by class" : "Terms by class");
  if (!point.listed_terms.length) {
    return [heading, createNote("Not listed: this model reads words that occur in a single text.")];
  }
  const chipsByClass = createChipsByClass(point);
  const rows = chipsByClass.map((chips, index) => chips.length > 0 && createClassRow(run.classes[index], createChipList(chips)));
  const emptyClasses = run.classes.filter((_, index) => !chipsByClass[index].length);
  if (emptyClasses.length) {
    const names = createElement("span.muted", emptyClasses.join(", "));
    rows.push(createClassRow(createElement("span.muted", `No ${run.feature_noun} of their own`), names));
  }
  const weightedIndices = new Set(point.term_weights.map(([, termIndex]) => termIndex));
  const neutralTerms = point.listed_terms.filter((_, index) => !weightedIndices.has(index));
  if (neutralTerms.length) {
    const chips = neutralTerms.map((term) => createTermChip(term, 0, 1));
    rows.push(createClassRow(createElement("span.muted", "No effect alone"), createChipList(chips)));
  }
  const selector = run.classes.length > MAX_CLASSES_WITHOUT_SCROLLING ? "div.classes.scroll" : "div.classes";
  return [heading, createTermsNote(point), createElement(selector, rows)];
}
