//! What a page holds, and what it must not, read without a browser.

use std::fs;
use std::process::Command;

use harness::{Sandbox, Value, compiler, gpucollect, report, row, run, stderr, stdout, succeed};

use crate::page_data::packed_in;
use crate::traces::{Trace, solver};

fn page(command: &mut Command) -> String {
    stdout(&succeed(command.args(["--format", "html"])))
}

fn data(page: &str) -> Value {
    serde_json::from_str(&packed_in(page)).unwrap()
}

/// Of the slices that have this label: start, length, count and summed time.
fn slices(timeline: &Value, label: &str) -> Vec<[u64; 4]> {
    let mut found = Vec::new();
    for lane in timeline["lanes"].as_array().unwrap() {
        let [steps, lengths, counts, totals, operations] =
            ["steps", "lengths", "counts", "totals", "operations"]
                .map(|key| serde_json::from_value::<Vec<u64>>(lane[key].clone()).unwrap());
        let mut start_ns = 0;
        for at in 0..steps.len() {
            start_ns += steps[at];
            if timeline["operations"][operations[at] as usize]["label"] == label {
                let total_ns = if counts[at] > 1 { totals[at] } else { lengths[at] };
                found.push([start_ns, lengths[at], counts[at], total_ns]);
            }
        }
    }
    found
}

#[test]
fn every_event_has_its_own_slice_while_there_is_room() {
    let sandbox = Sandbox::default();
    let run = solver(30_000, 1).save(&sandbox.path("run"));
    let page = page(gpucollect().arg("report").arg(run));
    let sweeps = slices(&data(&page)["timelines"][0], "sweep");
    assert_eq!(sweeps.len(), 30_000);
    assert_eq!(sweeps[1], [2_909_500, 2_010_000, 1, 2_010_000]);
    assert!(!page.contains("merged with their neighbours"));
}

/// Its times are as random as real ones, which is what a page's size depends on.
fn long_run(seed: u64) -> Trace {
    let (mut trace, mut now_ns) = (Trace::default(), 0);
    let mut noise = std::iter::successors(Some(seed), |it| Some(it * 48_271 % 0x7fff_ffff));
    for step in 0..80_000 {
        for name in ["sweep", "norm"] {
            let is_spike = name == "norm" && step % 10_000 == 7_777;
            let length_ns =
                if is_spike { 300_000 + step } else { 5_000 + noise.next().unwrap() % 60_000 };
            trace.kernel(name, [now_ns, now_ns + length_ns]);
            now_ns += length_ns + noise.next().unwrap() % 60_000;
        }
    }
    trace
}

#[test]
fn long_runs_share_five_megabytes_and_keep_their_sums_and_outliers() {
    let sandbox = Sandbox::default();
    let runs = [1, 2, 3, 4].map(|seed| long_run(seed).save(&sandbox.path(&format!("run{seed}"))));
    let page = page(gpucollect().arg("compare").args(&runs));
    assert!(page.len() < 4_000_000, "{} bytes", page.len());
    assert!(page.contains("events are merged with their neighbours. The first and the slowest"));
    let (report, timeline) = (report(&runs[3]), &data(&page)["timelines"][3]);
    for name in ["sweep", "norm"] {
        let (kernel, slices) = (row(&report["kernels"], "name", name), slices(timeline, name));
        let sum = |field: usize| slices.iter().map(|slice| slice[field]).sum::<u64>();
        assert_eq!([&kernel["launches"], &kernel["total_ns"]], [sum(2), sum(3)]);
        let singles = Vec::from_iter(slices.iter().filter(|it| it[2] == 1).map(|it| it[1]));
        assert_eq!(kernel["first_ns"], singles[0]);
        assert_eq!(kernel["max_ns"], *singles.iter().max().unwrap());
        let spikes = singles.iter().filter(|&&ns| ns > 300_000).count();
        assert_eq!(spikes, if name == "norm" { 8 } else { 0 });
    }
}

#[test]
fn a_stored_summary_keeps_outliers_but_promises_none() {
    let sandbox = Sandbox::default();
    let (run, summary) = (long_run(1).save(&sandbox.path("run")), sandbox.path("run.gpusummary"));
    succeed(gpucollect().arg("summarize").arg(run).arg("-o").arg(&summary));
    let page = page(gpucollect().arg("report").arg(summary));
    let timeline = &data(&page)["timelines"][0];
    let spikes = slices(timeline, "norm").into_iter().filter(|it| it[2] == 1 && it[1] > 300_000);
    assert_eq!(spikes.count(), 8);
    assert!(timeline["lacksExtremes"] == true && !page.contains("are drawn singly"));
}

fn table(sandbox: &Sandbox, name: &str, text: &str) -> String {
    fs::write(sandbox.path(name), text).unwrap();
    format!("{name}={}", sandbox.path(name).display())
}

