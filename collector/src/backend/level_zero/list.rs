//! One of the program's command lists, and its commands that are on their way.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;

use gpucollect_format::vocabulary::TransferKind;

use super::api::*;
use super::device::Device;
use super::sharded::Sharded;
use super::snapshot::Snapshot;
use super::timer::{HostBounds, Timer};
use super::timestamp_events::TimestampSource;
use super::timestamp_events::{TimestampEvent, TimestampEvents};
use super::work::{DeviceOp, Submission};

/// Past these, commands are still recorded, but with no time.
const MAX_PENDING: usize = 1 << 16;
const MAX_SNAPSHOTS: usize = 256;
/// A timestamp that we append after a command is written just after the program sees it end.
const TRAILING_WAIT_NS: u64 = 5_000_000;

#[derive(Debug, Clone, Copy)]
pub struct Command {
    pub work: DeviceOp,
    pub timestamp_source: Option<TimestampSource>,
    /// Ours, to give back when the command is gone.
    pub stamp: Option<TimestampEvent>,
    /// An event that is not reset stays signalled, so only a new end shows that a run has finished.
    pub last_end: Option<u64>,
}

impl Command {
    pub fn untimed(work: DeviceOp) -> Self {
        Self { work, timestamp_source: None, stamp: None, last_end: None }
    }
}

struct Pending {
    command: Command,
    by: Submission,
    /// Its place in a regular list.
    index: Option<usize>,
    /// A snapshot has its timestamps, so another run cannot overwrite them.
    saved: bool,
    /// When it was last found unfinished.
    unfinished_ns: u64,
}

/// An event of the program's that carries timestamps.
#[derive(Default)]
pub struct Event {
    /// How many pending commands are to be read from it.
    pub readers: u32,
    pub last_end: Option<u64>,
}

/// What a list works with besides itself.
pub struct ListContext<'a> {
    pub api: &'a Api,
    pub device: &'a Device,
    pub stamps: &'a mut TimestampEvents,
    pub events: &'a Sharded<Event>,
}

impl ListContext<'_> {
    /// If the command is read from an event of the program's.
    fn update_event(&self, command: &Command, change: impl FnOnce(&mut Event)) {
        if let (Some(TimestampSource::Event(event)), None) =
            (command.timestamp_source, command.stamp)
        {
            self.events.update(event, change);
        }
    }

    fn stop_reading(&self, command: &Command, end: Option<u64>) {
        self.update_event(command, |event| {
            event.readers = event.readers.saturating_sub(1);
            event.last_end = end.or(event.last_end);
        });
    }
}

#[derive(Default)]
pub struct List {
    pub context: Handle,
    pub device: Handle,
    pub ordinal: u32,
    pub immediate: bool,
    pub in_order: bool,
    /// A command of it has waited for one of another list.
    pub follows_others: bool,
    /// The commands of a list that is not immediate.
    pub commands: Vec<Command>,
    pending: VecDeque<Pending>,
    /// In the order of their last use.
    snapshots: VecDeque<Snapshot>,
    last_queue: Option<u64>,
    last_end_ns: u64,
    timer: Option<Timer>,
}

impl List {
    pub fn new(context: Handle, device: Handle, ordinal: u32) -> Self {
        Self { context, device, ordinal, ..Self::default() }
    }

    pub fn backlog(&self) -> usize {
        self.pending.len()
    }

    pub fn has_pending_download(&self) -> bool {
        self.pending.iter().any(|pending| matches!(pending.command.work, DeviceOp::Transfer(it) if it.kind == Some(TransferKind::DeviceToHost)))
    }

    pub fn has_room(&mut self, around: &mut ListContext) -> bool {
        // A program's event may never be seen signalled, and would then hold up all after it.
        if self.pending.len() >= MAX_PENDING && self.pending[0].command.stamp.is_none() {
            self.finish(0, None, around);
        }
        self.pending.len() < MAX_PENDING
    }

    pub fn submit(
        &mut self,
        command: Command,
        by: Submission,
        index: Option<usize>,
        around: &mut ListContext,
    ) {
        if command.timestamp_source.is_none() && index.is_none() {
            return command.work.emit(by, None);
        }
        around.update_event(&command, |event| event.readers += 1);
        self.pending.push_back(Pending { command, by, index, saved: false, unfinished_ns: 0 });
    }

