//! `--format` and `-o`, and messages on standard error.

mod file;
mod overwrite;
mod progress;
mod sources;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use crate::escape::printable;
use crate::render::{self, Document};
use crate::summary::warnings;
use crate::trace::Warning;
pub use file::{STANDARD_OUTPUT, check_writable, write_file};
pub use overwrite::{Content, refuse_if_in_run};
pub use progress::show_progress;
pub use sources::SourcesArgs;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Csv,
    Markdown,
    Html,
}

// Flatten this into the arguments of a command that prints a result.
#[derive(Debug, clap::Args)]
pub struct Output {
    /// How to write the result [default: by the extension of FILE, else text]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// Write the result to FILE instead of standard output
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    output_file: Option<PathBuf>,
}

impl Output {
    /// For a command whose `-o` names something other than its result.
    pub fn to_standard_output(format: Option<Format>) -> Self {
        Self { format, output_file: None }
    }

    /// Writes `value` as JSON, or else the document that `view` lays out.
    pub fn write(&self, value: &impl Serialize, view: impl FnOnce() -> Document) -> Result<()> {
        overwrite::refuse_if_argument(self.path())?;
        write_file(self.path(), Content::Result, |to| {
            let text = match self.format() {
                Format::Json => {
                    // JSON is written a few bytes at a time, too few to pay for a dynamic call each.
                    let mut to = io::BufWriter::new(to);
                    serde_json::to_writer_pretty(&mut to, value)?;
                    writeln!(to)?;
                    return Ok(to.flush()?);
                }
                Format::Csv => return render::csv::write(&view(), to),
                Format::Text => render::text::render(&view()),
                Format::Markdown => render::markdown::render(&view()),
                Format::Html => render::html::render(&view()),
            };
            Ok(to.write_all(text.as_bytes())?)
        })
    }

    /// Likewise, for a result whose `page` is too costly to lay out for the other formats.
    pub fn write_with_page(
        &self,
        value: &impl Serialize,
        view: impl FnOnce() -> Document,
        page: impl FnOnce() -> Document,
    ) -> Result<()> {
        self.write(value, || if self.format() == Format::Html { page() } else { view() })
    }

    /// Prints the result's own warnings, unless the reader sees them at once in the document.
    pub fn repeat_warnings(&self, warnings: impl IntoIterator<Item = impl AsRef<str>>) {
        if self.format() != Format::Text || self.path() != Path::new(STANDARD_OUTPUT) {
            warnings.into_iter().for_each(|warning| warn(warning.as_ref()));
        }
    }

    pub fn path(&self) -> &Path {
        self.output_file.as_deref().unwrap_or(Path::new(STANDARD_OUTPUT))
    }

    fn format(&self) -> Format {
        let extension = self.output_file.as_deref().and_then(Path::extension).unwrap_or_default();
        self.format.unwrap_or(match extension.to_ascii_lowercase().to_str() {
            Some("json") => Format::Json,
            Some("csv") => Format::Csv,
            Some("md") => Format::Markdown,
            Some("html" | "htm") => Format::Html,
            _ => Format::Text,
        })
    }
}

/// One line on standard output, for a command whose result is no document.
pub fn print_line(line: &str) -> Result<()> {
    write_file(Path::new(STANDARD_OUTPUT), Content::Result, |to| Ok(writeln!(to, "{line}")?))
}

pub fn error(error: &anyhow::Error) {
    inform(&format!("{error:#}"));
}

/// Few enough to read, however many ranks have each.
pub fn warn_of<'a>(problems: impl IntoIterator<Item = &'a Warning>) {
    warnings::condensed(problems).iter().for_each(|line| warn(line));
}

pub fn warn(message: &str) {
    inform(&format!("warning: {message}"));
}

/// A line of another program's output, on standard error.
pub fn quote(line: &str) {
    let _ = io::stderr().write_all(format!("  {}\n", printable(line)).as_bytes());
}

/// One line on standard error. If that is closed, there is nobody left to tell.
pub fn inform(message: &str) {
    let line = format!("gpucollect: {}\n", printable(message));
    let _ = io::stderr().write_all(line.as_bytes());
}
