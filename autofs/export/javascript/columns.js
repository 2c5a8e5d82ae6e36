// The parts of the JavaScript runtime for input columns and for trees. program.py inserts them into runtime.js.

// A sum of trees, as in runtime/trees.py. `leafMap` maps the indicators of the reached leaves to the output.
const createTrees = ([...roots], splitColumns, thresholds, children, leafMap) => (values, indices) => {
  const valueByColumn = new Map(values.map((value, index) => [indices ? indices[index] : index, value]));
  const findLeaf = (node) =>
    children[2 * node] < 0
      ? node
      : findLeaf(children[2 * node + ((valueByColumn.get(splitColumns[node]) ?? 0) > thresholds[node])]);
  return leafMap(roots.map(() => 1), roots.map(findLeaf));
};

// #if columns
// Cells, as in runtime/cells.py.

const MISSING_MARKERS = new Set($MISSING_MARKERS);

const trimCell = (cell) => `${cell ?? ""}`.trim();

// Return NaN for a missing value, and null for one that is not a number.
const parseNumber = (cell, text = trimCell(cell)) => {
  if (MISSING_MARKERS.has(text) || (/^[-+]?nan$/i.test(text))) return NaN;
  if (/^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text)) return +text;
  return (/^(true|false)$/i.test(text)) ? +(text.length < 5) : null;
};

const normalizeCategory = (cell, number = parseNumber(cell)) =>
  number === null || Math.abs(number) >= 2 ** 53 ? trimCell(cell).normalize() : number;

// Each is a column's index in TERMS, its position in a full-width row, and its categories or null.
const INPUT_COLUMNS = $INPUT_COLUMNS.map(([column, position, categories]) => [
  column,
  position,
  categories && new Map([[NaN, NaN], ...categories.map((category, index) => [normalizeCategory(category), index + 1])]),
]);

const getCell = (row, name, position) => {
  if (Array.isArray(row) || ArrayBuffer.isView(row)) {
    // #if fixed_width
    if (row.length != $INPUT_WIDTH) throw TypeError("a row must have every column of the training data");
    // #endif
    return position < row.length ? row[position] : 0;
  }
  if (!(name in Object(row))) throw TypeError("a row must be an array, or an object with the key " + name);
  return row[name];
};

// The current row's raw values, by column.
const rawValues = new Float32Array(TERMS.length);

const readRow = (row) => {
  // #if text
  const texts = $TEXT_COLUMNS.map(([name, position]) => `${getCell(row, name, position) ?? ""}`);
  countTerms(texts.filter((text) => text).join("\n"));
  // #else
  columns = [];
  tokenCount = 1;
  // #if length_features
  characterCount = 1;
  // #endif
  // #endif
  for (const [column, position, codeByCategory] of INPUT_COLUMNS) {
    const cell = getCell(row, TERMS[column], position);
    const value = codeByCategory ? codeByCategory.get(normalizeCategory(cell)) ?? 0 : parseNumber(cell);
    if (value === null || Math.abs(value) > $MAX_MAGNITUDE) throw TypeError(TERMS[column] + " is not a finite number");
    rawValues[column] = value;
    // #if not encoder
    if ((counts[column] = value) > 0) columns.push(column);
    // #endif
  }
};

// #if encoder
// Encoding, as in runtime/encoder.py.

const ENCODER = $ENCODER;

// Add the encoded columns and the indicators to the sparse vector `values`, `indices`, in place.
const insertEncodedColumns = (values, indices) => {
  const [encodedColumns, fills, isLogged, centers, scales, lower, upper, indicatorColumns, codes] = ENCODER;
  const entries = values.map((value, index) => [indices[index], value]);
  encodedColumns.forEach((column, slot) => {
    let value = Object.is(rawValues[column], NaN) ? fills[slot] : rawValues[column];
    if (isLogged[slot]) value = Math.sign(value) * Math.log1p(Math.abs(value));
    value = (value - centers[slot]) * scales[slot];
    entries.push([column, round(Math.min(Math.max(value, lower[slot]), upper[slot]))]);
  });
  indicatorColumns.forEach((column, index) => {
    if (Object.is(rawValues[column], codes[index])) entries.push([$FIRST_INDICATOR + index, 1]);
  });
  entries.sort((first, second) => first[0] - second[0]).forEach((entry, index) => {
    [indices[index], values[index]] = entry;
  });
};
// #endif
// #endif
