//! The result of `project`.

use std::collections::BTreeSet;

use super::roofline::bound_name;
use crate::analysis::offload_gain::Recommendation;
use crate::analysis::projection::{Clocks, KernelProjection, Method, Projection, Target, Times};
use crate::render::chart::{Axis, Bar, BarGroup, Bars};
use crate::render::{Cell, Column, Document, Table};
use crate::summary::Averaging;
use crate::units::{self, Unit, word};

const SHOWN_KERNELS: usize = 15;

pub fn document(name: &str, projection: &Projection) -> Document {
    let mut document = Document::new(format!("Projection of {name}"));
    for target in &projection.targets {
        let verdicts = [verdict(projection, target), offload_verdict(target)];
        verdicts.into_iter().flatten().for_each(|text| _ = document.verdict(text));
    }
    for warning in &projection.warnings {
        document.warning(warning);
    }
    let all = projection.targets.iter().flat_map(|target| &target.kernels);
    let methods: BTreeSet<_> = all.filter_map(|kernel| kernel.method).collect();
    document.chart(speedups(projection));
    for target in &projection.targets {
        if let Some(from) = &projection.from {
            let table = kernels(from, target, projection.averaging, methods.len() > 1);
            document
                .heading(format!("From {from} to {}{}", target.gpu, per_rank(projection)))
                .table(table);
        }
        offload_section(&mut document, projection, target);
    }
    for method in methods {
        document.note(explanation(method));
    }
    if projection.targets.iter().any(|target| target.clocks == Some(Clocks::Base)) {
        document.note(
            "GPUs are compared at their base clocks, where counter replay can hold them. \
             For times of an ordinary run, pass `--clocks boost`.",
        );
    }
    if projection.assumes_boost {
        document.note(
            "GPUs are compared at their boost clocks. If a profiler took the table's times while \
             it read counters, give it a column `replayed` with `true`, or pass `--clocks base`.",
        );
    }
    document.csv_table(long_form(projection));
    document
}

/// For a heading. Times stand beside the wall time, so they are those of one rank.
fn per_rank(projection: &Projection) -> String {
    match projection.ranks {
        1 => String::new(),
        ranks => format!(", mean of {} ranks", units::count(ranks)),
    }
}

fn verdict(projection: &Projection, target: &Target) -> Option<String> {
    let times = target.total.averaged(projection.averaging);
    let (source_ns, total_ns) =
        (projection.averaging.apply(projection.kernel_ns?), times.total_ns?);
    let mut text = format!(
        "On {} the kernels{} would take {} ({}) in place of {}, a speed-up of {}.",
        target.gpu,
        if projection.ranks > 1 { " of the mean rank" } else { "" },
        units::duration(total_ns),
        range(&times)?,
        units::duration(source_ns),
        units::ratio(source_ns as f64 / total_ns as f64),
    );
    if let Some((wall_ns, wall)) = projection.wall_ns.zip(target.wall) {
        text += &format!(
            " With transfers and host code as they are, the run would take {} ({}) in place of {}.",
            units::duration(wall.total_ns?),
            range(&wall)?,
            units::duration(wall_ns),
        );
    }
    Some(text)
}

fn range(times: &Times) -> Option<String> {
    Some(format!("{} to {}", units::duration(times.low_ns?), units::duration(times.high_ns?)))
}

fn speedup(kernel: &KernelProjection, target_ns: Option<u64>) -> Option<f64> {
    let source_ns = kernel.offload.as_ref().map(|gain| gain.cpu_ns).or(kernel.source_ns)?;
    Some(source_ns as f64 / target_ns.filter(|&ns| ns > 0)? as f64)
}

fn kernels(from: &str, target: &Target, averaging: Averaging, is_mixed: bool) -> Table {
    let on_gpu = || target.kernels.iter().filter(|kernel| kernel.offload.is_none());
    let mut table = Table::new([
        Column::from("Kernel"),
        Column::from(from),
        Column::from(target.gpu.as_str()),
        Column::from("Low"),
        Column::from("High"),
        Column::from("Speed-up"),
        Column::from("Bound").optional(),
        Column::from("FLOP/B change").optional(),
        Column::from("Method").optional(),
    ])
    .limit(SHOWN_KERNELS);
    for kernel in on_gpu() {
        let times = kernel.times.averaged(averaging);
        table.row([
            Cell::kernel(&kernel.name),
            Cell::duration(kernel.source_ns.map(|ns| averaging.apply(ns))),
            Cell::duration(times.total_ns),
            Cell::duration(times.low_ns),
            Cell::duration(times.high_ns),
            Cell::ratio(speedup(kernel, kernel.times.total_ns)),
            Cell::maybe_text(kernel.bound.map(bound_name)),
            Cell::ratio(kernel.intensity_ratio),
            Cell::maybe_text(kernel.method.filter(|_| is_mixed).and_then(word)),
        ]);
    }
    table
}

/// For a region that has only bounds, the bar is the upper one.
fn speedups(projection: &Projection) -> Bars {
    let bar = |kernel: &KernelProjection| {
        let Times { total_ns, low_ns, high_ns } = kernel.times;
        let interval = speedup(kernel, high_ns).zip(speedup(kernel, low_ns)).map(<[f64; 2]>::from);
        Some(Bar { value: speedup(kernel, total_ns.or(low_ns))?, interval })
    };
    let group = |(index, kernel): (usize, &KernelProjection)| BarGroup {
        label: match kernel.method {
            Some(Method::OffloadBounds) => format!("at most: {}", kernel.name),
            _ => kernel.name.clone(),
        },
        bars: projection.targets.iter().map(|target| bar(&target.kernels[index])).collect(),
    };
    let kernels = projection.targets.iter().take(1).flat_map(|target| &target.kernels);
    Bars {
        title: "Projected speed-up of each kernel".into(),
        axis: Axis::log("Speed-up", Unit::Ratio),
        baseline: Some((projection.from.clone().unwrap_or("CPU".into()), 1.0)),
        series: projection.targets.iter().map(|target| target.gpu.clone()).collect(),
        groups: kernels.enumerate().take(SHOWN_KERNELS).map(group).collect(),
        kernels_shown: Some(SHOWN_KERNELS),
        kernel: None,
    }
}

