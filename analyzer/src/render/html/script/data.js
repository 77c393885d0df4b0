// Unpacks what data.rs packed. Every `html` in it was escaped there; all other strings are plain text.

/**
 * @typedef {object} Topic a kernel, function, call or the like; all else refers to it by its index
 * @property {string} kind
 * @property {string} name in full
 * @property {string} keywords what else the filter searches
 * @property {string} html its details
 *
 * @typedef {object} Row
 * @property {string} html its cells
 * @property {(number | string | null)[]} keys what each column sorts by
 * @property {number} [topic]
 * @property {string} [words] its own text, if the filter searches that
 * @property {number[]} [mentions] the topics in that text
 *
 * @typedef {object} PackedLane each list has a number for each slice; times are nanoseconds
 * @property {boolean} isMixed a merged slice may hold other operations than the one that it names
 * @property {number[]} steps from the previous start
 * @property {number[]} lengths
 * @property {number[]} counts of events
 * @property {number[]} totals the summed time of merged events
 * @property {number[]} operations
 *
 * @typedef {object} PackedTimeline
 * @property {string} label
 * @property {number} duration
 * @property {boolean} lacksExtremes an operation's first or slowest instance may be missing
 * @property {{label: string, topic: number, colour: string}[]} operations
 * @property {PackedLane[]} lanes
 */

/** @param {string} base64 */
function unzipped(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip")));
}

/** @type {{topics: Topic[], tables: {firstRows: number, rows: Row[]}[], timelines: PackedTimeline[]}} */
export const data = await unzipped(document.getElementById("data").textContent).json();
