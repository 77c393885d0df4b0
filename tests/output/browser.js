// node browser.js PUPPETEER chromium|firefox DOWNLOADS
// A headless browser for tests and benchmarks. Each line of standard input is `[action, ...arguments]`
// in JSON, and is answered by a line with `{"value": …}` or `{"error": "…"}`.

const fs = require("node:fs");
const path = require("node:path");
const readline = require("node:readline");
const { pathToFileURL } = require("node:url");

const [puppeteer, kind, downloads] = process.argv.slice(2);

/** @param {string[]} names @returns {string} */
function program(...names) {
  const candidates = process.env.PATH.split(":").flatMap((folder) => names.map((name) => path.join(folder, name)));
  const found = candidates.find((candidate) => fs.existsSync(candidate));
  if (!found) throw new Error(`${names[0]} is missing: run scripts/setup`);
  return found;
}

function launchOptions() {
  if (kind === "firefox") {
    const extraPrefsFirefox = { "browser.download.dir": downloads, "browser.download.folderList": 2 };
    return { browser: "firefox", executablePath: program("firefox-esr", "firefox"), extraPrefsFirefox };
  }
  const args = ["--disable-gpu", "--disable-quic", "--disable-component-update"];
  if (process.getuid() === 0) args.push("--no-sandbox");
  return { executablePath: program("chromium"), args, downloadBehavior: { policy: "allow", downloadPath: downloads } };
}

/** @param {import("puppeteer-core").Page} page */
function actionsOn(page) {
  const [errors, requests] = [[], []];
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  page.on("request", (request) => requests.push(request.url()));
  let frame = page;
  const ready = () => frame.waitForSelector(":root.live, svg:root");
  const pointAt = async (selector, share) => {
    const firstShown = (it) => [...document.querySelectorAll(it)].find((found) => !found.closest("[display=none], [hidden]"));
    const target = (await frame.evaluateHandle(firstShown, selector)).asElement();
    if (!target) throw new Error(`no ${selector} shows`);
    await target.evaluate((it) => it.scrollIntoView({ block: "center" }));
    const { x, y, width, height } = await target.boundingBox();
    await page.mouse.move(x + share * width, y + height / 2);
  };
  return {
    errors: () => errors,
    requests: () => requests,
    size: (width, height) => page.setViewport({ width, height }),
    systemTheme: (value) => page.emulateMediaFeatures([{ name: "prefers-color-scheme", value }]),
    /** Afresh, as from a link in a message. `inner` selects a frame that holds the page. */
    async open(file, hash = "", inner = undefined) {
      await page.goto("about:blank");
      await page.goto(pathToFileURL(file).href + hash);
      frame = inner ? await (await page.$(inner)).contentFrame() : page;
      await ready();
    },
    async reload() {
      await page.reload();
      await ready();
    },
    async back() {
      await page.evaluate(() => new Promise((done) => (addEventListener("popstate", () => done()), history.back())));
    },
    value: (expression) => frame.evaluate(expression),
    async waitFor(expression) {
      await frame.waitForFunction(expression);
    },
    /** `share` is how far along its width. */
    pointAt,
    async click(selector, share = 0.5) {
      await pointAt(selector, share);
      await page.mouse.down();
      await page.mouse.up();
    },
    async drag(selector, from, to) {
      await pointAt(selector, from);
      await page.mouse.down();
      await pointAt(selector, to);
      await page.mouse.up();
    },
    type: (text) => page.keyboard.type(text),
    /** Such as "Enter" or "Shift+Tab". */
    async press(combination) {
      const keys = combination.split(/\+(?=.)/);
      for (const key of keys) await page.keyboard.down(key);
      for (const key of keys.toReversed()) await page.keyboard.up(key);
    },
    async screenshot(file, fullPage = false) {
      await page.screenshot({ path: file, fullPage });
    },
  };
}

(async () => {
  const browser = await require(puppeteer).launch({ ...launchOptions(), timeout: 120_000, defaultViewport: { width: 1024, height: 768 } });
  try {
    const page = await browser.newPage();
    page.setDefaultTimeout(60_000);
    const actions = actionsOn(page);
    for await (const line of readline.createInterface({ input: process.stdin })) {
      const [action, ...parameters] = JSON.parse(line);
      const answer = await Promise.try(actions[action], ...parameters).then((value) => ({ value }), (error) => ({ error: error.message }));
      console.log(JSON.stringify(answer));
    }
  } finally {
    await browser.close();
  }
})();
