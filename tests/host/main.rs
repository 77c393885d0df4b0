//! Samples of the host, stacks, and what is made of them. The kernel must allow `perf_event_open`.

mod porting;
mod sampling;
mod stacks;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use harness::*;

fn source(file: &str) -> String {
    format!("tests/programs/host/{file}")
}

fn record(options: &[&str], folder: &Path, program: impl AsRef<OsStr>) -> Command {
    let mut command = gpucollect();
    command.arg("record").args(options).arg("-o").arg(folder).arg("--").arg(program);
    command
}

/// Builds and records a program, and gives the folder of its trace.
fn recorded(sandbox: &Sandbox, compiler: &str, file: &str, name: &str) -> PathBuf {
    let program = sandbox.compile(compiler, &source(file), &format!("{name}.exe"), &["-lm"]);
    succeed(&mut record(&[], &sandbox.path(name), program));
    sandbox.path(name)
}

fn function<'a>(report: &'a Value, name: &str) -> &'a Value {
    row(&report["host_functions"], "name", name)
}

fn exported(run: &Path, format: &str) -> String {
    stdout(&succeed(gpucollect().args(["export", "--to", format, "-o", "-"]).arg(run)))
}
