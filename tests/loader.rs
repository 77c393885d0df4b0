//! A program that is started as `ld.so ./app`, which is how centres run one on another glibc.

use std::process::Command;

use harness::*;

#[test]
fn a_program_started_through_the_loader_keeps_its_kernel_names() {
    let sandbox = Sandbox::default();
    let source = "examples/jacobi/openmp.c";
    let program = sandbox.compile(compiler::GCC_OPENMP, source, "an app", &[]);
    let report = sandbox.trace(Command::new("ld.so").arg(program).args(["16", "3"]), "run");
    let sweep = kernel(&report, "sweep");
    assert_eq!(sweep["launches"], 3);
    assert!(sweep["file"].as_str().unwrap().ends_with(source));
}
