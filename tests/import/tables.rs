//! Tables and timing output in text.

use harness::{json, kernel};

use crate::{gzipped, launches_and_time, report_of, values, warns};

const KERNEL_TABLE: &str = "\
kernel,launches,total_ns,model,gpu,gangs,workers,vector,registers,flops_fp64,dram_bytes
\"triad(double*, int)\",3,1234567,openacc,A100,64,4,32,40,1000000000,3000
sum,2,500,,,,,,,,
";

#[test]
fn a_kernel_table_gives_each_of_its_columns() {
    let report = report_of(KERNEL_TABLE);
    let keys = ["/launches", "/total_ns", "/model", "/registers", "/flops", "/dram_bytes"];
    assert_eq!(
        values(kernel(&report, "triad"), &keys),
        json!([3, 1234567, "openacc", 40, 1_000_000_000, 3000])
    );
    assert_eq!(values(kernel(&report, "sum"), &keys), json!([2, 500, null, null, null, null]));
    let geometry = &kernel(&report, "triad")["geometries"][0];
    assert_eq!(values(geometry, &["/gangs", "/workers", "/vector"]), json!([64, 4, 32]));
    let unknown = ["/totals/wall_ns", "/kernels/0/median_ns", "/transfers/h2d/count"];
    assert_eq!(values(&report, &unknown), json!([null, null, null]));
    assert_eq!(kernel(&report, "triad")["devices"], json!(["A100"]));
}

