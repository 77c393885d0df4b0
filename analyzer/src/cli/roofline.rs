//! `--gpus`, `--work` and `--gpu`, shared by the commands that need a GPU's figures.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::analysis::bandwidth;
use crate::analysis::report::Report;
use crate::analysis::roofline::{self, Statement, VariantRoofline};
use crate::hardware::gpus::{Gpu, Gpus};
use crate::summary::Summary;

#[derive(Debug, clap::Args)]
pub struct GpuTables {
    /// Add the GPUs of this table, such as one that `ceilings -o FILE.csv` wrote
    #[arg(long = "gpus", value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl GpuTables {
    pub fn read(&self) -> Result<Gpus> {
        let mut gpus = Gpus::shipped();
        self.files.iter().try_for_each(|file| gpus.add(file))?;
        Ok(gpus)
    }

    /// With the devices that these runs describe.
    pub fn read_for(&self, summaries: &[&Summary]) -> Result<Gpus> {
        let mut gpus = self.read()?;
        let processes = summaries.iter().flat_map(|summary| &summary.processes);
        processes.flat_map(|row| &row.devices).for_each(|device| gpus.learn(&device.properties));
        Ok(gpus)
    }
}

#[derive(Debug, clap::Args)]
pub struct StatedWork {
    /// State the work of one launch of a kernel, or one pass through a region, as in
    /// triad=fp64:2e7,dram:2.4e8. FLOPs: fp64, fp32. Bytes: dram, l2, l1, transfer
    #[arg(long = "work", value_name = "NAME=KEY:NUMBER,…")]
    pub statements: Vec<Statement>,
}

// Flatten this into the arguments of a command that shows a roofline.
#[derive(Debug, clap::Args)]
pub struct RooflineArgs {
    /// Take the roofline's ceilings from this GPU, not from the run's own. In a comparison,
    /// LABEL=GPU is for one variant
    #[arg(long, value_name = "GPU")]
    gpu: Vec<String>,
    #[command(flatten)]
    tables: GpuTables,
    #[command(flatten)]
    work: StatedWork,
}

impl RooflineArgs {
    /// Its roofline and its kernels' bandwidths.
    pub fn add_to(&self, report: &mut Report, summary: &Summary) -> Result<()> {
        let (gpus, variants) = (self.tables.read_for(&[summary])?, [("", summary)]);
        let chosen = self.chosen(&gpus, &variants)?;
        report.roofline = self.rooflines(&gpus, &variants, &chosen)?.pop().map(|it| it.roofline);
        for row in &mut report.kernels {
            row.bandwidth_estimate =
                bandwidth::estimate(&summary.kernels[&row.kernel], &gpus, chosen[0]);
        }
        Ok(())
    }

    /// For the variants that have FLOPs and bytes.
    pub fn of_variants(&self, variants: &[(&str, &Summary)]) -> Result<Vec<VariantRoofline>> {
        let gpus = self.tables.read_for(&Vec::from_iter(variants.iter().map(|it| it.1)))?;
        self.rooflines(&gpus, variants, &self.chosen(&gpus, variants)?)
    }

    /// What `--gpu` says for each variant.
    fn chosen<'a>(
        &self,
        gpus: &'a Gpus,
        variants: &[(&str, &Summary)],
    ) -> Result<Vec<Option<&'a Gpu>>> {
        let mut choices = Vec::new();
        for choice in &self.gpu {
            let (label, name) = choice.rsplit_once('=').unzip();
            let is_known = label.is_none_or(|label| variants.iter().any(|it| it.0 == label));
            ensure!(is_known, "--gpu {choice}: no variant has that label");
            choices.push((label, gpus.named(name.unwrap_or(choice))?));
        }
        let for_label = |wanted| choices.iter().rfind(|(label, _)| *label == wanted);
        let chosen = |label| for_label(Some(label)).or(for_label(None)).map(|(_, gpu)| *gpu);
        Ok(variants.iter().map(|&(label, _)| chosen(label)).collect())
    }

    fn rooflines(
        &self,
        gpus: &Gpus,
        variants: &[(&str, &Summary)],
        chosen: &[Option<&Gpu>],
    ) -> Result<Vec<VariantRoofline>> {
        let statements = &self.work.statements;
        roofline::check_statements(&Vec::from_iter(variants.iter().map(|it| it.1)), statements)?;
        let mut rooflines = Vec::new();
        for (&(label, summary), &chosen) in variants.iter().zip(chosen) {
            let found = roofline::compute(summary, gpus, chosen, statements)?;
            rooflines
                .extend(found.map(|roofline| VariantRoofline { label: label.into(), roofline }));
        }
        ensure!(
            statements.is_empty() || !rooflines.is_empty(),
            "--work: a roofline needs a time, FLOPs and bytes; write fp64:0 if there are no FLOPs"
        );
        Ok(rooflines)
    }
}
