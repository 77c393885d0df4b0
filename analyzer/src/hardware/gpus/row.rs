//! One row of a table of GPUs.

use anyhow::{Context, Result, ensure};

use super::Gpu;
use crate::import::table::{Column, Row, Table};

/// Wide enough for any device, and narrow enough that no product of figures overflows.
const PLAUSIBLE: std::ops::RangeInclusive<f64> = 1e-3..=1e9;

type Figure = (&'static str, fn(&mut Gpu, f64));

const FIGURES: [Figure; 12] = [
    ("sms", |gpu, value| gpu.sms = Some(value)),
    ("base_mhz", |gpu, value| gpu.base_mhz = Some(value)),
    ("boost_mhz", |gpu, value| gpu.boost_mhz = Some(value)),
    ("fp64_gflops", |gpu, value| gpu.fp64_gflops = Some(value)),
    ("fp32_gflops", |gpu, value| gpu.fp32_gflops = value),
    // What was sustained belongs to the peak that is being replaced.
    ("mem_gbs", |gpu, value| (gpu.mem_gbs, gpu.sustained_gbs) = (value, None)),
    ("sustained_gbs", |gpu, value| gpu.sustained_gbs = Some(value)),
    ("l2_mib", |gpu, value| gpu.l2_mib = Some(value)),
    ("l2_gbs", |gpu, value| gpu.l2_gbs = Some(value)),
    ("l1_gbs", |gpu, value| gpu.l1_gbs = Some(value)),
    ("link_gbs", |gpu, value| gpu.link_gbs = Some(value)),
    ("launch_us", |gpu, value| gpu.launch_us = Some(value)),
];

pub struct Columns {
    name: Column,
    /// Aliases, architecture, sources and unverified columns.
    texts: [Option<Column>; 4],
    figures: Vec<(Column, Figure)>,
}

impl Columns {
    pub fn of(table: &Table) -> Result<Self> {
        let present = |figure: Figure| Some((table.column(&[figure.0])?, figure));
        let figures: Vec<_> = FIGURES.into_iter().filter_map(present).collect();
        ensure!(!figures.is_empty(), "no column of figures, such as fp32_gflops or mem_gbs");
        Ok(Self {
            name: table.column(&["gpu"]).context("no column named gpu")?,
            texts: ["aliases", "arch", "sources", "unverified"].map(|name| table.column(&[name])),
            figures,
        })
    }

    pub fn name<'a>(&self, row: &'a Row) -> Result<&'a str> {
        row.text(self.name).with_context(|| format!("line {}: the GPU has no name", row.line))
    }

    pub fn fill(&self, gpu: &mut Gpu, row: &Row) -> Result<()> {
        for &(column, (name, set)) in &self.figures {
            let Some(value) = row.number(column)? else { continue };
            ensure!(PLAUSIBLE.contains(&value), row.error(column, "is not between 0.001 and 1e9"));
            set(gpu, value);
            gpu.unverified.retain(|column| column != name);
        }
        let [aliases, arch, sources, unverified] = self.texts.map(|column| row.text(column));
        gpu.aliases.extend(aliases.into_iter().flat_map(|it| it.split('|')).map(String::from));
        gpu.arch = arch.map(str::to_lowercase).or(gpu.arch.take());
        let kept = gpu.sources.take().filter(|kept| Some(kept.as_str()) != sources);
        let own = sources.or(kept.as_ref().map(|_| "your table")).map(String::from);
        gpu.sources = own.into_iter().chain(kept).reduce(|own, kept| format!("{own}; over {kept}"));
        gpu.unverified.extend(unverified.unwrap_or_default().split_whitespace().map(String::from));
        ensure!(
            gpu.fp32_gflops > 0.0 && gpu.mem_gbs > 0.0,
            "line {}: {:?} is a new GPU, so it needs fp32_gflops and mem_gbs",
            row.line,
            gpu.name
        );
        Ok(())
    }
}
