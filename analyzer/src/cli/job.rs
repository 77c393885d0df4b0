//! `--job`, for the commands that read one run.

use crate::summary::JobChoice;

// Flatten this into the arguments of such a command.
#[derive(Debug, clap::Args)]
pub struct JobArgs {
    /// Of several jobs, take the one with this name, the `last` to start, or the sum of `all`
    #[arg(long, value_name = "JOB")]
    job: Option<String>,
}

impl JobArgs {
    pub fn choice(&self) -> Option<JobChoice> {
        self.job.as_deref().map(JobChoice::from)
    }
}
