//! `tune` and `GPUCOLLECT_TUNING`, on PoCL and the real LLVM and GCC runtimes.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use harness::compiler::*;
use harness::*;

const HELD: &str = "tests/programs/tune/held.c";

fn tune(sandbox: &Sandbox, options: &[&str], program: &Path, arguments: &[&str]) -> Command {
    let mut command = gpucollect();
    command.current_dir(sandbox.path("")).env("POCL_DEVICES", "basic");
    command
        .args(["tune", "--format", "json", "-o", "tuning"])
        .args(options)
        .arg("--")
        .arg(program)
        .args(arguments);
    command
}

fn result(command: &mut Command) -> Value {
    serde_json::from_slice(&succeed(command).stdout).unwrap()
}

fn triad(sandbox: &Sandbox) -> PathBuf {
    sandbox.compile("gcc -O2", "tests/programs/tune/triad.c", "triad", &["-lOpenCL"])
}

fn saved(sandbox: &Sandbox) -> Value {
    serde_json::from_slice(&std::fs::read(sandbox.path("tuning")).unwrap()).unwrap()
}

/// The report and the warnings of a run under a tuning file that has this one entry.
fn under(sandbox: &Sandbox, entry: &Value, command: &mut Command) -> (Value, String) {
    let file = sandbox.path("edited");
    std::fs::write(&file, json!({"gpucollect_tuning": 1, "kernels": [entry]}).to_string()).unwrap();
    let _ = std::fs::remove_dir_all(sandbox.path("run"));
    let output = succeed(command.env("GPUCOLLECT_TUNING", file).env("POCL_DEVICES", "basic"));
    (report(sandbox.path("run")), stderr(&output))
}

#[test]
fn a_kernel_held_to_one_thread_gets_two_and_the_file_applies_them() {
    for compiler in [LLVM_OFFLOAD, GCC_OPENMP] {
        let sandbox = Sandbox::default();
        let program = sandbox.compile(compiler, HELD, "held", &[]);
        let same_output = r#"cmp - "$GPUCOLLECT_DEFAULT_OUTPUT""#;
        let tuning = result(&mut tune(
            &sandbox,
            &["--budget", "20", "--check", same_output],
            &program,
            &["3"],
        ));
        let held = kernel(&tuning, "main");
        assert_has(
            held,
            json!({"verdict": "gain", "line": tagged_line(HELD, "held"), "default": {"gangs": 1, "vector": 1}}),
        );
        assert!(
            held["clause"].as_str().unwrap().contains("thread_limit(")
                && tuning["runs"].as_u64().unwrap() <= 20
        );

        let (report, warnings) = under(
            &sandbox,
            &saved(&sandbox)["kernels"][0],
            sandbox.preloaded(&program, "run").arg("1"),
        );
        let granted = &kernel(&report, "main")["geometries"][0]["granted"];
        assert!(
            granted["gangs"].as_u64().unwrap_or(1) * granted["vector"].as_u64().unwrap() > 1,
            "{granted}"
        );
        assert_eq!(warnings, "");
    }
}

#[test]
fn a_local_size_that_the_program_chose_changes_only_by_name() {
    let sandbox = Sandbox::default();
    let program = triad(&sandbox);
    let output = succeed(&mut tune(&sandbox, &["--budget", "6"], &program, &["4096", "3"]));

    let tuning: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_has(
        kernel(&tuning, "triad"),
        json!({"verdict": "fixed", "trials": [], "best": {"vector": 1}}),
    );
    assert_has(&kernel(&tuning, "copy")["trials"], json!([{"moved": ["vector"]}]));

    let unknown = run(&mut tune(&sandbox, &["--kernel", "tri"], &program, &["4096", "3"]));
    assert!(unknown.status.code() == Some(2) && stderr(&unknown).contains("copy, triad"));
}

