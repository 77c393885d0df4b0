//! Runs the reference and the port, as often as it takes.

use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use gpucollect_digest::plan::Plan;

use super::printed::Printed;
use super::recording::Recording;
use crate::launch::{self, Input};
use crate::trace::Exit;

/// Of what a run prints, the start is compared.
const MOST_PRINTED_BYTES: u64 = 16 << 20;

/// The labels of one program that is compared with itself.
pub const HOST: &str = "host";
pub const DEVICE: &str = "device";

#[derive(Clone)]
pub struct Variant {
    pub label: String,
    pub program: Vec<OsString>,
    /// Its directives are made to run on the host.
    pub is_on_host: bool,
}

impl Variant {
    /// For a sentence.
    pub fn words(&self) -> String {
        match &*self.label {
            HOST | DEVICE => format!("the run on the {}", self.label),
            label => format!("`{label}`"),
        }
    }
}

pub struct Run {
    pub recording: Recording,
    pub exit: Exit,
    pub printed: Printed,
    pub output: File,
    pub errors: File,
}

/// The user has pressed Ctrl-C.
#[derive(Debug)]
pub struct Interrupted;

impl std::fmt::Display for Interrupted {
    fn fmt(&self, to: &mut std::fmt::Formatter) -> std::fmt::Result {
        to.write_str("interrupted")
    }
}

pub struct Runner<'a> {
    /// The reference, and the port.
    pub variants: [&'a Variant; 2],
    pub scratch: &'a Path,
    pub input: &'a mut Input,
    pub progress: &'a dyn Fn(String),
    /// The byte for new memory, on the host too.
    pub host_fill: Option<u8>,
    pub runs: u32,
}

impl Runner<'_> {
    pub fn is_same_program(&self) -> bool {
        self.variants[0].program == self.variants[1].program && self.variants[0].is_on_host
    }

    pub fn run(&mut self, side: usize, plan: Plan, purpose: &str) -> Result<Run> {
        anyhow::ensure!(!launch::timeout::is_interrupted(), Interrupted);
        let Variant { label, program, is_on_host } = self.variants[side];
        self.runs += 1;
        (self.progress)(format!(
            "running {}{label}{purpose}",
            if [HOST, DEVICE].contains(&&**label) { "on the " } else { "" }
        ));
        let folder = self.scratch.join(self.runs.to_string());
        let mut command = launch::traced(program, &folder)?;
        let plan = Plan { fill: plan.fill.or(self.host_fill), ..plan };
        let fill = plan.fill();
        Recording::prepare(
            &mut command,
            &folder,
            &Plan { skips_copies: self.is_same_program(), ..plan },
        )?;
        if *is_on_host {
            command.envs([("OMP_TARGET_OFFLOAD", "disabled"), ("ACC_DEVICE_TYPE", "host")]);
        }
        if self.host_fill.is_some() {
            fill_host(&mut command, fill);
        }
        let temporary = || tempfile::tempfile().context("cannot make a temporary file");
        let (mut output, errors) = (temporary()?, temporary()?);
        command.stdout(output.try_clone()?).stderr(errors.try_clone()?);
        let ended = self.input.run_to_end(&mut command);
        let ended = ended.with_context(|| format!("{}: cannot start it", program[0].display()))?;
        let recording = Recording::read(folder);
        anyhow::ensure!(!ended.interrupted, Interrupted);
        let mut start = Vec::new();
        output.rewind()?;
        (&output).take(MOST_PRINTED_BYTES).read_to_end(&mut start)?;
        Ok(Run {
            recording: recording?,
            exit: ended.exit(),
            printed: Printed::parse(&start),
            output,
            errors,
        })
    }
}

/// glibc fills each block with the complement of this number, unless it comes from a thread's cache.
fn fill_host(command: &mut Command, fill: u8) {
    let mut settings = std::env::var_os("GLIBC_TUNABLES").unwrap_or_default();
    settings.push(if settings.is_empty() { "" } else { ":" });
    settings.push("glibc.malloc.tcache_count=0");
    command.env("MALLOC_PERTURB_", (!fill).to_string()).env("GLIBC_TUNABLES", settings);
}
