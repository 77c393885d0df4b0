//! `gpucollect.h` and the Fortran module.

use std::process::Command;

use harness::*;

const SOURCE: &str = "tests/programs/guest/annotated.c";
const STRICT: &str = "-O2 -fopenacc -foffload=disable -Wall -Wextra -pedantic -Werror";

#[test]
fn regions_nest_and_stopped_time_is_left_out_in_c_and_cpp() {
    for compiler in ["gcc -std=c89", "gcc -fno-pie -no-pie", "g++ -x c++"] {
        let sandbox = Sandbox::default();
        let program = sandbox.compile(&format!("{compiler} {STRICT}"), SOURCE, "app", &[]);
        let report = sandbox.trace(&mut Command::new(program), "run");
        assert_eq!(report["totals"]["launches"], 9, "{compiler}");
        assert_has(
            &report["regions"],
            json!([{"name": "solve", "count": 1}, {"name": "<inner> \"step\"", "count": 1}]),
        );
    }
}

#[test]
fn the_calls_can_be_compiled_away() {
    let sandbox = Sandbox::default();
    let program =
        sandbox.compile(&format!("gcc -DGPUCOLLECT_DISABLE {STRICT}"), SOURCE, "app", &[]);
    assert_has(
        &sandbox.trace(&mut Command::new(program), "run"),
        json!({"totals": {"launches": 209}, "regions": []}),
    );
}

#[test]
fn fortran_names_lose_their_trailing_blanks() {
    let sandbox = Sandbox::default();
    let compiler = format!(
        "gfortran -std=f2008 {STRICT} {}",
        repository().join("include/gpucollect.f90").display()
    );
    let program = sandbox.compile(&compiler, "tests/programs/guest/annotated.f90", "app", &[]);
    let report = sandbox.trace(&mut Command::new(program), "run");
    assert_has(
        &report,
        json!({"totals": {"launches": 2}, "regions": [{"name": "solve", "count": 2}]}),
    );
}

fn region(report: &Value, name: &str) -> [u64; 2] {
    ["count", "total_ns"].map(|key| row(&report["regions"], "name", name)[key].as_u64().unwrap())
}

fn with_open_regions(sandbox: &Sandbox) -> Command {
    let (compiler, source) =
        (format!("gcc -pthread {STRICT}"), "tests/programs/guest/open_regions.c");
    Command::new(sandbox.compile(&compiler, source, "app", &[]))
}

#[test]
fn open_regions_last_to_the_end_and_no_time_counts_twice_or_while_stopped() {
    let sandbox = Sandbox::default();
    succeed(sandbox.preload(&mut with_open_regions(&sandbox), "run"));
    let report = report(sandbox.path("run"));
    let wall_ns = report["totals"]["wall_ns"].as_u64().unwrap();
    let [main, background, ended, recursive, stopped, long] =
        ["main", "background", "ended thread", "recursive", "stopped", "long"]
            .map(|name| region(&report, name));
    assert_eq!(
        [main, background, ended, recursive, stopped, long].map(|[count, _]| count),
        [1, 1, 1, 5, 1, 1]
    );
    // These ran one after another within `main`, which lies within the run.
    let parts_ns = ended[1] + recursive[1] + stopped[1] + long[1];
    assert!(1_700_000_000 <= parts_ns && parts_ns <= main[1] && main[1] <= wall_ns, "{report:#}");
    assert!(background[1] > long[1] && stopped[1] < 1_000_000_000, "{report:#}");
    assert_eq!(recursive[1], row(&report["regions"], "name", "recursive")["max_ns"]);
    let narrowed =
        json_of(gpucollect().arg("report").arg(sandbox.path("run")).args(["--region", "main"]));
    assert_has(&narrowed["totals"], json!({"launches": 1, "wall_ns": main[1]}));
}

#[test]
fn a_killed_program_keeps_the_regions_that_it_was_in() {
    let sandbox = Sandbox::default();
    let report = sandbox.kill_after_launches(with_open_regions(&sandbox).arg("wait"), "run", 1);
    let [main, long] = ["main", "long"].map(|name| region(&report, name));
    assert!(main[0] == 1 && long[0] == 1 && main[1] > long[1], "{report:#}");
}