#[test]
fn an_entry_that_does_not_fit_is_ignored_with_a_warning() {
    let sandbox = Sandbox::default();
    let program = triad(&sandbox);
    succeed(&mut tune(&sandbox, &["--budget", "6", "--kernel", "triad"], &program, &["4096", "1"]));
    let fitting = json!({"for": saved(&sandbox)["searches"][0]["for"], "set": {"block": [64, 1, 1]}, "overrides_program": true});
    let vector = |entry: &Value, elements| {
        let (report, warnings) =
            under(&sandbox, entry, sandbox.preloaded(&program, "run").args([elements, "1"]));
        (kernel(&report, "triad")["geometries"][0]["vector"].as_u64().unwrap(), warnings)
    };
    assert_eq!(vector(&fitting, "4096"), (64, String::new()));
    assert_eq!(vector(&fitting, "100"), (1, String::new()), "64 does not divide 100");
    let misfits = [
        ("/for/binary", json!("00"), "another build"),
        ("/for/device", json!("Other GPU"), "tuned for Other GPU"),
        ("/for/kernel", json!("absent"), "none of its kernels"),
        ("/set/block", json!([1 << 20, 1, 1]), "cannot take that size"),
        ("/set", json!({"gang": 1}), "unknown field `gang`"),
        ("/overrides_program", json!(false), "its own local size"),
    ];
    for (key, value, cause) in misfits {
        let mut entry = fitting.clone();
        *entry.pointer_mut(key).unwrap() = value;
        let (vector, warnings) = vector(&entry, "4096");
        assert!(vector == 1 && warnings.contains(cause), "{cause}: {warnings}");
    }
}

#[test]
fn a_bad_trial_is_rejected_and_named_and_the_search_goes_on() {
    for (fault, cause) in [
        ("crash", "SIGABRT"),
        ("status", "exit status: 1"),
        ("wrong", "check failed"),
        ("hang", "hung"),
    ] {
        let sandbox = Sandbox::default();
        let check = if fault == "hang" { "true" } else { "grep -qx 16380" };
        let options = ["--budget", "9", "--kernel", "triad", "--check", check, "--kernel", "copy"];
        let tuning = result(&mut tune(
            &sandbox,
            &options[..if fault == "hang" { 6 } else { 8 }],
            &triad(&sandbox),
            &["4096", "1", fault],
        ));
        let rejected = |name| {
            let trials = kernel(&tuning, name)["trials"].as_array().unwrap();
            assert!(trials.len() > 1);
            trials.iter().filter(|trial| trial["time_ns"].is_null()).cloned().collect::<Vec<_>>()
        };
        let [trial] = &rejected("triad")[..] else { panic!("{fault}: {tuning:#}") };
        assert!(
            trial["set"]["block"][0] == 256 && trial["rejected"].as_str().unwrap().contains(cause),
            "{trial}"
        );
        assert!(fault == "hang" || rejected("copy").is_empty(), "the other kernel is not to blame");
    }
}

/// The triad writes its local size into its first element, and the program does not notice.
#[test]
fn a_size_that_changes_the_data_is_never_written() {
    let sandbox = Sandbox::default();
    let options = ["--budget", "9", "--kernel", "triad"];
    let tuning = result(&mut tune(&sandbox, &options, &triad(&sandbox), &["262144", "3"]));
    assert!(tuning["checked"] == true && tuning["runs"].as_u64() <= Some(9), "{tuning:#}");
    assert!(tuning.to_string().contains("it changed `a` in `triad`"), "{tuning:#}");
    assert_eq!(saved(&sandbox)["kernels"], json!([]));
}

#[test]
fn data_that_cannot_serve_as_a_check_is_refused() {
    let sandbox = Sandbox::default();
    let program = sandbox.compile(LLVM_OFFLOAD, "tests/programs/verify/unsteady.c", "app", &[]);
    let output = run(&mut tune(&sandbox, &["--budget", "6"], &program, &[]));
    let words = "give `--check CMD`: `u` in `main:8` differs between two unchanged runs";
    assert!(
        output.status.code() == Some(2) && stderr(&output).contains(words),
        "{}",
        stderr(&output)
    );
    assert!(!sandbox.path("tuning").exists());
}

