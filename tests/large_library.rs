//! Most imports of a large library are passed over when it is bound.

use std::process::Command;

use harness::*;

#[test]
fn its_regions_are_recorded_whether_it_imports_the_entry_point_or_has_it() {
    for option in ["-UHAS_ENTRY_POINT", "-DHAS_ENTRY_POINT"] {
        let sandbox = Sandbox::default();
        let compiler =
            "gcc -fopenmp -foffload=disable -shared -fPIC -D_GNU_SOURCE -Wl,--no-as-needed";
        let library =
            sandbox.compile(compiler, "tests/programs/large_library.c", "liblarge.so", &[option]);
        let program = sandbox.path("app");
        succeed(Command::new("gcc").arg(library).arg("-o").arg(&program));
        let report = sandbox.trace(&mut Command::new(program), "run");
        assert_eq!(report["kernels"][0]["launches"], 1, "{option}");
    }
}