#[test]
fn what_differs_claims_only_what_was_compared() {
    let sandbox = Sandbox::default();
    let head = "kernel,launches,total_ns,gangs,registers\n";
    let fast = "close,100,1000000,240,32\nequal,10,1000000,64,32\nblind,10,1000000,64,\n";
    let slow = "close,101,4000000,239,32\nequal,10,3000000,64,32\nblind,10,2000000,,32\n";
    let variants = [("fast", fast), ("slow", slow)]
        .map(|(name, rows)| table(&sandbox, name, &[head, rows].concat()));
    let text =
        stdout(&succeed(gpucollect().args(["compare", "--format", "markdown"]).args(variants)));
    for (kernel, expected) in [
        ("`close`", "no likely reason: launches 101 against 100; gangs 239 against 240"),
        ("`equal`", "the same launches, gangs and registers"),
        ("`blind`", "the same launches; no other metric is known for both"),
    ] {
        assert!(text.lines().any(|it| it.contains(kernel) && it.contains(expected)), "{text}");
    }
}

#[test]
fn kernels_of_one_name_are_told_apart() {
    let sandbox = Sandbox::default();
    let rows = "kernel,launches,total_ns,file,line\nfill,1,900,a.cu,3\nfill,1,800,b.cu,4\n\
                _Z4copyPf,1,700,,\n_Z4copyPd,1,600,,\n";
    table(&sandbox, "run", rows);
    let page = page(gpucollect().arg("report").arg(sandbox.path("run")));
    for label in ["fill [a.cu:3]", "fill [b.cu:4]", "copy [1]", "copy [2]"] {
        let shown = [format!(">{label}</span>"), format!(">{label}</text>")];
        assert!(shown.iter().all(|it| page.contains(it)), "{label}");
    }
    let names = data(&page)["topics"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["name"].clone())
        .collect::<Vec<_>>();
    assert_eq!(names, ["fill", "fill", "copy", "copy"], "what is copied is the real name");
}

fn details(page: &str, name: &str) -> String {
    let topics = data(page)["topics"].take();
    let is_it = |it: &&Value| it["name"].as_str().unwrap().starts_with(name);
    topics.as_array().unwrap().iter().find(is_it).unwrap()["html"].as_str().unwrap().into()
}

#[test]
fn a_row_has_its_callers_findings_and_source_lines() {
    let sandbox = Sandbox::default();
    let program = sandbox.compile(compiler::LLVM_OFFLOAD, "examples/heat/openmp.c", "heat", &[]);
    let run = sandbox.path("run");
    succeed(gpucollect().args(["record", "--stacks", "-o"]).arg(&run).arg("--").arg(program));
    let sources = harness::repository().join("examples");
    let variants = ["a", "b"].map(|label| format!("{label}={}", run.display()));
    for (page, variant) in [
        (page(gpucollect().arg("report").arg(&run).arg("--sources").arg(&sources)), ""),
        (page(gpucollect().arg("compare").args(variants).arg("--sources").arg(&sources)), "b: "),
    ] {
        let copies = details(&page, "conductance (host to device)");
        assert!(copies.contains(&format!("{variant}<code>conductance</code> goes to")), "{copies}");
        let details = details(&page, "diffuse");
        let parts = [
            "diffuse &lt; main",
            "goes to the device again",
            "heat/openmp.c:6",
            "&gt;    6  #pragma omp target",
        ];
        assert!(parts.iter().all(|part| details.contains(part)), "{details}");
    }
}

#[test]
fn source_lines_come_only_from_source_files_in_the_named_folders() {
    let sandbox = Sandbox::default();
    let write = |name: &str, text: &str| {
        fs::create_dir_all(sandbox.path(name).parent().unwrap()).unwrap();
        fs::write(sandbox.path(name), text).unwrap();
    };
    write("src/port/good.cu", "wanted <b>\n");
    write("src/good.cu", "private: another port's\n");
    ["outside.cu", "src/.env", "src/twin.cu", "more/twin.cu"]
        .iter()
        .for_each(|it| write(it, "private\n"));
    std::os::unix::fs::symlink(sandbox.path("outside.cu"), sandbox.path("src/link.cu")).unwrap();
    let outside = sandbox.path("outside.cu").display().to_string();
    let files =
        ["/home/private/port/good.cu", &outside, "../outside.cu", "link.cu", ".env", "twin.cu"];
    let rows = files.iter().enumerate().map(|(at, file)| format!("k{at},1,900,{file},1\n"));
    write("run.csv", &format!("kernel,launches,total_ns,file,line\n{}", String::from_iter(rows)));
    let report = |flags: &[&str]| {
        let mut report = gpucollect();
        report.current_dir(sandbox.path("")).args(["report", "run.csv"]).args(flags);
        report
    };
    let everything = |page: String| packed_in(&page) + &page;

    let plain = everything(page(&mut report(&[])));
    assert!(
        !plain.contains("private") && !plain.contains("wanted &lt;"),
        "nor does it name folders"
    );
    let page = page(&mut report(&["--sources", "src", "--sources", "more"]));
    assert!(details(&page, "k0").contains("wanted &lt;b&gt;"));
    assert!(details(&page, "k1").contains("was not found under"));
    assert!(!everything(page).contains("private"));

    let refusal = run(&mut report(&["--sources", "run.csv"]));
    assert_eq!(refusal.status.code(), Some(2));
    assert!(stderr(&refusal).contains("give the folder that holds the source files"));
}
