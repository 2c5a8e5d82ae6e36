// The text box, which runs the selected point's JavaScript export.

const MAX_LISTED_CLASSES = 5;
const MAX_MATCHING_TERMS = 100;

const classifierCache = new Map();

// The page's Content-Security-Policy allows inline scripts, but not `eval`.
function loadClassifier(point) {
  if (!classifierCache.has(point)) {
    const script = document.createElement("script");
    script.textContent = `document.currentScript.classifier = (() => {${point.classifier.code}})();`;
    document.head.append(script);
    script.remove();
    classifierCache.set(point, script.classifier);
  }
  return classifierCache.get(point);
}

function createProbabilityTable(classes, probabilities) {
  const indices = [...classes.keys()].sort((first, second) => probabilities[second] - probabilities[first]);
  const rows = indices.slice(0, MAX_LISTED_CLASSES).map((index) => {
    const cell = createElement("td", formatScore(probabilities[index]));
    cell.style.background = getShade(0.5 * probabilities[index]);
    return [classes[index], cell];
  });
  return createTable(["Class", "Probability"], rows);
}

function createMatchingTerms(terms) {
  if (!terms.length) return createNote("The text has none of this point's terms.");
  const omittedCount = terms.length - MAX_MATCHING_TERMS;
  return [
    createNote(`${formatCount(terms.length, "matching terms")}:`),
    createElement("div.terms", terms.slice(0, MAX_MATCHING_TERMS).map((term) => createElement("code.term", term))),
    omittedCount > 0 && createNote(`And ${formatInteger(omittedCount)} more.`),
  ];
}

function createAnswer(point, text) {
  const { CLASSES, predict, predictProba, listMatchingTerms } = loadClassifier(point);
  const labels = predict([text]).flat();
  return createElement(
    "div.columns",
    createElement(
      "div",
      createElement("p.recommendation", createElement("strong", labels.length ? labels.join(", ") : "No label")),
      createMatchingTerms(listMatchingTerms(text)),
    ),
    createProbabilityTable(CLASSES, predictProba([text])[0]),
  );
}

// The text stays when another point is selected, so that points can be compared on it.
function renderClassifier(point) {
  const input = getElement("text-input");
  const answer = getElement("answer");
  getElement("text-box").hidden = !point.classifier;
  input.hidden = !point.classifier?.code;
  input.oninput = () => setChildren(answer, input.value !== "" && createAnswer(point, input.value));
  if (point.classifier?.code) input.oninput();
  else setChildren(answer, point.classifier && createNote(`This point cannot run here: ${point.classifier.reason}.`));
}
