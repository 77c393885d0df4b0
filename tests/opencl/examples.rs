//! The examples give one answer in every model, with the kernels that the other models have.

use std::path::PathBuf;
use std::process::Command;

use harness::{Sandbox, Value, kernel, report, repository, stdout, succeed};

use crate::programs::{on_intel, on_pocl};

fn check(model: &str, on_runtime: fn(PathBuf) -> Command) {
    let sandbox = Sandbox::default();
    let run = |program: &str, arguments: [&str; 2]| -> (String, Value) {
        let name = format!("{program}-{model}");
        let mut make = Command::new("make");
        make.current_dir(repository().join("examples")).args([&name, "OPTIMISE=-O1"]);
        succeed(make.arg(format!("BUILD={}", sandbox.path("build").display())));
        let mut command = on_runtime(sandbox.path("build").join(name));
        command
            .env("LD_PRELOAD", harness::collector())
            .env("GPUCOLLECT_OUTPUT", sandbox.path(program));
        (stdout(&succeed(command.args(arguments))), report(sandbox.path(program)))
    };
    let cases = [
        (run("stream", ["1001", "5"]), "correct", &["copy", "mul", "add", "triad", "dot"][..]),
        (
            run("jacobi", ["128", "5"]),
            "heat 234.8887, residual 0.572233",
            &["sweep", "residual", "update"],
        ),
    ];
    for ((printed, report), answer, kernels) in cases {
        assert!(printed.trim_end().ends_with(answer), "{printed}");
        assert_eq!(report["totals"]["launches"], 5 * kernels.len());
        assert!(kernels.iter().all(|name| kernel(&report, name)["model"] == model));
    }
    let mut port = on_runtime(sandbox.path(&format!("build/jacobi-{model}")));
    port.args(["128", "5"]);
    for (steps, agree) in [("5", true), ("4", false)] {
        let result = harness::verify([&harness::reference_jacobi(&sandbox, ["128", steps]), &port]);
        assert_eq!(result["agree"], agree, "{result:#}");
    }
}

#[test]
fn the_opencl_examples_are_right() {
    check("opencl", on_pocl);
}

#[test]
#[ignore = "needs scripts/test --all"]
fn the_sycl_examples_are_right() {
    check("sycl", on_intel);
}

#[test]
fn the_kokkos_examples_are_right() {
    check("kokkos", Command::new);
}
