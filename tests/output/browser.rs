//! A headless browser of 1,024 pixels, with a reader's mouse and keyboard; see browser.js.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};

use harness::{Sandbox, Value, json, tool};

/// Makes each of the functions a test in Chromium and one in Firefox.
macro_rules! in_both_browsers {
    ($($test:ident),*) => {$(
        mod $test {
            #[test]
            #[ignore = "needs scripts/test --all"]
            fn chromium() {
                crate::browser::Browser::run("chromium", super::$test);
            }

            #[test]
            #[ignore = "needs scripts/test --all"]
            fn firefox() {
                crate::browser::Browser::run("firefox", super::$test);
            }
        }
    )*};
}
pub(crate) use in_both_browsers;

/// Text that leaves its chart or covers other text. Slanted text has no useful box.
const MISPLACED_TEXT: &str = "[...document.querySelectorAll('svg')].flatMap((svg) => {
  const overlap = (a, b) => a.left < b.right - 3 && b.left < a.right - 3 && a.top < b.bottom - 5 && b.top < a.bottom - 5;
  const frame = svg.getBoundingClientRect();
  const level = [...svg.querySelectorAll('text')].filter((it) => it.textContent && !it.closest('[display=none], [hidden]') && it.getCTM().b === 0);
  const boxes = level.map((text) => text.getBoundingClientRect());
  const outside = (box) => box.left < frame.left || box.right > frame.right || box.bottom > frame.bottom;
  const bad = (box, index) => outside(box) || boxes.slice(0, index).some((other) => overlap(box, other));
  return level.filter((_, index) => bad(boxes[index], index)).map((text) => text.textContent);
})";

pub struct Browser {
    pub kind: &'static str,
    /// Downloads go there too.
    pub sandbox: Sandbox,
    driver: Child,
    answers: BufReader<ChildStdout>,
}

impl Browser {
    /// Whatever `test` does, the page may report no error.
    pub fn run(kind: &'static str, test: fn(&mut Self)) {
        let sandbox = Sandbox::default();
        let mut node = crate::readers::node("browser.js");
        node.arg(tool("puppeteer/node_modules/puppeteer-core")).arg(kind).arg(sandbox.path(""));
        let mut driver = node.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(driver.stdout.take().unwrap());
        let mut browser = Self { kind, sandbox, driver, answers };
        test(&mut browser);
        assert_eq!(browser.call(json!(["errors"])), json!([]));
    }

    #[track_caller]
    pub fn call(&mut self, action: Value) -> Value {
        writeln!(self.driver.stdin.as_ref().unwrap(), "{action}").unwrap();
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        let mut answer: Value = serde_json::from_str(&line).expect("the browser has started");
        assert_eq!(answer["error"], Value::Null, "in {action}");
        answer["value"].take()
    }

    #[track_caller]
    pub fn open(&mut self, page: &Path, hash: &str) {
        self.call(json!(["open", page, hash]));
    }

    #[track_caller]
    pub fn click(&mut self, selector: &str) {
        self.call(json!(["click", selector]));
    }

    pub fn type_in(&mut self, text: &str) {
        self.call(json!(["type", text]));
    }

    /// Keys are separated by spaces.
    pub fn press(&mut self, keys: &str) {
        keys.split(' ').for_each(|key| drop(self.call(json!(["press", key]))));
    }

    #[track_caller]
    pub fn value(&mut self, expression: &str) -> Value {
        self.call(json!(["value", expression]))
    }

    #[track_caller]
    pub fn wait_for(&mut self, expression: &str) {
        self.call(json!(["waitFor", expression]));
    }

    /// Of the elements that are not hidden.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        let shown = ".filter((it) => !it.closest('[display=none], [hidden]'))";
        let texts = self.value(&format!("{all}{shown}.map((it) => it.textContent)"));
        let texts: Vec<String> = serde_json::from_value(texts).unwrap();
        texts.iter().map(|text| text.replace('\u{a0}', " ")).collect()
    }

    #[track_caller]
    pub fn text(&mut self, selector: &str) -> String {
        self.texts(selector).into_iter().next().unwrap_or_else(|| panic!("no {selector} shows"))
    }

    pub fn count(&mut self, selector: &str) -> usize {
        self.texts(selector).len()
    }

    /// It lies in the window, and nothing covers its top.
    pub fn is_in_view(&mut self, selector: &str) -> bool {
        let is_seen = "(it) => { const { x, y } = it.getBoundingClientRect(); return it.contains(document.elementFromPoint(x + 9, y + 9)); }";
        self.value(&format!("({is_seen})(document.querySelector({}))", json!(selector))) == true
    }

    #[track_caller]
    pub fn assert_tidy(&mut self) {
        assert_eq!(self.value(MISPLACED_TEXT), json!([]));
        assert_eq!(self.value("document.documentElement.scrollWidth > innerWidth"), false);
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Waiting closes its input, upon which it closes the browser.
        let _ = self.driver.wait();
    }
}
