//! Turns the rows of any dialect into events.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::Field::*;
use super::devices::Devices;
use super::entry::{Columns, Entry};
use super::gathering::Gathering;
use super::subject::{self, Subject};
use super::{Dialect, Rows, nvidia};
use crate::import::capture::{Capture, Facet};
use crate::import::naming;
use crate::import::table::Table;
use crate::trace::{self, Event, Launch, Problem, Time, Transfer, TransferKind};

/// Reads the tables of one file.
#[derive(Default)]
pub struct Reader {
    devices: Devices,
    /// The last `== L0 Backend ==` of unitrace.
    backend: Option<trace::Model>,
    /// The Nsight Systems summaries so far: a job log often prints the same ones twice.
    summaries: Vec<Vec<Event>>,
    warned: BTreeSet<Problem>,
}

impl Reader {
    /// A line that belongs to no table.
    pub fn note(&mut self, line: &str, capture: &mut Capture) {
        if line.contains(" Backend") && line.contains("==") {
            let is_opencl = line.contains("CL ");
            self.backend =
                Some(if is_opencl { trace::Model::Opencl } else { trace::Model::LevelZero });
        } else if line.contains("does not contain CUDA kernel data")
            || line.contains("does not contain CUDA trace data")
            || line.contains("No kernels were profiled")
        {
            if !capture.has_origin() {
                capture.use_origin(nvidia::NSYS_SUMMARY);
            }
            capture.explain_silence("the profiler saw no kernels");
        } else if line.contains("records have invalid timestamps") {
            capture.mark_incomplete();
            self.warn(Problem::LostRecords, capture);
        }
    }

    pub fn read(
        &mut self,
        dialect: &Dialect,
        table: &mut Table,
        capture: &mut Capture,
    ) -> Result<()> {
        let file = capture.file_name();
        let mut origin = dialect.origin_of(table.header(), &file);
        origin.model = origin.model.or(self.backend);
        capture.use_origin(origin);
        let columns = Columns::find(dialect, table);
        let mut gathering = Gathering::new(dialect, &columns, table);
        let is_held = dialect.origin == nvidia::NSYS_SUMMARY;
        let (mut held, mut sum, mut rows) = (Vec::new(), (0u64, 0u64), 0);
        let mut within_range = false;
        while let Some(row) = table.next_row()? {
            let entry = Entry { dialect, columns: &columns, row: &row };
            if row.is_labelled_total() && is_sum(&entry, sum) {
                continue;
            }
            rows += 1;
            let Some(name) = entry.text(Name) else {
                bail!("line {}: the row has no {}", row.line, dialect.names(Name)[0]);
            };
            let category = entry.text(Category).unwrap_or_default();
            let has_grid = matches!(entry.count(GridX), Ok(Some(_)));
            let subject = subject::of(dialect.rows, name, category, has_grid, &file);
            // nvprof lists under each NVTX range what it has already listed for the whole run.
            within_range |= dialect.rows == Rows::Cuda && subject == Some(Subject::Range);
            if let Ok(time @ Time::Totals(_)) = entry.time() {
                let total_ns = time.total_ns().unwrap_or(0);
                sum = (sum.0.saturating_add(time.count()), sum.1.saturating_add(total_ns));
            }
            let Some(subject) = subject.filter(|&it| !within_range || it == Subject::Range) else {
                continue;
            };
            if gathering.continues(&entry) {
                gathering.take_counters(&entry)?;
                continue;
            }
            gathering.finish(&mut self.devices, capture);
            match self.event(subject, name, &entry, capture)? {
                Some(Event::Launch(launch)) if gathering.is_needed() => {
                    gathering.begin(launch, &entry)?;
                }
                Some(event) if is_held => held.push(event),
                Some(event) => deliver(event, dialect, capture),
                None => {}
            }
            if capture.has_enough() {
                return Ok(());
            }
        }
        gathering.finish(&mut self.devices, capture);
        if rows == 0 {
            capture.explain_silence("the table has a header and no rows");
        }
        // Ranks can copy the same sizes, but never take the same nanoseconds.
        let is_repetition = columns.get(Total).is_some() && self.summaries.contains(&held);
        if !is_repetition && !held.is_empty() {
            held.iter().for_each(|event| deliver(event.clone(), dialect, capture));
            self.summaries.push(held);
        }
        Ok(())
    }

