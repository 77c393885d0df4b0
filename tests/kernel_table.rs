//! The table that `report` writes, read again.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use harness::compiler::{GCC_OPENACC_NVPTX, GCC_OPENMP, LLVM_OFFLOAD};
use harness::{Sandbox, Value, gpucollect, json, json_of, report, repository, shared, succeed};

fn table_of(run: &Path, sandbox: &Sandbox, name: &str) -> PathBuf {
    let table = sandbox.path(&format!("{name}.csv"));
    succeed(gpucollect().arg("report").arg(run).arg("-o").arg(&table));
    table
}

/// The raw names in each row that has both variants.
fn partners(runs: [&Path; 2]) -> BTreeSet<[String; 2]> {
    let arguments = [format!("a={}", runs[0].display()), format!("b={}", runs[1].display())];
    let comparison = json_of(gpucollect().arg("compare").args(arguments));
    let names = |row: &Value| ["a", "b"].map(|it| row["members"][it]["raw_names"].to_string());
    let rows = comparison["kernels"].as_array().unwrap().iter().map(names);
    rows.filter(|row| row.iter().all(|names| names != "null")).collect()
}

/// Without what a row does not hold: the distribution of times, the arrays, and each way to launch it.
fn kernels(run: &Path) -> Vec<Value> {
    let mut kernels = report(run)["kernels"].as_array().unwrap().clone();
    for kernel in &mut kernels {
        for key in [
            "p10_ns",
            "p90_ns",
            "geometries",
            "array_bytes",
            "bandwidth_estimate",
            "asynchronous_launches",
            "graph_launches",
        ] {
            kernel[key] = Value::Null;
        }
        // A share may move in its last bit.
        for value in kernel["counters"].as_object_mut().unwrap().values_mut() {
            *value = format!("{:.12}", value.as_f64().unwrap()).into();
        }
    }
    kernels
}

#[track_caller]
fn assert_reads_back(run: &Path, sandbox: &Sandbox, name: &str) -> PathBuf {
    let table = table_of(run, sandbox, name);
    let [read, written] = [&*table, run].map(kernels);
    assert_eq!(read.len(), written.len());
    read.iter().zip(&written).for_each(|(read, written)| assert_eq!(read, written, "{name}"));
    table
}

#[test]
fn tables_of_lookalike_regions_give_the_partners_of_their_traces() {
    let sandbox = Sandbox::default();
    let builds = [("llvm", LLVM_OFFLOAD), ("gcc", GCC_OPENMP), ("acc", GCC_OPENACC_NVPTX)];
    let runs = builds.map(|(name, compiler)| {
        let source = "tests/programs/compare/lookalikes.c";
        let program = sandbox.compile(compiler, source, &format!("{name}.exe"), &[]);
        succeed(&mut sandbox.preloaded(program, name));
        (sandbox.path(name), assert_reads_back(&sandbox.path(name), &sandbox, name))
    });
    for (trace, table) in &runs[1..] {
        let expected = partners([&runs[0].0, trace]);
        assert_eq!(expected.len(), 12);
        assert_eq!(partners([&runs[0].1, table]), expected);
        assert_eq!(partners([&runs[0].0, table]), expected);
    }
}

#[test]
fn counters_flags_and_odd_names_read_back() {
    let sandbox = Sandbox::default();
    let table = "kernel,launches,total_ns,file,line,replayed,enqueue_only,untimed_launches,\
                 flops_fp16,fma_fp64,l2_hit_rate,stall_long_scoreboard\n\
                 =SUM(A1),3,900,-a.c,7,true,,,1000,17,0.25,12.5%\n\
                 =SUM(A1),4,800,-a.c,9,,true,1,10,,,\n\
                 total,8,5,,,,,,,,,\n";
    std::fs::write(sandbox.path("first.csv"), table).unwrap();
    let again = assert_reads_back(&sandbox.path("first.csv"), &sandbox, "again");
    assert!(std::fs::read_to_string(&again).unwrap().contains(",'=SUM(A1),"));
    let report = report(again);
    let counters = json!({"flops_fp16": 1000.0, "fma_fp64": 17.0, "l2_hit_rate": 0.25, "stall_long_scoreboard": 0.125});
    harness::assert_has(
        &report["kernels"],
        json!([
            {"raw_name": "=SUM(A1)", "file": "-a.c", "line": 7, "replayed": true, "counters": counters},
            {"line": 9, "replayed": false, "enqueue_only": true, "mean_ns": 266, "flops": 10},
            {"raw_name": "total"},
        ]),
    );
    assert!(report["warnings"].to_string().contains("some launches have no time"));

    let comment = r##"[{"ph": "X", "cat": "kernel", "name": "# step", "ts": 1, "dur": 1}]"##;
    std::fs::write(sandbox.path("trace.json"), comment).unwrap();
    assert_reads_back(&sandbox.path("trace.json"), &sandbox, "comment");
}

#[test]
#[ignore = "needs ../shared"]
fn public_profiles_read_back_on_public_data() {
    let sandbox = Sandbox::default();
    let profile = |name: &str| shared(&format!("data/profiles/{name}"));
    for name in [
        "acc-time/comd-v04.txt",
        "ncu-csv/bert-flashattn-details-flops.csv.gz",
        "ncu-csv/gen-kokkos-cc90-raw-auto-C.csv",
        "nsys-sqlite/paracodex-pathfinder-nvhpc-omp.sqlite",
        "nvprof-csv/giotyp-transpose-metrics.csv",
        "rocprof-v2/omniperf-vcopy-MI300X_A1.pmc_perf.csv",
        "unitrace/dpc_gemm.txt",
    ] {
        assert_reads_back(&profile(name), &sandbox, "table");
    }
    let traces =
        ["h100", "mi300"].map(|gpu| (gpu, profile(&format!("kineto/bert-small-{gpu}.json.gz"))));
    let tables = traces.each_ref().map(|(gpu, trace)| assert_reads_back(trace, &sandbox, gpu));
    assert_eq!(partners([&tables[0], &tables[1]]), partners([&traces[0].1, &traces[1].1]));
}

#[test]
fn flops_without_a_precision_are_kept_and_find_partners() {
    let [cuda, omp] = ["cuda", "omp"]
        .map(|model| repository().join(format!("tests/fixtures/compare/own-report-{model}.csv")));
    let kernel = &report(&omp)["kernels"][0];
    let expected = json!({"flops": 8_000_000_000u64, "raw_name": "__omp_offloading_2b_4c1_march_l121", "line": 121});
    harness::assert_has(kernel, expected);
    assert!(kernel["counters"]["flops_fp64"].is_null());
    let found = partners([&cuda, &omp]);
    for (name, line) in [("heat", "l121"), ("bend", "l148"), ("cool", "l177")] {
        assert!(found.iter().any(|[a, b]| a.contains(name) && b.contains(line)), "{found:?}");
    }
    assert_reads_back(&omp, &Sandbox::default(), "again");
}