#[test]
fn one_failure_while_confirming_condemns_no_kernel_that_passes_alone() {
    let sandbox = Sandbox::default();
    let program = sandbox.compile(LLVM_OFFLOAD, "tests/programs/tune/two_held.c", "app", &[]);
    let options = ["--check", "! tail -n 1 progress | grep -q 'confirming sizes for 2'"];
    let progress = std::fs::File::create(sandbox.path("progress")).unwrap();
    let tuning = result(tune(&sandbox, &options, &program, &[]).stderr(progress));
    assert_has(
        &tuning,
        json!({"kernels": [{"verdict": "unconfirmed"}, {"verdict": "unconfirmed"}]}),
    );
    assert!(!tuning.to_string().contains("rejected"), "{tuning:#}");
}

#[test]
fn an_interrupted_search_is_resumed_and_a_foreign_file_is_kept() {
    let sandbox = Sandbox::default();
    let program = triad(&sandbox);
    let command = |budget| {
        tune(
            &sandbox,
            &["--budget", budget, "--kernel", "triad", "--check", "true"],
            &program,
            &["4096", "1"],
        )
    };
    let mut child = command("40").stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut progress = BufReader::new(child.stderr.take().unwrap()).lines();
    progress.find(|line| line.as_ref().unwrap().contains("run 4 of 40")).unwrap().unwrap();
    succeed(Command::new("bash").args(["-c", &format!("kill -INT {}", child.id())]));
    assert_eq!(child.wait().unwrap().code(), Some(130));
    let learned = saved(&sandbox)["searches"][0]["trials"].as_array().unwrap().clone();
    let resumed = result(&mut command("6"));
    assert!(learned.len() >= 2 && resumed["resumed_trials"] == learned.len());
    assert_eq!(kernel(&resumed, "triad")["trials"].as_array().unwrap()[..learned.len()], learned);

    let mut other_problem =
        tune(&sandbox, &["--budget", "6", "--kernel", "triad"], &program, &["8192", "1"]);
    assert_eq!(result(&mut other_problem)["resumed_trials"], 0);

    let with = |token| {
        tune(&sandbox, &["--budget", "6", "--kernel", "triad"], &program, &["8192", "1", token])
    };
    let resumed = ["--token=one", "--token=one", "--token=two"]
        .map(|it| result(&mut with(it))["resumed_trials"] != 0);
    assert_eq!(resumed, [false, true, false]);
    assert_eq!(saved(&sandbox)["searches"][0]["command"][3], "--token=…");

    std::fs::write(sandbox.path("tuning"), "my notes").unwrap();
    assert_eq!(run(&mut command("6")).status.code(), Some(2));
    assert_eq!(std::fs::read(sandbox.path("tuning")).unwrap(), b"my notes");
}

