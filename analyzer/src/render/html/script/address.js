// The view lives in the address, after the #. Everything on the page follows it, so that a reload,
// Back and a link sent to someone all show the same.

// Browsers refuse to rewrite the address at the rate of a scroll wheel.
const SAVE_DELAY_MS = 200;

/** @param {string} hash "#section-3", or settings such as "#to=table-0&open-0=7" */
const settingsIn = (hash) => new URLSearchParams(/^#[^=]+$/.test(hash) ? { to: hash.slice(1) } : hash.slice(1));

let settings = settingsIn(location.hash);
const watchers = [];
let lastGesture;
let saveTimer;

/** @param {string} key @returns {string} empty if it is not set */
export const setting = (key) => settings.get(key) ?? "";

/** @param {string} key @returns {number[]} those of a setting such as "0-1500-2000"; none if it is anything else */
export const numbersOf = (key) => (/^\d+(-\d+)*$/.test(setting(key)) ? setting(key).split("-").map(Number) : []);

/** Calls `update` at the start, and whenever one of the settings changes.
 * @param {string[]} keys @param {() => void} update */
export function watch(keys, update) {
  watchers.push({ keys, update });
}

function notify() {
  for (const watcher of watchers) {
    const values = JSON.stringify(watcher.keys.map(setting));
    if (values === watcher.values) continue;
    watcher.values = values;
    watcher.update();
  }
}

/** @param {"pushState" | "replaceState"} method */
function saveAddress(method = "replaceState") {
  clearTimeout(saveTimer);
  try {
    history[method]({ scrollY }, "", settings.size ? `#${settings}` : location.pathname + location.search);
  } catch {
    // In a notebook's frame, the page has no address of its own.
  }
}

function saveSoon() {
  clearTimeout(saveTimer);
  saveTimer = setTimeout(saveAddress, SAVE_DELAY_MS);
}

/** Changes the view. An empty value removes a setting, and `to` names the element that is looked at.
 * @param {Record<string, string | number>} changes
 * @param {string} [gesture] changes in a row with the same one are a single step for Back */
export function navigate(changes, gesture) {
  const isNewStep = !gesture || gesture !== lastGesture;
  lastGesture = gesture;
  if (isNewStep) saveAddress();
  for (const [key, value] of Object.entries(changes)) {
    if (value === "") settings.delete(key);
    else settings.set(key, value);
  }
  notify();
  if (isNewStep) saveAddress("pushState");
  else saveSoon();
}

/** @param {string} id */
function reveal(id) {
  const target = document.getElementById(id);
  if (!target) return;
  // `scrollIntoView` would also scroll a notebook around the page.
  scrollBy(0, target.getBoundingClientRect().top - parseFloat(getComputedStyle(document.documentElement).scrollPaddingTop));
  (target.matches("tr") ? target.querySelector("button") : target)?.focus({ preventScroll: true });
}

/** Changes the view, and scrolls to the element that `to` names.
 * @param {Record<string, string | number>} changes */
export function jump(changes) {
  navigate(changes);
  reveal(setting("to"));
}

function restore() {
  clearTimeout(saveTimer);
  lastGesture = undefined;
  settings = settingsIn(location.hash);
  notify();
  if (history.state) scrollTo(0, history.state.scrollY);
  else reveal(setting("to"));
}

/** Shows what the address says, from now on. */
export function followAddress() {
  // The browser would scroll before the tables have their rows.
  history.scrollRestoration = "manual";
  restore();
  addEventListener("popstate", restore);
  addEventListener("scroll", saveSoon);
  // A link adds to the view, where the browser would replace it.
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    jump(Object.fromEntries(settingsIn(link.getAttribute("href"))));
  });
}
