// Draws the visible part of a timeline as SVG, so that it can be saved at any zoom.

import { shape, unitFor } from "./elements.js";
import { isFiltered, topicPasses } from "./filter.js";

const NARROWEST_SLICE = 3; // pixels; anything finer is summed into columns
const CHARACTER_WIDTH = 6.5;
const KERNEL_BLUE = "#0072b2"; // the one colour that is too dark for black text

/** What a filter cannot tell apart is faded too. @param {import("./slices.js").Slice} slice */
export const slicePasses = ({ isMixed, operation }) => !isFiltered() || (!isMixed && topicPasses(operation.topic));

export class TimelineDrawing {
  /** The first nanosecond in view, and how many are. */
  start = 0;
  span = 1;

  /** @param {SVGGElement} group @param {import("./slices.js").Slice[][]} lanes */
  constructor(group, lanes) {
    Object.assign(this, { group, lanes });
    for (const [name, pixels] of Object.entries(group.dataset)) this[name] = Number(pixels);
    this.width = this.right - this.left;
    this.bottom = this.top + lanes.length * this.laneHeight;
  }

  /** @param {number} ns */
  pixel(ns) {
    const share = (ns - this.start) / this.span;
    return this.left + Math.min(Math.max(share, 0), 1) * this.width;
  }

  /** @param {number} x */
  time(x) {
    return this.start + ((x - this.left) / this.width) * this.span;
  }

  /** @param {{start: number, end: number}} stretch */
  touches({ start, end }) {
    return end >= this.start && start <= this.start + this.span;
  }

  /** @param {{start: number, end: number, lane?: number} | undefined} selection */
  draw(selection) {
    const lanes = this.lanes.flatMap((slices, index) => this.lane(slices, this.top + index * this.laneHeight));
    const marks = selection && this.touches(selection) ? this.outline(selection) : [];
    this.group.replaceChildren(...this.axis(), ...lanes, ...marks);
  }

  axis() {
    const [size, unit] = unitFor(this.start + this.span);
    // Labels with many decimals need more room.
    const ticks = size / this.span > 1e4 ? 5 : 7;
    const decade = 10 ** Math.floor(Math.log10(this.span / ticks));
    const step = [1, 2, 5, 10].map((factor) => factor * decade).find((it) => it >= this.span / ticks);
    const decimals = Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9));
    const shapes = [];
    for (let tick = 0; tick <= ticks; tick++) {
      const ns = (Math.ceil(this.start / step) + tick) * step;
      if (ns > this.start + this.span) break;
      const x = this.pixel(ns);
      const label = ns ? `${(ns / size).toFixed(decimals)} ${unit}` : "0";
      shapes.push(
        shape("rect", { x, y: this.top, width: 1, height: this.bottom - this.top + 3, opacity: 0.15 }),
        shape("text", { class: "tick", x, y: this.bottom + 17, "text-anchor": "middle" }, label),
      );
    }
    return shapes;
  }

  /** A single event is a full bar. Merged or too fine to draw, events are as tall as they are dense.
   * @param {import("./slices.js").Slice[]} slices @param {number} top */
  lane(slices, top) {
    const [y, height] = [top + 2, this.laneHeight - 4];
    const [bars, loads] = [[], new Map()];
    const covered = new Float64Array(Math.ceil(this.right) + 1); // by the ends of full bars
    const paint = (fill) => (fill ? { class: "passes", fill } : { opacity: 0.12 });
    for (const slice of slices) {
      if (!this.touches(slice)) continue;
      const x0 = this.pixel(slice.start);
      const x1 = this.pixel(slice.end);
      const fill = slicePasses(slice) ? slice.operation.colour : "";
      if (slice.count === 1 && x1 - x0 >= NARROWEST_SLICE) {
        // Where thousands overlap, a further bar would show nothing.
        if (bars.length > 2 * this.width) continue;
        bars.push(shape("rect", { x: x0, y, width: x1 - x0 - 0.5, height, ...paint(fill) }));
        if (fill) bars.push(...this.caption(slice.operation, x0, x1, y + height - 5));
        if (fill) covered[Math.floor(x0)] += 1 - (x0 % 1);
        if (fill) covered[Math.floor(x1)] += x1 % 1;
        continue;
      }
      if (!loads.has(fill)) loads.set(fill, new Float64Array(covered.length));
      const load = loads.get(fill);
      const density = Math.min(slice.total / (slice.end - slice.start) || 0, 1);
      for (let x = Math.floor(x0); x <= x1; x++) {
        load[x] += Math.max(density * (Math.min(x1, x + 1) - Math.max(x0, x)), 1e-9);
      }
    }
    // What the filter finds must show however short it is.
    const least = isFiltered() ? 7 : 0;
    const columns = [...loads].sort(([a], [b]) => a.length - b.length).map(([fill, load]) => {
      const tall = (share) => Math.max(4 + Math.min(share, 1) * (height - 4), fill ? least : 0).toFixed(1);
      const column = (share, x) => (share ? `M${x} ${y + height}v-${tall(share + covered[x])}h1V${y + height}z` : "");
      return shape("path", { d: Array.from(load, column).join(""), ...paint(fill) });
    });
    return [shape("rect", { class: "lane", x: this.left, y, width: this.width, height, opacity: 0.04 }), ...columns, ...bars];
  }

  caption({ label, colour }, x0, x1, y) {
    const room = Math.floor((x1 - x0 - 8) / CHARACTER_WIDTH);
    if (room < 5) return [];
    // Names that start alike mostly differ near their end.
    const [letters, tail] = [[...label], Math.floor(room / 2)];
    const text = letters.length > room ? [...letters.slice(0, room - tail - 1), "…", ...letters.slice(-tail)].join("") : label;
    return [shape("text", { x: x0 + 4, y, fill: colour === KERNEL_BLUE ? "#fff" : "#000", "font-size": 11 }, text)];
  }

  /** A band down all lanes, and a frame in a slice's own. */
  outline({ start, end, lane }) {
    const [x, width] = [this.pixel(start) - 1, this.pixel(end) - this.pixel(start) + 2];
    const [y, height] = lane === undefined ? [this.top, this.bottom - this.top] : [this.top + lane * this.laneHeight + 1, this.laneHeight - 2];
    return [this.band(x, width, 0.1), shape("rect", { class: "selected", x, y, width, height, fill: "none", stroke: "currentColor", "stroke-width": 2 })];
  }

  /** @param {number} x @param {number} width @param {number} opacity */
  band(x, width, opacity) {
    return shape("rect", { x, y: this.top, width, height: this.bottom - this.top, opacity });
  }

  /** The nearest within two pixels: one that passes the filter before others, and a single before a merged one.
   * @param {DOMPoint} point @returns {import("./slices.js").Slice | undefined} */
  sliceAt({ x, y }) {
    if (x < this.left || x > this.right) return undefined;
    const slices = this.lanes[Math.floor((y - this.top) / this.laneHeight)] ?? [];
    const ns = this.time(x);
    const distance = (slice) => Math.max(slice.start - ns, ns - slice.end, 0);
    const near = slices.filter((slice) => distance(slice) <= (2 * this.span) / this.width);
    return near.sort((a, b) => slicePasses(b) - slicePasses(a) || (a.count > 1) - (b.count > 1) || distance(a) - distance(b))[0];
  }
}
