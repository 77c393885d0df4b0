//! `gpucollect compare`, on kernel tables, on other profilers' files and on traces of real programs.

mod accuracy;
mod bench;
mod gate;
#[allow(dead_code)]
#[path = "../output/traces.rs"]
mod made_up;
mod map;
mod operators;
#[path = "../output/page_data.rs"]
mod page_data;
mod profiles;
mod repeats;
mod routines;
mod secrets;
mod tables;
mod traces;

use std::process::{Command, Output};

use harness::{Sandbox, Value, compiler, gpucollect, stderr};

/// A sandbox with the program `./steps`.
fn with_steps() -> Sandbox {
    let sandbox = Sandbox::default();
    build_steps(&sandbox, "");
    sandbox
}

fn build_steps(sandbox: &Sandbox, flags: &str) {
    let compiler = format!("{} {flags}", compiler::GCC_OPENACC);
    sandbox.compile(&compiler, "tests/programs/compare/steps.c", "steps", &[]);
}

/// `gpucollect` with these words, in the sandbox.
fn command(sandbox: &Sandbox, words: &str) -> Command {
    let mut command = gpucollect();
    command.current_dir(sandbox.path("")).args(words.split(' '));
    command
}

/// `./steps` with these arguments, under the bare preload.
fn preloaded_steps(sandbox: &Sandbox, folder: &str, arguments: &str) -> Command {
    let mut command = sandbox.preloaded("./steps", folder);
    command.current_dir(sandbox.path("")).args(arguments.split(' '));
    command
}

/// A command that may say more before it ends with this status and line.
#[track_caller]
fn assert_ends(command: &mut Command, status: i32, cause: &str) {
    let output = harness::run(command);
    let message = stderr(&output);
    let is_said = message.lines().last().unwrap_or_default().contains(cause);
    assert!(output.status.code() == Some(status) && is_said, "{}: {message}", output.status);
}

/// `compare` in the sandbox, with each `(label, rows)` as a kernel table under `header`.
fn compare_tables(sandbox: &Sandbox, header: &str, runs: &[(&str, &str)]) -> Command {
    let mut command = gpucollect();
    command.current_dir(sandbox.path("")).arg("compare");
    for (index, (label, rows)) in runs.iter().enumerate() {
        let file = format!("run{index}.csv");
        std::fs::write(sandbox.path(&file), format!("{header}\n{rows}\n")).unwrap();
        command.arg(format!("{label}={file}"));
    }
    command
}

const TIMES: &str = "kernel,launches,total_ns";

fn rows(comparison: &Value) -> &[Value] {
    comparison["kernels"].as_array().unwrap()
}

fn raw_names<'a>(row: &'a Value, label: &str) -> Vec<&'a str> {
    let names = row["members"][label]["raw_names"].as_array().into_iter().flatten();
    names.map(|name| name.as_str().unwrap()).collect()
}

/// The one row in which a raw name of `label` contains `part`.
fn row<'a>(comparison: &'a Value, label: &str, part: &str) -> &'a Value {
    let named = |row: &&Value| raw_names(row, label).iter().any(|name| name.contains(part));
    let found: Vec<_> = rows(comparison).iter().filter(named).collect();
    assert_eq!(found.len(), 1, "rows with {part} in {:#}", comparison["kernels"]);
    found[0]
}

fn warning_kinds(comparison: &Value) -> Vec<&str> {
    let warnings = comparison["warnings"].as_array().unwrap();
    warnings.iter().map(|warning| warning["kind"].as_str().unwrap()).collect()
}

#[track_caller]
fn assert_refused(output: &Output, cause: &str) {
    let message = stderr(output);
    assert_eq!(output.status.code(), Some(2), "{message}");
    assert!(message.contains(cause) && message.lines().count() == 1, "{message}");
}
