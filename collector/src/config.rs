//! The `GPUCOLLECT_*` settings, read once at load.

use std::num::NonZeroU32;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::OnceLock;

use gpucollect_format::backends::{self, Model, OFFERED_VARIABLE};

use crate::libraries;

const DEFAULT_BUFFER_MB: usize = 16;
const BUFFER_MB: RangeInclusive<usize> = 1..=4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Off,
    Warn,
    Info,
    Debug,
}

/// How large a trace may grow, in bytes.
#[derive(Clone, Copy)]
pub enum SizeLimit {
    KeepFirst(u64),
    KeepLast(u64),
}

pub struct Config {
    /// Absolute, so that a later `chdir` does not move it.
    pub output: PathBuf,
    pub buffer_bytes: usize,
    pub size_limit: Option<SizeLimit>,
    pub log: Level,
    pub hash_transfers: bool,
    pub stacks: bool,
    pub tuning: Option<PathBuf>,
    /// The plan of `gpucollect verify`.
    pub verify: Option<PathBuf>,
    backends: Option<Vec<Model>>,
    /// Otherwise a runtime has loaded us as its tool, or another collector is ahead of us.
    pub is_preloaded_first: bool,
    /// Said only by a process that records, so that every shell of a job does not repeat them.
    pub complaints: Vec<String>,
}

/// A runtime may call us before our constructor has run, so anything may be the first reader.
pub fn get() -> &'static Config {
    static CONFIG: OnceLock<Config> = OnceLock::new();
    CONFIG.get_or_init(Config::from_environment)
}

impl Config {
    pub fn enables(&self, backend: Model) -> bool {
        self.backends.as_ref().is_none_or(|enabled| enabled.contains(&backend))
    }

    fn from_environment() -> Self {
        let output = std::env::var_os("GPUCOLLECT_OUTPUT").filter(|folder| !folder.is_empty());
        let output = PathBuf::from(output.unwrap_or_else(|| ".".into()));
        let mut settings = Settings::default();
        let buffer_mb = settings.read("GPUCOLLECT_BUFFER_MB", "a number from 1 to 4096", |text| {
            text.parse().ok().filter(|megabytes| BUFFER_MB.contains(megabytes))
        });
        let size_limit = settings.size_limit();
        let log = settings.read("GPUCOLLECT_LOG", "off, warn, info or debug", |text| match text {
            "off" => Some(Level::Off),
            "warn" => Some(Level::Warn),
            "info" => Some(Level::Info),
            "debug" => Some(Level::Debug),
            _ => None,
        });
        let [hash_transfers, stacks] =
            ["GPUCOLLECT_HASH", "GPUCOLLECT_STACKS"].map(|name| settings.flag(name));
        let backends = settings.read("GPUCOLLECT_BACKENDS", backends::Names, backends::parse);
        // A module file and a job script may each preload a collector. The first one records.
        let is_first = libraries::first_preloaded(c"gpucollect_v1_start").map(libraries::is_own);
        // A child that has dropped the preload still has the variables that name us as a tool.
        let is_wanted = is_first.unwrap_or_else(|| std::env::var_os(OFFERED_VARIABLE).is_none());
        Self {
            is_preloaded_first: is_first == Some(true),
            output: std::path::absolute(&output).unwrap_or(output),
            buffer_bytes: buffer_mb.unwrap_or(DEFAULT_BUFFER_MB) << 20,
            size_limit,
            log: log.unwrap_or(Level::Warn),
            hash_transfers,
            stacks,
            tuning: std::env::var_os("GPUCOLLECT_TUNING")
                .and_then(|file| std::path::absolute(file).ok()),
            verify: std::env::var_os(gpucollect_digest::plan::VARIABLE).map(Into::into),
            backends: if is_wanted { backends } else { Some(Vec::new()) },
            complaints: settings.complaints,
        }
    }
}

#[derive(Default)]
struct Settings {
    complaints: Vec<String>,
}

impl Settings {
    fn flag(&mut self, name: &str) -> bool {
        let parse = |text: &str| match text {
            "1" | "on" | "true" | "yes" => Some(true),
            "0" | "off" | "false" | "no" => Some(false),
            _ => None,
        };
        self.read(name, "0 or 1", parse).unwrap_or(false)
    }

    fn size_limit(&mut self) -> Option<SizeLimit> {
        let [last, first] = ["GPUCOLLECT_KEEP_MB", "GPUCOLLECT_MAX_MB"].map(|name| {
            self.read(name, "a whole number of megabytes from 1", |text| {
                Some(u64::from(text.parse::<NonZeroU32>().ok()?.get()) << 20)
            })
        });
        // A site may cap every trace, and a user still ask for the end of theirs.
        match last {
            Some(last) => Some(SizeLimit::KeepLast(last.min(first.unwrap_or(last)))),
            None => first.map(SizeLimit::KeepFirst),
        }
    }

    fn read<T>(
        &mut self,
        name: &str,
        wanted: impl std::fmt::Display,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Option<T> {
        let text = std::env::var_os(name).filter(|text| !text.is_empty())?;
        let value = parse(&text.to_string_lossy().trim().to_ascii_lowercase());
        if value.is_none() {
            self.complaints.push(format!("{name}={text:?} is not {wanted}; using the default"));
        }
        value
    }
}
