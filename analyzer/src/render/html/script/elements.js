// Making elements, and numbers for people.

const TIME_UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]];

/** @param {string} tag @param {object} properties @param {...(Node | string)} children @returns {HTMLElement} */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @param {string} tag @param {Record<string, string | number>} attributes @returns {SVGElement} */
export function shape(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) {
    made.setAttribute(name, typeof value === "number" ? Number(value.toFixed(2)) : value);
  }
  made.textContent = text;
  return made;
}

/** @param {number} number */
export const grouped = (number) => String(number).replace(/\B(?=(\d{3})+$)/g, ",");

/** @param {number} ns @returns {[number, string]} the unit's size and its symbol */
export const unitFor = (ns) => TIME_UNITS.find(([size]) => ns >= size) ?? TIME_UNITS.at(-1);

/** To three digits, as in the tables. @param {number} ns */
export function duration(ns) {
  const [size, unit] = unitFor(Number(ns.toPrecision(3)));
  const value = ns / size;
  return `${size === 1 || value >= 100 ? grouped(Math.round(value)) : value.toPrecision(3)} ${unit}`;
}

/** To the nanosecond, so that no two launches seem to start together. @param {number} ns */
export function instant(ns) {
  const [size, unit] = unitFor(ns);
  return `${(ns / size).toFixed(Math.round(Math.log10(size)))} ${unit}`;
}
