//! `gpucollect bench`

use std::process::{Command, Stdio};

use harness::*;

use crate::{assert_ends, command, with_steps};

fn bench(sandbox: &Sandbox, variants: [&str; 2], options: &str) -> Command {
    let mut command = command(sandbox, format!("bench {options}").trim());
    command.args(variants);
    command
}

fn repeats(result: &Value) -> [u64; 2] {
    [0, 1].map(|variant| result["variants"][variant]["repeats"].as_u64().unwrap())
}

#[test]
fn the_variants_warm_up_and_run_in_turn_with_the_same_input() {
    let sandbox = with_steps();
    std::fs::write(sandbox.path("input"), "6").unwrap();
    let variants = ["a=echo a >>order; ./steps - 0", "b=echo b | tee -a order; ./steps - 0"];
    let mut command = bench(&sandbox, variants, "--repeat 2");
    let result = json_of(command.stdin(std::fs::File::open(sandbox.path("input")).unwrap()));
    assert_eq!(std::fs::read_to_string(sandbox.path("order")).unwrap(), "a\nb\n".repeat(3));
    assert_has(
        &result["variants"],
        json!([{"repeats": 2, "totals": {"launches": 6}}, {"repeats": 2, "totals": {"launches": 6}}]),
    );
    assert_eq!(sandbox.path("").read_dir().unwrap().count(), 3, "it left files behind");
}

#[test]
fn it_stops_once_the_verdict_or_the_gate_is_decided() {
    let sandbox = with_steps();
    let variants = ["a=./steps 2 20000", "b=./steps 2 150000"];
    let output = succeed(&mut bench(&sandbox, variants, "--format json"));
    let result: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(result["gaps"]["b"]["verdict"], "slower");
    let [rounds, _] = repeats(&result);
    assert!(stderr(&output).contains(&format!("decided after {rounds} rounds")) && rounds < 40);
    assert_ends(&mut bench(&sandbox, variants, "--fail-above 5"), 1, "b fails the gate");
    assert_ends(&mut bench(&sandbox, variants, "--fail-kernel-above 5"), 1, "b fails the gate");
    succeed(&mut bench(&sandbox, [variants[1], variants[0]], "--fail-above 5"));
}

#[test]
fn a_spent_budget_ends_it_after_three_rounds() {
    let sandbox = with_steps();
    // The runs take from 1 to 5 launches in turn, so three of them decide nothing.
    let varying =
        |label| format!("{label}=echo >>{label}; ./steps $(($(wc -l <{label}) % 3 * 2 + 1)) 30000");
    let output =
        succeed(&mut bench(&sandbox, [&varying("a"), &varying("b")], "--budget 1ms --format json"));
    assert_eq!(repeats(&serde_json::from_slice(&output.stdout).unwrap()), [3, 3]);
    assert!(stderr(&output).contains("the budget is spent after 3 rounds"), "{}", stderr(&output));
}

#[test]
fn a_variant_that_fails_stops_it_with_its_standard_error() {
    let sandbox = with_steps();
    for (command, cause) in [
        ("b=./steps 2 0 fail", "b exited with status 1"),
        (
            "b=./steps 2 0 fail | cat",
            "b cannot be judged: the run failed: the program exited with status 1",
        ),
        (
            "b=if test -e once; then ./steps 2 0 fail; else touch once; ./steps 2 0; fi",
            "b exited with status 1",
        ),
    ] {
        let output = run(&mut bench(&sandbox, ["a=./steps 2 0", command], ""));
        assert!(output.status.code() == Some(2) && output.stdout.is_empty(), "{command}");
        assert!(
            stderr(&output).ends_with(&format!("  the mesh is tangled\ngpucollect: {cause}\n")),
            "{}",
            stderr(&output)
        );
    }
    assert_ends(&mut bench(&sandbox, ["a=./steps 2 0", "b=true"], ""), 2, "b left no trace");
    let output = run(&mut bench(&sandbox, ["a=./steps 2 0", "b=echo no input deck; exit 1"], ""));
    assert!(stderr(&output).contains("the standard output of b:\n  no input deck\n"));
}

#[test]
fn bad_usage_is_refused_before_anything_runs() {
    let sandbox = Sandbox::default();
    std::fs::create_dir_all(sandbox.path("used/b/repeat-001")).unwrap();
    for (other, options, cause) in [
        ("./app --size=3", "", "write variant 2 as LABEL='COMMAND'"),
        ("../b=true", "", "write variant 2 as LABEL='COMMAND'"),
        ("a=true", "", "two variants have the label a"),
        ("b=true", "--traces used", "used/b is in use"),
        ("b=true", "-o nowhere/out.html", "there is no such folder"),
    ] {
        assert_ends(&mut bench(&sandbox, ["a=touch ran", other], options), 2, cause);
    }
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn its_findings_are_proven_and_its_traces_give_them_again() {
    let sandbox = Sandbox::default();
    for name in ["duplicate_transfer", "changing_input"] {
        sandbox.compile(
            compiler::LLVM_OFFLOAD,
            &format!("tests/programs/findings/{name}.c"),
            name,
            &[],
        );
    }
    let variants = ["changing=./changing_input", "same=./duplicate_transfer"];
    let result = json_of(&mut bench(&sandbox, variants, "--repeat 2 --traces kept"));
    let findings = result["findings"].as_array().unwrap().iter();
    let of_copies = Vec::from_iter(findings.filter(|finding| finding["kind"] != "device_idle"));
    assert_has(
        &json!(of_copies),
        json!([{"variant": "same", "kind": "duplicate_transfer", "suspected": false}]),
    );
    assert_eq!(
        json_of(&mut command(&sandbox, "compare changing=kept/changing same=kept/same")),
        result
    );
    let is_hashed = |folder: &str| {
        let events = events(&sandbox.traces(folder)[0]).into_iter();
        events.into_iter().any(|it| matches!(it, gpucollect_format::event::Event::Transfer(copy) if copy.content_hash.is_some()))
    };
    assert_eq!(["kept/same/warm-up", "kept/same/repeat-001"].map(is_hashed), [true, false]);
}

#[test]
fn a_launcher_goes_inside_the_command() {
    let sandbox = with_steps();
    let variants = [
        "open=mpirun.openmpi --oversubscribe -np 2 ./steps 3 1000",
        "mpich=mpirun.mpich -np 2 ./steps 3 1000",
    ];
    let mut command = bench(&sandbox, variants, "--repeat 2");
    command.env("OMPI_ALLOW_RUN_AS_ROOT", "1").env("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
    let each = json!({"repeats": 2, "side_by_side": 2, "totals": {"launches": 6}});
    assert_has(&json_of(&mut command)["variants"], json!([each, each]));
}

#[test]
fn an_interrupt_ends_it_and_leaves_nothing_behind() {
    let sandbox = with_steps();
    let mut command = bench(&sandbox, ["a=touch began; exec ./steps 100000 1000", "b=true"], "");
    let mut running = command.stderr(Stdio::null()).spawn().unwrap();
    wait_until("the variant runs", || sandbox.path("began").exists());
    // SAFETY: the process is our child, and not yet reaped.
    unsafe { libc::kill(running.id() as i32, libc::SIGINT) };
    assert_eq!(running.wait().unwrap().code(), Some(130));
    assert_eq!(sandbox.path("").read_dir().unwrap().count(), 2);
}
