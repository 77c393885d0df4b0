//! `verify` reads what each compiler passes.

use std::process::Command;

use harness::*;

use crate::installed::*;

fn against_host(sandbox: &Sandbox, compiler: &str, file: &str, mistake: u32) -> Value {
    let program = build(sandbox, compiler, file, mistake);
    let mut command = gpucollect();
    command.current_dir(sandbox.path("")).args(["verify", "--format", "json", "--"]);
    serde_json::from_slice(&run(command.arg(program.get_program())).stdout).unwrap()
}

fn build(sandbox: &Sandbox, compiler: &str, file: &str, mistake: u32) -> Command {
    let (compiler, source) =
        (format!("{compiler} -DMISTAKE={mistake}"), format!("tests/programs/verify/{file}"));
    Command::new(sandbox.compile(&compiler, &source, &format!("{file}-{mistake}"), &[]))
}

#[test]
#[ignore = "needs scripts/test --all"]
fn a_missing_update_is_found_under_clang() {
    let sandbox = Sandbox::default();
    for compiler in llvm_versions().map(|version| llvm("clang", version, HOST_DEVICE)) {
        assert_has(
            &against_host(&sandbox, &compiler, "member.c", 0),
            json!({"agree": true, "compared": {"launches": 10}}),
        );
        assert_has(
            &against_host(&sandbox, &compiler, "member.c", 1),
            json!({"first_difference": {"launch": 9}, "findings": [{"kind": "missing_update"}]}),
        );
    }
}

/// flang's host device needs a stand-in, on which kernels return at once.
#[test]
#[ignore = "needs scripts/test --all"]
fn a_kernel_that_computes_nothing_is_found_under_flang() {
    let sandbox = Sandbox::default();
    for compiler in flang_versions().map(|version| flang_for_host_device(&sandbox, version)) {
        assert_has(
            &against_host(&sandbox, &compiler, "solver.F90", 0),
            json!({"compared": {"launches": 10}, "first_difference": {"launch": 1, "variable": "u"}, "findings": [{"kind": "wrong_kernel"}]}),
        );
    }
}

#[test]
#[ignore = "needs scripts/test --all"]
fn a_wrong_bound_is_found_under_gfortran() {
    let sandbox = Sandbox::default();
    let reference = build(&sandbox, compiler::LLVM_OFFLOAD, "update_to.c", 0);
    for (version, model) in
        gcc_versions().flat_map(|version| [(version, "-fopenacc"), (version, "-fopenmp")])
    {
        let compiler = gcc("gfortran", version, &format!("{model} -foffload=disable"));
        let [twin, wrong] = [0, 1].map(|mistake| build(&sandbox, &compiler, "solver.F90", mistake));
        assert_has(
            &verify([&reference, &twin]),
            json!({"agree": true, "compared": {"launches": 10}}),
        );
        assert_has(
            &verify([&twin, &wrong]),
            json!({"first_difference": {"launch": 1, "variable": "u", "element": 249}}),
        );
    }
}
