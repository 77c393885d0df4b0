//! The flight recorder and the size cap.

use std::fs;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use gpucollect_format::block::SEGMENT_BYTES;
use gpucollect_format::definition::{Definition, definitions};
use gpucollect_format::reader::{Block, Reader};
use harness::*;

use crate::gcc_openacc::MODEL;
use crate::host::*;
use crate::kills::Forever;
use crate::models::compile;

const MEGABYTE: u64 = 1 << 20;
/// Of each of the three phases. One alone is more than a megabyte.
const PHASE_LAUNCHES: u64 = 500_000;
const LONE_LAUNCHES: u64 = 1;
/// For each thread, and the only events here beside the launches and the region.
const START_UP_CALLS: u64 = 1;
const KEEP_LAST: (&str, &str) = ("GPUCOLLECT_KEEP_MB", "1");

fn record_phases(host: &Host, run: &str, options: &[&str], launches: u64) -> (PathBuf, String) {
    let program = host.sandbox.path("phases");
    compile(&format!("{} -pthread", compiler::GCC_OPENACC), "phases.c", &program, &[]);
    let mut record = gpucollect();
    record.args(["record", "-o"]).arg(host.sandbox.path(run)).args(options).arg("--").arg(program);
    let output = succeed(record.arg(launches.to_string()).env("GPUCOLLECT_BUFFER_MB", "64"));
    (host.sandbox.traces(run).remove(0), stderr(&output))
}

/// Checks what both limits promise, and returns the report.
fn limited(option: &str, reason: &str, kept_phase: &str) -> (Value, String) {
    let host = Host::new(&MODEL);
    let (trace, warnings) = record_phases(&host, "run", &[option, "1"], PHASE_LAUNCHES);
    let bytes = trace.metadata().unwrap().len();
    assert!((MEGABYTE * 3 / 4..=MEGABYTE).contains(&bytes), "{bytes} bytes");

    let report = host.report("run");
    let (kept, dropped) = kept_and_dropped(&report);
    let lost_calls = if reason == "overwritten" { START_UP_CALLS } else { 0 };
    assert_eq!(kept + dropped, 3 * PHASE_LAUNCHES + LONE_LAUNCHES + lost_calls);
    assert_has(
        &report,
        json!({"complete": true, "discarded": {reason: dropped}, "regions": [{"name": "all"}]}),
    );
    assert!(kernel(&report, kept_phase)["launches"].as_u64().unwrap() >= kept - 1);
    assert!(kernel(&report, kept_phase)["line"].is_u64());
    assert!(report["regions"][0]["total_ns"].as_u64() <= report["totals"]["wall_ns"].as_u64());

    let (trace, mut gate) = (trace.display(), gpucollect());
    let refused = run(gate.args([
        "compare",
        "--fail-above",
        "5",
        &format!("a={trace}"),
        &format!("b={trace}"),
    ]));
    assert_eq!(refused.status.code(), Some(2), "{}", stderr(&refused));
    (report, warnings)
}

#[test]
fn a_flight_recording_has_the_end_of_the_run_and_counts_the_rest() {
    let (report, warnings) = limited("--keep-mb", "overwritten", "last_phase");
    assert_eq!(report["kernels"].as_array().unwrap().len(), 1);
    assert!(report["warnings"].to_string().contains("GPUCOLLECT_KEEP_MB kept only the last"));
    assert!(!warnings.contains("warning"), "{warnings}");
}

#[test]
fn a_capped_trace_has_the_start_of_the_run_with_what_came_late_and_counts_the_rest() {
    let (report, warnings) = limited("--max-mb", "over_cap", "first_phase");
    assert_eq!(kernel(&report, "lone")["launches"], 1);
    assert!(report["warnings"].to_string().contains("GPUCOLLECT_MAX_MB kept only the first"));
    assert_eq!(warnings.matches("warning").count(), 1, "{warnings}");
}

#[test]
fn a_run_within_its_limit_is_whole() {
    let host = Host::new(&MODEL);
    for option in ["--keep-mb", "--max-mb"] {
        record_phases(&host, option, &[option, "1"], 20_000);
        let whole =
            json!({"complete": true, "dropped": 0, "warnings": [], "totals": {"launches": 60_001}});
        assert_has(&host.report(option), whole);
    }
}

