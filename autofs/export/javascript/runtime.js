// Prediction in JavaScript. It mirrors autofs/runtime/, and docs/formats.md describes the algorithm.
//
// program.py specializes this file to one model. It resolves each `#if` on a feature of the model, removes the
// unreferenced top-level constants, minifies the rest, and replaces each $NAME with a literal. The minifier renames
// every identifier that does not follow a dot, so this file has no object literals. CLASSES, TERMS and ARRAYS (in
// Base64) are defined before it.

// The current text's sorted columns, and its length.
let columns = [];
let tokenCount;
// The trie's nodes for the last token and the last two.
let unigramNode;
let bigramNode;
// #if length_features
let characterCount;
// #endif

// Arithmetic is rounded to single precision wherever NumPy rounds it, so that ties break identically.
const round = Math.fround;
const computeLog = (number) => round(Math.log(number));

const decodeInt8 = (index) => Int8Array.from(atob(ARRAYS[index]), (character) => character.charCodeAt());
const decodeInt32 = (index) => new Int32Array(decodeInt8(index).buffer);
const decodeFloat32 = (index) => new Float32Array(decodeInt8(index).buffer);
const decodeFloat64 = (index) => new Float64Array(decodeInt8(index).buffer);

// Exponential-Golomb codes times a power of two for each row, as in runtime/packing.py.
const decodeQuantized = (index, size, width) => {
  const bytes = decodeInt8(index);
  let bitOffset = 0;
  let exponent = 0;
  const readBit = () => bytes[bitOffset >> 3] >> (~bitOffset++ & 7) & 1;
  const readInteger = (order, bitCount = order, value = 1) => {
    for (; !readBit(); ) bitCount++;
    for (; bitCount--; ) value += value + readBit();
    value -= 1 << order;
    return value >> 1 ^ -(value & 1);
  };
  const codeOrder = readInteger(0);
  return new Float32Array(size).map(
    // Each row starts with the change in its exponent.
    (_, offset) => 2 ** (exponent += offset % width ? 0 : readInteger(0)) * readInteger(codeOrder),
  );
};

// Tokenization, as in runtime/text/tokenizer.py.

// Python's str.casefold, except for Cherokee (see unicode.py) and the dotless i, which this maps to i.
const foldCase = (text) => text.toLowerCase().toUpperCase().toLowerCase().replace(/ς/g, "σ");

// Characters that Python's Unicode version lacks move to code points that no version assigns.
const hideNewerCharacter = (character) => String.fromCodePoint(character.codePointAt() + $NEWER_CHARACTER_OFFSET);

const normalizeText = (text) =>
  text
    .replace($NEWER_CHARACTERS, hideNewerCharacter)
    .normalize("NFKC")
    // #if turkish
    .replace(/I/g, "ı")
    // #endif
    // #if merges_dotless_i
    .replace(/[^]+/, foldCase)
    // #else
    .replace(/[^ı]+/g, foldCase)
    // #endif
    // #if merges_dotted_i
    .replace(/i\u0307/g, "i")
    // #endif
    .replace(/’/g, "'");

const REMOVED_PATTERNS = $REMOVED_PATTERNS;

const maskDigits = (text) => text.replace(/\p{Nd}/gu, "D");

// Return the chunks, separated by spaces. U+FEFF and U+0000 both just separate tokens, but only
// JavaScript takes the first for white space.
const preprocessText = (text) =>
  (
    // #if removed_patterns
    REMOVED_PATTERNS.reduce((result, pattern) => result.replace(pattern, " "), normalizeText(text))
    // #else
    // #if not turkish
    !/[^\n -~]/.test(text) ? text.toLowerCase() :
    // #endif
    normalizeText(text)
    // #endif
      .replace(/\r\n?/g, "\n")
      .replace(/\ufeff/g, "\0")
      .replace(/[^\S\n]|[\x1c-\x1f\x85]/g, " ")
  )
    .replace($LONG_NUMBER, maskDigits)
    .trim()
    .replace(/\n/g, " \n ");

const WORD = $WORD;
const TOKEN = RegExp(WORD.source + "|\\p{RI}{2}|[^\\p{M}\\p{Cc}\\p{Cf}\\p{Cs}]", "gu");

// `split` puts the addresses at odd indices.
const tokenizeChunk = (chunk, offset = 0) =>
  chunk == "\n"
    ? ["<NEWLINE>"]
    : chunk
        .replace($NON_ADDRESS_CHARACTER, " ")
        .split($ADDRESS)
        .flatMap((part, index) => {
          part = chunk.slice(offset, offset += part.length);
          return index % 2 ? (/@/.test(part) ? "<EMAIL>" : "<URL>") : part.match(TOKEN) ?? [];
        });

