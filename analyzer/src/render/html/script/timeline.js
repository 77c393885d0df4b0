// Zooming, panning and selecting on a timeline, by pointer and by keyboard.

import { navigate, numbersOf, watch } from "./address.js";
import { data } from "./data.js";
import { duration, grouped } from "./elements.js";
import { addressOf, describeSlice, instancesOf, selectionIn, slicesByLane, slowestOf } from "./slices.js";
import { rowOf, showRow } from "./tables.js";
import { TimelineDrawing, slicePasses } from "./timeline-drawing.js";

const NARROWEST_NS = 20;
/** A selection is shown in a view so many times as long, so that its neighbours show too. */
const CONTEXT_FACTOR = 5;
const SHORTEST_DRAG = 4; // pixels
const longestTimeline = Math.max(...data.timelines.map((it) => it.duration));

class Timeline {
  /** @param {number} number its place on the page */
  constructor(number) {
    Object.assign(this, { number, lanes: slicesByLane[number], figure: document.getElementById(`timeline-${number}`) });
    this.view = new TimelineDrawing(this.figure.querySelector(".slices"), this.lanes);
    // One scale shows which variant is shorter, unless that would leave too little of it to see.
    const own = data.timelines[number].duration;
    this.duration = longestTimeline < 20 * own ? longestTimeline : own;
    this.listenToKeys();
    this.listenToPointer();
    watch(["event", "span"], () => this.describeSelection());
    watch(["filter", "event", "span", `zoom-${number}`], () => {
      [this.view.start, this.view.span] = this.bounded(...this.wantedView());
      this.view.draw(this.selection);
    });
  }

  /** @returns {[number, number]} a start and a span */
  wantedView() {
    const [from, to] = numbersOf(`zoom-${this.number}`);
    if (from < to) return [from, to - from];
    if (this.selection) return this.around(this.selection, CONTEXT_FACTOR * (this.selection.end - this.selection.start));
    // A long start-up or a late time window would leave most of the first view empty.
    const first = Math.min(...this.lanes.map(([slice]) => slice?.start ?? Infinity));
    const start = first > 0.75 * this.duration ? first : 0;
    return [start, this.duration - start];
  }

  /** @param {{start: number, end: number}} stretch @param {number} span @returns {[number, number]} */
  around({ start, end }, span) {
    return [(start + end - Math.max(span, NARROWEST_NS)) / 2, span];
  }

  /** @param {number} start @param {number} span @returns {[number, number]} */
  bounded(start, span) {
    const length = Math.round(Math.min(Math.max(span, NARROWEST_NS), this.duration));
    return [Math.round(Math.min(Math.max(start, 0), this.duration - length)), length];
  }

  /** The settings for a view. @param {number} wantedStart @param {number} wantedSpan */
  zoomTo(wantedStart, wantedSpan) {
    const [start, span] = this.bounded(wantedStart, wantedSpan);
    return { [`zoom-${this.number}`]: `${start}-${start + span}`, to: this.figure.id };
  }

  /** @param {number} factor @param {number} [fixed] the moment that stays where it is */
  zoom(factor, fixed) {
    const { start, span } = this.view;
    const centre = this.selection && this.view.touches(this.selection) ? (this.selection.start + this.selection.end) / 2 : start + span / 2;
    const [at, length] = [fixed ?? Math.min(Math.max(centre, start), start + span), this.bounded(0, span * factor)[1]];
    navigate(this.zoomTo(at - ((at - start) * length) / span, length), "zoom");
  }

  /** @param {number} start */
  panTo(start) {
    navigate(this.zoomTo(start, this.view.span), "zoom");
  }

  /** Keeps the scale if the slice is easy to see at it. @param {import("./slices.js").Slice | undefined} slice */
  stepTo(slice) {
    if (!slice) return;
    const { start, span } = this.view;
    const share = (slice.end - slice.start) / span;
    const isInView = slice.start >= start && slice.end <= start + span;
    const zoom = share < 0.005 || share > 1 ? {} : this.zoomTo(...(isInView ? [start, span] : this.around(slice, span)));
    navigate({ ...addressOf(this.number, slice), ...zoom }, "step");
  }

  describeSelection() {
    const selection = (this.selection = selectionIn(this.number));
    const bar = this.figure.querySelector(".selection");
    bar.hidden = !selection;
    if (!selection) return;
    const topic = selection.operation?.topic;
    const instances = topic === undefined ? [] : instancesOf(this.number, topic);
    const place = instances.indexOf(selection);
    this.targets = {
      f: instances[0],
      p: place >= 0 ? instances[place - 1] : instances.findLast((it) => it.start < selection.start),
      n: place >= 0 ? instances[place + 1] : instances.find((it) => it.start >= selection.start),
      s: slowestOf(instances),
    };
    const hasAll = this.lanes.every((slices) => slices.every((it) => it.count === 1 || (!it.isMixed && it.operation.topic !== topic)));
    const ordinal = place >= 0 && hasAll ? ` (${grouped(place + 1)}\u00a0of\u00a0${grouped(instances.length)})` : "";
    bar.querySelector("p").textContent = describeSlice(selection) + ordinal;
    for (const button of bar.querySelectorAll("button")) {
      const { key } = button.dataset;
      button.hidden = topic === undefined || (key === "Enter" && !rowOf(topic));
      // A disabled button would drop the keyboard's focus.
      button.setAttribute("aria-disabled", key !== "Enter" && !this.targets[key]);
    }
  }

