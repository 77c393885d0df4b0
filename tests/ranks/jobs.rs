//! Several jobs in one folder.

use crate::*;

/// An earlier job of two ranks with 70 ms of work each, and a later one with 140 ms.
fn two_jobs(sandbox: &Sandbox, ids: [Option<&'static str>; 2]) -> PathBuf {
    let folder = sandbox.path("mixed");
    Job { id: ids[0], size: 2, start: 0 }.write(&folder, 0..2, even);
    Job { id: ids[1], size: 2, start: 60 }.write(&folder, 0..2, |_| steps(20, MS, MS));
    folder
}

#[test]
fn their_sum_is_reported_with_a_warning_and_each_can_be_picked() {
    let same_allocation = Some("77");
    for (ids, names) in [
        ([Some("9"), Some("8")], ["9", "8"]),
        ([None, None], ["run-1", "run-2"]),
        ([same_allocation, same_allocation], ["run-1", "run-2"]),
    ] {
        let sandbox = Sandbox::default();
        let folder = two_jobs(&sandbox, ids);
        let report = report(&folder);
        assert_eq!(column(&report["jobs"], "name"), json!(names));
        assert_has(&report, json!({"totals": {"launches": 120}, "ranks": null}));
        let output = succeed(&mut command("report --format csv", [&folder]));
        assert_one_warning(&stderr(&output), &format!("holds 2 jobs ({})", names.join(", ")));
        assert_says(&prose(&folder), "This is the sum of 2 different jobs");
        for (job, launches) in [(names[0], 40), (names[1], 80), ("last", 80), ("all", 120)] {
            let picked = json_of(&mut command(&format!("report --job {job}"), [&folder]));
            assert_has(
                &picked,
                json!({"totals": {"launches": launches}, "warnings": [], "ranks": {"traced": 2}}),
            );
        }
        assert_refused(
            &mut command("report --job 1", [&folder]),
            "no job named \"1\"; it holds 2 jobs",
        );
    }
}

#[test]
fn the_gate_judges_no_sum_of_jobs_unless_asked_to() {
    let sandbox = Sandbox::default();
    let folder = two_jobs(&sandbox, [Some("9"), Some("8")]);
    let variants = ["old", "new"].map(|label| format!("{label}={}", folder.display()));
    let compare = |options: &str| command(format!("compare {options}").trim(), &variants);
    assert_eq!(
        column(&json_of(&mut compare(""))["warnings"], "kind"),
        json!(["several_jobs", "several_jobs"])
    );
    assert_refused(&mut compare("--fail-above 5"), "refuses old: it is the sum of several jobs");
    assert_refused(&mut compare("--fail-above 5 --job old=9"), "refuses new");
    assert_refused(&mut compare("--job newer=9"), "no variant has that label");
    let status = |options| run(&mut compare(options)).status.code();
    assert_eq!(status("--fail-above 5 --job last --job old=9"), Some(1));
    assert_eq!(status("--fail-above 5 --job last"), Some(0));
    assert_eq!(status("--fail-above 5 --job all"), Some(0));
}

#[test]
fn a_summary_takes_one_job_unless_asked_for_all() {
    let sandbox = Sandbox::default();
    let folder = two_jobs(&sandbox, [Some("9"), Some("8")]);
    let file = sandbox.path("out");
    assert_refused(
        command("summarize -o", [&file]).arg(&folder),
        "2 jobs (9, 8), so rank 0 would be counted twice",
    );
    assert!(!file.exists());

    let shards = ["0", "1"].map(|index| sandbox.path(index));
    for (index, shard) in shards.iter().enumerate() {
        written(command(&format!("summarize --job 8 --shard {index}/2"), [&folder]), shard);
    }
    assert_eq!(
        written(command("merge", &shards), &file),
        written(command("summarize --job last", [&folder]), &file)
    );
    assert_eq!(report(&file)["totals"]["launches"], 80);

    written(command("summarize --job all", [&folder]), &file);
    assert_says(&prose(&file), "This is the sum of 2 different jobs");
    assert_refused(&mut command("report --job 8", [&file]), "cannot be taken apart");
}

#[test]
fn a_copy_of_a_trace_is_not_summed_in_silence() {
    let sandbox = Sandbox::default();
    let folder = sandbox.path("run");
    let files = Job::of(2).write(&folder, 0..2, even);
    std::fs::copy(&files[1], folder.join("backup.gputrace")).unwrap();
    assert_says(&prose(&folder), "This is the sum of 2 different jobs");
}
