//! `gpucollect verify`

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use gpucollect_format::launcher;

use super::output::{self, Content, Output};
use super::{BAD_INPUT, INTERRUPTED, commands};
use crate::launch::{Input, timeout};
use crate::verification::{self, DEVICE, HOST, Interrupted, Request, Variant};
use crate::view;

#[derive(clap::Args)]
pub struct Args {
    /// The variants, the reference first. COMMAND is run by `sh -c`
    #[arg(value_name = "LABEL=COMMAND", conflicts_with = "program")]
    variants: Vec<OsString>,
    /// The greatest relative error that is no difference [default: what rounding can explain]
    #[arg(long, value_name = "X", value_parser = tolerance)]
    tolerance: Option<f64>,
    #[command(flatten)]
    output: Output,
    /// A program to compare with itself on the host, and its arguments
    #[arg(last = true, value_name = "APP")]
    program: Vec<OsString>,
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|it| (0.0..1.0).contains(it))
        .ok_or("give a number from 0 to under 1, such as 1e-6")
}

pub fn run(args: Args) -> Result<ExitCode> {
    ensure!(
        launcher::rank().is_none(),
        "verify goes outside the launcher: gpucollect verify -- mpirun …"
    );
    ensure!(
        !args.program.is_empty() || args.variants.len() > 1,
        "give two or more variants as LABEL='COMMAND', or one program after `--`"
    );
    output::check_writable(args.output.path(), Content::Result)?;
    let variants = if args.program.is_empty() {
        let variant = |(label, program)| Variant { label, program, is_on_host: false };
        commands::parse(&args.variants)?.into_iter().map(variant).collect()
    } else {
        let variant = |label: &str| Variant {
            label: label.into(),
            program: args.program.clone(),
            is_on_host: label == HOST,
        };
        vec![variant(HOST), variant(DEVICE)]
    };
    let scratch = commands::scratch_folder(".gpucollect-verify-")?;
    let request = Request {
        variants: &variants,
        tolerance: args.tolerance,
        scratch: scratch.path(),
        progress: &|step| output::inform(&step),
        on_failure: &|label, run| commands::show_failure(label, Some(&run.output), &run.errors),
    };
    let mut input = Input::replayed(Input::Empty)?;
    timeout::catch_interrupts();
    let result = match verification::verify(&request, &mut input) {
        Err(error) if error.is::<Interrupted>() => {
            output::inform("interrupted");
            return Ok(INTERRUPTED.into());
        }
        result => result?,
    };
    args.output.repeat_warnings(&result.not_judged);
    args.output.write(&result, || view::verify::document(&result))?;
    Ok(result.agree.map_or(BAD_INPUT, |agree| (!agree).into()).into())
}
