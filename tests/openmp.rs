//! OpenMP on the real LLVM and GCC runtimes, and on a stand-in for those that need a GPU.

use std::path::PathBuf;
use std::process::Command;

use harness::compiler::*;
use harness::*;

const KNOWN: &str = "tests/programs/openmp/known.c";
const HOST: &str = "tests/programs/openmp/host.c";
const MODULE: &str = "tests/programs/openmp/module.c";
const TOOL: &str = "tests/programs/openmp/other_tool.c";

fn trace(compiler: &str, source: &str, environment: &[(&str, &str)]) -> Value {
    let sandbox = Sandbox::default();
    let program = sandbox.compile(compiler, source, "app", &[]);
    sandbox.trace(Command::new(program).envs(environment.iter().copied()), "run")
}

#[test]
fn llvm_launches_have_their_name_line_clauses_and_trip_count() {
    let report = trace(LLVM_OFFLOAD, KNOWN, &[]);
    assert_has(
        &report,
        json!({"complete": true, "dropped": 0, "processes": 1, "totals": {"launches": 10}}),
    );
    assert_has(
        kernel(&report, "axpy"),
        json!({"model": "openmp", "launches": 7, "line": tagged_line(KNOWN, "axpy"), "timing": "host",
               "placement": "device", "trip_count": 1000, "file": repository().join(KNOWN),
               "geometries": [{"gangs": 4, "workers": null, "vector": 32, "launches": 7}]}),
    );
    for tag in ["first", "second"] {
        assert_has(
            row(&report["kernels"], "line", tagged_line(KNOWN, tag)),
            json!({"launches": 1}),
        );
    }
}

#[test]
fn llvm_transfers_have_their_bytes_variable_and_line() {
    let report = trace(LLVM_OFFLOAD, KNOWN, &[]);
    assert_has(
        &report["transfers"],
        json!({"h2d": {"count": 2, "bytes": 16_000}, "d2h": {"count": 2, "bytes": 8080}, "d2d": {"count": 0}}),
    );
    assert_has(
        row(&report["variables"], "name", "x"),
        json!({"line": tagged_line(KNOWN, "data"), "bytes": 8000}),
    );
    assert_has(
        row(&report["variables"], "line", tagged_line(KNOWN, "update")),
        json!({"name": "y", "bytes": 80}),
    );
    assert_has(&report["allocations"], json!({"count": 2, "releases": 2, "peak_bytes": 16_000}));
}

#[test]
fn a_stripped_llvm_binary_keeps_its_names_and_lines() {
    let report = trace(&format!("{LLVM_OFFLOAD} -g0 -s"), KNOWN, &[]);
    assert_has(
        kernel(&report, "axpy"),
        json!({"launches": 7, "file": null, "line": tagged_line(KNOWN, "axpy")}),
    );
    assert_eq!(report["transfers"]["h2d"]["bytes"], 16_000);
}

#[test]
fn deferred_regions_on_two_devices_are_told_apart() {
    let report = trace(LLVM_OFFLOAD, "tests/programs/openmp/devices.c", &[]);
    assert_has(kernel(&report, "main"), json!({"launches": 2, "asynchronous_launches": 2}));
    assert_has(
        &report["devices"],
        json!([{"ordinal": 0, "launches": 1}, {"ordinal": 1, "launches": 1}]),
    );
    // This device copies to its peer through the host.
    assert_has(
        &report["transfers"],
        json!({"h2d": {"bytes": 64}, "d2h": {"bytes": 2 * 1024 + 64}}),
    );
}

#[test]
fn an_llvm_fallback_is_marked_and_timed_where_its_end_can_be_seen() {
    let report = trace(LLVM_OFFLOAD, KNOWN, &[("OMP_TARGET_OFFLOAD", "disabled")]);
    let axpy = kernel(&report, "axpy");
    assert_has(axpy, json!({"launches": 7, "placement": "host_fallback"}));
    assert!(axpy["total_ns"].as_u64().unwrap() > 0);
    let serial = row(&report["kernels"], "line", tagged_line(KNOWN, "second"));
    assert_has(serial, json!({"launches": 1, "placement": "host_fallback", "total_ns": null}));
}

