//! What a command line may hold stays out of every file, and no command writes over a measurement.

use std::io::{Read, Write};

use gpucollect_format::block::Blocks;
use gpucollect_format::definition::{Definition, Process};
use harness::*;

use crate::page_data::packed_in;
use crate::{TIMES, assert_ends, command, preloaded_steps, with_steps};

const SECRET: &str = "hunter2";
const ARGUMENTS: &str = "3 0 --token=hunter2 -phunter2 hunter2 KEY=hunter2 --mesh steps";

fn unzipped(bytes: &[u8]) -> String {
    let mut text = String::new();
    flate2::read::GzDecoder::new(bytes).read_to_string(&mut text).unwrap();
    text
}

fn zipped(bytes: &[u8]) -> Vec<u8> {
    let mut to = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    to.write_all(bytes).unwrap();
    to.finish().unwrap()
}

/// What each command makes of `run`, in each format.
fn outputs(sandbox: &Sandbox, run: &str) -> String {
    let mut lines = Vec::new();
    for format in ["text", "json", "csv", "markdown", "html"] {
        lines.push(format!("report {run} --format {format}"));
        lines.push(format!("compare a={run} b=other --format {format}"));
    }
    lines.extend(["perfetto", "chrome", "csv"].map(|to| format!("export {run} --to {to} -o -")));
    let outputs = lines.iter().map(|line| succeed(&mut command(sandbox, line)));
    let summary = succeed(&mut command(sandbox, &format!("summarize {run} -o -")));
    outputs
        .map(|output| stdout(&output) + &stderr(&output) + &packed_in(&stdout(&output)))
        .chain([unzipped(&summary.stdout)])
        .collect()
}

#[test]
fn a_trace_keeps_only_the_harmless_parts_of_the_command_line() {
    let sandbox = with_steps();
    succeed(&mut preloaded_steps(&sandbox, "run", ARGUMENTS));
    succeed(&mut preloaded_steps(&sandbox, "other", "4 0"));
    let kept = ["./steps", "3", "0", "--token=…", "-p…", "…", "…", "--mesh", "steps"];
    assert_eq!(report(sandbox.path("run"))["process_list"][0]["command"], json!(kept));
    assert!(!outputs(&sandbox, "run").contains(SECRET));

    let stored = format!("{:?}", definitions_in(&sandbox.traces("run")[0]));
    assert!(stored.contains("--token=") && !stored.contains(SECRET), "{stored}");

    succeed(preloaded_steps(&sandbox, "whole", ARGUMENTS).env("GPUCOLLECT_ARGUMENTS", "all"));
    assert_eq!(report(sandbox.path("whole"))["process_list"][0]["command"][3], "--token=hunter2");
}

#[test]
fn older_traces_summaries_and_imported_files_are_shown_without_their_secrets() {
    let sandbox = with_steps();
    succeed(&mut preloaded_steps(&sandbox, "other", "4 0"));
    let fixture =
        |name: &str| std::fs::read(repository().join("tests/fixtures").join(name)).unwrap();
    let words = vec!["./app".to_owned(), format!("--token={SECRET}")];
    let listed = format!("\"command\":{},\"was\":", json!(words));

    let mut identity = Blocks::default();
    identity.definitions(&[Definition::Process(Process { command: words, ..Process::default() })]);
    let summary = unzipped(&fixture("golden/v1.gpusummary")).replace("\"command\":", &listed);
    let rocprof = String::from_utf8(fixture("import/rocprofv3.json"))
        .unwrap()
        .replace("\"init_time\":", &format!("{listed}0,\"init_time\":"));
    for (file, bytes) in [
        ("old.gputrace", [fixture("golden/v1.gputrace"), identity.bytes].concat()),
        ("old.gpusummary", zipped(summary.as_bytes())),
        ("rocprof.json", rocprof.into_bytes()),
    ] {
        std::fs::write(sandbox.path(file), bytes).unwrap();
        let shown = match file.ends_with("summary") {
            true => stdout(&succeed(&mut command(&sandbox, "report old.gpusummary --format json"))),
            false => outputs(&sandbox, file),
        };
        assert!(shown.contains("--token=…") && !shown.contains(SECRET), "{file}");
        let whole =
            json_of(command(&sandbox, "report").arg(file).env("GPUCOLLECT_ARGUMENTS", "all"));
        assert!(whole.to_string().contains(SECRET), "{file}");
    }
}

