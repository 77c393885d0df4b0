//! Which runs count as repeats, and that none are pooled or summed by accident.

use std::io::Write;
use std::process::Stdio;

use harness::*;

use crate::{TIMES, assert_ends, build_steps, command, preloaded_steps, with_steps};

/// The repeats and the launches of one of them, when `run` is compared with itself.
fn repeats_and_launches(sandbox: &Sandbox, run: &str, options: &str) -> Value {
    let result =
        json_of(&mut command(sandbox, format!("compare a={run} b={run} {options}").trim()));
    json!([result["variants"][0]["repeats"], result["variants"][0]["totals"]["launches"]])
}

#[test]
fn runs_of_one_build_and_command_in_one_folder_are_repeats() {
    let sandbox = with_steps();
    for made in ["out.dat", "later.dat"] {
        succeed(&mut preloaded_steps(&sandbox, "run", "5 0 out.dat"));
        std::fs::write(sandbox.path(made), "").unwrap();
    }
    succeed(&mut command(&sandbox, "record -o run -- ./steps 5 0 out.dat"));
    assert_eq!(repeats_and_launches(&sandbox, "run", ""), json!([3, 5]));
    assert_eq!(repeats_and_launches(&sandbox, "run", "--job last"), json!([1, 5]));
    assert_eq!(repeats_and_launches(&sandbox, "run", "--job all"), json!([1, 15]));
    let report = json_of(&mut command(&sandbox, "report run"));
    assert_has(
        &report,
        json!({"totals": {"launches": 5}, "warnings": ["run: it holds 3 repeats; this is the latest"]}),
    );
    assert_ends(&mut command(&sandbox, "summarize run -o out"), 2, "holds 3 jobs");
}

#[test]
fn other_arguments_are_another_job_even_where_they_are_hidden() {
    for (one, other) in [("5 0", "7 0"), ("7 0 --mode=fast", "7 0 --mode=slow")] {
        let sandbox = with_steps();
        succeed(&mut preloaded_steps(&sandbox, "run", one));
        succeed(&mut preloaded_steps(&sandbox, "run", other));
        for words in [
            "report run",
            "compare a=run b=run",
            "project run --from cpu --to H100",
            "portability a@x=run b@x=run",
        ] {
            assert_ends(
                &mut command(&sandbox, words),
                2,
                "ran different commands. Pick one with `--job NAME`",
            );
        }
        assert_eq!(repeats_and_launches(&sandbox, "run", "--job last"), json!([1, 7]));
        assert_eq!(repeats_and_launches(&sandbox, "run", "--job each")[0], 2);
    }
}

#[test]
fn a_new_build_is_not_pooled_with_the_old() {
    for flags in ["", "-Wl,--build-id=none"] {
        let sandbox = Sandbox::default();
        for (repeats, level) in [(2, "-O2"), (3, "-O0")] {
            build_steps(&sandbox, &format!("{flags} {level}"));
            succeed(&mut command(
                &sandbox,
                &format!("record -o run --repeat {repeats} -- ./steps 4 0"),
            ));
        }
        assert_ends(&mut command(&sandbox, "compare a=run b=run"), 2, "ran different builds");
        assert_eq!(repeats_and_launches(&sandbox, "run", "--job last"), json!([3, 4]));
        let named = json_of(&mut command(
            &sandbox,
            "compare a=run/repeat-001 a=run/repeat-003 b=run/repeat-004",
        ));
        assert_eq!(named["warnings"][0]["message"], "The runs of a are of different builds.");
    }
}

#[test]
fn a_plain_run_beside_repeats_is_not_ignored() {
    let sandbox = with_steps();
    succeed(&mut command(&sandbox, "record -o run --repeat 2 -- ./steps 4 0"));
    succeed(&mut command(&sandbox, "record -o run -- ./steps 4 0"));
    assert_eq!(repeats_and_launches(&sandbox, "run", ""), json!([3, 4]));
    succeed(&mut preloaded_steps(&sandbox, "run", "9 0"));
    assert_ends(&mut command(&sandbox, "report run"), 2, "ran different commands");
    assert_eq!(json_of(&mut command(&sandbox, "report run --job last"))["totals"]["launches"], 9);
}

