// What a row opens to: the full name, links to the timelines, and what details.rs wrote.

import { data } from "./data.js";
import { duration, element, grouped, instant } from "./elements.js";
import { addressOf, instancesOf, selectionIn, slowestOf } from "./slices.js";

/** @param {HTMLElement} source @param {HTMLElement} button */
async function copyText(source, button) {
  getSelection().selectAllChildren(source);
  // A page that is served without HTTPS, or lies in a notebook's frame, may have only the older way.
  const written = navigator.clipboard?.writeText(source.textContent).then(() => true, () => false);
  const isCopied = (await written) || document.execCommand("copy");
  button.textContent = isCopied ? "Copied" : "Press Ctrl+C";
}

/** @param {number} topic @param {number} timeline @returns {HTMLElement[]} a label and its links, or nothing */
function timelineLinks(topic, timeline) {
  const slices = instancesOf(timeline, topic);
  if (!slices.length) return [];
  const { label, lacksExtremes } = data.timelines[timeline];
  const [drawn, slowest, selected] = [lacksExtremes ? " drawn" : "", slowestOf(slices), selectionIn(timeline)];
  const next = slices.includes(selected) ? slices[slices.indexOf(selected) + 1] : slices.find((it) => it.start > (selected ?? slices[0]).start);
  const link = (text, slice) => {
    if (!slice) return "";
    const figures = slice.count === 1 ? `${duration(slice.total)} at ${instant(slice.start)}` : `${grouped(slice.count)} merged, from ${instant(slice.start)}`;
    const href = `#${new URLSearchParams(addressOf(timeline, slice))}`;
    return element("span", {}, element("a", { href }, text), ` ${figures}`);
  };
  const links = [link(`First${drawn}`, slices[0]), link(`Slowest${drawn}`, slowest), link("Next", next)];
  return [element("dt", {}, label ? `Timeline of ${label}` : "Timeline"), element("dd", { className: "links" }, ...links)];
}

/** @param {number} topic @returns {HTMLElement} */
export function detailsOf(topic) {
  const panel = element("div", { className: "details", innerHTML: data.topics[topic].html });
  const name = element("code", {}, data.topics[topic].name);
  panel.prepend(element("p", { className: "copyable" }, name, element("button", { className: "copy" }, "Copy")));
  for (const button of panel.querySelectorAll(".copy")) {
    button.addEventListener("click", () => copyText(button.previousElementSibling, button));
  }
  panel.querySelector("dl").append(...data.timelines.flatMap((_, timeline) => timelineLinks(topic, timeline)));
  return panel;
}