    fn event(
        &mut self,
        subject: Subject,
        name: &str,
        entry: &Entry,
        capture: &mut Capture,
    ) -> Result<Option<Event>> {
        if subject == Subject::Device {
            self.devices.describe(entry, capture)?;
            return Ok(None);
        }
        let time = if subject == Subject::Range { entry.range_time()? } else { entry.time()? };
        if time.count() == 0 {
            return Ok(None);
        }
        if time.span().is_none() && entry.has_rounded_timestamps() {
            self.warn(Problem::RoundedTimestamps, capture);
        } else if time.total_ns().is_none() && time.span().is_none() && entry.should_be_timed() {
            self.warn(Problem::UntimedRows, capture);
        }
        Ok(Some(match subject {
            Subject::Copy(kind) => Event::Transfer(self.copy(kind, name, entry)?),
            Subject::Call => capture.call(name, time, entry.track()),
            // Nsight Systems writes `DOMAIN:NAME`, and the default domain has no name.
            Subject::Range => {
                capture.region(name.trim_start_matches(':'), time, entry.track().thread)
            }
            Subject::KernelProperties => {
                let launch = self.launch(name, entry, capture)?;
                capture.describe(launch);
                return Ok(None);
            }
            _ => Event::Launch(self.launch(name, entry, capture)?),
        }))
    }

    fn launch(&mut self, name: &str, entry: &Entry, capture: &mut Capture) -> Result<Launch> {
        let mut launch = entry.launch()?;
        launch.track.device = self.devices.id(entry, Device);
        if entry.dialect.counters == super::Counters::Absent {
            self.devices.announce(launch.track.device, None, capture);
        }
        if name.ends_with('…') {
            self.warn(Problem::CutNames, capture);
        }
        let name = (entry.dialect.bare_name)(name, &mut launch);
        launch.kernel = match entry.model()? {
            model @ Some(_) => {
                capture.define_kernel(trace::Kernel { model, ..naming::kernel(name, None) })
            }
            None => capture.kernel(name),
        };
        Ok(launch)
    }

    fn copy(&mut self, mut kind: TransferKind, name: &str, entry: &Entry) -> Result<Transfer> {
        let time = entry.time()?;
        // unitrace --verbose: `zeCommandListAppendMemoryCopy(M2D)[4096 bytes]`.
        let each = name.strip_suffix(']').and_then(|open| open.rsplit_once('['));
        let each = each.and_then(|(_, size)| size.trim_end_matches(" bytes").parse::<u64>().ok());
        let mut bytes = each.and_then(|each| each.checked_mul(time.count()));
        for field in [Bytes, MigratedBytes] {
            bytes = bytes.or(entry.bytes(field)?);
        }
        if kind == TransferKind::Unknown {
            kind = match (entry.bytes(BytesToDevice)?, entry.bytes(BytesToHost)?) {
                (Some(1..), Some(0) | None) => TransferKind::HostToDevice,
                (Some(0) | None, Some(1..)) => TransferKind::DeviceToHost,
                _ => kind,
            };
        }
        let mut copy = Transfer { kind, time, bytes, track: entry.track(), ..Transfer::default() };
        let [destination, source] = [Device, SourceDevice].map(|it| self.devices.id(entry, it));
        naming::place_copy(&mut copy, source, destination);
        Ok(copy)
    }

    fn warn(&mut self, problem: Problem, capture: &mut Capture) {
        if self.warned.insert(problem.clone()) {
            capture.warn(problem);
        }
    }
}

fn deliver(event: Event, dialect: &Dialect, capture: &mut Capture) {
    if dialect.shows_copies && matches!(event, Event::Launch(_)) {
        capture.observe(Facet::Transfers);
    }
    capture.observe_and_push(event);
}

/// Whether a row that says `Total` adds up the rows above, and is no kernel of that name.
fn is_sum(entry: &Entry, (count, total_ns): (u64, u64)) -> bool {
    let is_named = entry.text(Name).is_some_and(|name| {
        ["total", "totals", "grand total", "sum"].contains(&name.to_lowercase().as_str())
    });
    let is_near = |ns: u64| ns.abs_diff(total_ns) <= total_ns / 1000;
    match entry.time() {
        Ok(time @ Time::Totals(_)) if is_named => {
            count > 0 && time.count() == count && time.total_ns().is_none_or(is_near)
        }
        // Of single launches, a real row has at least a geometry or a time.
        Ok(time) if is_named => time == Time::Unknown && entry.text(Grid).is_none(),
        _ => true,
    }
}
