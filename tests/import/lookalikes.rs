//! Rows, columns and files that look like what they are not.

use harness::{Sandbox, gpucollect, json, kernel, report, succeed};

use crate::{assert_refused, fixture, launches_and_time, report_of, values, warns, write};

fn refuses(content: impl AsRef<[u8]>, cause: &str) {
    assert_refused(&write(&Sandbox::default(), "table.csv", content), cause);
}

#[test]
fn a_log_with_summaries_and_a_trace_counts_each_thing_once() {
    let log = fixture("nsys-both-tables.txt");
    let (summaries, trace) =
        log.split_at(log.find("Processing [run.sqlite] with [cuda_gpu_trace").unwrap());
    let overview = "\n\
        Total Time (ns)  Instances   Category    Operation\n\
        ---------------  ---------  -----------  ----------------------------\n\
        \x20     2,800,000          2  CUDA_KERNEL  drift_ions\n\
        \x20     1,200,000          2  MEMORY_OPER  [CUDA memcpy Host-to-Device]\n\
        \x20       250,000          1  CUDA_KERNEL  tally_charge\n\
        \x20       200,000          1  MEMORY_OPER  [CUDA memcpy Device-to-Host]\n\n";
    for parts in [
        [summaries, trace],
        [trace, summaries],
        [trace, trace],
        [overview, summaries],
        [summaries, overview],
    ] {
        let report = report_of(parts.concat());
        assert_eq!(launches_and_time(&report), json!([3, 3_050_000]), "{parts:?}");
        let keys = ["/transfers/h2d/count", "/transfers/h2d/bytes", "/totals/transfer_ns"];
        assert_eq!(values(&report, &keys), json!([2, 12_000_000, 1_400_000]), "{parts:?}");
    }
}

#[test]
fn copies_among_the_kernels_are_transfers() {
    let table = "Dispatch_Id,Agent_Id,Kernel_Name,Start_Timestamp,End_Timestamp\n\
        1,2,MEMORY_COPY_HOST_TO_DEVICE,100,4000100\n2,2,f,5000000,6000000\n3,2,f,6000000,7200000\n";
    for content in [&fixture("kineto-rocm-copies.json"), table] {
        let report = report_of(content);
        assert_eq!(launches_and_time(&report), json!([2, 2_200_000]));
        let copies = values(&report["transfers"]["h2d"], &["/total_ns", "/bytes"]);
        assert_eq!(copies, json!([4_000_000, null]));
    }
}

#[test]
fn only_a_hardware_counter_makes_a_trace_a_replay() {
    let trace = fixture("rocprofv3-duration_kernel_trace.csv");
    for (column, wall_ns) in [
        ("Duration", json!(1_000_000)),
        ("Kernel_Duration_NS", json!(1_000_000)),
        ("SQ_WAVES", json!(null)),
        ("VALUInsts", json!(null)),
    ] {
        let report = report_of(trace.replace("Duration", column));
        assert_eq!(report["kernels"][0]["replayed"], wall_ns.is_null(), "{column}");
        assert_eq!(
            values(&report["totals"], &["/kernel_ns", "/wall_ns"]),
            json!([680_000, wall_ns])
        );
    }
}

const ROWS: &str = "kernel;launches;total_ns\nstir_melt;100;7000000\ncool_walls;40;2000000\n";

#[test]
fn a_row_of_totals_is_no_kernel_in_any_language() {
    for total in
        ["Summe;140", "Gesamt;140", "Totale;140", "Итого:;", "Total;100", ";140", "Jumlah;140"]
    {
        let report = report_of(format!("{ROWS}{total};9000000\n"));
        assert_eq!(launches_and_time(&report), json!([140, 9_000_000]), "{total}");
        assert_eq!(warns(&report, "line 4 (\"Jumlah\") adds up"), total.starts_with("Jumlah"));
    }
    let in_parts =
        format!("{ROWS}Subtotal;140;9000000\npour;1;5\nSubtotal;1;5\nTotal;141;9000005\n");
    assert_eq!(launches_and_time(&report_of(in_parts)), json!([141, 9_000_005]));
    let rocprof = "Name,Calls,TotalDurationNs\nf,2,100\ng,1,50\nSumme,3,150\n";
    assert_eq!(launches_and_time(&report_of(rocprof)), json!([3, 150]));
    refuses(ROWS.replacen('\n', "\nTotal;140;9000000\n", 1), "line 2: the row adds up the others");
}

