//! `portability`, `divergence`, the roofline, `ceilings`, `counters` and `project`.

mod ceilings;
mod counters;
mod divergence;
mod offload;
mod project;
mod rating;
mod roofline;

use std::process::Command;

use harness::{Sandbox, Value, gpucollect, json_of, number, run, stderr, stdout, succeed};

/// A folder of small inputs that commands name by relative paths.
#[derive(Default)]
struct Desk(Sandbox);

impl Desk {
    fn with(files: &[(&str, &str)]) -> Self {
        let desk = Self::default();
        files.iter().for_each(|(name, content)| desk.write(name, content));
        desk
    }

    fn write(&self, name: &str, content: &str) {
        let path = self.0.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    /// Words are split at spaces; `~` is a space within one.
    fn command(&self, line: &str) -> Command {
        let mut command = gpucollect();
        command.current_dir(self.0.path("")).args(line.split(' ').map(|it| it.replace('~', " ")));
        command
    }

    fn json(&self, line: &str) -> Value {
        json_of(&mut self.command(line))
    }

    /// Standard output, with wrapped lines joined again.
    fn text(&self, line: &str) -> String {
        stdout(&succeed(&mut self.command(line))).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    fn refuses(&self, line: &str, cause: &str) {
        let output = run(&mut self.command(line));
        let message = stderr(&output);
        assert_eq!(output.status.code(), Some(2), "{line}: {message}");
        assert!(message.contains(cause) && message.lines().count() == 1, "{line}: {message}");
    }
}

/// `tolerance` is relative.
#[track_caller]
fn assert_within(value: &Value, expected: f64, tolerance: f64) {
    assert!((number(value) - expected).abs() <= tolerance * expected, "{value} is not {expected}");
}

#[track_caller]
fn assert_near(value: &Value, expected: f64) {
    assert_within(value, expected, 1e-6);
}

#[track_caller]
fn named<'a>(list: &'a Value, part: &str) -> &'a Value {
    let is_named = |item: &&Value| item["name"].as_str().unwrap().contains(part);
    list.as_array()
        .unwrap()
        .iter()
        .find(is_named)
        .unwrap_or_else(|| panic!("no {part} in {list:#}"))
}