#[test]
fn a_limited_trace_can_be_read_while_it_runs_and_after_a_kill() {
    for setting in [KEEP_LAST, ("GPUCOLLECT_MAX_MB", "1")] {
        for launches in [600_000, 750_000, 900_000] {
            let running = Forever::start(&MODEL, &[setting]);
            running.wait_for(launches);
            let so_far = report(running.host.sandbox.path("forever"));
            let (kept, dropped) = kept_and_dropped(&so_far);
            assert!(kept > 0 && kept + dropped <= running.finished() + 1 + START_UP_CALLS);
            assert!(!so_far["warnings"].to_string().contains("damaged"), "{}", so_far["warnings"]);

            let (finished, report) = running.kill();
            let (kept, dropped) = kept_and_dropped(&report.unwrap());
            assert!(
                dropped > 0
                    && (finished..=finished + 1 + START_UP_CALLS).contains(&(kept + dropped)),
                "{setting:?}: {kept} and {dropped} of {finished}"
            );
        }
    }
}

#[test]
fn a_kill_before_during_or_just_after_a_write_loses_and_doubles_nothing() {
    let sandbox = Sandbox::default();
    let killer = sandbox.path("fatal_write.so");
    compile("gcc -shared -fPIC", "fatal_write.c", &killer, &[]);
    let preload = format!("{} {}", collector().display(), killer.display());
    let (cap, no_limit) = (("GPUCOLLECT_MAX_MB", "1"), ("GPUCOLLECT_MAX_MB", ""));
    for (limit, write) in [(cap, "1"), (cap, "9"), (KEEP_LAST, "9"), (no_limit, "1")] {
        for percent in ["0", "20", "80", "100"] {
            let moment = [("FATAL_WRITE", write), ("FATAL_PERCENT", percent)];
            let settings = [limit, moment[0], moment[1], ("LD_PRELOAD", &preload)];
            let mut running = Forever::start(&MODEL, &settings);
            running.wait_for_death();
            let (finished, report) = running.kill();
            let (kept, dropped) = kept_and_dropped(&report.unwrap());
            assert!(
                (finished..=finished + 1 + START_UP_CALLS).contains(&(kept + dropped)),
                "{limit:?}, {moment:?}: {kept} and {dropped} of {finished}"
            );
        }
    }
}

#[test]
fn recovery_clears_a_segment_that_death_left_half_overwritten() {
    let host = Host::new(&MODEL);
    run(host.preloaded("kill", 600_000).envs([KEEP_LAST]));
    let trace = host.sandbox.traces("kill").remove(0);
    let bytes = fs::read(&trace).unwrap();

    // Does by hand the first page of the writer's next step.
    let (mut reader, mut openings) = (Reader::open(&bytes[..]).unwrap(), Vec::new());
    while let Some(block) = reader.next_block(false).unwrap() {
        if let Block::Definitions(records) = block
            && let Some(Definition::Kept(kept)) = definitions(records).next()
        {
            openings.push(kept);
        }
    }
    let (oldest, mut next) = (*openings.iter().min().unwrap(), *openings.iter().max().unwrap());
    let start = oldest.segment_end.unwrap() - SEGMENT_BYTES;
    let alone = host.sandbox.path("segment");
    let mut shapes = gpucollect_format::block::Blocks::default();
    shapes.definitions(&definitions_in(&trace));
    let segment = &bytes[start as usize..][..SEGMENT_BYTES as usize];
    fs::write(&alone, [&bytes[..20], &shapes.bytes, segment].concat()).unwrap();
    for mut event in events(&alone) {
        (next.discarded, next.from_ns) =
            (next.discarded + 1, next.from_ns.max(*event.times_mut().1));
    }
    let mut blocks = gpucollect_format::block::Blocks::default();
    blocks.kept(gpucollect_format::definition::Kept { segment_end: oldest.segment_end, ..next });
    blocks.padding(SEGMENT_BYTES as usize - blocks.bytes.len());
    fs::File::options()
        .write(true)
        .open(&trace)
        .unwrap()
        .write_all_at(&blocks.bytes[..4096], start)
        .unwrap();

    let report = host.report("kill");
    let (kept, dropped) = kept_and_dropped(&report);
    assert_eq!(kept + dropped, 600_000 + START_UP_CALLS);
    assert!(!report["warnings"].to_string().contains("damaged"), "{}", report["warnings"]);
}
