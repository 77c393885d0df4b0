//! What a Level Zero program's trace holds, and that the program cannot tell.

use gpucollect_format::event::Event;
use harness::*;

use crate::machine::*;

#[track_caller]
fn assert_kernels(report: &Value, expected: &[(&str, u64, u64)]) {
    assert_eq!(
        report["kernels"].as_array().unwrap().len(),
        expected.len(),
        "{:#}",
        report["kernels"]
    );
    for (name, launches, microseconds) in expected {
        let expected =
            json!({"timing": "device", "launches": launches, "total_ns": microseconds * 1000});
        assert_has(row(&report["kernels"], "name", *name), expected);
    }
}

/// How many launches and transfers have times, and how many have none.
fn timed_and_untimed(machine: &Machine, run: &str) -> (usize, usize) {
    let untimed =
        events(&machine.sandbox.traces(run)[0]).into_iter().filter_map(|event| match event {
            Event::Launch(launch) => Some(launch.untimed),
            Event::Transfer(transfer) => Some(transfer.untimed),
            _ => None,
        });
    let (untimed, timed): (Vec<_>, Vec<_>) = untimed.partition(|&untimed| untimed);
    (timed.len(), untimed.len())
}

#[test]
#[ignore = "needs scripts/test --all"]
fn immediate_launches_copies_and_devices_are_exact() {
    with_each_loader(|machine, version| {
        let report = machine.sandbox.trace(&mut machine.scenario("immediate"), version);
        assert_has(
            &report,
            json!({"dropped": 0, "runtimes": [{"name": "Level Zero loader", "version": version}]}),
        );
        assert_kernels(
            &report,
            &[
                ("scale", 600, 600 * 20),
                ("cooperative", 1, 7),
                ("indirect", 1, 3),
                ("solver::triad<float>", 1, 9),
            ],
        );
        assert_has(
            kernel(&report, "scale"),
            json!({"model": "level_zero", "simd_width": 32, "shared_bytes": 2048, "private_bytes": 96,
                   "geometries": [{"gangs": 20, "vector": 64, "grid": [5, 2, 2], "block": [32, 2, 1]}]}),
        );
        assert_has(
            kernel(&report, "indirect"),
            json!({"geometries": [{"gangs": null, "vector": 64}]}),
        );
        assert_eq!(kernel(&report, "triad")["model"], "sycl");
        assert_has(
            &report["transfers"],
            json!({"h2d": {"count": 2, "bytes": (1 << 20) + 2048, "total_ns": 102_600, "timing": "device"},
                   "d2h": {"count": 1, "bytes": 3072}, "d2d": {"count": 2, "bytes": 4096 + 10_240},
                   "peer": {"count": 1, "bytes": 10_240}, "h2h": {"count": 1, "bytes": 1024},
                   "fill": {"count": 1, "bytes": 5120}}),
        );
        assert_has(
            &report["allocations"],
            json!({"count": 4, "bytes": (3 << 20) + 8192, "releases": 1}),
        );
        assert_has(
            row(&report["calls"], "name", "zeModuleCreate"),
            json!({"kind": "compile", "count": 1}),
        );
        assert_has(
            row(&report["devices"], "uuid", format!("ab02{}", "0".repeat(28))),
            json!({"name": "Stand-in Xe", "vendor": "intel", "compute_units": 56, "clock_mhz": 1600,
                   "memory_bytes": 48u64 << 30, "launches": 1}),
        );
        assert_eq!(assert_launches_follow_their_calls(&machine.sandbox.traces(version)[0]), 603);
    });
}

