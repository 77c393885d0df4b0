//! `tune`: the gains, the clauses to paste, and what was tried.

use std::collections::BTreeSet;

use gpucollect_format::tuning::Setting;

use crate::render::chart::HeatMap;
use crate::render::{Advice, Cell, Column, Document, Table};
use crate::tuning::{Finding, Timed, TunedKernel, Tuning, describe};
use crate::units::{self, Unit, counted};

pub fn document(tuning: &Tuning) -> Document {
    let gains: Vec<_> =
        tuning.kernels.iter().filter(|kernel| kernel.verdict == Finding::Gain).collect();
    let mut document = Document::new("Tuning");
    document.verdict(verdict(tuning, &gains));

    document.main_table(table(tuning));
    for kernel in &gains {
        let place = match (&kernel.file, kernel.line) {
            (Some(file), Some(line)) => format!(" at {file}:{line}"),
            _ => String::new(),
        };
        let details =
            kernel.clause.iter().map(|clause| ("Use".into(), format!("`{clause}`"))).collect();
        document.advice(Advice {
            title: format!("`{}`{place}", kernel.name),
            badge: kernel.speedup.map(units::ratio),
            details,
        });
    }
    match &tuning.build {
        Some(command) => {
            _ = document.sentence("Your binary is as it was. Build the winner with:").code(command)
        }
        None if gains.is_empty() => {}
        None => {
            let file = shlex::try_quote(&tuning.tuning_file).unwrap_or_default();
            document
                .sentence("Or apply them with no rebuild:")
                .code(format!("GPUCOLLECT_TUNING={file} LD_PRELOAD=$(gpucollect lib-path) APP"));
        }
    }
    for (heading, lines) in [("Fixed", fixed(tuning)), ("Rejected", rejected(tuning))] {
        if !lines.is_empty() {
            document.heading(heading).list(lines);
        }
    }
    for kernel in tuning.kernels.iter().filter(|kernel| !kernel.trials.is_empty()) {
        document.chart(heat_map(kernel));
    }
    document.note("Sizes are gangs × vector, or gangs × workers × vector. Times are the median launch. A speed-up and its 95% interval come from fresh, interleaved runs.");
    document
}

fn verdict(tuning: &Tuning, gains: &[&TunedKernel]) -> String {
    let runs = counted(tuning.runs.into(), "run", "runs");
    let has = |verdict| tuning.kernels.iter().any(|kernel| kernel.verdict == verdict);
    match gains.first() {
        _ if tuning.interrupted => format!(
            "Stopped after {runs}. The trials are in {}; the same command goes on from them.",
            tuning.tuning_file
        ),
        Some(hottest) => format!(
            "{} of {} got faster in {runs}; `{}` by {}.",
            gains.len(),
            counted(tuning.kernels.len() as u64, "kernel", "kernels"),
            hottest.name,
            hottest.speedup.map(units::ratio).unwrap_or_default(),
        ),
        None if has(Finding::Unconfirmed) => {
            "A faster size was seen but not confirmed; run the same command again.".into()
        }
        None if has(Finding::NoGain) => {
            format!("No gain: in {runs}, no size beat the default by more than noise.")
        }
        None => "No gain: no kernel has a size that can be changed here.".into(),
    }
}

fn table(tuning: &Tuning) -> Table {
    let mut table = Table::new([
        Column::new("Kernel", "name"),
        Column::new("Default", "default"),
        Column::new("Time", "default_median_ns"),
        Column::new("Best", "best"),
        Column::new("Time", "best_median_ns"),
        Column::new("Speed-up", "speedup"),
        Column::new("Verdict", "verdict"),
        Column::new("Clause", "clause").csv_only(),
    ]);
    for kernel in &tuning.kernels {
        table.row([
            Cell::kernel(&kernel.name),
            size(&kernel.default),
            Cell::duration(kernel.default.median_ns),
            size(&kernel.best),
            Cell::duration(kernel.best.median_ns),
            Cell::ratio_within(kernel.speedup, kernel.speedup_interval),
            match kernel.verdict {
                Finding::Gain => Cell::text("gain").good(),
                Finding::NoGain => Cell::text("no gain"),
                Finding::Unconfirmed => Cell::text("unconfirmed"),
                Finding::Fixed => Cell::text("fixed"),
            },
            Cell::maybe_text(kernel.clause.as_ref()),
        ]);
    }
    table
}

/// Gangs by workers by vector; workers only where the model has them.
fn size(sized: &Timed) -> Cell {
    let sizes = [
        Some(sized.gangs),
        sized.workers.map(|workers| Some(workers.into())),
        Some(sized.vector.map(u64::from)),
    ];
    let words: Vec<_> = sizes
        .into_iter()
        .flatten()
        .map(|size| size.map_or("–".into(), |size| size.to_string()))
        .collect();
    Cell::maybe_text((sized.gangs.is_some() || sized.vector.is_some()).then(|| words.join(" × ")))
}

fn fixed(tuning: &Tuning) -> Vec<String> {
    let line = |kernel: &TunedKernel| {
        let knobs: Vec<_> = kernel.fixed.iter().filter_map(units::word).collect();
        let unmoved = (!knobs.is_empty()).then(|| format!("{} did not move", knobs.join(" and ")));
        Some(format!("`{}`: {}.", kernel.name, kernel.reason.clone().or(unmoved)?))
    };
    tuning.kernels.iter().filter_map(line).collect()
}

fn rejected(tuning: &Tuning) -> Vec<String> {
    let trials = tuning
        .kernels
        .iter()
        .flat_map(|kernel| kernel.trials.iter().map(move |trial| (kernel, trial)));
    trials
        .filter_map(|(kernel, trial)| {
            Some(format!(
                "`{}` with {}: {}.",
                kernel.name,
                describe(trial.setting),
                trial.rejected.as_ref()?
            ))
        })
        .collect()
}

fn heat_map(kernel: &TunedKernel) -> HeatMap {
    let place = |setting: Setting| match setting.block {
        Some([x, y, z]) => ([Some(y), Some(z)], [Some(x), None]),
        None => ([setting.gangs, None], [setting.workers, setting.vector]),
    };
    let (rows, columns): (BTreeSet<_>, BTreeSet<_>) =
        kernel.trials.iter().map(|trial| place(trial.setting)).unzip();
    let label = |sizes: &[Option<u32>; 2]| match sizes
        .iter()
        .flatten()
        .map(u32::to_string)
        .collect::<Vec<_>>()
    {
        sizes if sizes.is_empty() => "default".into(),
        sizes => sizes.join(" × "),
    };
    let time = |cell| {
        kernel.trials.iter().find(|trial| place(trial.setting) == cell)?.time_ns.map(|ns| ns as f64)
    };
    let is_opencl = kernel.trials.iter().any(|trial| trial.setting.block.is_some());
    let axes = if is_opencl {
        "local size y × z (rows) and x (columns)"
    } else {
        "gangs (rows) and vector (columns)"
    };
    HeatMap {
        title: format!("{}: time by {axes}", kernel.name),
        unit: Unit::Duration,
        range: None,
        values: rows
            .iter()
            .map(|&row| columns.iter().map(|&column| time((row, column))).collect())
            .collect(),
        rows: rows.iter().map(label).collect(),
        columns: columns.iter().map(label).collect(),
    }
}
