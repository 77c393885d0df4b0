use harness::*;

use crate::{Desk, assert_agrees};

fn build(desk: &Desk, target: &str) -> String {
    let mut make = std::process::Command::new("make");
    succeed(
        make.arg("-C")
            .arg(repository().join("examples"))
            .arg(format!("BUILD={}", desk.0.path("").display()))
            .arg(target),
    );
    desk.0.path(target).display().to_string()
}

/// Those that run on the host here are only compared with one that does not.
fn assert_ports_agree(program: &str, arguments: &str, on_device: &[&str], on_host: &[&str]) {
    let desk = Desk::default();
    let models = Vec::from_iter(on_device.iter().chain(on_host));
    let commands = Vec::from_iter(
        models
            .iter()
            .map(|model| format!("{} {arguments}", build(&desk, &format!("{program}-{model}")))),
    );
    for first in 0..on_device.len() {
        for second in first + 1..models.len() {
            let result = desk.against(&commands[second], &commands[first]);
            assert_agrees(&result);
            let is_coarse = *models[second] == "kokkos";
            assert_eq!(result["compared"]["launches"] == 0, is_coarse, "{result:#}");
        }
    }
}

#[test]
fn stream_agrees_in_every_model() {
    assert_ports_agree(
        "stream",
        "100000 5",
        &["openmp", "opencl"],
        &["openacc", "fortran", "kokkos"],
    );
}

#[test]
fn jacobi_agrees_in_every_model() {
    assert_ports_agree(
        "jacobi",
        "200 30",
        &["openmp", "opencl"],
        &["openacc", "fortran", "kokkos"],
    );
}

#[test]
fn the_programs_to_tune_agree_in_every_model() {
    assert_ports_agree("matmul", "96", &["openmp", "opencl"], &["openacc"]);
    assert_ports_agree("gramschmidt", "64", &["openmp", "opencl"], &["openacc"]);
}

/// `r` gains one element at each launch, and the rest of it is unwritten only on the device.
#[test]
fn an_array_that_fills_up_step_by_step_is_compared_to_the_end() {
    let desk = Desk::default();
    let result = desk.against_host(&build(&desk, "gramschmidt-openmp").into());
    assert_has(&result, json!({"agree": true, "compared": {"launches": 510}, "not_compared": []}));
}

#[test]
fn where_only_copies_are_compared_a_difference_is_found_and_said_to_be_coarse() {
    let desk = Desk::default();
    let [openmp, kokkos] = ["jacobi-openmp", "jacobi-kokkos"].map(|target| build(&desk, target));
    let output =
        run(desk.command().args([format!("a={openmp} 200 30"), format!("b={kokkos} 200 31")]));
    let text = stdout(&output).replace('\n', " ");
    assert_eq!(output.status.code(), Some(1));
    assert!(
        text.starts_with("The results part at copy 1 to the host. `u` differs, near element 201")
            && text.contains("coarser"),
        "{text}"
    );
}