const DROPPED_TOKENS = new Set($DROPPED_TOKENS);

const isKept = (token) => {
  // #if strips_numbers
  if ($NUMBER_TOKEN.test(token)) return false;
  // #endif
  // #if strips_punctuation
  if (/^\p{P}/u.test(token)) return false;
  // #endif
  return !DROPPED_TOKENS.has(token);
};

// Matching, as in runtime/text/matcher.py.

// A trie of tokens. Each node is a Map from 0 to the column of its term. The root's children are keyed by token, and
// deeper nodes by the root's child for that token.
const trie = new Map();
// #if character_ngrams
const columnByCharacterNgram = new Map();
// #endif
const chunkCache = new Map();

const insertChild = (node, key) => node.get(key) ?? node.set(key, new Map()).get(key);

// #if has_respelled_terms
$RESPELLED_TERMS
// #else
TERMS
// #endif
.forEach((term, column) => {
  term.split(" ").map((token) => insertChild(trie, token)).reduce(insertChild).set(0, column);
  // #if character_ngrams
  if (/^(\*\S+|\S+\*)$/.test(term)) columnByCharacterNgram.set(` ${term} `.replace(/ \*|\* /g, ""), column);
  // #endif
});

const findColumn = (term) => trie.get(term)?.get(0);

// Return the columns of the terms within the token, its negated length, and its node in the trie.
const analyzeToken = (token) => {
  const characters = [..." " + token + " "];
  const columns = [findColumn(token)];
  // #if shapes or character_ngrams
  if (!token.search(WORD)) {
    // #if shapes
    for (const digits of maskDigits(token).match(/D+/g) ?? [])
      columns.push(findColumn("<NUMBER>"), findColumn(`<${digits.slice(0, $MAX_SHAPE_DIGITS)}>`));
    // #endif
    // #if character_ngrams
    characters.forEach((_, start) => {
      let ngram = "";
      for (const character of characters.slice(start, start + $MAX_NGRAM_LENGTH))
        columns.push(columnByCharacterNgram.get(ngram += character));
    });
    // #endif
  }
  // #endif
  return [...columns.filter((column) => column >= 0), 2 - characters.length, trie.get(token)];
};

// Return the chunk, and then the result of `analyzeToken` for each token. One flat array has the best locality.
const analyzeChunk = (chunk, key) => {
  // #if drops_tokens
  const items = [chunk, ...tokenizeChunk(chunk).filter(isKept).flatMap(analyzeToken)];
  // #else
  const items = [chunk, ...tokenizeChunk(chunk).flatMap(analyzeToken)];
  // #endif
  if (chunkCache.size > 1e5) chunkCache.clear();
  if (chunk.length < 33) chunkCache.set(key, items);
  return items;
};

// For the current text, by column.
// #if columns
const counts = new Float32Array(TERMS.length);
// #else
const counts = new Int32Array(TERMS.length);
// #endif
// #if lead
const positionSums = new Float64Array(TERMS.length);
// #endif

// `column` may be undefined. An insertion sort is several times as fast as `sort` on the few columns of a text.
const addOccurrence = (column, position, index = columns.length) => {
  if (column >= 0) {
    if (!counts[column]++) {
      for (; index && columns[index - 1] > column; ) columns[index] = columns[--index];
      columns[index] = column;
      // #if lead
      positionSums[column] = 0;
      // #endif
    }
    // #if lead
    positionSums[column] += round(1 / (1 + position / $POSITION_DECAY));
    // #endif
  }
};

// Count the terms that end in a chunk, given the result of `analyzeChunk`. The next position is `tokenCount` + 2.
const addTokens = (items) => {
  for (let index = 1; index < items.length; ) {
    const item = items[index++];
    if (item < 0) {
      const node = items[index++];
      addOccurrence(bigramNode?.get(node)?.get(0), tokenCount++);
      bigramNode = node && unigramNode?.get(node);
      addOccurrence(bigramNode?.get(0), tokenCount);
      unigramNode = node;
      // #if length_features
      characterCount -= item;
      // #endif
    } else addOccurrence(item, tokenCount + 2);
  }
};

const START = [0, ...analyzeToken("<START>")];
const END = [0, ...analyzeToken("<END>")];
const SPACE_COLUMN = findColumn("<SPACE>");

