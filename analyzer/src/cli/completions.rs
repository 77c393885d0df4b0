//! `gpucollect completions`

use std::process::ExitCode;

use clap_complete::Shell;

use super::output;

#[derive(clap::Args)]
pub struct Args {
    shell: Shell,
}

pub fn run(args: Args, whole: clap::Command) -> anyhow::Result<ExitCode> {
    // The generators would offer hidden commands too.
    let shown = whole.get_subcommands().filter(|command| !command.is_hide_set());
    let mut shown =
        clap::Command::new("gpucollect").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut shown, "gpucollect", &mut script);
    output::print_line(str::from_utf8(&script)?.trim_end())?;
    Ok(ExitCode::SUCCESS)
}
