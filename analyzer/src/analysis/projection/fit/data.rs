//! The same kernels measured on several GPUs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::analysis::projection::device::{Clocks, Shape, Usable, unseen_steps};
use crate::analysis::projection::latency::Move;
use crate::analysis::roofline::Work;
use crate::hardware::gpus::Gpus;
use crate::trace::Resources;

pub const FOLDS: usize = 5;
pub const OTHER_SETS: [&str; 3] = ["neusight-elem", "neusight-linear", "rodinia"];

#[derive(Clone, Copy)]
pub struct Pair {
    pub launch: Move,
    pub measured_ns: f64,
    /// A program is in one fold with all its kernels, in every model.
    pub fold: usize,
    pub is_hecbench: bool,
    /// The place of its data set in `OTHER_SETS`.
    pub other_set: Option<usize>,
    pub is_a100_to_h100: bool,
}

impl Pair {
    pub fn without_counters(mut self) -> Self {
        self.launch.work = Work::default();
        self
    }
}

type Record = BTreeMap<String, String>;

/// Every ordered pair of one vendor's GPUs, for every kernel.
pub fn pairs() -> Vec<Pair> {
    let path =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data/projection/kernels.csv");
    let records = csv::Reader::from_path(path).unwrap().into_deserialize::<Record>();
    let mut kernels = BTreeMap::<_, Vec<_>>::new();
    for record in records.map(Result::unwrap) {
        kernels
            .entry((record["dataset"].clone(), record["kernel"].clone()))
            .or_default()
            .push(record);
    }
    let program = |kernel: &str| {
        let folder = kernel.split('/').next().unwrap();
        folder.trim_end_matches("-cuda").trim_end_matches("-omp").to_owned()
    };
    let programs: BTreeSet<_> = kernels.keys().map(|(_, kernel)| program(kernel)).collect();
    let folds: BTreeMap<_, _> = programs.into_iter().zip((0..FOLDS).cycle()).collect();

    let gpus = Gpus::shipped();
    let by_name: BTreeMap<_, _> = gpus.all().iter().map(|gpu| (&gpu.name, gpu)).collect();
    let mut pairs = Vec::new();
    for ((dataset, kernel), records) in &kernels {
        for (from, to) in records.iter().flat_map(|from| records.iter().map(move |to| (from, to))) {
            let (source, target) = (by_name[&from["gpu"]], by_name[&to["gpu"]]);
            if source == target || source.vendor() != target.vendor() {
                continue;
            }
            let number = |column: &str| from[column].parse::<f64>().ok();
            let small = |column: &str| from[column].parse::<u32>().ok();
            let resources = Resources {
                registers: small("registers"),
                shared_bytes: small("smem_bytes"),
                ..<_>::default()
            };
            let shape =
                Shape { blocks: from["grid"].parse().ok(), threads: small("block"), resources };
            let work = Work {
                fp64: number("flops_fp64"),
                fp32: number("flops_fp32"),
                bytes: ["l1_bytes", "l2_bytes", "dram_bytes"].map(number),
                ..Work::default()
            };
            let is_hecbench = dataset.starts_with("hecbench");
            // Only HeCBench was timed under counter replay.
            let clocks = if is_hecbench { Clocks::Base } else { Clocks::Boost };
            let usable = |gpu| Usable::of(gpu, &shape, clocks).unwrap();
            pairs.push(Pair {
                launch: Move {
                    time_ns: number("time_ns").unwrap(),
                    work,
                    source: usable(source),
                    target: usable(target),
                    unseen_steps: unseen_steps(source, target),
                },
                measured_ns: to["time_ns"].parse().unwrap(),
                fold: folds[&program(kernel)],
                is_hecbench,
                other_set: OTHER_SETS.iter().position(|name| name == dataset),
                is_a100_to_h100: is_hecbench
                    && source.name.starts_with("A100")
                    && target.name.starts_with("H100"),
            });
        }
    }
    pairs
}