  /** The neighbour that passes the filter. @param {1 | -1} direction */
  along(direction) {
    const { lane, index, start = this.view.start } = this.selection ?? {};
    if (lane === undefined) return this.lanes.map((slices) => slices.find((it) => it.start >= start && slicePasses(it))).find(Boolean);
    const isIt = (slice) => direction * (slice.index - index) > 0 && slicePasses(slice);
    return direction > 0 ? this.lanes[lane].find(isIt) : this.lanes[lane].findLast(isIt);
  }

  /** The nearest in time, in the next lane that has any. @param {1 | -1} direction */
  across(direction) {
    const { lane, start } = this.selection;
    const distance = (slice) => Math.max(slice.start - start, start - slice.end, 0);
    for (let next = lane + direction; this.lanes[next]; next += direction) {
      const slices = this.lanes[next].filter(slicePasses);
      if (slices.length) return slices.reduce((nearest, it) => (distance(it) < distance(nearest) ? it : nearest));
    }
    return undefined;
  }

  /** @param {string} key @returns {(() => void) | undefined} */
  actionFor(key) {
    const { start, span } = this.view;
    const always = {
      "+": () => this.zoom(0.5),
      "=": () => this.zoom(0.5),
      "-": () => this.zoom(2),
      0: () => navigate(this.zoomTo(0, Infinity)),
      "Shift+ArrowLeft": () => this.panTo(start - span / 4),
      "Shift+ArrowRight": () => this.panTo(start + span / 4),
      ArrowLeft: () => this.stepTo(this.along(-1)),
      ArrowRight: () => this.stepTo(this.along(1)),
      Escape: () => {
        // The focus may be on a button that goes with the selection.
        this.figure.focus({ preventScroll: true });
        if (this.selection) navigate({ event: "", span: "", ...this.zoomTo(start, span) });
      },
    };
    if (key in always || !this.selection?.operation) return always[key];
    if (key in this.targets) return () => this.stepTo(this.targets[key]);
    return {
      ArrowUp: () => this.stepTo(this.across(-1)),
      ArrowDown: () => this.stepTo(this.across(1)),
      Enter: () => showRow(this.selection.operation.topic),
    }[key];
  }

  listenToKeys() {
    for (const button of this.figure.querySelectorAll("[data-key]")) {
      button.addEventListener("click", () => this.actionFor(button.dataset.key)?.());
    }
    this.figure.addEventListener("keydown", (event) => {
      const isForButton = event.key === "Enter" && event.target.matches("button");
      if (isForButton || event.ctrlKey || event.metaKey || event.altKey) return;
      const action = this.actionFor(event.shiftKey && event.key.startsWith("Arrow") ? `Shift+${event.key}` : event.key);
      if (action) event.preventDefault();
      action?.();
    });
  }

  listenToPointer() {
    const [view, svg, caption] = [this.view, this.figure.querySelector("svg"), this.figure.querySelector("figcaption")];
    const help = caption.textContent;
    const place = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    let drag = null;

    svg.addEventListener("dblclick", () => navigate(this.zoomTo(0, Infinity)));
    svg.addEventListener("wheel", (event) => {
      if (event.ctrlKey || event.metaKey) {
        this.zoom(Math.exp(event.deltaY / 300), view.time(place(event).x));
      } else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
        this.panTo(view.time(view.left + event.deltaX));
      } else {
        return;
      }
      event.preventDefault();
    });
    svg.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      drag = { x: place(event).x, start: view.start, pans: event.shiftKey };
      svg.setPointerCapture(event.pointerId);
    });
    svg.addEventListener("pointermove", (event) => {
      const point = place(event);
      if (!drag) {
        const slice = view.sliceAt(point);
        caption.textContent = slice ? describeSlice(slice) : help;
      } else if (drag.pans) {
        this.panTo(drag.start + view.time(drag.x) - view.time(point.x));
      } else {
        drag.band?.remove();
        const width = Math.abs(point.x - drag.x);
        drag.band = view.group.appendChild(view.band(Math.min(drag.x, point.x), width, 0.2));
        caption.textContent = duration((width / view.width) * view.span);
      }
    });
    svg.addEventListener("pointerup", (event) => {
      if (!drag || drag.pans) return;
      const point = place(event);
      if (Math.abs(point.x - drag.x) >= SHORTEST_DRAG) {
        const [from, to] = [Math.min(point.x, drag.x), Math.max(point.x, drag.x)].map((end) => view.time(end));
        navigate(this.zoomTo(from, to - from));
        return;
      }
      const slice = view.sliceAt(point);
      if (slice) navigate({ ...addressOf(this.number, slice), ...this.zoomTo(view.start, view.span) }, "step");
    });
    svg.addEventListener("lostpointercapture", () => {
      drag?.band?.remove();
      drag = null;
    });
    svg.addEventListener("pointerleave", () => (caption.textContent = help));
  }
}

data.timelines.forEach((_, number) => new Timeline(number));
