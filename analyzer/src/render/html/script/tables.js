// Tables: which rows show, in what order, and which are open.

import { jump, navigate, numbersOf, setting, watch } from "./address.js";
import { data } from "./data.js";
import { detailsOf } from "./details.js";
import { element, grouped } from "./elements.js";
import { rowPasses, topicPasses } from "./filter.js";

const MORE_ROWS_FACTOR = 4;
const collator = new Intl.Collator("en", { numeric: true });

/** @param {number} topic @returns {[number, number] | undefined} the first table that has it, and its row there */
export function rowOf(topic) {
  const places = data.tables.map(({ rows }, table) => [table, rows.findIndex((row) => row.topic === topic)]);
  return places.find(([, row]) => row >= 0);
}

/** Opens a topic's row and goes there. @param {number} topic */
export function showRow(topic) {
  const [table, row] = rowOf(topic) ?? [];
  if (table === undefined) return;
  const open = [...new Set([...numbersOf(`open-${table}`), row])].join("-");
  jump({ filter: topicPasses(topic) ? setting("filter") : "", [`open-${table}`]: open, to: `row-${table}-${row}` });
}

class LiveTable {
  /** @param {number} number its place on the page */
  constructor(number) {
    Object.assign(this, data.tables[number], { number, frame: document.getElementById(`table-${number}`) });
    this.table = this.frame.querySelector("table");
    this.headers = [...this.table.tHead.rows[0].cells];
    this.headers.forEach((header, column) => header.addEventListener("click", () => this.sortBy(column)));
    this.frame.querySelector(".more").addEventListener("click", () => this.showMore());
    this.table.tBodies[0].addEventListener("click", ({ target }) => {
      if (target.closest("button.open")) this.toggle(Number(target.closest("tr").dataset.row));
    });
    watch([`sort-${number}`], () => this.sort());
    watch(["filter", `sort-${number}`, `rows-${number}`, `open-${number}`], () => this.draw());
    // The links of an open row depend on what is selected.
    watch(["event", "span"], () => setting(`open-${number}`) && this.draw());
  }

  get limit() {
    return numbersOf(`rows-${this.number}`)[0] ?? this.firstRows;
  }

  /** The first click puts the largest number or the first name on top. @param {number} column */
  sortBy(column) {
    const header = this.headers[column];
    const sorted = header.getAttribute("aria-sort");
    const ascending = sorted ? sorted === "descending" : header.classList.contains("text");
    navigate({ [`sort-${this.number}`]: `${column}-${ascending ? "up" : "down"}`, to: this.frame.id });
  }

  showMore() {
    const firstNew = this.limit;
    navigate({ [`rows-${this.number}`]: firstNew * MORE_ROWS_FACTOR, to: this.frame.id }, "more rows");
    // The button has moved out of sight, or is gone.
    (this.table.querySelectorAll("button.open")[firstNew] ?? this.frame).focus({ preventScroll: true });
  }

  /** @param {number} row */
  toggle(row) {
    const open = new Set(numbersOf(`open-${this.number}`));
    if (!open.delete(row)) open.add(row);
    navigate({ [`open-${this.number}`]: [...open].join("-"), to: `row-${this.number}-${row}` });
  }

  // Unknown values stay last.
  sort() {
    const [column, direction] = setting(`sort-${this.number}`).split("-");
    const header = /^\d+$/.test(column) ? this.headers[column] : undefined;
    for (const other of this.headers) other.removeAttribute("aria-sort");
    this.order = this.rows.map((_, row) => row);
    if (!header) return;
    header.setAttribute("aria-sort", direction === "up" ? "ascending" : "descending");
    const [type, compare] = header.classList.contains("text") ? ["string", collator.compare] : ["number", (a, b) => a - b];
    const keys = this.rows.map((row) => row.keys[column]);
    const isKnown = (row) => typeof keys[row] === type;
    const sign = direction === "up" ? 1 : -1;
    this.order.sort((a, b) => (isKnown(a) && isKnown(b) ? sign * compare(keys[a], keys[b]) : isKnown(b) - isKnown(a)));
  }

  draw() {
    const [open, limit] = [new Set(numbersOf(`open-${this.number}`)), this.limit];
    const passed = this.order.filter((row) => rowPasses(this.rows[row]));
    const shown = passed.filter((row, place) => place < limit || open.has(row));
    if (open.size || this.drawn !== shown.join()) this.fill(shown, open);
    this.drawn = open.size ? undefined : shown.join();
    this.table.hidden = !passed.length;
    this.frame.querySelector(".more").hidden = shown.length === passed.length;
    this.frame.querySelector(".count span").textContent = this.describeCount(shown.length, passed.length);
  }

  /** @param {number[]} shown @param {Set<number>} open */
  fill(shown, open) {
    const focused = this.table.tBodies[0].querySelector("button.open:focus")?.closest("tr").id;
    const lines = document.createDocumentFragment();
    for (const row of shown) lines.append(...this.lines(row, open.has(row)));
    this.table.tBodies[0].replaceChildren(lines);
    if (focused) document.getElementById(focused)?.querySelector("button").focus({ preventScroll: true });
  }

  /** @param {number} row @param {boolean} isOpen @returns {HTMLElement[]} */
  lines(row, isOpen) {
    const { html, topic } = this.rows[row];
    const line = element("tr", { id: `row-${this.number}-${row}`, innerHTML: html });
    line.dataset.row = row;
    line.querySelector("button.open")?.setAttribute("aria-expanded", isOpen);
    if (!isOpen || topic === undefined) return [line];
    return [line, element("tr", { className: "opened" }, element("td", { colSpan: this.headers.length }, detailsOf(topic)))];
  }

  /** @param {number} shown @param {number} passed */
  describeCount(shown, passed) {
    const all = grouped(this.rows.length);
    if (passed === this.rows.length) return shown < passed ? `${grouped(shown)} of ${all} rows.` : "";
    if (!passed) return "No row of this table passes the filter.";
    const pass = `${grouped(passed)} of ${all} rows ${passed === 1 ? "passes" : "pass"} the filter`;
    return shown < passed ? `${pass}, of which ${grouped(shown)} are shown.` : `${pass}.`;
  }
}

data.tables.forEach((_, number) => new LiveTable(number));
