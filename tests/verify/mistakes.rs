use harness::compiler::{GCC_OPENACC, GCC_OPENMP, LLVM_OFFLOAD};
use harness::mpi::Mpi;
use harness::*;

use crate::{Desk, PROGRAMS, assert_agrees, assert_says};

fn assert_found(
    result: &Value,
    file: &str,
    (launch, variable): (u64, &str),
    kind: &str,
    words: &str,
) {
    let line = tagged_line(&format!("{PROGRAMS}/{file}"), "kernel");
    assert_has(
        result,
        json!({"agree": false, "first_difference": {"launch": launch, "variable": variable, "line": line}, "findings": [{"kind": kind}]}),
    );
    assert_says(result, words);
}

macro_rules! against_the_host {
    ($($name:ident: $place:expr, $words:literal;)*) => {$(
        #[test]
        fn $name() {
            let (desk, file) = (Desk::default(), concat!(stringify!($name), ".c"));
            assert_agrees(&desk.against_host(&desk.build(LLVM_OFFLOAD, file, 0)));
            assert_found(&desk.against_host(&desk.build(LLVM_OFFLOAD, file, 1)), file, $place, "missing_update", $words);
        }
    )*};
}

against_the_host! {
    update_to: (6, "wall"), "near element 33,333: the host changed it after its last copy to the device. Add `target update to(wall)`";
    short_update: (4, "u"), "near element 49,999";
    update_from: (7, "u"), "Add `target update from(u)` after it";
    time_step: (5, "x"), "reads `speed` without fetching what launch 4 of";
    map_from: (1, "counts"), "Use `map(tofrom: counts)`";
    map_to: (1, "a"), "(map_to.c:7) wrote, and copying it back puts the result right. Use `map(tofrom: a)`";
    global: (4, "gravity"), "Add `target update to(gravity)`";
    serial_region: (3, "source"), "near element 7:";
    member: (9, "grid.rate"), "near element 100:";
}

macro_rules! against_a_reference {
    ($($name:ident: $place:expr, $words:literal;)*) => {$(
        #[test]
        fn $name() {
            let (desk, file) = (Desk::default(), concat!(stringify!($name), ".c"));
            let reference = desk.build_as(LLVM_OFFLOAD, file, "reference");
            assert_agrees(&desk.against(&reference, desk.build(LLVM_OFFLOAD, file, 0)));
            assert_found(&desk.against(&reference, desk.build(LLVM_OFFLOAD, file, 1)), file, $place, "wrong_kernel", $words);
        }
    )*};
}

against_a_reference! {
    one_integer: (3, "cell"), "near element 765,432";
    one_float: (2, "x"), "near element 123,456, by 4.7%";
    not_a_number: (5, "c"), "not finite";
    single_constant: (1, "u"), "by 1e-8";
    particles: (9, "all"), "near element 2,500";
}

#[test]
fn a_lost_update_of_a_total() {
    let desk = Desk::default();
    let [twin, racing] = [0, 1].map(|mistake| desk.build(LLVM_OFFLOAD, "race.c", mistake));
    assert_agrees(&desk.against_host(&twin));
    // Whether it is seen to differ from itself is luck.
    assert_has(
        &desk.against(twin, racing),
        json!({"agree": false, "first_difference": {"launch": 1, "variable": "total"}}),
    );
}

#[test]
fn gcc_needs_no_debug_information() {
    let desk = Desk::default();
    for (file, launch, words) in
        [("one_integer.c", 3, "near byte 3,061,728"), ("single_constant.c", 1, "by 1e-8")]
    {
        let reference = desk.build_as(&format!("{LLVM_OFFLOAD} -g0"), file, "reference");
        for compiler in [GCC_OPENACC, GCC_OPENMP] {
            let compiler = format!("{compiler} -g0");
            let [twin, wrong] = [0, 1].map(|mistake| desk.build(&compiler, file, mistake));
            let strip =
                |program| _ = succeed(std::process::Command::new("strip").arg("-g").arg(program));
            [&reference, &twin, &wrong].into_iter().for_each(strip);
            assert_agrees(&desk.against(&reference, twin));
            let result = desk.against(&reference, wrong);
            assert_has(&result, json!({"agree": false, "first_difference": {"launch": launch}}));
            assert_says(&result, words);
        }
    }
}

#[test]
fn opencl_against_openmp() {
    let desk = Desk::default();
    let reference = desk.build(LLVM_OFFLOAD, "update_to.c", 0);
    assert_agrees(&desk.against(&reference, desk.build("gcc", "opencl.c", 0)));
    let mistakes = [
        (
            1,
            6,
            "wall",
            "element 33,333: the host changed it after its last copy to the device. Add a `clEnqueueWriteBuffer`",
        ),
        (2, 1, "u", "leaves `u` as it was, near element 49,984"),
        (3, 1, "u", "which array is passed"),
    ];
    for (mistake, launch, variable, words) in mistakes {
        let result = desk.against(&reference, desk.build("gcc", "opencl.c", mistake));
        assert_has(
            &result,
            json!({"agree": false, "first_difference": {"variant": "b", "kernel": "apply", "launch": launch, "variable": variable}}),
        );
        assert_says(&result, words);
    }
}

