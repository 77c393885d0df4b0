//! `record`, `lib-path`, and reading the files that they make.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use gpucollect_format::definition::Definition;
use gpucollect_format::event::Event;
use harness::compiler::*;
use harness::*;

fn record(sandbox: &Sandbox, options: &[&str], arguments: &[&str]) -> Command {
    let program = sandbox.path("host");
    if !program.exists() {
        sandbox.compile(GCC_OPENACC, "tests/programs/guest/hosts.c", "host", &[]);
    }
    let mut command = gpucollect();
    command
        .args(["record", "-o"])
        .arg(sandbox.path("run"))
        .args(options)
        .arg("--")
        .arg(program)
        .args(arguments);
    command
}

fn large_trace(sandbox: &Sandbox) -> (PathBuf, Vec<u8>) {
    run(&mut record(sandbox, &[], &["plain", "50000"]));
    let trace = sandbox.traces("run").remove(0);
    let bytes = std::fs::read(&trace).unwrap();
    (trace, bytes)
}

#[test]
fn record_ends_as_the_program_did_and_leaves_a_trace_that_needs_no_binary() {
    let sandbox = Sandbox::default();
    let output = run(&mut record(&sandbox, &[], &["plain", "5"]));
    assert_eq!((output.status.code(), stdout(&output).as_str()), (Some(7), "launched\n"));
    assert_eq!(
        run(&mut record(&sandbox, &[], &["kill", "6"])).status.signal(),
        Some(libc::SIGKILL)
    );
    std::fs::remove_file(sandbox.path("host")).unwrap();
    let report = sum_of_jobs(sandbox.path("run"));
    assert_eq!(kernel(&report, "launch")["launches"], 11);
    assert!(kernel(&report, "launch")["file"].as_str().unwrap().ends_with("directives.c"));
}

#[test]
fn a_bare_preload_keeps_names_and_takes_no_lines_from_a_rebuilt_binary() {
    let sandbox = Sandbox::default();
    let library = stdout(&succeed(gpucollect().arg("lib-path")));
    let program = sandbox.compile(GCC_OPENACC, "tests/programs/guest/hosts.c", "host", &[]);
    std::fs::create_dir(sandbox.path("run")).unwrap();
    run(Command::new(program)
        .args(["plain", "5"])
        .env("LD_PRELOAD", library.trim())
        .current_dir(sandbox.path("run")));
    sandbox.compile(&format!("{GCC_OPENACC} -O0"), "tests/programs/guest/hosts.c", "host", &[]);
    assert_has(
        kernel(&report(sandbox.path("run")), "launch"),
        json!({"launches": 5, "line": null}),
    );
}

#[test]
fn a_signal_to_record_reaches_the_program_and_its_events_are_kept() {
    let sandbox = Sandbox::default();
    let mut child = record(&sandbox, &[], &["pause", "9"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let _keep_open = child.stdin.take();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    succeed(Command::new("bash").args(["-c", &format!("kill -TERM {}", child.id())]));
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM));
    assert_eq!(report(sandbox.path("run"))["totals"]["launches"], 9);
}

#[test]
fn one_rank_recovers_the_program_that_its_wrapper_script_started() {
    let sandbox = Sandbox::default();
    let program = sandbox.compile(GCC_OPENACC, "tests/programs/guest/hosts.c", "host", &[]);
    let mut record = gpucollect();
    record.args(["record", "-o"]).arg(sandbox.path("run")).env("PMI_RANK", "3");
    succeed(record.args(["--", "sh", "-c", "\"$0\" kill 10; true"]).arg(program));
    let events = events(&sandbox.traces("run")[0]).into_iter();
    assert_eq!(events.filter(|event| matches!(event, Event::Launch(_))).count(), 10);
}

#[test]
fn repeats_get_a_folder_each_and_stop_at_a_failure() {
    let sandbox = Sandbox::default();
    assert_eq!(
        run(&mut record(&sandbox, &["--repeat", "3"], &["plain", "1"])).status.code(),
        Some(7)
    );
    succeed(&mut record(&sandbox, &["--repeat", "2"], &["exec", "1"]));
    let traces = [1, 2, 3, 4].map(|repeat| sandbox.traces(&format!("run/repeat-00{repeat}")).len());
    assert_eq!(traces, [1, 1, 1, 0]);
}

#[test]
fn a_program_that_cannot_start_or_leaves_no_trace_is_named() {
    let sandbox = Sandbox::default();
    let record =
        |program| run(gpucollect().args(["record", "-o"]).arg(sandbox.path("run")).arg(program));
    let missing = record("./no-such-app");
    assert!(
        missing.status.code() == Some(2)
            && stderr(&missing).contains("./no-such-app: cannot start it")
    );
    let idle = record("true");
    assert!(idle.status.success() && stderr(&idle).contains("gpucollect doctor true"));
}

#[test]
fn a_cut_or_damaged_trace_gives_what_is_intact_with_a_warning() {
    let sandbox = Sandbox::default();
    let (trace, whole) = large_trace(&sandbox);
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 0xff;
    for (bytes, expected, cause) in [
        (&whole[..whole.len() / 2], 15_000..35_000, "cut short"),
        (&flipped, 47_000..50_000, "damaged"),
    ] {
        std::fs::write(&trace, bytes).unwrap();
        let report = report(&trace);
        assert!(expected.contains(&kernel(&report, "launch")["launches"].as_u64().unwrap()));
        assert_eq!(report["complete"], false);
        assert!(stderr(&succeed(gpucollect().arg("report").arg(&trace))).contains(cause));
    }
}

#[test]
fn an_unreadable_file_gets_one_line_with_its_name_and_the_cause() {
    let sandbox = Sandbox::default();
    let cases: [(Option<&[u8]>, _); 5] = [
        (None, "such file"),
        (Some(b""), "empty"),
        (Some(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"), "not a"),
        (Some(b"GPUTRACE\x01"), "cut off"),
        (Some(b"GPUTRACE\x63\0\0\0 from the future"), "version 99 is newer"),
    ];
    for (bytes, cause) in cases {
        let path = sandbox.path("input.gputrace");
        bytes.into_iter().for_each(|bytes| std::fs::write(&path, bytes).unwrap());
        let output = run(gpucollect().arg("report").arg(path));
        let error = stderr(&output);
        assert_eq!(
            (output.status.code(), error.lines().count(), stdout(&output).len()),
            (Some(2), 1, 0),
            "{error}"
        );
        assert!(error.contains("input.gputrace") && error.contains(cause), "{error}");
    }
}

#[test]
fn the_start_of_the_collector_is_no_part_of_the_wall_time() {
    let sandbox = Sandbox::default();
    // Reserving a large ring takes long enough to show.
    run(record(&sandbox, &[], &["plain", "1"]).env("GPUCOLLECT_BUFFER_MB", "32"));
    let (mut waited_ns, mut lived_ns) = (0, 0);
    for definition in definitions_in(&sandbox.traces("run")[0]) {
        match definition {
            Definition::Overhead((start_ns, end_ns)) => waited_ns = end_ns - start_ns,
            Definition::Status(status) => lived_ns = status.time_ns,
            _ => {}
        }
    }
    assert!(waited_ns > 1_000_000, "{waited_ns}");
    assert_eq!(report(sandbox.path("run"))["totals"]["wall_ns"], lived_ns - waited_ns);
}
