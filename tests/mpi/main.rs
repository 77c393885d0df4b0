//! MPI programs under Open MPI and MPICH. `tests/ranks/waits.rs` has traces with exact times.

mod calls;
mod guest;
mod offload;
mod placement;
mod waits;

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use harness::mpi::Mpi;
use harness::*;

/// A launcher whose ranks, and only those, have the bare preload. The program's words go last.
fn preloading(mpi: Mpi, ranks: u32, folder: &Path) -> Command {
    let mut command = mpi.launcher(ranks);
    command.arg("env").arg(format!("LD_PRELOAD={}", collector().display()));
    command.arg(format!("GPUCOLLECT_OUTPUT={}", folder.display()));
    command
}

/// Checks that the program cannot tell, and gives the report.
fn trace(mpi: Mpi, ranks: u32, words: &[impl AsRef<OsStr>], folder: &Path) -> Value {
    let plain = succeed(mpi.launcher(ranks).args(words));
    let traced = succeed(preloading(mpi, ranks, folder).args(words));
    assert_eq!((stdout(&traced), stderr(&traced)), (stdout(&plain), stderr(&plain)));
    report(folder)
}

/// `Send 20 16000`: each function with its count and bytes, in the order of the alphabet.
fn calls(report: &Value) -> Vec<String> {
    let rows = report["mpi"]["calls"].as_array().unwrap().iter().map(|row| {
        format!("{} {} {}", &row["name"].as_str().unwrap()[4..], row["count"], row["bytes_sent"])
    });
    let mut rows = Vec::from_iter(rows);
    rows.sort();
    rows
}

/// Those of each `ring` program on two ranks.
const RING: [&str; 6] =
    ["Allreduce 20 160", "Finalize 2 0", "Init 2 0", "Irecv 20 0", "Send 20 16000", "Wait 20 0"];

fn has_finding(report: &Value, kind: &str) -> bool {
    report["findings"].as_array().unwrap().iter().any(|finding| finding["kind"] == kind)
}