#[test]
fn a_stale_reference_is_the_one_that_is_named() {
    let desk = Desk::default();
    let result =
        desk.against(desk.build(LLVM_OFFLOAD, "update_to.c", 1), desk.build("gcc", "opencl.c", 0));
    assert_has(
        &result,
        json!({"first_difference": {"variant": "a", "launch": 6, "variable": "wall"}}),
    );
}

#[test]
fn fortran_against_c_and_against_itself() {
    let desk = Desk::default();
    let reference = desk.build(LLVM_OFFLOAD, "update_to.c", 0);
    for model in ["-fopenacc", "-fopenmp"] {
        let compiler = format!(
            "gfortran -g {model} -foffload=disable -ffpe-trap=invalid,zero,overflow,underflow,denormal -J {}",
            desk.0.path("").display()
        );
        let [twin, short, swapped] =
            [0, 1, 2].map(|mistake| desk.build(&compiler, "solver.F90", mistake));
        assert_agrees(&desk.against(&reference, &twin));
        for (wrong, element) in [(short, 249), (swapped, 1)] {
            let expected = json!({"agree": false, "first_difference": {"launch": 1, "variable": "u", "element": element}});
            assert_has(&desk.against(&twin, wrong), expected);
        }
    }
}

#[test]
fn rank_against_rank() {
    let desk = Desk::default();
    let compiler = format!(
        "env OMPI_CC=clang-19 {}",
        Mpi::OpenMpi.compiler(&LLVM_OFFLOAD.replace("clang-19", "mpicc"))
    );
    let [twin, wrong] = [0, 1].map(|mistake| {
        let launcher = Mpi::OpenMpi.launcher(2);
        let mut command = desk.command();
        command.envs(launcher.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command
            .args(["--format", "json", "--"])
            .arg(launcher.get_program())
            .args(launcher.get_args());
        desk.result(command.arg(desk.build(&compiler, "ranks.c", mistake)))
    });
    assert_has(&twin, json!({"agree": true, "compared": {"launches": 20}}));
    assert_has(
        &wrong,
        json!({"first_difference": {"rank": 1, "launch": 5, "variable": "halo"}, "findings": [{"kind": "missing_update"}]}),
    );
}

#[test]
fn what_nobody_wrote_and_the_order_of_a_sum_raise_no_alarm() {
    let desk = Desk::default();
    let result = desk.against_host(&desk.build(LLVM_OFFLOAD, "harmless.c", 0));
    assert_has(&result, json!({"agree": true, "compared": {"launches": 180}}));
}

#[test]
fn a_program_that_differs_from_itself_is_told_so() {
    let desk = Desk::default();
    let program = desk.build(LLVM_OFFLOAD, "unsteady.c", 0);
    let racing = desk.against_host(&program);
    assert_has(
        &racing,
        json!({"agree": false, "findings": [{"kind": "nondeterministic", "variable": "u"}]}),
    );
    let seeded =
        desk.result(desk.command().args(["--format", "json", "--"]).arg(program).arg("seed"));
    assert_has(
        &seeded,
        json!({"agree": null, "findings": [{"kind": "nondeterministic", "variable": "v"}]}),
    );
}

#[test]
fn growing_rounding_is_shown_and_is_never_called_a_mistake() {
    let desk = Desk::default();
    let programs = [
        desk.build_as(LLVM_OFFLOAD, "chaos.c", "reference"),
        desk.build(LLVM_OFFLOAD, "chaos.c", 0),
    ];
    let after = |steps: u32, options: &[&str]| {
        let variants = [0, 1].map(|side| format!("v{side}={} {steps}", programs[side].display()));
        desk.result(desk.command().args(["--format", "json"]).args(options).args(variants))
    };
    let early = after(35, &[]);
    assert_agrees(&early);
    let errors = Vec::from_iter(
        early["error_growth"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["relative_error"].as_f64().unwrap()),
    );
    assert!(
        errors[0] < 1e-13 && errors.is_sorted() && errors[errors.len() - 1] > 1e-9,
        "{errors:?}"
    );
    assert_has(&after(35, &["--tolerance", "1e-12"]), json!({"agree": false}));
    assert_has(&after(100, &[]), json!({"agree": null, "findings": [{"kind": "rounding_growth"}]}));
}

#[test]
fn unwritten_memory_that_a_wrong_kernel_does_not_read_is_not_blamed() {
    let desk = Desk::default();
    let reference = desk.build_as(LLVM_OFFLOAD, "padded.c", "reference");
    let [twin, wrong] = [0, 1].map(|mistake| desk.build(LLVM_OFFLOAD, "padded.c", mistake));
    assert_agrees(&desk.against(&reference, twin));
    assert_has(
        &desk.against(&reference, wrong),
        json!({"first_difference": {"launch": 2, "variable": "u"}, "findings": [{"kind": "wrong_kernel"}]}),
    );
}
