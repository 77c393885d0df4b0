//! A few lines of source around a location, from the folders that the user has named.
//!
//! A trace can name any path, and a page is passed on. So nothing outside those folders is read,
//! and in them only what is named like source code.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

/// A directive's loop follows its line.
const LINES_BEFORE: usize = 2;
const LINES_AFTER: usize = 8;
const LONGEST_LINE: usize = 200;
const LARGEST_FILE_BYTES: u64 = 16 << 20;
const EXTENSIONS: [&str; 27] = [
    "c", "cc", "cpp", "cxx", "c++", "h", "hh", "hpp", "hxx", "inc", "inl", "tpp", "cu", "cuh",
    "hip", "cl", "f", "for", "f77", "f90", "f95", "f03", "f08", "cuf", "py", "jl", "rs",
];

#[derive(Default)]
pub struct SourceCode {
    folders: Vec<PathBuf>,
    /// By the path in the trace.
    files: RefCell<FxHashMap<String, Option<SourceFile>>>,
}

struct SourceFile {
    path_in_folder: PathBuf,
    lines: Vec<String>,
}

pub struct Excerpt {
    pub path_in_folder: PathBuf,
    /// Each with its number.
    pub lines: Vec<(usize, String)>,
}

impl SourceCode {
    /// Their paths are canonical.
    pub fn in_folders(folders: Vec<PathBuf>) -> Self {
        Self { folders, ..Self::default() }
    }

    pub fn is_wanted(&self) -> bool {
        !self.folders.is_empty()
    }

    pub fn excerpt(&self, file: &str, line: u32) -> Option<Excerpt> {
        let mut files = self.files.borrow_mut();
        let file =
            files.entry(file.into()).or_insert_with(|| self.read(Path::new(file))).as_ref()?;
        let at = (line as usize).checked_sub(1).filter(|&at| at < file.lines.len())?;
        let numbered = (1..).zip(&file.lines).take(at + 1 + LINES_AFTER);
        let lines = numbered.skip(at.saturating_sub(LINES_BEFORE));
        Some(Excerpt {
            path_in_folder: file.path_in_folder.clone(),
            lines: lines.map(|(number, text)| (number, text.clone())).collect(),
        })
    }

    fn read(&self, recorded: &Path) -> Option<SourceFile> {
        let path = self.find(recorded)?;
        let bytes = std::fs::read(&path).ok()?;
        let line = |text: &str| text.replace('\t', "    ").chars().take(LONGEST_LINE).collect();
        Some(SourceFile {
            path_in_folder: self.folders.iter().find_map(|it| path.strip_prefix(it).ok())?.into(),
            lines: String::from_utf8_lossy(&bytes).lines().map(line).collect(),
        })
    }

    /// The program may have been built elsewhere, so the longest end of its path that exists counts.
    fn find(&self, recorded: &Path) -> Option<PathBuf> {
        let parts = Vec::from_iter(recorded.components());
        let ends = (0..parts.len()).map(|from| PathBuf::from_iter(&parts[from..]));
        let mut matches = ends.map(|end| {
            let paths = self.folders.iter().filter_map(|it| it.join(&end).canonicalize().ok());
            BTreeSet::from_iter(paths.filter(|path| self.may_show(path)))
        });
        // Of two files that fit equally well, either could be another port's.
        matches.find(|paths| !paths.is_empty()).filter(|paths| paths.len() == 1)?.pop_first()
    }

    fn may_show(&self, resolved: &Path) -> bool {
        let extension = resolved.extension().unwrap_or_default();
        self.folders.iter().any(|folder| resolved.starts_with(folder))
            && EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
            && resolved.metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_FILE_BYTES)
    }
}