fn explanation(method: Method) -> &'static str {
    match method {
        Method::Latency => {
            "`latency`: a roofline that also accounts for latency, occupancy and grid size. \
             Low to high is an 80% interval."
        }
        Method::Trace => {
            "`trace`: without counters, from clocks, SMs, occupancy, grid size and bandwidth. \
             Low to high is an 80% interval. `gpucollect counters` or `--work` narrows it and \
             names the bound."
        }
        Method::Hierarchical => {
            "`hierarchical`: the roofline method of Van Lanker et al. Low to high is the range \
             over L1, L2 and DRAM, which is no confidence interval: errors are mostly larger."
        }
        Method::Transfer => {
            "`transfer`: roofline transfer, in which a kernel keeps its share of the roof. The default \
             needs GPUs of one vendor, each with `sms`, `boost_mhz`, `fp64_gflops` and `l2_mib`."
        }
        Method::Bandwidth => {
            "`bandwidth`: without counters or comparable SMs, time follows the memory bandwidth."
        }
        Method::Offload => {
            "An offload estimate is execution at the GPU's roof, plus transfers and launches. Its \
             high end runs at a fifth of the roof, as the median kernel does. Data whose movement \
             is unknown crosses the link once; at the low end never, at the high end at each launch."
        }
        Method::OffloadBounds => {
            "Without FLOPs and bytes there are only bounds: the GPU executes in no time, or no \
             faster than the CPU. State them with `--work NAME=fp64:FLOPS,dram:BYTES`."
        }
    }
}

fn long_form(projection: &Projection) -> Table {
    let mut table = Table::new([
        "gpu",
        "name",
        "raw_name",
        "launches",
        "source_ns",
        "total_ns",
        "low_ns",
        "high_ns",
        "bound",
        "method",
        "verdict",
    ]);
    for target in &projection.targets {
        for kernel in &target.kernels {
            table.row([
                Cell::text(&target.gpu),
                Cell::kernel(&kernel.name),
                Cell::text(&kernel.raw_name),
                Cell::count(kernel.launches),
                Cell::duration(kernel.source_ns),
                Cell::duration(kernel.times.total_ns),
                Cell::duration(kernel.times.low_ns),
                Cell::duration(kernel.times.high_ns),
                Cell::maybe_text(word(kernel.bound)),
                Cell::maybe_text(word(kernel.method)),
                Cell::maybe_text(word(kernel.offload.as_ref().map(|gain| gain.verdict))),
            ]);
        }
    }
    table
}

fn offload_verdict(target: &Target) -> Option<String> {
    let offload = target.offload.as_ref()?;
    let (low, high) = (units::ratio(offload.speedup_low), units::ratio(offload.speedup_high));
    let gain = match offload.speedup {
        _ if offload.speedup_high <= 1.0 => {
            "gains nothing: launches and transfers cost more".into()
        }
        Some(speedup) => {
            format!("would speed the run up by {} ({low} to {high})", units::ratio(speedup))
        }
        None => format!("would speed the run up by between {low} and {high}; these are bounds"),
    };
    Some(format!(
        "Regions on the CPU take {} of {}. Offloading to {} {gain}.",
        units::share(offload.share),
        units::duration(offload.source_ns),
        target.gpu,
    ))
}

pub fn offload_section(document: &mut Document, projection: &Projection, target: &Target) {
    let Some(offload) = &target.offload else { return };
    let mean = |ns: u64| projection.averaging.apply(ns);
    let mut table = Table::new([
        Column::from("Region"),
        Column::from("CPU"),
        Column::from("GPU").optional(),
        Column::from("Range or bounds"),
        Column::from("Execution").optional().detail(),
        Column::from("Transfers").optional().detail(),
        Column::from("Launches").detail(),
        Column::from("Limit").optional(),
        Column::from("Worth it"),
    ])
    .limit(SHOWN_KERNELS);
    for kernel in &target.kernels {
        let Some(gain) = &kernel.offload else { continue };
        let at_most = speedup(kernel, kernel.times.low_ns).map(units::ratio).unwrap_or_default();
        let times = kernel.times.averaged(projection.averaging);
        table.row([
            Cell::kernel(&kernel.name),
            Cell::duration(mean(gain.cpu_ns)),
            Cell::duration(times.total_ns),
            Cell::maybe_text(range(&times)),
            Cell::duration(gain.execution_ns.map(mean)),
            Cell::duration(gain.transfer_ns.map(mean)),
            Cell::duration(mean(gain.launch_ns)),
            Cell::maybe_text(kernel.bound.map(bound_name)),
            match gain.verdict {
                Recommendation::WorthIt => Cell::text("yes").good(),
                Recommendation::Uncertain => Cell::text(format!("at most {at_most}")),
                Recommendation::NotWorthIt => Cell::text("no").bad(),
            },
        ]);
    }
    document
        .heading(format!("From the CPU to {}{}", target.gpu, per_rank(projection)))
        .table(table);
    if let Some(ns) = offload.shared_transfer_ns.map(mean) {
        document.sentence(format!("Copies between regions add {}.", units::duration(ns)));
    }
    document.note(
        "The total follows Amdahl's law, and leaves on the CPU each region that is faster there.",
    );
}
