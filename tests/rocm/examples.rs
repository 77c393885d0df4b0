//! The HIP examples, compiled by clang for a real GPU.

use std::path::{Path, PathBuf};
use std::process::Command;

use harness::*;

use crate::installation::*;

fn build(sandbox: &Sandbox, name: &str, runtime_folder: &Path) -> PathBuf {
    let (headers, bitcode) = (tool("rocm-headers"), tool("hip/lib/amdgcn/bitcode"));
    let (headers, bitcode, runtime) =
        (headers.display(), bitcode.display(), runtime_folder.display());
    let flags = format!(
        "HIPCC_FLAGS=--offload-arch=gfx90a --rocm-path={headers} --hip-version=7.1 \
         --rocm-device-lib-path={bitcode} -L{runtime} -lamdhip64 -Wl,-rpath,{runtime}"
    );
    let folder = format!("BUILD={}", sandbox.path("build").display());
    let mut make = Command::new("make");
    succeed(make.current_dir(repository().join("examples")).args([
        &folder,
        "HIPCC=clang++-19",
        &flags,
        name,
    ]));
    sandbox.path("build").join(name)
}

#[test]
#[ignore = "needs scripts/test --all"]
fn stream_links_against_the_real_runtime_and_says_that_there_is_no_gpu() {
    let sandbox = Sandbox::default();
    let mut command = bare(build(&sandbox, "stream-hip", &tool("hip/lib")));
    let output = run(sandbox.preload(command.arg("1000").env("ROCR_VISIBLE_DEVICES", ""), "run"));
    assert_eq!(output.status.code(), Some(1));
    assert!(
        stderr(&output).ends_with("no ROCm-capable device is detected\n"),
        "{}",
        stderr(&output)
    );
    assert_eq!(stderr(&output).lines().count(), 1);
}

#[test]
#[ignore = "needs scripts/test --all"]
fn jacobi_has_its_three_kernels_over_the_stand_in() {
    let rocm = Installation::with(CURRENT);
    let mut command = bare(build(&rocm.sandbox, "jacobi-hip", &rocm.sandbox.path("lib")));
    let report = rocm.sandbox.trace(command.args(["66", "4"]), "run");
    for name in ["sweep", "residual", "update"] {
        let geometry = json!({"grid": [2, 8, 1], "block": [32, 8, 1]});
        assert_has(
            row(&report["kernels"], "name", name),
            json!({"launches": 4, "geometries": [geometry]}),
        );
    }
    assert_has(&report["transfers"]["h2d"], json!({"count": 2, "bytes": 2 * 8 * 66 * 66}));

    // The stand-in runs no kernel.
    let mut port = bare(command.get_program());
    let result = verify([&reference_jacobi(&rocm.sandbox, ["66", "4"]), port.args(["66", "4"])]);
    assert_has(&result, json!({"agree": false, "findings": [{"kind": "wrong_copy"}]}));
}
