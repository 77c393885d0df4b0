//! `--fail-above` and `--fail-kernel-above`

use harness::*;

use crate::{
    TIMES, assert_ends, assert_refused, command, compare_tables, preloaded_steps, with_steps,
};

fn gate(percent: &str, old_ns: &[u64], new_ns: &[u64]) -> std::process::Output {
    let labelled = |label, times: &[u64]| {
        times.iter().map(|ns| (label, format!("step,1,{ns}"))).collect::<Vec<_>>()
    };
    let runs = [labelled("old", old_ns), labelled("new", new_ns)].concat();
    let runs: Vec<_> = runs.iter().map(|(label, rows)| (*label, rows.as_str())).collect();
    run(compare_tables(&Sandbox::default(), TIMES, &runs).args(["--fail-above", percent]))
}

#[test]
fn a_regression_past_the_limit_fails_and_still_shows_the_result() {
    let output = gate("10", &[1000], &[1101]);
    assert_eq!(output.status.code(), Some(1));
    assert!(stderr(&output).contains("new fails the gate: its kernel time is 10% above old's"));
    assert!(stdout(&output).contains("new takes 1.10× as long as old"));
}

#[test]
fn a_variant_at_the_limit_or_faster_passes() {
    assert!(gate("10%", &[1000], &[1100]).status.success());
    assert!(gate("0", &[1000], &[400]).status.success());
}

#[test]
fn with_repeats_the_excess_must_be_more_than_noise() {
    assert_refused(
        &gate("5", &[1000, 700, 1300], &[1200, 800, 1600]),
        "noise could account for that",
    );
    assert!(gate("5", &[1000, 950, 1050], &[1020, 960, 1100]).status.success());
    assert_eq!(gate("5", &[1000, 990, 1010], &[1200, 1190, 1210]).status.code(), Some(1));
}

#[test]
fn a_gate_with_nothing_to_measure_does_not_pass() {
    assert_refused(&gate("5", &[0], &[7]), "cannot judge new");
}

#[test]
fn a_limit_that_is_no_percentage_is_refused() {
    for percent in ["-1", "nan", "inf", "five"] {
        let output = gate(percent, &[1], &[9]);
        assert_eq!(output.status.code(), Some(2));
        assert!(stderr(&output).contains("give a percentage"), "{}", stderr(&output));
    }
}

#[test]
fn a_slowdown_that_noise_leaves_undecided_is_told_how_many_runs_would_decide_it() {
    let (old, new) = ([1000, 1400], [4000, 6300]);
    assert_eq!(gate("5", &old[..1], &new[..1]).status.code(), Some(1));
    assert_refused(&gate("5", &old, &new), "about 3 runs of each would decide it");
    assert_eq!(gate("5", &[1000, 1400, 1180], &[4000, 6300, 5000]).status.code(), Some(1));
}

#[test]
fn runs_that_are_too_noisy_to_rule_out_twice_the_time_do_not_pass() {
    assert_refused(&gate("5", &[1000, 3000], &[900, 3100]), "could be twice old's");
}

#[test]
fn a_run_that_failed_or_was_killed_is_never_judged() {
    let sandbox = with_steps();
    succeed(&mut preloaded_steps(&sandbox, "good", "20 1000"));
    run(&mut preloaded_steps(&sandbox, "failed", "20 1000 fail"));
    run(&mut preloaded_steps(&sandbox, "lost", "20 1000 kill"));
    run(&mut command(&sandbox, "record -o killed -- ./steps 20 1000 kill"));
    run(command(&sandbox, "record -o script -- sh -c").arg("./steps 20 1000; exit 3"));
    succeed(&mut command(&sandbox, "summarize failed -o stored"));
    assert_has(
        &report(sandbox.path("good"))["process_list"],
        json!([{"exit_status": 0, "signal": null}]),
    );
    for (folder, status, signal, cause) in [
        ("failed", json!(1), json!(null), "run failed: the program exited with status 1"),
        ("stored", json!(1), json!(null), "run failed: the program exited with status 1"),
        ("lost", json!(null), json!(null), "run is incomplete"),
        ("killed", json!(null), json!(9), "run failed: the program was killed by signal 9"),
        ("script", json!(0), json!(null), "run failed: the recorded command exited with status 3"),
    ] {
        let processes = &report(sandbox.path(folder))["process_list"];
        assert_has(processes, json!([{"exit_status": status, "signal": signal}]));
        let text = stdout(&succeed(command(&sandbox, "report").arg(folder)));
        assert!(text.starts_with(&format!("The {cause}")), "{text}");
        for variants in [format!("a=good b={folder}"), format!("a={folder} b=good")] {
            assert_ends(
                &mut command(&sandbox, &format!("compare {variants} --fail-above 5")),
                2,
                cause,
            );
            let result = json_of(&mut command(&sandbox, &format!("compare {variants}")));
            assert_has(&result["gaps"]["b"], json!({"ratio": null, "verdict": "unknown"}));
        }
        assert_ends(
            &mut command(&sandbox, &format!("portability a@x=good b@x={folder}")),
            2,
            cause,
        );
    }
    assert_ends(
        &mut command(&sandbox, "project failed --from A100 --to H100"),
        2,
        "exited with status 1",
    );
}

#[test]
fn the_table_of_a_failed_run_is_never_judged() {
    let sandbox = with_steps();
    for (name, arguments) in [("good", "20 1000"), ("failed", "20 1000 fail")] {
        run(&mut preloaded_steps(&sandbox, name, arguments));
        succeed(&mut command(&sandbox, &format!("report {name} -o {name}.csv")));
    }
    succeed(&mut command(&sandbox, "report failed.csv -o again.csv"));
    succeed(&mut command(&sandbox, "compare a=good.csv b=good.csv --fail-above 5"));
    for table in ["failed.csv", "again.csv"] {
        let mut gate = command(&sandbox, &format!("compare a=good.csv b={table} --fail-above 5"));
        assert_ends(&mut gate, 2, "exited with status 1");
    }
}

