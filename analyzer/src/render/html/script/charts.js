// Charts follow the filter, lead to rows, and can be saved.

import { watch } from "./address.js";
import { element, grouped } from "./elements.js";
import { isFiltered, topicPasses } from "./filter.js";
import { showRow } from "./tables.js";

const FADED = 0.2;

/** @param {HTMLElement | SVGElement} part */
const partPasses = (part) => topicPasses(Number(part.dataset.topic));

/** Stacks the first rows that pass, and moves the axis up to them. @param {SVGSVGElement} svg */
function followFilter(svg) {
  const [rows, axis] = [[...svg.querySelectorAll(".row")], svg.querySelector(".axis")];
  const [room, rowHeight] = [Number(axis.dataset.rows), Number(axis.dataset.rowHeight)];
  const fullHeight = Number(svg.getAttribute("height"));
  // Setting an attribute, even to what it was, has the browser lay the chart out again.
  const set = (part, name, value) => part.getAttribute(name) === String(value) || part.setAttribute(name, value);
  const moveDown = (part, places) => set(part, "transform", `translate(0 ${places * rowHeight})`);
  watch(["filter"], () => {
    const passed = rows.filter(partPasses);
    const shown = passed.slice(0, room);
    rows.forEach((row, place) => {
      set(row, "display", shown.includes(row) ? "inline" : "none");
      if (shown.includes(row)) moveDown(row, shown.indexOf(row) - place);
    });
    moveDown(axis, shown.length - room);
    set(axis, "display", shown.length ? "inline" : "none");
    const height = fullHeight + (shown.length - room) * rowHeight;
    set(svg, "viewBox", `0 0 ${svg.getAttribute("width")} ${height}`);
    set(svg, "height", height);
    const first = shown.length < passed.length ? ` The first ${shown.length} are shown.` : "";
    const caption = `Of the ${grouped(rows.length)} kernels in this chart, ${passed.length || "none"} ${passed.length > 1 ? "pass" : "passes"} the filter.${first}`;
    svg.closest("figure").querySelector("figcaption").textContent = isFiltered() ? caption : "";
  });
}

/** @param {SVGSVGElement} svg */
function saveChart(svg) {
  const copy = svg.cloneNode(true);
  for (const hidden of copy.querySelectorAll("[display=none]")) hidden.remove();
  const text = new XMLSerializer().serializeToString(copy);
  const words = svg.getAttribute("aria-label").toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ["chart"];
  const href = URL.createObjectURL(new Blob([text], { type: "image/svg+xml" }));
  element("a", { href, download: `${words.join("-").slice(0, 80)}.svg` }).click();
}

for (const figure of document.querySelectorAll("figure")) {
  const svg = figure.querySelector("svg");
  figure.querySelector(".save").addEventListener("click", () => saveChart(svg));
  if (svg.querySelector(".row[data-topic]")) followFilter(svg);
  svg.addEventListener("click", ({ target }) => {
    const part = target.closest("g[data-topic]");
    if (part) showRow(Number(part.dataset.topic));
  });
}

watch(["filter"], () => {
  for (const figure of document.querySelectorAll("figure[data-topic]")) figure.hidden = !partPasses(figure);
  for (const mark of document.querySelectorAll(".mark")) mark.setAttribute("opacity", partPasses(mark) ? 1 : FADED);
});