#[test]
#[ignore = "needs scripts/test --all"]
fn the_programs_own_events_behave_as_before_and_still_give_times() {
    with_each_loader(|machine, version| {
        let report = machine.sandbox.trace(&mut machine.scenario("own-events"), version);
        let bracketed_ns = kernel(&report, "bracketed")["total_ns"].as_u64().unwrap();
        assert!(bracketed_ns >= 200_000, "{bracketed_ns}");
        for (name, launches, microseconds) in
            [("timed", 1, 30), ("reused", 10, 55), ("reset_on_device", 10, 55), ("destroyed", 1, 4)]
        {
            assert_has(
                kernel(&report, name),
                json!({"launches": launches, "total_ns": microseconds * 1000}),
            );
        }
    });
}

#[test]
#[ignore = "needs scripts/test --all"]
fn each_run_of_a_list_counts_with_its_own_times_even_back_to_back() {
    with_each_loader(|machine, version| {
        let report = machine.sandbox.trace(&mut machine.scenario("executed-again"), version);
        assert_kernels(
            &report,
            &[
                ("scale", 100, 300),
                ("with_event", 100, 500),
                ("reset_in_list", 10, 70),
                ("after_reset", 1, 2),
            ],
        );
        // One queue runs them one after another, so a time that was read twice would overlap.
        let device = &report["devices"][0];
        let busy_ns = device["kernel_busy_ns"].as_u64().unwrap();
        assert!(busy_ns > 850_000, "{device:#}");
        assert_eq!(assert_launches_follow_their_calls(&machine.sandbox.traces(version)[0]), 211);
    });
}

#[test]
#[ignore = "needs scripts/test --all"]
fn work_that_cannot_be_timed_is_counted_with_no_time() {
    let machine = Machine::with_current_loader();
    let run = machine.sandbox.trace_with_warnings(&mut machine.scenario("untimable"), "events");
    assert_one_warning(&run.warnings, "events without timestamps");
    assert_has(
        &run.report,
        json!({"totals": {"launches": 1}, "transfers": {"h2d": {"count": 3, "bytes": 3 << 20}}}),
    );
    assert_eq!(timed_and_untimed(&machine, "events"), (1, 3));

    let mut no_pools = machine.scenario("launches 5");
    let run =
        machine.sandbox.trace_with_warnings(no_pools.env("STANDIN_SMALL_POOLS", "1"), "pools");
    assert_one_warning(&run.warnings, "gives no timestamp events");
    assert_eq!(timed_and_untimed(&machine, "pools"), (0, 5));
}

#[test]
#[ignore = "needs scripts/test --all"]
fn nothing_of_ours_outlives_a_context() {
    with_each_loader(|machine, version| {
        assert_kernels(
            &machine
                .sandbox
                .trace(machine.scenario("tidy").env("STANDIN_FORBIDS_LEAKS", "1"), version),
            &[("scale", 2, 2)],
        );
    });
}

#[test]
#[ignore = "needs scripts/test --all"]
fn threads_a_fork_an_early_exit_and_a_kill_neither_hang_nor_lose_finished_work() {
    let machine = Machine::with_current_loader();
    let report = machine.sandbox.trace(&mut machine.scenario("threads"), "threads");
    assert_kernels(&report, &[("scale", 4000, 4000)]);
    let report = machine.sandbox.trace(&mut machine.scenario("many-threads 64 19200"), "many");
    assert_kernels(&report, &[("scale", 19_200, 19_200)]);

    let report = machine.sandbox.trace(&mut machine.scenario("unfinished"), "exit");
    assert_has(kernel(&report, "scale"), json!({"total_ns": 6000}));
    assert_eq!(timed_and_untimed(&machine, "exit"), (1, 1));

    let report = machine.sandbox.kill_after_launches(&mut machine.scenario("killed"), "killed", 1);
    assert_kernels(&report, &[("scale", 1, 6)]);

    let mut killed = machine.scenario("killed-after-wait");
    assert!(!machine.sandbox.preload(&mut killed, "waited").status().unwrap().success());
    assert_kernels(
        &harness::report(machine.sandbox.path("waited")),
        &[("alone", 1, 3), ("scale", 1, 6)],
    );
}