#[test]
fn gcc_target_regions_are_marked_as_fallbacks_and_their_transfers_unobserved() {
    for compiler in [GCC_OPENMP, GCC_OPENMP_NVPTX] {
        let report = trace(compiler, KNOWN, &[]);
        assert_has(
            &report,
            json!({"totals": {"launches": 10}, "transfers": {"h2d": {"count": null, "bytes": null}}}),
        );
        assert_has(
            kernel(&report, "axpy"),
            json!({"model": "openmp", "launches": 7, "line": tagged_line(KNOWN, "axpy"),
                   "placement": "host_fallback", "geometries": [{"gangs": 4, "vector": 32}]}),
        );
    }
}

#[test]
fn outermost_host_regions_are_the_kernels_of_a_plain_build() {
    let gcc_on_llvm = "gcc -O2 -g -fopenmp -foffload=disable -L/usr/lib/llvm-19/lib -Wl,-rpath,/usr/lib/llvm-19/lib,--no-as-needed -lomp";
    for compiler in [GCC_OPENMP, LLVM_HOST, gcc_on_llvm] {
        let report = trace(compiler, HOST, &[]);
        assert_eq!(report["totals"]["launches"], 6, "{compiler}");
        assert_has(
            kernel(&report, "fill"),
            json!({"launches": 5, "placement": "host", "line": tagged_line(HOST, "fill"),
                   "geometries": [{"gangs": null, "vector": 3}]}),
        );
    }
}

#[test]
fn a_runtime_that_python_loads_late_and_locally_is_traced() {
    for (compiler, model) in
        [(LLVM_OFFLOAD, "openmp"), (GCC_OPENMP, "openmp"), (GCC_OPENACC, "openacc")]
    {
        let sandbox = Sandbox::default();
        let module = sandbox.compile(
            &format!("{compiler} -DOFFLOAD -shared -fPIC"),
            MODULE,
            "module.so",
            &[],
        );
        let report = sandbox.trace(&mut python(&[module]), "run");
        assert_has(kernel(&report, "work"), json!({"launches": 1, "model": model}));
    }
}

#[test]
fn two_modules_each_keep_their_own_runtime() {
    let sandbox = Sandbox::default();
    let modules = [(LLVM_HOST, "llvm.so"), (GCC_OPENMP, "gcc.so")].map(|(compiler, name)| {
        sandbox.compile(&format!("{compiler} -shared -fPIC"), MODULE, name, &[])
    });
    assert_eq!(sandbox.trace(&mut python(&modules), "run")["totals"]["launches"], 2);
}

fn python(modules: &[PathBuf]) -> Command {
    let script =
        "import ctypes, sys\nfor path in sys.argv[1:]: assert ctypes.CDLL(path).work() == 3";
    let mut python = Command::new("/usr/bin/python3");
    python.args(["-c", script]).args(modules);
    python
}

#[test]
fn another_ompt_tool_sees_what_it_would_without_us() {
    let sandbox = Sandbox::default();
    let tool = sandbox.compile("clang-19 -shared -fPIC", TOOL, "tool.so", &[]);
    let mut command = Command::new(sandbox.compile(LLVM_OFFLOAD, KNOWN, "app", &[]));
    // Whether the runtime finds libomp by itself depends on the packages; we must not change that.
    for variable in ["OMP_TOOL_LIBRARIES", "LD_PRELOAD"] {
        let alone = succeed(Command::new(command.get_program()).env(variable, &tool));
        let tools = std::env::join_paths([collector(), tool.clone()]).unwrap();
        let mut traced = sandbox.preloaded(command.get_program(), variable);
        assert_eq!(stdout(&succeed(traced.env(variable, tools))), stdout(&alone));
    }
    command.env("LD_LIBRARY_PATH", "/usr/lib/llvm-19/lib");
    let report = sandbox
        .trace(command.env("OMP_TOOL_LIBRARIES", format!("/no/such.so:{}", tool.display())), "run");
    assert_has(&report, json!({"totals": {"launches": 10}, "transfers": {"h2d": {"count": 2}}}));
    assert!(
        stdout(&succeed(&mut command))
            .contains("9 regions, 9 from the program, 9 launches, 2 uploads")
    );
}

