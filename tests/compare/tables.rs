//! What compare says about kernel tables, whose figures are exact.

use harness::{Sandbox, json, json_of, run, stderr, stdout, succeed};

use crate::{TIMES, assert_refused, compare_tables, row, rows, warning_kinds};

#[test]
fn rows_are_sorted_by_time_lost_and_a_lone_kernel_has_one_member() {
    let runs = [
        ("cuda", "copy,10,900\ntriad,10,100\nfft,3,50"),
        ("omp", "copy,10,800\ntriad,10,700\nsort,1,30"),
    ];
    let comparison = json_of(&mut compare_tables(&Sandbox::default(), TIMES, &runs));
    let names: Vec<_> = rows(&comparison).iter().map(|row| row["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["triad", "sort", "fft", "copy"]);
    let triad = &rows(&comparison)[0]["members"]["omp"];
    assert_eq!(
        [&triad["ratio"], &triad["ratio_interval"], &triad["verdict"]],
        [&json!(7.0), &json!(null), &json!("unknown")]
    );
    assert_eq!(rows(&comparison)[1]["members"].as_object().unwrap().len(), 1);
    assert_eq!(comparison["gaps"]["omp"]["total_ns"], 480);
    assert_eq!(
        comparison["gaps"]["omp"]["parts"],
        json!({"kernels_ns": 480, "transfers_ns": null, "allocations_ns": null, "startup_ns": null, "host_ns": null})
    );
}

#[test]
fn a_label_given_again_is_a_repeat() {
    let runs = [
        ("a", "k,1,990"),
        ("b", "k,1,2020"),
        ("a", "k,1,1010"),
        ("b", "k,1,1980"),
        ("c", "k,1,1000"),
        ("c", "k,1,1001"),
    ];
    let comparison = json_of(&mut compare_tables(&Sandbox::default(), TIMES, &runs));
    assert_eq!(comparison["variants"][1]["repeats"], 2);
    let member = &rows(&comparison)[0]["members"]["b"];
    assert_eq!(
        [&member["total_ns"], &member["ratio"], &member["verdict"]],
        [&json!(2000), &json!(2.0), &json!("slower")]
    );
    let [low, high] = [0, 1].map(|end| member["ratio_interval"][end].as_f64().unwrap());
    assert!(1.7 < low && low < 2.0 && 2.0 < high && high < 2.3, "{member}");
    assert_ne!(rows(&comparison)[0]["members"]["c"]["verdict"], "slower");
}

#[test]
fn one_run_each_is_said_to_be_so() {
    let output =
        succeed(&mut compare_tables(&Sandbox::default(), TIMES, &[("a", "k,1,5"), ("b", "k,1,9")]));
    assert!(stdout(&output).contains("With one run of each, noise is unknown"));
}

#[test]
fn what_differs_is_ranked_and_not_called_a_cause() {
    let header = "kernel,launches,total_ns,gangs,vector,registers,shared_bytes,dram_bytes";
    let runs = [
        ("cuda", "triad,10,1000000,8192,256,32,0,1000000"),
        ("omp", "triad,10,3000000,65536,256,128,0,1300000"),
    ];
    let sandbox = Sandbox::default();
    let comparison = json_of(&mut compare_tables(&sandbox, header, &runs));
    let differences =
        row(&comparison, "omp", "triad")["members"]["omp"]["differences"].as_array().unwrap();
    let metrics: Vec<_> =
        differences.iter().map(|difference| difference["metric"].as_str().unwrap()).collect();
    assert_eq!(metrics, ["registers", "dram_bytes", "gangs"]);
    assert!(differences.iter().all(|difference| difference["explains_ns"].is_null()));
    let story = comparison["summary"]["omp"].as_str().unwrap();
    assert!(story.contains("differs in registers (128 against 32) and DRAM traffic"), "{story}");
}

#[test]
fn an_unfair_comparison_is_warned_of_and_a_fair_one_is_not() {
    let header = "kernel,launches,total_ns,gpu,gangs,vector";
    let compared = |other| {
        let sandbox = Sandbox::default();
        let mut command =
            compare_tables(&sandbox, header, &[("a", "k,10,500,A100,64,256"), ("b", other)]);
        let output = succeed(command.args(["--format", "json"]));
        let comparison = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(stderr(&output).lines().count(), warning_kinds(&comparison).len());
        warning_kinds(&comparison).join(" ")
    };
    assert_eq!(compared("k,10,900,A100,128,128"), "");
    assert_eq!(compared("k,10,900,H100,64,256"), "device");
    assert_eq!(compared("k,20,900,A100,64,256"), "launch_count");
    assert_eq!(compared("k,10,900,A100,640,256"), "problem_size");
}

#[test]
fn every_format_keeps_hostile_names_as_text_and_the_terminal_fits() {
    let long = format!("\"solver::launch<{}int>\"", "deep::Policy<double, 3>, ".repeat(20));
    let table = |ns: u64| {
        format!("<script>alert(1)</script>,1,{ns}\n\x1b[2Jwipe,1,{ns}\n{long},1,{}", 9 * ns)
    };
    let tables = [1000, 1010, 5000, 5050].map(table);
    let labels =
        ["<b>baseline</b>", "<b>baseline</b>", "a-rather-long-label", "a-rather-long-label"];
    let mut runs: Vec<_> = labels.into_iter().zip(tables.iter().map(String::as_str)).collect();
    runs.extend(["third", "fourth", "fifth", "sixth"].map(|label| (label, tables[2].as_str())));
    let sandbox = Sandbox::default();
    let shown = |format| {
        stdout(&succeed(compare_tables(&sandbox, TIMES, &runs).args(["--format", format])))
    };
    for format in ["text", "markdown", "csv", "html", "json"] {
        assert!(shown(format).contains("wipe") && !shown(format).contains('\x1b'), "{format}");
    }
    assert!(!shown("html").contains("<script>alert") && !shown("html").contains("<b>baseline"));
    let text = shown("text");
    assert!(text.lines().all(|line| line.chars().count() <= 100), "{text}");
}

#[test]
fn csv_has_a_line_for_each_member() {
    let sandbox = Sandbox::default();
    let output = succeed(
        compare_tables(&sandbox, TIMES, &[("a", "k,2,50"), ("b", "k,2,75")])
            .args(["--format", "csv"]),
    );
    let mut reader = csv::Reader::from_reader(&output.stdout[..]);
    let lines: Vec<std::collections::HashMap<String, String>> =
        reader.deserialize().map(Result::unwrap).collect();
    let figures: Vec<_> = lines
        .iter()
        .map(|line| ["variant", "total_ns", "ratio"].map(|key| line[key].as_str()))
        .collect();
    assert_eq!(figures, [["a", "50", "1"], ["b", "75", "1.5"]]);
}

#[test]
fn bad_arguments_get_one_line() {
    let sandbox = Sandbox::default();
    let refused = |more: &[&str], cause| {
        assert_refused(&run(compare_tables(&sandbox, TIMES, &[("a", "k,1,5")]).args(more)), cause);
    };
    refused(&[], "needs two variants");
    refused(&["b=missing.csv"], "missing.csv");
    refused(&["=run0.csv"], "write a variant as LABEL=PATH");
    refused(&["a=./run0.csv", "b=run0.csv"], "given twice");
}

#[test]
fn the_largest_numbers_do_not_overflow() {
    let most = format!("k,{0},{0}\nl,{0},{0}", u64::MAX);
    let comparison = json_of(&mut compare_tables(
        &Sandbox::default(),
        TIMES,
        &[("a", "k,1,1"), ("b", &most), ("b", &most.replacen("615", "614", 1))],
    ));
    assert!(comparison["gaps"]["b"]["total_ns"].as_i64().unwrap() > 0);
}