const countTerms = (text) => {
  for (const column of columns) counts[column] = 0;
  columns = [];
  unigramNode = bigramNode = null;
  // START and END, of 12 characters together, are no part of the length.
  tokenCount = -2;
  // #if length_features
  characterCount = -12;
  // #endif
  addTokens(START);
  // #if quantized
  // A quantized model is chosen for its size, so it gets the shorter code.
  for (const chunk of preprocessText(text).split(" ")) {
    const items = chunkCache.get(chunk) ?? analyzeChunk(chunk, chunk);
  // #else
  // Hashing a chunk while scanning it takes half the time of `split` and a lookup by string.
  text = preprocessText(text);
  for (let start = 0, stop, hash, code; start < text.length; start = stop + 1) {
    for (stop = start, hash = 0; stop < text.length && (code = text.charCodeAt(stop)) != 32; stop++)
      hash = (hash * 257 + code) << 2 >> 2;
    let items = chunkCache.get(hash);
    if (!items || items[0].length != stop - start || !text.startsWith(items[0], start))
      items = analyzeChunk(text.slice(start, stop), hash);
  // #endif
    // #if space
    if (items.length > 1 && ~tokenCount) addOccurrence(SPACE_COLUMN, tokenCount + 2);
    // #endif
    addTokens(items);
  }
  addTokens(END);
};

// Weighting, as in runtime/weighter.py.

const factors = $FACTORS;

const computeRelativeLength = () => round((tokenCount || 1) / $MEAN_LENGTH);

const weighTerm = (column) => {
  let value = counts[column];
  // #if lead
  value = round(value + round($LEAD * round(positionSums[column])));
  // #endif
  // #if frequency_binary
  value = 1;
  // #endif
  // #if frequency_log
  value = computeLog(round(1 + value));
  // #endif
  // #if frequency_sublinear
  value = round(1 + computeLog(value));
  // #endif
  // #if frequency_bm25
  const saturation = round($K1 * round($ONE_MINUS_B + round($B * computeRelativeLength())));
  value = round(round(value * $K1_PLUS_ONE) / round(value + saturation));
  // #endif
  // #if factors
  value = round(value * factors[column]);
  // #endif
  return value;
};

const sumMagnitudes = (values, power) =>
  values.reduce((total, value) => round(total + round(power > 1 ? value * value : Math.abs(value))), 0) || 1;

const scaleValues = (values, scale) => values.map((value) => round(value * scale));

const standardizeLength = (measure, centre, scale) =>
  round(Math.max(-$LENGTH_LIMIT, Math.min($LENGTH_LIMIT, (measure - centre) * scale)));

// Maps, as in runtime/maps.py. A vector is `values` at `indices`, or is dense if `indices` is undefined.
// Outputs are plain arrays, whose methods V8 inlines. It does not inline those of typed arrays.

// #if network
// NumPy leaves the order of a network's sums to BLAS, so rounding each step would only take time.
const createDenseMap = (weights, [...bias], width = bias.length) => (values, indices, sums = [...bias]) => {
  values.forEach((value, index) => {
    const offset = width * (indices ? indices[index] : index);
    if (value) for (let column = 0; column < width; column++) sums[column] += value * weights[offset + column];
  });
  return sums;
};
// #else
const createDenseMap = (weights, [...bias], width = bias.length, sums = new Float32Array(width)) => (values, indices) => {
  sums.fill(0);
  for (let index = 0; index < values.length; index++) {
    const value = values[index];
    const offset = width * (indices ? indices[index] : index);
    if (value) for (let column = 0; column < width; column++) sums[column] += round(value * weights[offset + column]);
  }
  return addVectors(bias, sums);
};
// #endif

const createSparseMap = (weights, outputColumns, rowStarts, [...bias]) => (values, indices) => {
  const sums = new Float32Array(bias.length);
  values.forEach((value, index) => {
    const row = indices?.[index] ?? index;
    for (let entry = rowStarts[row]; entry < rowStarts[row + 1]; entry++)
      sums[outputColumns[entry]] += round(value * weights[entry]);
  });
  return addVectors(bias, sums);
};

const addVectors = (first, second) => first.map((value, index) => round(value + second[index]));
const binarize = (values) => values.map((value) => +(value > 0));
const rectify = (values) => values.map((value) => value > 0 ? value : 0);
const normalizeShares = (values, total = sumMagnitudes(values, 1)) => values.map((value) => value / total);

// #include columns.js

const maps = $MAPS;
const offsets = $OFFSETS;
const shift = $SHIFT;
// #if evidence
let termEvidence;
// #endif

const computeScores = (text) => {
  // #if columns
  readRow(text);
  // #else
  countTerms(`${text ?? ""}`);
  // #endif
  let values = columns.map(weighTerm);
  // #if norm_length
  values = scaleValues(values, round(computeRelativeLength() ** -$LENGTH_POWER));
  // #endif
  // #if norm_l1 or norm_l2
  values = scaleValues(values, round(sumMagnitudes(values, $NORM_POWER) ** (-1 / $NORM_POWER)));
  // #endif
  // #if length_features
  const logTokens = computeLog(1 + tokenCount);
  const logTokenLength = round(computeLog(1 + characterCount) - logTokens);
  const indices = [...columns, TERMS.length, TERMS.length + 1];
  values.push(standardizeLength(logTokens, $TOKEN_STATISTICS), standardizeLength(logTokenLength, $CHARACTER_STATISTICS));
  // #else
  const indices = columns;
  // #endif
  // #if encoder
  insertEncodedColumns(values, indices);
  // #endif
  const scores = $SCORES;
  // #if evidence
  [termEvidence] = $TERM_EVIDENCE;
  // #endif
  // #if float32_scores
  return CLASSES.map((_, index) => round(scores[index] + offsets[index]));
  // #else
  return CLASSES.map((_, index) => scores[index] + offsets[index]);
  // #endif
};

// Decisions, as in runtime/classifier.py.

const findMax = (numbers) => Math.max(...numbers);
const computeSum = (numbers) => numbers.reduce((sum, number) => sum + number);
const computeSigmoid = (logit) => 1 / (1 + Math.exp(-logit));

// As in runtime/evidence.py. `oddsTerm` is subtracted from the logit.
const computeEvidence = (scores, oddsTerm) =>
  computeSigmoid(Math.max(
    $EVIDENCE_BIAS + $MARGIN_WEIGHT * (findMax(scores) - computeSum(scores) / $CLASS_COUNT)
      + $EVIDENCE_STEP * termEvidence - oddsTerm,
    $MIN_LOGIT,
  ));

const computeProbabilities = (scores) => {
  const logits = scores.map((score, index) => $SCALE * score + shift[index]);
  // #if multilabel
  // #if evidence
  const evidence = computeEvidence(scores, 0);
  return logits.map((logit) => Math.min(computeSigmoid(logit), evidence));
  // #else
  return logits.map(computeSigmoid);
  // #endif
  // #else
  const maxLogit = findMax(logits);
  // #if evidence
  const odds = logits.map((logit) => Math.exp(logit - maxLogit) + $MIN_ODDS);
  odds[logits.indexOf(maxLogit)] = 0;
  const total = computeSum(odds);
  const evidence = computeEvidence(scores, $ODDS_WEIGHT * computeLog(total));
  const excess = evidence * ($CLASS_COUNT - 1);
  return odds.map((value) => (value ? (1 - evidence) * (excess * value / total + 1 - evidence) : 1 + excess) / $CLASS_COUNT);
  // #else
  const odds = logits.map((logit) => Math.exp(logit - maxLogit));
  const total = computeSum(odds);
  return odds.map((value) => value / total);
  // #endif
  // #endif
};

const selectLabels = (scores) => {
  const topIndex = scores.indexOf(findMax(scores));
  // #if multilabel
  // #if allow_empty
  const isPredicted = (_, index) => scores[index] > 0;
  // #else
  const isPredicted = (_, index) => scores[index] > 0 || index == topIndex;
  // #endif
  // #if min_confidence
  const isUncertain = (value, index) => (isPredicted(value, index) ? value : 1 - value) < $MIN_CONFIDENCE;
  if (computeProbabilities(scores).some(isUncertain)) return null;
  // #endif
  return CLASSES.filter(isPredicted);
  // #else
  // #if min_confidence
  return computeProbabilities(scores)[topIndex] < $MIN_CONFIDENCE ? null : CLASSES[topIndex];
  // #else
  return CLASSES[topIndex];
  // #endif
  // #endif
};

const mapScores = (convert) => (texts) => {
  if (!texts.map) throw TypeError("texts must be an array of strings");
  return texts.map((text) => convert(computeScores(text)));
};

const findTerms = (text) => {
  countTerms(text);
  return columns.map((column) => TERMS[column]);
};

export const predict = mapScores(selectLabels);
export const predictProba = mapScores(computeProbabilities);
// #if report
export const listMatchingTerms = findTerms;
// #endif