#[test]
fn a_table_saved_again_gives_the_same_report() {
    let german = "Messung 3\r\n\r\n\
        Kernel;Launches;Total (ms);Model;GPU;Gangs;Workers;Vector;Registers;FLOPS FP64;DRAM Bytes;\r\n\
        triad(double*, int);3;1,234567;OpenACC;A100;64;4;32;40;1,00E+09;3.000;\r\n;;;\r\n\
        sum;2;0,0005;;;;;;;;;\r\nTotal;5;1,235067;;;;;;;;;\r\n";
    let utf16 =
        format!("\u{feff}{KERNEL_TABLE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let expected = report_of(KERNEL_TABLE);
    for content in [german.into(), utf16, gzipped(KERNEL_TABLE)] {
        assert_eq!(report_of(content)["kernels"], expected["kernels"]);
    }
}

const OLD_NSYS_LOG: &str = "\
[1/3] step 1, residual 0.5
CUDA API Statistics (nanoseconds)

Time(%)  Total Time  Calls  Average  Minimum  Maximum  Name
-------  ----------  -----  -------  -------  -------  ----------
  100.0      90,000      2  45000.0   40,000   50,000  cudaMalloc

CUDA Kernel Statistics (nanoseconds)

Time(%)  Total Time  Instances  Average  Minimum  Maximum  Name
-------  ----------  ---------  -------  -------  -------  -------
  100.0       3,360          2  1,680.0    1,664    1,696  stencil

CUDA Memory Operation Statistics (nanoseconds)

Time(%)  Total Time  Operations  Average  Minimum  Maximum  Name
-------  ----------  ----------  -------  -------  -------  ------------------
  100.0       8,000           2  4,000.0    3,000    5,000  [CUDA memcpy HtoD]

CUDA Memory Operation Statistics (KiB)

Total  Operations  Average  Minimum  Maximum  Name
-----  ----------  -------  -------  -------  ------------------
3.000           2    1.500    1.000    2.000  [CUDA memcpy HtoD]
job 12 finished in 3 s, status 0
";

#[test]
fn nsys_tables_are_found_in_a_job_log_and_count_once_when_printed_twice() {
    let labelled: String = OLD_NSYS_LOG.lines().map(|line| format!("0: {line}\n")).collect();
    for log in [OLD_NSYS_LOG.to_owned(), OLD_NSYS_LOG.repeat(2), labelled] {
        let report = report_of(&log);
        assert_eq!(launches_and_time(&report), json!([2, 3360]), "{log}");
        let copies = values(&report["transfers"]["h2d"], &["/count", "/bytes", "/total_ns"]);
        assert_eq!(copies, json!([2, 3072, 8000]), "{log}");
        assert_eq!(values(&report["calls"][0], &["/name", "/count"]), json!(["cudaMalloc", 2]));
    }
}

#[test]
fn a_megabyte_is_decimal_for_nsys_and_binary_for_nvprof() {
    let nsys = "Start (ns),Duration (ns),GrdX,Bytes (MB),Name\n10,5,,2.000,[CUDA memcpy HtoD]\n";
    let nvprof = "==1== Profiling result:\nStart,Duration,Grid X,Size,Name\ns,us,,MB,\n\
                  0.5,1.500000,,2.000000,[CUDA memcpy HtoD]\n";
    assert_eq!(report_of(nsys)["transfers"]["h2d"]["bytes"], 2_000_000);
    assert_eq!(report_of(nvprof)["transfers"]["h2d"]["bytes"], 2 << 20);
}

#[test]
fn nvprof_counts_neither_calls_nor_the_repeats_under_a_range_as_kernels() {
    let header = "Type,Time(%),Time,Calls,Avg,Min,Max,Name\n,%,ms,,ms,ms,ms,\n";
    let kernel = "GPU activities,100,2.5,10,0.25,0.2,0.3,saxpy\n";
    let report = report_of(format!(
        "{header}{kernel}API calls,100,9,1,9,9,9,cudaMalloc\n\n\
         ==1== NVTX result:\n{header}Range:,100,4,1,4,4,4,solve\n{kernel}"
    ));
    assert_eq!(launches_and_time(&report), json!([10, 2_500_000]));
    assert_eq!(values(&report["regions"][0], &["/name", "/total_ns"]), json!(["solve", 4_000_000]));
}

#[test]
fn ncu_metrics_come_out_in_one_unit_whatever_the_locale() {
    let rows: String = [
        ("Duration", "usecond", "1,50"),
        ("Memory Throughput", "Gbyte/second", "2"),
        ("Memory Throughput", "%", "9,10"),
        ("lts__t_bytes.sum", "byte", "66.048"),
        ("smsp__sass_thread_inst_executed_op_dadd_pred_on.sum", "inst", "1"),
        ("smsp__sass_thread_inst_executed_op_dmul_pred_on.sum", "inst", "10"),
        ("smsp__sass_thread_inst_executed_op_dfma_pred_on.sum", "inst", "1.000"),
        ("smsp__sass_thread_inst_executed_op_ffma_pred_on.sum", "inst", "7"),
        ("Achieved Occupancy", "%", "50"),
        ("Warp Cycles Per Issued Instruction", "cycle", "8"),
        ("Stall Long Scoreboard", "inst", "2"),
    ]
    .map(|(name, unit, value)| format!("0,7,triad,8.0,{name},{unit},\"{value}\"\n"))
    .concat();
    let report = report_of(format!(
        "==PROF== Connected\nID,Process ID,Kernel Name,CC,Metric Name,Metric Unit,Metric Value\n{rows}"
    ));
    let triad = kernel(&report, "triad");
    assert_eq!(values(triad, &["/total_ns", "/replayed"]), json!([1500, true]));
    let expected = json!({
        "achieved_occupancy": 0.5, "add_fp64": 1.0, "mul_fp64": 10.0, "fma_fp64": 1000.0,
        "flops_fp64": 2011.0, "fma_fp32": 7.0, "dram_bytes": 3000.0, "l2_bytes": 66048.0,
        "stall_long_scoreboard": 0.25,
    });
    assert_eq!(triad["counters"], expected);
}

#[test]
fn timestamps_that_a_spreadsheet_rounded_give_no_time() {
    let header = "Index,KernelName,gpu-id,grd,wgr,BeginNs,EndNs\n";
    let report = report_of(format!("{header}0,copy.kd,0,1000,256,8.1097E+14,8.1097E+14\n"));
    assert_eq!(launches_and_time(&report), json!([1, null]));
    assert_eq!(report["kernels"][0]["geometries"][0]["gangs"], 4);
    assert!(warns(&report, "a spreadsheet rounded"));
    let exact = format!("{header}0,copy.kd,0,1000,256,8.10970000000001E+14,8.10970000000501E+14\n");
    assert_eq!(launches_and_time(&report_of(exact)), json!([1, 500]));
}

#[test]
fn the_runtimes_own_kernels_are_listed_apart() {
    let report = report_of(
        "Name,Calls,TotalDurationNs,AverageNs\n\
         void f<int, 2>(int, int),2,100,50\n__amd_rocclr_copyBuffer,5,900,180\n",
    );
    assert_eq!(launches_and_time(&report), json!([2, 100]));
    assert_eq!(report["kernels"][0]["raw_name"], "void f<int, 2>(int, int)");
    assert_eq!(report["helper_kernels"][0]["launches"], 5);
}

#[test]
fn verbose_unitrace_names_give_geometry_and_sizes() {
    let report = report_of(
        "== L0 Backend ==\n\n   Kernel, Calls, Time (ns), Time (%), Min (ns), Max (ns)\n\
         \x20 \"GEMM[SIMD32 {4; 8; 1} {256; 1; 1}]\", 4, 800, 80.0, 100, 300\n\
         zeCommandListAppendMemoryCopy(M2D)[4096 bytes], 2, 150, 15.0, 70, 80\n\
         zeCommandListAppendBarrier, 2, 50, 5.0, 20, 30\n",
    );
    assert_eq!(launches_and_time(&report), json!([4, 800]));
    let keys = ["/raw_name", "/model", "/simd_width", "/geometries/0/gangs"];
    assert_eq!(values(&report["kernels"][0], &keys), json!(["GEMM", "level_zero", 32, 32]));
    assert_eq!(report["transfers"]["h2d"]["bytes"], 8192);
}

#[test]
fn vtune_tells_the_direction_of_a_copy_by_its_size_columns() {
    let report = report_of(
        "Computing Task\tComputing Task:Total Time\tComputing Task:Instance Count\tTransfer Size\t\
         Transfer Size:Host-to-Device\tTransfer Size:Device-to-Host\tWork Size:Global\tWork Size:Local\n\
         GEMM\t0.25\t8\t0\t0\t0\t512 x 512\t256 x 2\n\
         zeCommandListAppendMemoryCopy\t0.001\t2\t64\t0\t64\t\t\n\
         [Outside any task]\t0.0\t0\t0\t0\t0\t\t\n",
    );
    assert_eq!(launches_and_time(&report), json!([8, 250_000_000]));
    assert_eq!(report["kernels"][0]["geometries"][0]["grid"], json!([2, 256, 1]));
    assert_eq!(values(&report["transfers"], &["/h2d/bytes", "/d2h/bytes"]), json!([0, 64]));
}

#[test]
fn nv_acc_time_falls_back_on_the_hosts_clock() {
    let report = report_of(
        "residual 0.1\n\nAccelerator Kernel Timing data\n/src/relax.c\n\
         \x20 relax  NVIDIA  devicenum=0\n    time(us): 1,200\n\
         \x20   62: compute region reached 3 times\n        63: kernel launched 3 times\n\
         \x20           grid: [8x2]  block: [32x4]\n\
         \x20           elapsed time(us): total=1,450 max=600 min=400 avg=483\n\
         \x20       62: data copyin transfers: 6\n\
         \x20            device time(us): total=1,200 max=300 min=100 avg=200\n\
         real 0m1.2s\n",
    );
    let keys = ["/total_ns", "/timing", "/file", "/line", "/geometries/0/workers"];
    assert_eq!(
        values(&report["kernels"][0], &keys),
        json!([1_450_000, "host", "/src/relax.c", 63, 4])
    );
    let copies = values(&report["transfers"]["h2d"], &["/count", "/bytes", "/total_ns"]);
    assert_eq!(copies, json!([6, null, 1_200_000]));
}

#[test]
fn nv_acc_time_is_read_among_a_programs_output_and_other_ranks() {
    let timing = [
        "Accelerator Kernel Timing data",
        "/src/relax.c",
        "  relax  NVIDIA  devicenum=0",
        "        63: kernel launched 3 times",
        "             device time(us): total=1,450 max=600 min=400 avg=483",
    ];
    for (labels, ranks) in [(&[""][..], 1), (&[" 9: ", "10: "], 2), (&["[1,0]<stderr>:"], 1)] {
        let lines = timing.iter().flat_map(|line| [line, "residual 0.1", "7: done"]);
        let log: String = lines
            .flat_map(|line| labels.iter().map(move |label| format!("{label}{line}\n")))
            .collect();
        assert_eq!(
            values(&report_of(&log)["kernels"][0], &["/launches", "/total_ns", "/file"]),
            json!([3 * ranks, 1_450_000 * ranks, "/src/relax.c"]),
            "{log}"
        );
    }
}
