//! `--sources`, for the commands whose page can show source lines.

use std::path::PathBuf;

use crate::analysis::source_code::SourceCode;

// Flatten this into the arguments of such a command.
#[derive(clap::Args)]
pub struct SourcesArgs {
    /// Put the lines around each kernel, copy and call into the HTML page, from the source files
    /// in DIR. Without this, the page holds no source code
    #[arg(long = "sources", value_name = "DIR", value_parser = folder)]
    folders: Vec<PathBuf>,
}

impl SourcesArgs {
    pub fn source_code(&self) -> SourceCode {
        SourceCode::in_folders(self.folders.clone())
    }
}

/// Checked with the arguments, so that `bench` does not fail after its runs.
fn folder(text: &str) -> Result<PathBuf, String> {
    let resolved = std::fs::canonicalize(text).ok().filter(|path| path.is_dir());
    resolved.ok_or_else(|| "give the folder that holds the source files".into())
}