#[test]
fn no_command_writes_over_a_measurement() {
    let sandbox = with_steps();
    succeed(&mut preloaded_steps(&sandbox, "run", "3 0"));
    let fixture =
        |name: &str| std::fs::read(repository().join("tests/fixtures").join(name)).unwrap();
    for (file, bytes, what) in [
        ("a.sqlite", b"SQLite format 3\0 and its pages".to_vec(), "a profiler's file"),
        ("a.nsys-rep", b"NVIDIA Tegra Profiler Report \0\0\0".to_vec(), "a profiler's file"),
        ("kineto.json", fixture("import/kineto.json"), "a profiler's file"),
        ("kineto.json.gz", zipped(&fixture("import/kineto.json")), "a profiler's file"),
        ("times.csv", format!("{TIMES}\nstep,1,5\n").into_bytes(), "a profiler's file"),
        ("a.gputrace.gz", zipped(&fixture("golden/v1.gputrace")), "a trace"),
        ("a.tuning", fixture("golden/v1.tuning"), "a tuning file"),
        ("a.gpusummary", fixture("golden/v1.gpusummary"), "a summary"),
    ] {
        std::fs::write(sandbox.path(file), &bytes).unwrap();
        let writers = [
            "report run -o",
            "export run --to csv -o",
            "compare a=run b=run --write-map",
            "bench a=true b=true -o",
            "summarize run -o",
        ];
        for words in
            writers.iter().filter(|words| !(words.starts_with("summarize") && what == "a summary"))
        {
            assert_ends(
                command(&sandbox, words).arg(file),
                2,
                &format!("{file} is {what}; write to another name"),
            );
        }
        assert_eq!(std::fs::read(sandbox.path(file)).unwrap(), bytes);
    }
}

#[test]
fn every_command_may_replace_its_own_output() {
    let sandbox = with_steps();
    succeed(&mut preloaded_steps(&sandbox, "run", "3 0"));
    std::fs::write(sandbox.path("table"), format!("{TIMES},gpu\nstep,1,50000,A100\n")).unwrap();
    let results = [
        "report run",
        "compare a=run b=run",
        "project table --to H100",
        "portability a@x=run b@x=run",
        "ceilings --list",
    ];
    let formats = ["text", "json", "csv", "markdown", "html"];
    let results = results
        .iter()
        .flat_map(|words| formats.map(|format| format!("{words} --format {format} -o out")));
    let exports =
        ["perfetto", "chrome", "parquet", "csv"].map(|to| format!("export run --to {to} -o out"));
    let others = [
        "summarize run -o out",
        "compare a=run b=run --write-map out",
        "export run --to perfetto -o out.pftrace",
    ];
    for words in results.chain(exports).chain(others.map(String::from)) {
        let _ = std::fs::remove_file(sandbox.path("out"));
        succeed(&mut command(&sandbox, &words));
        succeed(&mut command(&sandbox, &words));
    }
}

#[test]
fn reading_a_copy_of_a_killed_trace_leaves_the_ring_to_the_original() {
    let sandbox = with_steps();
    run(&mut preloaded_steps(&sandbox, "run", "3 0 kill"));
    let original = sandbox.traces("run").remove(0);
    std::fs::create_dir(sandbox.path("copy")).unwrap();
    std::fs::copy(&original, sandbox.path("copy").join(original.file_name().unwrap())).unwrap();
    for folder in ["copy", "copy", "run"] {
        assert_eq!(report(sandbox.path(folder))["totals"]["launches"], 1, "{folder}");
    }
    assert_eq!(json_of(&mut command(&sandbox, "recover run"))["traces"][0]["state"], "whole");
}
