// The slices of each timeline: finding them, naming them, and their addresses.

import { numbersOf } from "./address.js";
import { data } from "./data.js";
import { duration, grouped, instant } from "./elements.js";

/**
 * @typedef {object} Slice one event, or `count` merged ones
 * @property {number} start
 * @property {number} end
 * @property {number} total the summed time of its events
 * @property {number} count
 * @property {boolean} isMixed its events may be of different operations
 * @property {{label: string, topic: number, colour: string}} operation the longest of them
 * @property {number} lane
 * @property {number} index within the lane
 */

/** For each timeline and lane, by start. @type {Slice[][][]} */
export const slicesByLane = data.timelines.map(({ lanes, operations }) =>
  lanes.map((packed, lane) => {
    let start = 0;
    return packed.steps.map((step, index) => {
      start += step;
      const [length, count] = [packed.lengths[index], packed.counts[index]];
      const total = count > 1 ? packed.totals[index] : length;
      const operation = operations[packed.operations[index]];
      return { start, end: start + length, total, count, isMixed: packed.isMixed && count > 1, operation, lane, index };
    });
  }),
);

/** The slices that hold nothing but this topic, by start.
 * @param {number} timeline @param {number} topic @returns {Slice[]} */
export function instancesOf(timeline, topic) {
  const own = slicesByLane[timeline].flatMap((slices) => slices.filter((it) => it.operation.topic === topic && !it.isMixed));
  return own.sort((a, b) => a.start - b.start);
}

/** @param {Slice[]} slices @returns {Slice | undefined} */
export function slowestOf(slices) {
  return slices.reduce((slowest, it) => (it.count === 1 && !(it.total <= slowest?.total) ? it : slowest), undefined);
}

/** What the address selects: a slice, or else a stretch of time such as an idle gap.
 * @param {number} timeline @returns {Slice | {start: number, end: number} | undefined} */
export function selectionIn(timeline) {
  const [ofEvent, lane, index] = numbersOf("event");
  if (ofEvent === timeline) return slicesByLane[timeline][lane]?.[index];
  const [ofSpan, start, end] = numbersOf("span");
  if (ofSpan !== timeline || !(start <= end)) return undefined;
  const isIt = (slice) => slice.start === start && slice.end === end && slice.count === 1;
  return slicesByLane[timeline].map((slices) => slices.findLast(isIt)).findLast(Boolean) ?? { start, end };
}

/** The settings that select a slice and zoom to it. @param {number} timeline @param {Slice} slice */
export function addressOf(timeline, { lane, index }) {
  return { event: `${timeline}-${lane}-${index}`, span: "", [`zoom-${timeline}`]: "", to: `timeline-${timeline}` };
}

/** @param {Slice | {start: number, end: number}} slice */
export function describeSlice({ start, end, total, count, isMixed, operation }) {
  if (!operation) return `${duration(end - start)} from ${instant(start)} to ${instant(end)}`;
  if (count === 1) return `${duration(total)} at ${instant(start)}: ${operation.label}`;
  // A sum says nothing of how busy the lane was, since events nest and overlap.
  const sum = total > end - start ? `which overlap and add up to ${duration(total)}` : `which add up to ${duration(total)}`;
  const name = isMixed ? `; the longest is ${operation.label}` : `: ${operation.label}`;
  return `${grouped(count)} events within ${duration(end - start)} from ${instant(start)}, ${sum}${name}`;
}
