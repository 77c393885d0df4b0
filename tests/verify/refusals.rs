//! What must never pass for agreement.

use harness::compiler::{GCC_OPENMP, LLVM_OFFLOAD};
use harness::*;

use crate::{Desk, assert_says};

fn assert_not_judged(result: &Value, words: &str) {
    assert!(result["agree"].is_null(), "{result:#}");
    assert_says(result, words);
}

#[test]
fn nothing_compared_and_no_device_are_no_agreement() {
    let desk = Desk::default();
    assert_not_judged(&desk.against("true", "true"), "nothing was compared");
    let on_host = desk.build_as(GCC_OPENMP, "update_to.c", "gcc");
    assert_not_judged(&desk.against_host(&on_host), "no device was in use");
    assert_not_judged(
        &desk.against_host(&desk.build("gcc", "opencl.c", 1)),
        "compared with itself",
    );
    let [small, large] =
        ["update_to.c", "one_integer.c"].map(|file| desk.build(LLVM_OFFLOAD, file, 0));
    assert_not_judged(&desk.against(&small, large), "nothing was compared");
    let twice = format!("{0}; {0}", small.display());
    assert_not_judged(&desk.against(small, twice), "`b` has 2 processes");
}

#[test]
fn a_variant_that_fails_is_named_and_still_shows_where_it_went_wrong() {
    let desk = Desk::default();
    let [right, wrong] = [0, 1]
        .map(|mistake| desk.build(LLVM_OFFLOAD, "update_to.c", mistake).display().to_string());
    let failing = desk.against(&right, format!("{wrong}; exit 3"));
    assert_not_judged(&failing, "`b` exited with status 3");
    assert_has(
        &failing,
        json!({"first_difference": {"launch": 6}, "variants": [{"exit_status": 0}, {"exit_status": 3}]}),
    );
    assert_not_judged(&desk.against(format!("{right}; kill -SEGV $$"), &right), "`a` was killed");
}

#[test]
fn every_run_gets_the_same_input_and_a_third_variant_is_compared_too() {
    let desk = Desk::default();
    let programs = [0, 0, 1].map(|mistake| desk.build(LLVM_OFFLOAD, "update_to.c", mistake));
    std::fs::write(desk.0.path("input"), "go\n").unwrap();
    let variants = ["a", "b", "c"]
        .iter()
        .zip(programs)
        .map(|(label, it)| format!("{label}=grep -q go && {}", it.display()));
    let input = std::fs::File::open(desk.0.path("input")).unwrap();
    let result = desk.result(desk.command().args(["--format", "json"]).args(variants).stdin(input));
    assert_has(
        &result,
        json!({"first_difference": {"variant": "c"}, "compared": {"launches": 20}}),
    );
}

#[test]
fn bad_usage_is_named() {
    let cases: [(&[&str], &str); 3] = [
        (&["a=true"], "two or more"),
        (&["a=true", "true"], "LABEL='COMMAND'"),
        (&["--tolerance", "nan", "--", "true"], "from 0"),
    ];
    for (arguments, words) in cases {
        let output = run(Desk::default().command().args(arguments));
        assert!(
            output.status.code() == Some(2) && stderr(&output).contains(words),
            "{}",
            stderr(&output)
        );
    }
}