#[test]
fn the_repeats_of_a_script_may_differ_in_their_temporary_files() {
    let sandbox = with_steps();
    succeed(
        command(&sandbox, "record -o run --repeat 2 -- sh -c")
            .arg("./steps 1 0 tmp.$$; ./steps 2 0"),
    );
    assert_eq!(repeats_and_launches(&sandbox, "run", ""), json!([2, 3]));
}

#[test]
fn tables_that_may_be_ranks_or_repeats_are_refused_until_the_user_says_which() {
    let sandbox = Sandbox::default();
    for (folder, file) in
        [("flat", "run{}.csv"), ("deep", "{}/times.csv"), ("ranks", "rank_{}.csv")]
    {
        for number in 1..=3 {
            let file = sandbox.path(folder).join(file.replace("{}", &number.to_string()));
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, format!("{TIMES}\nstep,10,{}\n", 1000 + number)).unwrap();
        }
    }
    for folder in ["flat", "deep"] {
        let hint =
            "may be ranks or repeats. Say `--job all` to add them up as ranks, or `--job each`";
        assert_ends(command(&sandbox, "report").arg(folder), 2, hint);
        assert_ends(command(&sandbox, "summarize -o out").arg(folder), 2, "`--job all`");
        assert_eq!(repeats_and_launches(&sandbox, folder, "--job each"), json!([3, 10]));
        assert_eq!(repeats_and_launches(&sandbox, folder, "--job all"), json!([1, 30]));
    }
    assert_eq!(repeats_and_launches(&sandbox, "ranks", ""), json!([1, 30]));
}

#[test]
fn a_copy_of_a_run_is_no_repeat() {
    let sandbox = with_steps();
    succeed(&mut command(&sandbox, "record -o run --repeat 1 -- ./steps 4 0"));
    succeed(&mut command(&sandbox, "summarize run/repeat-001 -o stored"));
    succeed(&mut command(&sandbox, "report run -o table.csv"));
    let copy = |from, to| {
        succeed(
            std::process::Command::new("cp").arg("-r").args([from, to].map(|it| sandbox.path(it))),
        )
    };
    copy("run", "backup");
    copy("table.csv", "again.csv");
    for runs in ["a=run a=backup", "a=run a=stored", "a=table.csv a=again.csv"] {
        assert_ends(
            &mut command(&sandbox, &format!("compare {runs} b=run")),
            2,
            "holds a copy of a run",
        );
    }
    copy("run/repeat-001", "run/repeat-002");
    assert_ends(&mut command(&sandbox, "compare a=run b=backup"), 2, "share a trace");
}

#[test]
fn every_repeat_gets_the_same_standard_input() {
    let sandbox = with_steps();
    let record =
        |folder| command(&sandbox, &format!("record -o {folder} --repeat 3 -- ./steps - 0"));
    std::fs::write(sandbox.path("input"), "6\n").unwrap();
    succeed(record("file").stdin(std::fs::File::open(sandbox.path("input")).unwrap()));

    // More than a pipe holds comes before the number, and the pipe never ends.
    let mut recorder = record("pipe").stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut pipe = recorder.stdin.take().unwrap();
    pipe.write_all(format!("{}6\n", " ".repeat(300_000)).as_bytes()).unwrap();
    assert!(recorder.wait().unwrap().success());
    for folder in ["file", "pipe"] {
        let launches = [1, 2, 3].map(|it| {
            report(sandbox.path(&format!("{folder}/repeat-00{it}")))["totals"]["launches"].clone()
        });
        assert_eq!(launches, [6; 3], "{folder}");
    }
}

#[test]
fn two_pipes_are_two_repeats() {
    let script = format!(
        "table() {{ echo {TIMES}; echo step,1,$1; }}
         $0 compare a=<(table 100) a=<(table 101) b=<(table 200) $@"
    );
    let mut shell = std::process::Command::new("bash");
    shell.args(["-c", &script]).arg(gpucollect().get_program());
    assert_eq!(json_of(&mut shell)["variants"][0]["repeats"], 2);
}
