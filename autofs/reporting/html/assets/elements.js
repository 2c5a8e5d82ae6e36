// DOM helpers. All text reaches the page through these, and none of them parses markup.

const CONTROL_CHARACTERS = /[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;

const getElement = (id) => document.getElementById(id);
const getColor = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const getShade = (opacity) => `rgba(52, 124, 230, ${opacity.toFixed(2)})`;

// A label with control characters could hide or reorder the text around it.
const escapeControlCharacters = (text) =>
  String(text).replace(CONTROL_CHARACTERS, (match) => `\\u${match.charCodeAt(0).toString(16).padStart(4, "0")}`);

// Plotly parses tags and entities in every string that it draws.
const escapeForPlotly = (text) =>
  escapeControlCharacters(text).replace(/[&<>%$]/g, (match) => `&#${match.charCodeAt(0)};`);

// `children` are nodes, strings and nested arrays of them. null, undefined and false are skipped.
function setChildren(parent, ...children) {
  const present = children.flat(Infinity).filter((child) => child != null && child !== false);
  parent.replaceChildren(...present.map((child) => (child instanceof Node ? child : escapeControlCharacters(child))));
  return parent;
}

// `selector` is a tag with optional classes, such as "p.muted".
function createElement(selector, ...children) {
  const [tag, ...classNames] = selector.split(".");
  const element = setChildren(document.createElement(tag), children);
  element.classList.add(...classNames);
  return element;
}

const createNote = (...sentences) => createElement("p.muted", joinPresent(sentences, " "));

function createTable(headers, rows) {
  const createCell = (value) => (value instanceof HTMLTableCellElement ? value : createElement("td", value));
  return createElement(
    "table",
    createElement("thead", createElement("tr", headers.map((header) => createElement("th", header)))),
    createElement("tbody", rows.map((row) => createElement("tr", row.map(createCell)))),
  );
}
