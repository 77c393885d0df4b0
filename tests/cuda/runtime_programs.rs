//! Programs built by the real nvcc.

use std::process::Command;

use harness::*;

use crate::machine::*;

fn build_example(machine: &Machine, name: &str, flags: &str) -> Command {
    succeed(
        Command::new("make")
            .current_dir(repository().join("examples"))
            .arg(format!("BUILD={}", machine.sandbox.path("").display()))
            .arg(format!("NVCC={}", toolkit("bin/nvcc").display()))
            .arg(format!("NVCC_FLAGS=-arch=sm_75 {flags} -L{}", toolkit("lib").display()))
            .arg(name),
    );
    machine.command(machine.sandbox.path(name))
}

#[test]
#[ignore = "needs scripts/test --all"]
fn the_jacobi_example_has_three_kernels_a_step() {
    let machine = Machine::with(&["driver", "cupti", "runtime"]);
    let runtime =
        format!("-cudart none -L{} -l:libcudart.so.13", machine.sandbox.path("lib").display());
    let mut jacobi = build_example(&machine, "jacobi-cuda", &runtime);
    let mut traced = machine.command(jacobi.args(["130", "7"]).get_program());
    let report = machine.sandbox.trace(traced.args(jacobi.get_args()), "run");
    for name in ["sweep", "residual", "update"] {
        let geometry = &kernel(&report, name)["geometries"][0];
        assert_eq!(
            pick(geometry, &["launches", "grid", "block"]),
            json!([7, [4, 16, 1], [32, 8, 1]])
        );
    }
    assert_eq!(
        pick(&report["transfers"]["h2d"], &["count", "bytes"]),
        json!([2, 2 * 130 * 130 * 8])
    );

    // The stand-in moves data and runs no kernel.
    assert_has(&verify([&jacobi, &jacobi]), json!({"agree": true, "compared": {"launches": 0}}));
    let reference = reference_jacobi(&machine.sandbox, ["130", "7"]);
    assert_has(
        &verify([&reference, &jacobi]),
        json!({"agree": false, "findings": [{"kind": "wrong_copy"}]}),
    );
}

/// The real static runtime, first with no driver, then with the real driver and no device.
#[test]
#[ignore = "needs scripts/test --all"]
fn a_program_with_a_static_runtime_is_reached_or_told_that_there_is_no_driver() {
    let machine = Machine { sandbox: Sandbox::default() };
    let mut stream = build_example(&machine, "stream-cuda", "");
    stream.args(["1000", "1"]).env("CUDA_VISIBLE_DEVICES", "");
    stream.env("GPUCOLLECT_CUPTI", real_cupti("13.0"));
    let warning_beside_its_own_error = |stream: &mut Command| {
        let plain = run(stream.env_remove("LD_PRELOAD"));
        let traced = run(machine.sandbox.preload(stream, "run"));
        let (own_error, errors) = (stderr(&plain), stderr(&traced));
        assert_eq!(traced.status, plain.status);
        assert!(own_error.starts_with("cudaMalloc") && errors.contains(&own_error), "{errors}");
        errors.replace(&own_error, "")
    };
    let has_driver = std::path::Path::new("/dev/nvidiactl").exists();
    let expected = if has_driver { "cannot start" } else { "this machine has no NVIDIA driver" };
    assert_one_warning(&warning_beside_its_own_error(&mut stream), expected);
    assert_one_warning(&warning_beside_its_own_error(use_real_driver(&mut stream)), "cannot start");
}
