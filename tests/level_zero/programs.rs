//! The examples, and a SYCL program on DPC++'s real Level Zero adapters.

use std::process::Command;

use harness::*;

use crate::machine::*;

/// Runs the example with its kernels compiled for the host, so that its result can be checked.
fn trace_example(machine: &Machine, program: &str, arguments: [&str; 2]) -> (String, Value) {
    let (sandbox, examples) = (&machine.sandbox, repository().join("examples"));
    let kernels =
        format!("-DKERNELS=\"{}\"", examples.join(program).join("level-zero.cl").display());
    let source = "tests/standins/level_zero/kernels_on_host.c";
    let on_host =
        sandbox.compile("gcc -O1 -shared -fPIC", source, &format!("{program}.so"), &[&kernels]);
    let name = format!("{program}-level-zero");
    let folder = format!("BUILD={}", sandbox.path("build").display());
    let compiler = format!("CC=gcc -Wl,--no-as-needed {}", on_host.display());
    succeed(Command::new("make").current_dir(examples).args([&folder, &compiler, &name]));
    let command = || {
        let mut command = machine.command(sandbox.path("build").join(&name));
        command.args(arguments);
        command
    };
    (stdout(&succeed(&mut command())), sandbox.trace(&mut command(), program))
}

#[test]
#[ignore = "needs scripts/test --all"]
fn the_examples_compute_their_results_and_each_step_is_recorded() {
    let machine = Machine::with_current_loader();
    let (output, report) = trace_example(&machine, "stream", ["1000", "3"]);
    assert_eq!(output, "stream: 1000 elements, 3 repeats: correct\n");
    assert_has(
        &report,
        json!({"totals": {"launches": 15}, "transfers": {"h2d": {"count": 3, "bytes": 24_000}}}),
    );

    let (output, report) = trace_example(&machine, "jacobi", ["40", "6"]);
    let on_host = machine.sandbox.compile("gcc", "examples/jacobi/host.c", "jacobi-host", &["-lm"]);
    assert_eq!(output, stdout(&succeed(Command::new(on_host).args(["40", "6"]))));
    assert_has(
        kernel(&report, "sweep"),
        json!({"launches": 6, "geometries": [{"gangs": 6, "vector": 256}]}),
    );

    let mut port = machine.command(machine.sandbox.path("build/jacobi-level-zero"));
    port.args(["40", "6"]);
    for (steps, agree) in [("6", true), ("7", false)] {
        let result = verify([&reference_jacobi(&machine.sandbox, ["40", steps]), &port]);
        assert_has(&result, json!({"agree": agree, "compared": {"launches": 0}}));
    }
}

/// The first adapter signals ordinary events and the second counter-based ones.
#[test]
#[ignore = "needs scripts/test --all"]
fn sycl_kernels_have_their_model_line_and_device_time_on_both_adapters() {
    let machine = Machine::with_current_loader();
    let source = "tests/programs/level_zero/sycl.cpp";
    let compiler = format!("{} -fsycl -O1 -g", tool("sycl/bin/icpx").display());
    let search_path = format!("-Wl,-rpath,{}", tool("sycl/lib").display());
    let program = machine.sandbox.compile(&compiler, source, "sycl", &[&search_path]);
    for adapter in ["0", "1"] {
        let mut command = machine.command(&program);
        command
            .env("SYCL_UR_USE_LEVEL_ZERO_V2", adapter)
            .env("ONEAPI_DEVICE_SELECTOR", "level_zero:*");
        let report = machine.sandbox.trace(&mut command, adapter);
        assert_has(
            &report["kernels"],
            json!([{"name": "solver::triad<float>", "model": "sycl", "line": tagged_line(source, "triad"),
                    "timing": "device", "launches": 5, "geometries": [{"gangs": 64, "vector": 64}]}]),
        );
        assert!(report["kernels"][0]["min_ns"].as_u64().unwrap() >= 64_000);
        let upload = row(&report["variables"], "line", tagged_line(source, "upload"));
        assert_has(upload, json!({"direction": "h2d", "bytes": 16_384}));
    }

    for (setting, fault) in [
        (("ZE_ENABLE_TRACING_LAYER", "1"), None),
        (("ZE_ENABLE_TRACING_LAYER", "0"), Some("turns the tracing layer off")),
        (("GPUCOLLECT_BACKENDS", "sycl"), Some("every back end that SYCL runs on")),
    ] {
        let diagnosis = json_of(gpucollect().arg("doctor").arg(&program).envs([setting]));
        let worst = &diagnosis["checks"][0];
        assert_eq!(worst["status"] == "problem", fault.is_some(), "{worst}");
        assert!(worst["message"].as_str().unwrap().contains(fault.unwrap_or_default()), "{worst}");
    }
}
