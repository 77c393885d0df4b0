// The one filter: a topic passes if each word occurs in its name, files or functions.

import { jump, navigate, setting, watch } from "./address.js";
import { data } from "./data.js";
import { grouped } from "./elements.js";

const filterInput = document.getElementById("filter");
let searchTexts;
let filterWords = [];
let passing = [];

export const isFiltered = () => filterWords.length > 0;

/** @param {string} lowerCase */
const hasWords = (lowerCase) => filterWords.every((word) => lowerCase.includes(word));

/** @param {number} topic */
export const topicPasses = (topic) => !isFiltered() || passing[topic];

/** Rows about the run as a whole always pass. @param {import("./data.js").Row} row */
export function rowPasses({ topic, words, mentions = [] }) {
  if (topic === undefined && words === undefined) return true;
  return topicPasses(topic) || mentions.some(topicPasses) || (words !== undefined && hasWords(words.toLowerCase()));
}

function describeMatches() {
  const hasKernels = data.topics.some(({ kind }) => kind === "kernel");
  const counted = data.topics.flatMap(({ kind }, topic) => (kind === "kernel" || !hasKernels ? [topic] : []));
  const found = counted.filter(topicPasses).length;
  const others = passing.filter(Boolean).length - found;
  const besides = others ? `, and ${grouped(others)} other ${others === 1 ? "name" : "names"}` : "";
  const hint = found + others ? " Enter goes to the rows." : "";
  return `${grouped(found)} of ${grouped(counted.length)} ${hasKernels ? "kernels" : "names"}${besides}.${hint}`;
}

watch(["filter"], () => {
  if (filterInput.value !== setting("filter")) filterInput.value = setting("filter");
  // A shortened label can be pasted in: its pieces are words.
  filterWords = setting("filter").toLowerCase().split(/[\s…]+/).filter(Boolean);
  if (isFiltered()) {
    searchTexts ??= data.topics.map(({ name, keywords }) => `${name}\n${keywords}`.toLowerCase());
    passing = searchTexts.map(hasWords);
  }
  document.getElementById("matches").textContent = isFiltered() ? describeMatches() : "";
});

filterInput.addEventListener("input", () => navigate({ filter: filterInput.value, to: "" }, "filter"));
filterInput.addEventListener("keydown", ({ key }) => {
  if (key === "Escape" && filterInput.value) navigate({ filter: "" });
  if (key !== "Enter") return;
  const table = data.tables.findIndex(({ rows }) => rows.some((row) => row.topic !== undefined && rowPasses(row)));
  if (table >= 0) jump({ to: `table-${table}` });
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === filterInput || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  filterInput.focus({ preventScroll: true });
  filterInput.select();
});