    /// Submits a regular list. Returns a list of ours that has to run just before it.
    pub fn execute(
        &mut self,
        by: Submission,
        may_add_list: bool,
        around: &mut ListContext,
    ) -> Option<Handle> {
        let follows_last_run = self.last_queue.replace(by.queue) == Some(by.queue);
        let saves = may_add_list && follows_last_run && around.device.computes_on(self.ordinal);
        let last_run =
            self.pending.iter().rposition(|pending| pending.saved).map_or(0, |at| at + 1);
        let snapshot = if saves { self.save(last_run, around) } else { None };
        for position in (last_run..self.pending.len()).rev() {
            if !self.pending[position].saved {
                self.finish(position, None, around);
            }
        }
        for index in 0..self.commands.len() {
            self.submit(Command { stamp: None, ..self.commands[index] }, by, Some(index), around);
        }
        snapshot
    }

    /// Forgets the run of a call that failed.
    pub fn cancel(&mut self, correlation: u64, around: &mut ListContext) {
        while let Some(pending) = self.pending.back().filter(|p| p.by.correlation == correlation) {
            around.stop_reading(&pending.command, None);
            self.pending.pop_back();
        }
    }

    /// Records the commands that have finished, up to the first that has not.
    pub fn collect(&mut self, around: &mut ListContext) {
        let now_ns = crate::recorder::now();
        while let Some(pending) = self.pending.front() {
            let ticks = self.read(0, around);
            if ticks.is_none() && pending.command.timestamp_source.is_some() {
                self.pending[0].unfinished_ns = now_ns;
                return;
            }
            self.finish(0, ticks, around);
        }
    }

    /// Records the commands that signal `event`, which is about to lose its timestamps.
    /// Returns whether they had all finished.
    pub fn release(&mut self, event: Handle, around: &mut ListContext) -> bool {
        let mut finished = true;
        while let Some(position) = self.position_of(event) {
            let ticks = self.read(position, around);
            finished &= ticks.is_some();
            self.finish(position, ticks, around);
        }
        finished
    }

    /// Has a pending command read from `stamp`, where the device will copy `event`'s timestamps.
    pub fn redirect(
        &mut self,
        event: Handle,
        stamp: TimestampEvent,
        around: &mut ListContext,
    ) -> bool {
        let Some(position) = self.position_of(event) else { return false };
        let command = &mut self.pending[position].command;
        around.stop_reading(command, None);
        (command.timestamp_source, command.stamp) =
            (Some(TimestampSource::Memory(stamp)), Some(stamp));
        true
    }

    /// Records every pending command, finished or not.
    pub fn settle(&mut self, around: &mut ListContext) {
        self.collect(around);
        if let Some(TimestampSource::Memory(stamp)) =
            self.pending.back().and_then(|last| last.command.timestamp_source)
        {
            // SAFETY: the event is ours.
            unsafe { (around.api.zeEventHostSynchronize)(stamp.event, TRAILING_WAIT_NS) };
        }
        while !self.pending.is_empty() {
            self.finish(0, self.read(0, around), around);
        }
    }

    /// Records every pending command with no time, without a call to the driver.
    pub fn abandon(&mut self, around: &mut ListContext) {
        while !self.pending.is_empty() {
            self.finish(0, None, around);
        }
    }

    /// For when the program resets or destroys the list, which it may only once the list has run.
    pub fn clear(&mut self, around: &mut ListContext) {
        self.settle(around);
        for stamp in self.commands.drain(..).filter_map(|command| command.stamp) {
            around.stamps.give_back(around.api, stamp);
        }
        for snapshot in self.snapshots.drain(..) {
            // SAFETY: each ran before a run of this list.
            unsafe { snapshot.destroy(around.api, self.context, around.stamps) };
        }
        around.stamps.return_spares();
    }

    fn position_of(&self, event: Handle) -> Option<usize> {
        self.pending.iter().position(|pending| {
            pending.command.timestamp_source == Some(TimestampSource::Event(event))
        })
    }