#[test]
#[ignore = "needs scripts/test --all"]
fn a_child_that_is_forked_while_threads_come_and_go_can_exit() {
    let machine = Machine::with_current_loader();
    machine.sandbox.trace(&mut machine.scenario("forks"), "run");
}

#[test]
#[ignore = "needs scripts/test --all"]
fn a_layer_that_the_user_switched_off_stays_off_and_is_named() {
    let machine = Machine::with_current_loader();
    let mut command = machine.scenario("launches 5");
    let run =
        machine.sandbox.trace_with_warnings(command.env("ZE_ENABLE_TRACING_LAYER", "0"), "run");
    assert_one_warning(&run.warnings, "ZE_ENABLE_TRACING_LAYER");

    let mut disabled = machine.scenario("launches 5");
    succeed(machine.sandbox.preload(disabled.env("GPUCOLLECT_BACKENDS", "cuda"), "disabled"));
    assert!(!machine.sandbox.path("disabled").exists());
}

#[test]
#[ignore = "needs scripts/test --all"]
fn a_program_that_opens_the_loader_itself_is_recorded() {
    let machine = Machine::with_newest_loader();
    let program =
        machine.sandbox.compile("gcc", "tests/programs/level_zero/opened.c", "opened", &[]);
    assert_kernels(
        &machine.sandbox.trace(&mut machine.command(program), "run"),
        &[("scale", 5, 15)],
    );
}

/// Runs `check` with the functions of the loader, and then with those that the driver hands out.
fn with_each_route(scenario: &str, check: impl Fn(&Machine, &mut std::process::Command, &str)) {
    let machine = Machine::with_newest_loader();
    check(&machine, &mut machine.scenario(scenario), "loader");
    check(&machine, machine.scenario(scenario).env("STANDIN_EXTENSIONS", "1"), "driver");
}

#[test]
#[ignore = "needs scripts/test --all"]
fn the_functions_with_parameters_are_recorded_like_those_without() {
    with_each_route("with-parameters", |machine, command, run| {
        let report = machine.sandbox.trace(command, run);
        assert_kernels(&report, &[("scale", 3, 15), ("with_arguments", 1, 6)]);
        let geometries = json!([{"grid": [3, 2, 1], "block": [8, 4, 2]}]);
        assert_has(&kernel(&report, "with_arguments")["geometries"], geometries);
        assert_has(
            &report["transfers"],
            json!({"fill": {"count": 1, "bytes": 2048, "total_ns": 200},
                   "d2h": {"count": 1, "bytes": 4096, "total_ns": 400}}),
        );
    });
}

#[test]
#[ignore = "needs scripts/test --all"]
fn a_graph_counts_each_time_that_it_runs_and_not_when_it_is_captured() {
    with_each_route("graph", |machine, command, name| {
        let run = machine.sandbox.trace_with_warnings(command, name);
        assert_one_warning(&run.warnings, "graphs is counted, but has no times");
        assert_has(kernel(&run.report, "in_graph"), json!({"launches": 5, "graph_launches": 5}));
        assert_has(kernel(&run.report, "scale"), json!({"launches": 2, "total_ns": 10_000}));
        assert_has(&run.report["transfers"]["h2d"], json!({"count": 5, "bytes": 5 * 4096}));
        assert_eq!(timed_and_untimed(machine, name), (2, 10));
    });
}

#[test]
#[ignore = "needs scripts/test --all"]
fn a_kernel_that_outlasts_two_turns_of_the_timer_keeps_its_time() {
    let machine = Machine::with_current_loader();
    let mut command = machine.scenario("long");
    succeed(machine.sandbox.preload(command.env("STANDIN_NARROW_TIMER", "1"), "run"));
    let report = report(machine.sandbox.path("run"));
    assert_kernels(&report, &[("long", 1, 3_500_000), ("scale", 1, 5)]);
    assert_eq!(report["devices"][0]["kernel_busy_ns"], 3_500_005_000u64, "they must not overlap");
}