#[test]
fn without_ompt_launches_are_still_recorded_and_we_say_why_transfers_are_not() {
    let sandbox = Sandbox::default();
    let linked_tool = format!("{LLVM_OFFLOAD} {}", repository().join(TOOL).display());
    for (run, compiler, setting, reason) in [
        ("a", LLVM_OFFLOAD, "disabled", "OMP_TOOL=disabled"),
        ("b", &linked_tool, "enabled", "linked into the program"),
    ] {
        let program = sandbox.compile(compiler, KNOWN, "app", &[]);
        let output = succeed(sandbox.preloaded(program, run).env("OMP_TOOL", setting));
        assert!(stderr(&output).contains(reason), "{}", stderr(&output));
        assert_has(
            &report(sandbox.path(run)),
            json!({"totals": {"launches": 9}, "transfers": {"h2d": {"bytes": null}}}),
        );
    }
}

#[test]
fn a_device_trace_gives_device_times_and_a_bad_one_leaves_the_hosts() {
    let sandbox = Sandbox::default();
    let runtime = sandbox.compile("clang-19 -g", "tests/standins/ompt/runtime.c", "runtime", &[]);
    let report_of = |way| {
        succeed(sandbox.preloaded(&runtime, way).arg(way));
        let report = report(sandbox.path(way));
        assert_has(
            &report,
            json!({"dropped": 0, "totals": {"launches": 3}, "transfers": {"h2d": {"bytes": 4096}}}),
        );
        report
    };
    let traced = report_of("traced");
    assert_has(
        kernel(&traced, "main"),
        json!({"timing": "device", "geometries": [{"gangs": 12, "requested": {"gangs": 16}}]}),
    );
    assert!(kernel(&traced, "main")["total_ns"].as_u64().unwrap().abs_diff(2_100_000) < 10);
    assert!(traced["transfers"]["h2d"]["total_ns"].as_u64().unwrap().abs_diff(90_000) < 10);
    for way in ["wrong", "hang"] {
        assert_has(
            kernel(&report_of(way), "main"),
            json!({"timing": "host", "enqueue_only": true}),
        );
    }
    for way in ["untraced", "old"] {
        let report = report_of(way);
        assert_has(
            kernel(&report, "main"),
            json!({"timing": "host", "enqueue_only": false, "geometries": [{"gangs": 16}]}),
        );
        assert!(report["totals"]["kernel_ns"].as_u64().unwrap() >= 6_000_000);
    }
}

#[test]
fn launches_keep_their_own_numbers_when_they_repeat_and_when_shapes_run_out() {
    use gpucollect_format::{definition::Definition, event::Event, shape::MOST_SHAPES};
    let sandbox = Sandbox::default();
    let program =
        sandbox.compile(compiler::LLVM_OFFLOAD, "tests/programs/openmp/shapes.c", "app", &[]);
    succeed(&mut sandbox.preloaded(program, "run"));
    let trace = &sandbox.traces("run")[0];
    let mut counts = std::collections::HashMap::new();
    for event in events(trace) {
        if let Event::Launch(launch) = event {
            *counts.entry((launch.thread, launch.trip_count)).or_insert(0) += 1;
        }
    }
    assert!(counts.len() == 2400 && counts.values().all(|&count| count == 40));
    let shapes = definitions_in(trace).into_iter().filter(|it| matches!(it, Definition::Shape(_)));
    assert!((1000..=MOST_SHAPES as usize).contains(&shapes.count()));
}