    fn read(&self, position: usize, around: &ListContext) -> Option<Timestamps> {
        let Pending { command, index, saved, .. } = &self.pending[position];
        // SAFETY: pending commands are recorded before their event, list or context goes.
        let ticks = unsafe { command.timestamp_source?.read(around.api) }?;
        let last_end = index.map_or(command.last_end, |index| self.commands[index].last_end);
        (*saved || last_end != Some(ticks.end)).then_some(ticks)
    }

    fn finish(&mut self, position: usize, ticks: Option<Timestamps>, around: &mut ListContext) {
        let Some(Pending { command, by, index, saved, unfinished_ns }) =
            self.pending.remove(position)
        else {
            return;
        };
        let end = ticks.map(|ticks| ticks.end);
        around.stop_reading(&command, end);
        if let Some(listed) = index.map(|index| &mut self.commands[index]) {
            listed.last_end = end.or(listed.last_end);
        }
        // Without its timestamps the device may still write to the stamp, so that one is lost.
        if let (Some(stamp), Some(_)) = (command.stamp, ticks) {
            around.stamps.give_back(around.api, stamp);
        }
        let seen = HostBounds {
            submitted_ns: by.start_ns,
            behind_ns: if self.in_order && position == 0 { self.last_end_ns } else { 0 },
            unfinished_ns,
            is_seen_late: saved,
            other_ends_ns: [self.last_end_ns, around.device.last_end_ns.load(Relaxed)],
        };
        // A copy of an event that was not signalled holds 0 or 1 throughout.
        let span = ticks.filter(|ticks| ticks.start.max(ticks.end) > 1).and_then(|ticks| {
            self.timer = around.device.timer(around.api, self.timer);
            self.timer?.span(ticks, &seen).or_else(|| {
                warn_once!(
                    "some Level Zero commands waited or ran for longer than the GPU's timer counts, \
                     so they have no times"
                );
                None
            })
        });
        if let Some((_, end_ns)) = span {
            self.last_end_ns = if position == 0 { end_ns } else { self.last_end_ns };
            around.device.last_end_ns.fetch_max(end_ns, Relaxed);
        }
        command.work.emit(by, span);
    }

    fn save(&mut self, last_run: usize, around: &mut ListContext) -> Option<Handle> {
        let event_of = |pending: &Pending| match pending.command.timestamp_source? {
            TimestampSource::Event(event) => Some(event),
            TimestampSource::Memory(_) => None,
        };
        let events: Vec<_> = self.pending.range(last_run..).filter_map(event_of).collect();
        if events.is_empty() {
            return None;
        }
        let snapshot = self.spare_snapshot(around)?;
        self.snapshots.push_back(snapshot);
        let snapshot = self.snapshots.back()?;
        // SAFETY: the snapshot is spare, and has room for all the list's commands.
        unsafe { snapshot.prepare(around.api, &events) }?;
        let savable =
            self.pending.range_mut(last_run..).filter(|pending| event_of(pending).is_some());
        for (index, pending) in savable.enumerate() {
            around.stop_reading(&pending.command, None);
            pending.command.timestamp_source =
                Some(TimestampSource::Memory(snapshot.place_of(index)));
            pending.saved = true;
        }
        Some(snapshot.list)
    }

    fn spare_snapshot(&mut self, around: &mut ListContext) -> Option<Snapshot> {
        // Snapshots are read in the order of their use, so only the oldest need be looked at.
        let being_read = self.pending.iter().find(|pending| pending.saved);
        let being_read = being_read
            .and_then(|pending| pending.command.timestamp_source)
            .map(TimestampSource::event);
        if self.snapshots.front().is_some_and(|oldest| Some(oldest.done.event) != being_read) {
            return self.snapshots.pop_front();
        }
        if self.snapshots.len() == MAX_SNAPSHOTS {
            return None;
        }
        let place = (self.context, self.device, self.ordinal);
        // SAFETY: the program is using this list, so its context and device exist.
        unsafe { Snapshot::new(around.api, place, self.commands.len(), around.stamps) }
    }
}
