//! Every kind of event in one shape, with its names looked up and its time on the run's clock.

use std::rc::Rc;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::first_pass::{ExportedProcess, FirstPass, time_of};
use crate::names;
use crate::run::Run;
use crate::trace::{
    CallKind, CallTree, Catalog, Event, KernelId, Launch, Location, Memory, MemoryKind, MpiCall,
    Owner, Placement, Sample, Site, SiteId, Span, ThreadState, Time, Timing, Track, Transfer,
    TransferKind,
};
use crate::units::word;

#[derive(Debug, Clone)]
pub struct Row<'a> {
    pub member: &'a ExportedProcess,
    pub label: Rc<Label>,
    pub event: Event,
    pub time: Time,
    pub timing: Timing,
    pub track: Track,
}

/// The words that all events of one kernel or site share.
#[derive(Debug, Default)]
pub struct Label {
    pub kind: &'static str,
    pub detail: Option<String>,
    pub name: String,
    pub raw_name: Option<String>,
    pub model: Option<String>,
    pub location: Location,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum EventKey {
    Kernel(KernelId, Placement),
    Transfer(Option<SiteId>, TransferKind),
    Allocation(Option<SiteId>, MemoryKind),
    Release(Option<SiteId>, MemoryKind),
    Call(SiteId, CallKind),
    Region(SiteId),
    Pause,
}

/// Hands each row to `write`, until that fails.
pub fn for_each<'a>(
    run: &Run,
    first_pass: &'a FirstPass,
    write: impl FnMut(Row<'a>) -> Result<()>,
) -> Result<()> {
    read(run, first_pass, None, write)
}

/// The same with a row for each sample, which a timeline can show and a table of events has no use for.
pub fn for_each_with_samples<'a>(
    run: &Run,
    first_pass: &'a FirstPass,
    write: impl FnMut(Row<'a>) -> Result<()>,
) -> Result<()> {
    read(run, first_pass, Some(SampleRows::default()), write)
}

#[derive(Default)]
struct SampleRows {
    tree: CallTree,
    labels: FxHashMap<(Option<u32>, ThreadState), Rc<Label>>,
    /// The thread of the last sample, and its time.
    last: (u32, u64),
}

impl SampleRows {
    /// A sample is drawn as the period before it.
    fn take(&mut self, event: &Event) -> Option<(Rc<Label>, Time, Timing, Track)> {
        if let Event::CallTree(tree) = event {
            *self = Self { tree: (**tree).clone(), ..Self::default() };
        }
        let &Event::Sample(Sample { time_ns, period_ns, thread, node, state }) = event else {
            return None;
        };
        let (last_thread, last_ns) = std::mem::replace(&mut self.last, (thread, time_ns));
        let start_ns =
            time_ns.saturating_sub(period_ns).max(if last_thread == thread { last_ns } else { 0 });
        let label = self.labels.entry((node, state)).or_insert_with(|| {
            let names = self.tree.names(node);
            let blocked = if state == ThreadState::Blocked { " [blocked]" } else { "" };
            let own = self.tree.stack(node).find(|it| it.owner == Owner::Program);
            Rc::new(Label {
                kind: "sample",
                name: format!("{}{blocked}", names.last().unwrap_or(&"[unknown]")),
                detail: Some(names.join(" > ")),
                location: own.map(|it| it.location.clone()).unwrap_or_default(),
                ..Label::default()
            })
        });
        let track = Track { thread: Some(thread), ..Track::default() };
        Some((label.clone(), Time::At(Span { start_ns, end_ns: time_ns }), Timing::Host, track))
    }
}

fn read<'a>(
    run: &Run,
    first_pass: &'a FirstPass,
    mut samples: Option<SampleRows>,
    mut write: impl FnMut(Row<'a>) -> Result<()>,
) -> Result<()> {
    let mut members = first_pass.processes.iter();
    let mut member = None;
    let mut labels = FxHashMap::default();
    let mut outcome = Ok(());
    run.read(&mut |event: &Event, catalog: &Catalog| {
        if let Event::Process(_) = event {
            member = members.next();
        }
        let described = time_of(event).map(|time| {
            let (key, timing, track) = describe(event);
            (
                labels.entry(key).or_insert_with(|| Rc::new(key.label(catalog))).clone(),
                time,
                timing,
                track,
            )
        });
        let described = described.or_else(|| samples.as_mut()?.take(event));
        let (Some(member), Some((label, time, timing, track)), Ok(())) =
            (member, described, &outcome)
        else {
            return;
        };
        let time = time.span().map_or(time, |span| {
            let start_ns = member.run_time_ns(span.start_ns);
            let lasting = |ns| Time::At(Span { start_ns, end_ns: start_ns.saturating_add(ns) });
            time.total_ns().map_or(Time::Moment(start_ns), lasting)
        });
        outcome = write(Row { member, label, event: event.clone(), time, timing, track });
    })?;
    outcome
}

fn describe(event: &Event) -> (EventKey, Timing, Track) {
    let on_host = |key, track| (key, Timing::Host, track);
    match event {
        Event::Launch(launch) => {
            (EventKey::Kernel(launch.kernel, launch.placement), launch.timing, launch.track)
        }
        Event::Transfer(copy) => {
            (EventKey::Transfer(copy.site, copy.kind), copy.timing, copy.track)
        }
        Event::Memory(memory) => {
            let key = if memory.release { EventKey::Release } else { EventKey::Allocation };
            on_host(key(memory.site, memory.kind), memory.track)
        }
        Event::Call(call) => on_host(EventKey::Call(call.site, call.kind), call.track),
        Event::Mpi(call) => on_host(
            EventKey::Call(call.site, CallKind::Mpi),
            Track { thread: call.thread, ..Track::default() },
        ),
        Event::Region(region) => on_host(
            EventKey::Region(region.site),
            Track { thread: region.thread, ..Track::default() },
        ),
        _ => on_host(EventKey::Pause, Track::default()),
    }
}

impl EventKey {
    fn label(self, catalog: &Catalog) -> Label {
        let (kind, site, detail) = match self {
            Self::Kernel(id, placement) => {
                let kernel = &catalog[id];
                return Label {
                    kind: if kernel.helper { "helper_kernel" } else { "kernel" },
                    detail: word(placement),
                    name: names::readable(kernel),
                    raw_name: Some(kernel.raw_name.clone()),
                    model: word(kernel.model),
                    location: kernel.location.clone(),
                };
            }
            Self::Transfer(site, kind) => ("transfer", site, word(kind)),
            Self::Allocation(site, kind) => ("allocation", site, word(kind)),
            Self::Release(site, kind) => ("release", site, word(kind)),
            Self::Call(site, kind) => ("call", Some(site), word(kind)),
            Self::Region(site) => ("region", Some(site), None),
            Self::Pause => ("pause", None, None),
        };
        let Site { name, model, location } = site.map(|id| catalog[id].clone()).unwrap_or_default();
        let action = match (self, &detail) {
            (Self::Transfer(_, direction), Some(detail)) if direction != TransferKind::Unknown => {
                detail.replace('_', " ")
            }
            _ => kind.into(),
        };
        let title = match (self, &name) {
            (Self::Call(..) | Self::Region(_), Some(name)) => name.clone(),
            (_, Some(variable)) => format!("{variable} ({action})"),
            (_, None) => action,
        };
        Label { kind, detail, name: title, raw_name: name, model: word(model), location }
    }
}

impl Row<'_> {
    pub fn launch(&self) -> Option<&Launch> {
        if let Event::Launch(launch) = &self.event { Some(launch) } else { None }
    }

    pub fn transfer(&self) -> Option<&Transfer> {
        if let Event::Transfer(transfer) = &self.event { Some(transfer) } else { None }
    }

    pub fn mpi(&self) -> Option<&MpiCall> {
        if let Event::Mpi(call) = &self.event { Some(call) } else { None }
    }

    pub fn memory(&self) -> Option<&Memory> {
        if let Event::Memory(memory) = &self.event { Some(memory) } else { None }
    }
}