#[test]
fn a_kernel_or_range_may_resemble_a_total() {
    for last in ["sum;140;8000000", "pour_melt;140;9000000", "pour;140;9000100"] {
        assert_eq!(report_of(format!("{ROWS}{last}\n"))["totals"]["launches"], 280, "{last}");
    }
    let ranges = "Total Time (ns),Instances,Range\n150,1,total\n100,2,solve\n50,1,write\n";
    assert_eq!(report_of(ranges)["regions"][0]["name"], "total");
}

#[test]
fn a_mark_that_could_be_decimal_is_never_taken_for_thousands_of_milliseconds() {
    let doubt = "could have decimals or thousands";
    refuses("kernel;launches;total (ms)\nf;100;73.400\n", doubt);
    refuses("kernel;launches;total_ns\nf;100;73.400 ms\n", doubt);
    refuses("kernel,launches,total_ns,dram_bytes (GB)\nf,1,5,\"1,250\"\n", doubt);
    refuses("kernel\tlaunches\ttotal_ns\nf\t1.000\t5\n", doubt);
    for table in [
        "kernel;launches;total (ms)\nf;100;73.400\ng;1;0.5\n",
        "kernel;launches;total (ms)\nf;100;73,400\n",
        "kernel,launches,total (ms)\nf,100,73.400\n",
    ] {
        assert_eq!(report_of(table)["kernels"][0]["total_ns"], 73_400_000, "{table}");
    }
}

#[test]
fn a_unit_is_applied_or_refused() {
    let table = |column: &str| format!("kernel,launches,total_ns,{column}\nf,2,5,2.5\n");
    for (column, key) in [("flops_fp64 (GFLOP)", "flops"), ("dram_bytes (GB)", "dram_bytes")] {
        assert_eq!(report_of(table(column))["kernels"][0][key], 2_500_000_000u64);
    }
    for column in ["flops_fp64 (GFLOP/s)", "flops_fp32 (GFLOPS)", "dram_bytes (GB/s)"] {
        refuses(table(column), "has the unit");
    }
    refuses(table("achieved_occupancy"), "no share from 0 to 1");
    refuses("kernel,launches (thousands),total_ns\nf,2,5\n", "write a count");
}

#[test]
fn another_encoding_is_refused_only_where_it_is_read() {
    let cause =
        "line 2: column kernel is not in UTF-8 or UTF-16, but in an encoding such as Windows";
    refuses(b"kernel;launches;total_ns\nc\xf4t\xe9;10;5\nc\xf4t\xe8;5;1\n", cause);
    refuses(b"kernel;launches;total (\xb5s)\nf;10;5\n", "not in UTF-8");
    let noted = b"Mesur\xe9\nkernel;launches;total_ns;r\xe9sum\xe9\nf;10;5;\xe9t\xe9\n";
    assert_eq!(launches_and_time(&report_of(noted)), json!([10, 5]));
    let log =
        [b"\xff\xe9 x\n", fixture("nsys-both-tables.txt").as_bytes(), b"fini \xe0 3 h\n"].concat();
    assert_eq!(launches_and_time(&report_of(log)), json!([3, 3_050_000]));

    let event = |letter: u8| {
        [br#"{"ph":"X","cat":"kernel","ts":1,"dur":1,"name":"c"#, &[letter][..], b"\"}"].concat()
    };
    let trace = [&b"["[..], &event(0xe8), b",", &event(0xe9), b"]"].concat();
    assert_eq!(kernel(&report_of(trace), r"c\xe9")["launches"], 1);
}

#[test]
fn the_tables_of_other_commands_are_no_kernel_tables() {
    let sandbox = Sandbox::default();
    write(&sandbox, "run/kernels.csv", ROWS);
    for (line, cause) in [
        ("compare a=kernels.csv b=kernels.csv -o", "the table that `compare` writes"),
        ("export kernels.csv --to csv -o", "not a gpucollect trace or a profile"),
        ("project kernels.csv --from A100 --to H100 B200 -o", "the column kernel is missing"),
    ] {
        // The second time, it replaces its own file.
        for _ in 0..2 {
            succeed(
                gpucollect().current_dir(sandbox.path("run")).args(line.split(' ')).arg("out.csv"),
            );
        }
        assert_refused(&sandbox.path("run/out.csv"), cause);
        assert_eq!(launches_and_time(&report(sandbox.path("run"))), json!([140, 9_000_000]));
        std::fs::remove_file(sandbox.path("run/out.csv")).unwrap();
    }
    refuses("kernel,variant,launches,total_ns\nf,cuda,1,5\nf,omp,1,7\n", "is a second variant");
}