#[test]
fn a_time_window_is_no_measure_of_speed() {
    let sandbox = with_steps();
    succeed(&mut preloaded_steps(&sandbox, "a", "100 10000"));
    succeed(&mut preloaded_steps(&sandbox, "b", "100 40000"));
    let compare = |options| command(&sandbox, &format!("compare a=a b=b {options}"));
    assert_ends(&mut compare("--fail-above 5 --until 800ms"), 2, "`--until` stops a early");
    assert_ends(
        &mut compare("--fail-above 5 --region solve --until 800ms"),
        2,
        "`--until` stops a early",
    );
    assert_ends(&mut compare("--fail-kernel-above 5 --since 800ms"), 2, "holds different work");
    assert_ends(&mut compare("--fail-above 5 --until 1h"), 1, "b fails the gate");
    assert_ends(&mut compare("--fail-above 5 --region solve"), 1, "b fails the gate");
    assert_eq!(json_of(&mut compare("--until 800ms"))["gaps"]["b"]["ratio"], json!(null));
}

#[test]
fn dropped_events_spoil_a_region_and_the_kernels_but_not_the_whole_run() {
    let sandbox = Sandbox::default();
    for (folder, dropped) in [("a", 0), ("b", 7)] {
        let mut trace = crate::made_up::Trace::default();
        trace.kernel("step", [10, 90]);
        trace.region("solve", [0, 100]);
        trace.dropped = dropped;
        trace.save(&sandbox.path(folder));
    }
    let compare = |options| command(&sandbox, &format!("compare a=a b=b {options}"));
    assert_ends(&mut compare("--fail-above 5 --region solve"), 2, "7 events were dropped");
    assert_ends(&mut compare("--fail-kernel-above 5"), 2, "7 events were dropped");
    succeed(&mut compare("--fail-above 5"));
}

fn kernel_gate(sandbox: &Sandbox, old: &str, new: &str) -> std::process::Command {
    let mut command = compare_tables(sandbox, TIMES, &[("old", old), ("new", new)]);
    command.args(["--fail-above", "5", "--fail-kernel-above", "20"]);
    command
}

#[test]
fn a_hot_kernel_cannot_hide_behind_the_whole_time() {
    let sandbox = Sandbox::default();
    let old = "flux,9,1000\nsolve,5,9000\nhalo,2,10";
    assert_ends(
        &mut kernel_gate(&sandbox, old, "flux,9,3000\nsolve,5,7000\nhalo,2,10"),
        1,
        "`flux` is 200% above old's",
    );
    let result = json_of(&mut kernel_gate(&sandbox, old, "flux,9,1200\nsolve,5,8800\nhalo,2,30"));
    assert_eq!(result["gate"], json!({"outcome": "passed", "reasons": []}));
}

#[test]
fn small_kernels_cannot_hide_one_by_one() {
    let table = |small_ns, large_ns| {
        let small = (0..50).map(|number| format!("\npart{number}x,{},{small_ns}", number + 2));
        format!("solve,1,{large_ns}{}", small.collect::<String>())
    };
    assert_ends(
        &mut kernel_gate(&Sandbox::default(), &table(10, 9500), &table(30, 8500)),
        1,
        "small and unpartnered kernels (50) is 200%",
    );
}

#[test]
fn a_kernel_with_no_partner_does_not_slip_through() {
    let sandbox = Sandbox::default();
    let (two, three) = ("flux,9,1000\nsolve,5,9000", "flux,9,1000\nsolve,5,6000\nrepack,700,3000");
    assert_ends(
        &mut kernel_gate(&sandbox, two, three),
        2,
        "`repack` takes 3.00 µs in new and has no partner in old",
    );
    let fewer = "flux,9,1000\nsolve,5,6000";
    assert_ends(&mut kernel_gate(&sandbox, three, fewer), 2, "has no partner in new");

    std::fs::write(sandbox.path("removed.csv"), "old,new\nrepack,\n").unwrap();
    succeed(kernel_gate(&sandbox, three, fewer).args(["--map", "removed.csv"]));
    std::fs::write(sandbox.path("added.csv"), "old,new\n,repack\n").unwrap();
    assert_ends(
        kernel_gate(&sandbox, two, three).args(["--map", "added.csv"]),
        1,
        "is 3.00 µs, and old has none",
    );
}

#[test]
fn of_many_reasons_the_failures_are_shown_first_and_the_rest_counted() {
    let rows = |noisy_ns: u64, steady_ns: u64| {
        let noisy =
            ["ant", "bee", "cat", "dog", "elk"].map(|name| format!("{name},1,{noisy_ns}\n"));
        format!("{}steady,1,{steady_ns}", noisy.concat())
    };
    let tables = [rows(1000, 500), rows(1400, 501), rows(4000, 1000), rows(6300, 1001)];
    let runs = Vec::from_iter(
        ["old", "old", "new", "new"].into_iter().zip(tables.iter().map(String::as_str)),
    );
    let sandbox = Sandbox::default();
    let output = run(compare_tables(&sandbox, TIMES, &runs).args(["--fail-kernel-above", "5"]));
    let errors = stderr(&output);
    assert_eq!(output.status.code(), Some(1));
    assert!(errors.starts_with("gpucollect: new fails the gate: `steady`"), "{errors}");
    assert!(errors.ends_with("3 more checks did not pass; `--format json` has all\n"), "{errors}");
}
