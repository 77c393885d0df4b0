//! Traces in which the profiler lost, garbled or never wrote a time.

use harness::{Sandbox, Value, json, kernel, report, row};

use crate::structured::database;
use crate::{fixture, folder, launches_and_time, report_of, values, warns};

fn wall_and_utilization(report: &Value) -> Value {
    values(&report["totals"], &["/wall_ns", "/utilization"])
}

fn region_ns(report: &Value, name: &str) -> Value {
    row(&report["regions"], "name", name)["total_ns"].clone()
}

/// Each event is a category, a name, a stream, a start and a duration in microseconds.
fn kineto(events: &[(&str, &str, u32, u64, u64)]) -> Value {
    let event = |&(cat, name, tid, ts, dur): &(&str, &str, u32, u64, u64)| json!({"ph": "X", "cat": cat, "name": name, "pid": 0, "tid": tid, "ts": ts, "dur": dur});
    report_of(json!({"traceEvents": Vec::from_iter(events.iter().map(event))}).to_string())
}

#[test]
fn a_kernel_at_time_zero_counts_without_a_time() {
    for (file, expected) in [
        ("kineto-ts-zero.json", json!([10_000_000, 0.5])),
        ("kineto-ts-zero-no-span.json", json!([8_000_000, 0.625])),
    ] {
        let report = report_of(fixture(file));
        assert_eq!(wall_and_utilization(&report), expected);
        assert_eq!(launches_and_time(&report), json!([3, 5_000_000]));
        assert_eq!(kernel(&report, "blend_rows")["min_ns"], 3_000_000);
        assert!(warns(&report, "lost or garbled the time of 1 kernel"));
    }
}

#[test]
fn a_trace_may_count_from_zero() {
    let report =
        kineto(&[("kernel", "long", 7, 0, 5_000_000), ("kernel", "short", 7, 5_000_000, 1000)]);
    assert_eq!(launches_and_time(&report), json!([2, 5_001_000_000u64]));
    assert_eq!(report["warnings"], json!([]));
}

#[test]
fn a_start_of_zero_is_lost_in_the_tables_of_rocprof_and_nsys() {
    let rocprof = "Dispatch_Id,Agent_Id,Queue_Id,Kernel_Name,Start_Timestamp,End_Timestamp\n\
        1,2,1,f,0,5000000000100\n2,2,1,f,5000000001000,5000000002000\n3,2,1,f,0,0\n\
        4,2,1,f,5000000003000,18446744073709551615\n5,2,1,f,5000000004000,5000000005000\n";
    let nsys = "Start (ns),Duration (ns),GrdX,Strm,Name\n0,0,1,7,f\n0,900000000,1,7,f\n\
        200001000,1000,1,7,f\n200003000,9223372036000000000,1,7,f\n200004000,1000,1,7,f\n";
    for table in [rocprof, nsys] {
        let report = report_of(table);
        assert_eq!(launches_and_time(&report), json!([5, 2000]), "{table}");
        assert_eq!(wall_and_utilization(&report), json!([4000, 0.5]), "{table}");
    }
}

#[test]
fn a_kernel_that_ends_long_after_the_capture_and_its_successors_has_no_time() {
    let report = report_of(fixture("kineto-overlong-kernel.json"));
    assert_eq!(report["totals"]["wall_ns"], 10_000_000);
    assert_eq!(launches_and_time(&report), json!([4, 4_000_000]));
    assert!(warns(&report, "lost or garbled"));

    let unbounded = kineto(&[
        ("kernel", "f", 7, 1000, 900_000),
        ("cuda_runtime", "cudaDeviceSynchronize", 1, 2000, 1000),
    ]);
    assert_eq!(values(&unbounded["totals"], &["/wall_ns", "/kernel_ns"]), json!([2_000_000, null]));
}

#[test]
fn a_kernel_may_outlast_the_capture_or_overlap_the_next() {
    let capture = ("Trace", "PyTorch Profiler (0)", 0, 1000, 100_000);
    for (long_us, next_stream) in [(500_000, 8), (50_000, 7)] {
        let report = kineto(&[
            ("kernel", "long", 7, 2000, long_us),
            ("kernel", "next", next_stream, 3000, 10),
            capture,
        ]);
        assert_eq!(kernel(&report, "long")["total_ns"], long_us * 1000);
        assert_eq!(report["warnings"], json!([]));
    }
}

#[test]
fn an_open_range_lasts_to_the_end_of_the_capture() {
    let pytorch = report_of(fixture("kineto-overflowed-range.json"));
    assert_eq!(pytorch["totals"]["wall_ns"], 10_000_000);
    assert_eq!(region_ns(&pytorch, "left_open"), 5_000_000);
    assert!(warns(&pytorch, "1 range was still open"));

    let sandbox = Sandbox::default();
    let sql = fixture("nsys-openacc.sql")
        + "INSERT INTO NVTX_EVENTS VALUES (4000, NULL, 59, 'open', (8 << 24) + 8);
           CREATE TABLE ANALYSIS_DETAILS (duration); INSERT INTO ANALYSIS_DETAILS VALUES (10000);";
    let nsys = report(database(&sandbox, "nsys", &sql));
    assert_eq!(region_ns(&nsys, "open"), 6000);
    assert_eq!(nsys["regions"].as_array().unwrap().len(), 2, "a mark is no range");

    let sql =
        fixture("rocpd.sql").replace("900, 9000", "900, NULL") + "DROP TABLE counters_collection";
    assert_eq!(region_ns(&report(database(&sandbox, "rocpd", &sql)), "solve"), 7600);

    let tables = folder(&[
        (
            "7_kernel_trace.csv",
            "Dispatch_Id,Agent_Id,Kernel_Name,Start_Timestamp,End_Timestamp\n1,2,f,2000,5000\n",
        ),
        (
            "7_marker_api_trace.csv",
            "Domain,Function,Start_Timestamp,End_Timestamp\nMARKER_CORE_API,solve,1000,0\n",
        ),
    ]);
    assert_eq!(region_ns(&report(tables.path("")), "solve"), 4000);
}

#[test]
fn counter_mode_gives_launches_and_counters_but_no_times() {
    let report = report_of(fixture("kineto-counter-mode.json"));
    assert_eq!(launches_and_time(&report), json!([3, null]));
    let keys = ["/counters/flops_fp32", "/replayed", "/devices/0"];
    let expected = json!([309_000.0, true, "NVIDIA H100 80GB HBM3"]);
    assert_eq!(values(kernel(&report, "blend_rows"), &keys), expected);
    assert_eq!(report["totals"]["utilization"], json!(null));
}
