//! The figures that a report estimates: bandwidth without counters, and the collector's share.

use std::process::Command;

use harness::compiler::*;
use harness::*;

const ELEMENTS: u64 = 1 << 20;

fn traced_stream(sandbox: &Sandbox, compiler: &str, model: &str, options: &[&str]) -> Value {
    let source = format!("examples/stream/{model}.c");
    let mut stream = Command::new(sandbox.compile(compiler, &source, "stream", options));
    stream
        .env("OCL_ICD_VENDORS", "/etc/OpenCL/vendors/pocl.icd")
        .env("POCL_CACHE_DIR", sandbox.path("pocl"));
    sandbox.trace(stream.args([&ELEMENTS.to_string(), "3"]), "run")
}

fn named<'a>(report: &'a Value, function: &str) -> &'a Value {
    let mut kernels = report["kernels"].as_array().unwrap().iter();
    kernels
        .find(|it| it["name"].as_str().unwrap().split([':', '_']).next() == Some(function))
        .unwrap()
}

#[test]
fn the_stream_kernels_have_the_bytes_that_the_benchmark_counts() {
    let cases = [
        (LLVM_OFFLOAD, "openmp", &["-lm"][..]),
        (GCC_OPENMP, "openmp", &["-lm"]),
        (GCC_OPENACC, "openacc", &["-lm"]),
        ("gcc -O2", "opencl", &["-lm", "-lOpenCL"]),
    ];
    for (compiler, model, options) in cases {
        let report = traced_stream(&Sandbox::default(), compiler, model, options);
        for (name, arrays) in [("copy", 2), ("mul", 2), ("add", 3), ("triad", 3), ("dot", 2)] {
            let bytes = number(&named(&report, name)["array_bytes"][0]);
            // OpenACC maps `n` too, and `dot` has its sums.
            let more = bytes - (arrays * 8 * ELEMENTS) as f64;
            assert!(
                (0.0..=if name == "dot" { 8192.0 } else { 4.0 }).contains(&more),
                "{compiler}: {name} {bytes}"
            );
        }
    }
}

#[test]
fn a_section_that_is_unmapped_leaves_the_size_of_its_array() {
    for compiler in [LLVM_OFFLOAD, GCC_OPENMP] {
        let sandbox = Sandbox::default();
        let program = sandbox.compile(compiler, "tests/programs/footprint_section.c", "app", &[]);
        let report = sandbox.trace(&mut Command::new(program), "run");
        assert_eq!(report["kernels"][0]["array_bytes"][0], 8 * ELEMENTS, "{compiler}");
    }
}

fn traced_sizes(sandbox: &Sandbox) -> Value {
    let program = sandbox.compile(LLVM_OFFLOAD, "tests/programs/footprints.c", "app", &[]);
    sandbox.trace(&mut Command::new(program), "run")
}

#[test]
fn an_estimate_stands_beside_the_peak_and_is_absent_where_the_arrays_are_not_known() {
    let sandbox = Sandbox::default();
    let report = traced_sizes(&sandbox);
    let steady = named(&report, "steady");
    let estimate = &steady["bandwidth_estimate"];
    assert_has(estimate, json!({"bytes": 8 * ELEMENTS, "gpu": null, "share_of_peak": null}));
    let rate = 8e9 * ELEMENTS as f64 / number(&steady["median_ns"]);
    assert!((number(&estimate["bytes_per_second"]) / rate - 1.0).abs() < 1e-9);
    for name in ["coarsening", "unmapped", "tiny"] {
        assert_eq!(named(&report, name)["bandwidth_estimate"], Value::Null, "{name}");
    }

    let mut command = gpucollect();
    let text = stdout(&succeed(command.args(["report", "--gpu", "V100"]).arg(sandbox.path("run"))));
    let table = text.split("Estimated bandwidth").nth(1).unwrap();
    assert!(table.contains("8.00 MiB") && table.contains("897 GB/s"), "{text}");
}

#[test]
fn the_collectors_share_follows_the_events_and_is_not_host_code() {
    let report = traced_sizes(&Sandbox::default());
    let time = report["time"].as_object().unwrap();
    let least_ns = 125.0 * number(&report["totals"]["launches"]);
    assert!((least_ns..least_ns + 5000.0).contains(&number(&time["collector_ns"])), "{time:?}");
    assert_eq!(
        Some(time.values().filter_map(Value::as_u64).sum()),
        report["totals"]["wall_ns"].as_u64()
    );

    let earlier = harness::report(repository().join("tests/fixtures/golden/v2-capped.gputrace"));
    assert_eq!(earlier["time"].get("collector_ns"), Some(&Value::Null));
}