#[test]
fn compiled_in_sizes_are_searched_through_rebuilds_and_the_binary_is_put_back() {
    let sandbox = Sandbox::default();
    let source = repository().join("tests/programs/tune/compiled.c");
    let makefile = format!(
        "VECTOR = 32\napp: {}\n\t{GCC_OPENACC} -DVECTOR=$(VECTOR) $< -o $@\n",
        source.display()
    );
    std::fs::write(sandbox.path("Makefile"), makefile).unwrap();
    succeed(Command::new("make").current_dir(sandbox.path("")));
    let (program, original) = (sandbox.path("app"), std::fs::read(sandbox.path("app")).unwrap());

    let alone = result(&mut tune(&sandbox, &[], &program, &[]));
    assert_has(&alone, json!({"runs": 1, "kernels": [{"verdict": "fixed", "speedup": 1.0}]}));
    let tuning = result(&mut tune(
        &sandbox,
        &["--budget", "21", "--check", "true", "--build", "make VECTOR={vector}"],
        &program,
        &[],
    ));
    assert_has(
        &tuning,
        json!({"build": "make VECTOR=192", "kernels": [{"verdict": "gain", "clause": "vector_length(192)"}]}),
    );
    assert!(
        row(&tuning["kernels"][0]["trials"], "set", json!({"vector": 128}))["rejected"]
            .as_str()
            .unwrap()
            .contains("build failed")
    );
    assert!(std::fs::read(program).unwrap() == original);

    // The default could not be run again, so a speed-up would be that of a binary over itself.
    let hidden = ["--check", "true", "--build", "make VECTOR={vector}"];
    let output = run(&mut tune(&sandbox, &hidden, Path::new("/bin/sh"), &["-c", "exec ./app"]));
    assert!(output.status.code() == Some(2) && stderr(&output).contains("name the binary"));
}

#[test]
#[ignore = "needs scripts/test --all"]
fn on_a_stand_in_gpu_the_directive_runtimes_launch_the_tuned_sizes() {
    let clang = format!(
        "clang-19 -O2 -g -fopenmp --offload-arch=sm_90 -foffload-lto -Wl,-rpath,/usr/lib/llvm-19/lib --cuda-path={}",
        tool("cuda-for-clang").display()
    );
    let cases = [
        (GCC_OPENACC_NVPTX, "openacc", json!({"gangs": 24, "workers": 2}), [32, 2, 1]),
        (GCC_OPENMP_NVPTX, "openmp", json!({"gangs": 24, "vector": 2}), [32, 2, 1]),
        (&clang, "openmp", json!({"gangs": 24, "vector": 64}), [64, 1, 1]),
    ];
    let sandbox = Sandbox::default();
    let standins = sandbox.path("standins");
    succeed(
        Command::new(repository().join("tests/standins/nvidia/build"))
            .arg(&standins)
            .args(["driver", "cupti"]),
    );
    for (compiler, model, setting, block) in cases {
        let program =
            sandbox.compile(compiler, &format!("examples/matmul/{model}.c"), "matmul", &[]);
        let _ = std::fs::remove_file(sandbox.path("tuning"));
        // The stand-in computes nothing, so the program's own check fails in every run alike.
        let shell = ["-c", "\"$0\" 256 3; true", program.to_str().unwrap()];
        let tuning = result(
            tune(&sandbox, &["--budget", "6"], Path::new("sh"), &shell)
                .env("LD_LIBRARY_PATH", &standins),
        );
        assert!(!kernel(&tuning, "multiply")["trials"][0]["moved"].as_array().unwrap().is_empty());
        let mut entry = json!({"for": saved(&sandbox)["searches"][0]["for"], "set": setting});
        if compiler == GCC_OPENMP_NVPTX {
            entry["loop_shared_by"] = json!({"teams": true, "threads": true});
        }
        let (report, _) = under(
            &sandbox,
            &entry,
            sandbox.preloaded("sh", "run").args(shell).env("LD_LIBRARY_PATH", &standins),
        );
        assert_has(
            &kernel(&report, "multiply")["geometries"],
            json!([{"grid": [24, 1, 1], "block": block}]),
        );
    }
}

#[test]
fn the_tuning_examples_are_correct_in_each_model() {
    let sandbox = Sandbox::default();
    for example in ["matmul", "gramschmidt"] {
        for (compiler, model, libraries) in [
            (LLVM_OFFLOAD, "openmp", &[][..]),
            (GCC_OPENACC, "openacc", &[]),
            ("gcc", "opencl", &["-lOpenCL"]),
        ] {
            let program = sandbox.compile(
                compiler,
                &format!("examples/{example}/{model}.c"),
                "app",
                libraries,
            );
            assert!(stdout(&succeed(Command::new(program).arg("24"))).ends_with("correct\n"));
        }
    }
}
