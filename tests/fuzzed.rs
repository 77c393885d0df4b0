//! Replays `fuzz/cases` through the real command, whose debug build checks for overflow.
//! A case is a file that once crashed it, hung it or filled the memory. A `seed*` is a good file.

#[path = "../fuzz/commands.rs"]
mod commands;

use std::path::Path;
use std::process::Command;

use commands::Reader;
use harness::{Sandbox, gpucollect, repository, run, stderr};

/// CPU time, unlike wall time, does not grow on a busy machine.
const WITHIN_LIMITS: &str = r#"ulimit -t 20 && ulimit -v 2097152 && PATH= exec "$@""#;

fn replay_as(target: &str, reader: &Reader, content_of: impl Fn(&Path) -> Vec<u8>) {
    let sandbox = Sandbox::default();
    commands::lay_out_companions(repository(), &sandbox.path(""));
    let cases = repository().join("fuzz/cases").join(target).read_dir().unwrap();
    for case in cases.map(Result::unwrap) {
        std::fs::write(sandbox.path(reader.file), content_of(&case.path())).unwrap();
        let is_seed = case.file_name().to_string_lossy().starts_with("seed");
        let lines = reader.command_lines();
        for line in if is_seed { &lines[..1] } else { &lines } {
            let mut shell = Command::new("sh");
            shell.args(["-c", WITHIN_LIMITS, "sh"]).arg(gpucollect().get_program());
            let output = run(shell.args(line).current_dir(sandbox.path("")));
            let worst = if is_seed { 0 } else { 2 };
            assert!(
                output.status.code().is_some_and(|status| status <= worst),
                "{}: `{}` ended with {}\n{}",
                case.path().display(),
                line.join(" "),
                output.status,
                stderr(&output)
            );
        }
    }
}

fn replay(target: &str, reader: &Reader) {
    replay_as(target, reader, |case| std::fs::read(case).unwrap());
}

#[test]
fn no_trace_brings_a_command_down() {
    replay("trace", &commands::RUN);
}

#[test]
fn no_summary_brings_a_command_down() {
    replay("summary", &commands::SUMMARY);
}

#[test]
fn no_table_of_another_profiler_brings_a_command_down() {
    replay("table", &commands::RUN);
}

#[test]
fn no_json_of_another_profiler_brings_a_command_down() {
    replay("json", &commands::RUN);
}

#[test]
fn no_kernel_name_brings_a_command_down() {
    replay_as("names", &commands::RUN, |case| {
        let mut table = csv::Writer::from_writer(Vec::new());
        table.write_record(["kernel", "launches", "total_ns"]).unwrap();
        for name in std::fs::read_to_string(case).unwrap().lines() {
            table.write_record([name, "1", "100"]).unwrap();
        }
        table.into_inner().unwrap()
    });
}

#[test]
fn no_map_or_table_of_the_users_own_brings_a_command_down() {
    replay("map", &commands::MAP);
    replay("portability", &commands::PORTABILITY);
    replay("gpus", &commands::GPUS);
}

#[test]
fn no_source_file_brings_divergence_down() {
    commands::SOURCES.iter().for_each(|reader| replay("divergence", reader));
}
