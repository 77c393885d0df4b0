//! Follows the program's lists and events, and finds each command a way to be timed.

use std::collections::{BTreeMap, BTreeSet};
use std::ptr::null;

use super::api::*;
use super::device::Devices;
use super::graphs::Graphs;
use super::list::{Command, Event, List, ListContext};
use super::timestamp_events::{TimestampEvents, TimestampSource};
use super::work::{Append, DeviceOp, Kernels, Submission};

/// An immediate list that is never waited for is read once this many commands are pending.
const COLLECT_BACKLOG: usize = 32;

/// What to hand the program in place of the extension function with this name and address.
pub type WrapperOf = fn(&[u8], usize) -> Option<usize>;

pub struct Tracker {
    pub api: &'static Api,
    pub devices: Devices,
    pub kernels: Kernels,
    pub graphs: Graphs,
    pub wrapper_of: WrapperOf,
    pub timestamp_pools: BTreeSet<Handle>,
    lists: BTreeMap<Handle, List>,
    stamps: BTreeMap<Handle, TimestampEvents>,
    events: BTreeMap<Handle, Event>,
}

impl Tracker {
    pub fn new(api: &'static Api, wrapper_of: WrapperOf) -> Self {
        Self {
            api,
            wrapper_of,
            devices: Devices::default(),
            kernels: Kernels::default(),
            graphs: Graphs::default(),
            timestamp_pools: BTreeSet::new(),
            lists: BTreeMap::new(),
            stamps: BTreeMap::new(),
            events: BTreeMap::new(),
        }
    }

    pub fn add_list(&mut self, handle: Handle, list: List) {
        self.lists.insert(handle, list);
    }

    pub fn context_of(&self, list: Handle) -> Option<Handle> {
        let context = self.lists.get(&list).map(|list| list.context);
        if context.is_none() {
            warn_once!("a Level Zero command list was made out of our sight; its work is left out");
        }
        context
    }

    pub fn reset_list(&mut self, list: Handle) {
        self.with_list(list, List::clear);
    }

    pub fn remove_list(&mut self, list: Handle) {
        self.reset_list(list);
        self.lists.remove(&list);
        self.graphs.end(list, None);
    }

    pub fn remove_context(&mut self, context: Handle) {
        let lists = self.lists.iter().filter(|(_, list)| list.context == context);
        for list in lists.map(|(&handle, _)| handle).collect::<Vec<_>>() {
            self.remove_list(list);
        }
        if let Some(stamps) = self.stamps.remove(&context) {
            stamps.destroy(self.api);
        }
    }

    pub fn add_event(&mut self, pool: Handle, event: Handle) {
        if self.timestamp_pools.contains(&pool) {
            self.events.insert(event, Event::default());
        }
    }

    /// Reads `event` before it loses its timestamps. Returns whether its commands had finished.
    pub fn release_event(&mut self, event: Handle) -> bool {
        let mut finished = true;
        if self.is_awaited(event) {
            self.each_busy_list(|list, around| finished &= list.release(event, around));
        }
        finished
    }

    pub fn remove_event(&mut self, event: Handle) {
        self.release_event(event);
        self.events.remove(&event);
    }

    pub fn collect(&mut self) {
        self.each_busy_list(List::collect);
    }

    pub fn abandon(&mut self) {
        self.each_busy_list(List::abandon);
    }

    pub fn settle(&mut self) {
        self.each_busy_list(List::settle);
    }

    /// Before the program appends `work`. If the probe is an event of ours, the command must signal it.
    pub fn begin(
        &mut self,
        mut work: DeviceOp,
        append: &Append,
        is_captured: bool,
    ) -> Option<Command> {
        let Append { list: handle, signal, .. } = *append;
        // Two commands in flight with one event cannot be told apart, now or later.
        if self.lists.get(&handle)?.immediate && (!self.release_event(signal) || is_captured) {
            self.events.remove(&signal);
        }
        self.with_list(handle, |list, around| {
            work.default_to(around.device.id);
            if list.immediate && list.backlog() >= COLLECT_BACKLOG {
                list.collect(around);
            }
            let untimed = Command::untimed(work);
            if is_captured || !list.has_room(around) {
                return untimed;
            }
            choose_probe(untimed, list, append, around).unwrap_or(untimed)
        })
    }

    /// After the program's append, which the driver may have refused.
    pub fn end(&mut self, handle: Handle, mut command: Command, by: Option<Submission>) {
        if let Some(capture) = self.graphs.capture_on(handle) {
            return capture.work.extend(by.map(|_| command.work));
        }
        self.with_list(handle, |list, around| {
            let Some(by) = by else {
                if let (Some(TimestampSource::Event(_)), Some(stamp)) =
                    (command.timestamp_source, command.stamp)
                {
                    around.stamps.give_back(around.api, stamp);
                }
                return;
            };
            if let Some(TimestampSource::Memory(stamp)) = command.timestamp_source {
                let end = stamp.address + std::mem::offset_of!(Timestamps, end);
                let write = around.api.zeCommandListAppendWriteGlobalTimestamp;
                // SAFETY: the program is appending to this list, and the stamp is ours.
                if unsafe { write(handle, end, stamp.event, 0, null()) } != SUCCESS {
                    command.timestamp_source = None;
                }
            }
            match list.immediate {
                true => list.submit(command, by, None, around),
                false => list.commands.push(command),
            }
        });
    }

    /// After the program has appended an executable graph.
    pub fn replay(&mut self, handle: Handle, executable: Handle, by: Submission) {
        let Some(work) = self.graphs.work_of(executable).map(<[_]>::to_vec) else {
            return warn_once!(
                "a Level Zero graph was made out of our sight; its work is left out"
            );
        };
        warn_once!("the work of Level Zero graphs is counted, but has no times");
        for work in work {
            self.end(handle, Command::untimed(work.in_graph()), Some(by));
        }
    }

    /// Before the program has the device reset `event`: has the device save its timestamps first.
    pub fn save_before_reset(&mut self, handle: Handle, event: Handle) {
        if self.graphs.capture_on(handle).is_some() {
            return self.remove_event(event);
        }
        let awaited = self.is_awaited(event);
        let saved = self.with_list(handle, |list, around| {
            let signalling = list
                .commands
                .iter_mut()
                .rfind(|command| command.timestamp_source == Some(TimestampSource::Event(event)));
            if signalling.is_none() && !(list.immediate && awaited) {
                return None;
            }
            let stamp =
                around.device.computes_on(list.ordinal).then(|| around.stamps.take(around.api));
            // SAFETY: the program is appending to this list, and the stamp is ours.
            let stamp = stamp.flatten().filter(|&stamp| unsafe {
                super::timestamp_events::append_copy(around.api, handle, &[event], stamp).is_some()
            });
            let Some(command) = signalling else { return Some((list.context, stamp)) };
            (command.timestamp_source, command.stamp) = (stamp.map(TimestampSource::Memory), stamp);
            None
        });
        if let Some((context, stamp)) = saved.flatten() {
            let mut unused = stamp;
            self.each_busy_list(|list, around| {
                unused = unused.filter(|&stamp| {
                    list.context != context || !list.redirect(event, stamp, around)
                });
            });
            self.release_event(event);
        }
    }

    /// Returns the lists to execute in place of `lists`.
    pub fn execute(
        &mut self,
        lists: &[Handle],
        by: Submission,
        may_add_lists: bool,
    ) -> Vec<Handle> {
        if let Some(capture) = self.graphs.capture_on(Handle(by.queue as usize)) {
            let commands = lists.iter().filter_map(|list| self.lists.get(list));
            capture.work.extend(commands.flat_map(|list| &list.commands).map(|it| it.work));
            return lists.to_vec();
        }
        self.collect();
        let mut executed = Vec::with_capacity(lists.len());
        for &handle in lists {
            let snapshot =
                self.with_list(handle, |list, around| list.execute(by, may_add_lists, around));
            executed.extend(snapshot.flatten().into_iter().chain([handle]));
        }
        executed
    }

    pub fn has_pending_download(&self) -> bool {
        self.lists.values().any(List::has_pending_download)
    }

    pub fn cancel(&mut self, correlation: u64) {
        self.each_busy_list(|list, around| list.cancel(correlation, around));
    }

    /// Whether a command is still to be read from `event` once all finished ones have been.
    fn is_awaited(&mut self, event: Handle) -> bool {
        let has_readers =
            |tracker: &Self| tracker.events.get(&event).is_some_and(|e| e.readers > 0);
        if has_readers(self) {
            self.collect();
        }
        has_readers(self)
    }

    fn with_list<T>(
        &mut self,
        list: Handle,
        work: impl FnOnce(&mut List, &mut ListContext) -> T,
    ) -> Option<T> {
        let Self { api, devices, lists, stamps, events, .. } = self;
        let list = lists.get_mut(&list)?;
        // SAFETY: the driver accepted the handle as a device's when it made the list.
        let device = unsafe { devices.get(api, list.device) };
        let stamps =
            stamps.entry(list.context).or_insert_with(|| TimestampEvents::new(list.context));
        Some(work(list, &mut ListContext { api, device, stamps, events }))
    }

    fn each_busy_list(&mut self, mut work: impl FnMut(&mut List, &mut ListContext)) {
        let busy = self.lists.iter().filter(|(_, list)| list.backlog() > 0);
        for list in busy.map(|(&handle, _)| handle).collect::<Vec<_>>() {
            self.with_list(list, &mut work);
        }
    }
}

fn choose_probe(
    untimed: Command,
    list: &mut List,
    append: &Append,
    around: &mut ListContext,
) -> Option<Command> {
    if append.signal == Handle::NULL {
        let stamp = around.stamps.take(around.api)?;
        return Some(Command {
            timestamp_source: Some(TimestampSource::Event(stamp.event)),
            stamp: Some(stamp),
            ..untimed
        });
    }
    if let Some(event) = around.events.get(&append.signal) {
        let timestamp_source = Some(TimestampSource::Event(append.signal));
        let Some(twin) =
            list.commands.iter_mut().rfind(|command| command.timestamp_source == timestamp_source)
        else {
            return Some(Command { timestamp_source, last_end: event.last_end, ..untimed });
        };
        twin.timestamp_source = None;
        around.events.remove(&append.signal);
    }
    // Timestamps around the command would keep an out-of-order list's commands from overlapping.
    if !list.in_order {
        warn_once!(
            "some Level Zero commands signal events without timestamps, so they have no times"
        );
        return None;
    }
    let stamp = around.stamps.take(around.api)?;
    let write = around.api.zeCommandListAppendWriteGlobalTimestamp;
    // SAFETY: the program is appending to this list with these events, and the stamp is ours.
    succeeded(unsafe {
        write(append.list, stamp.address, Handle::NULL, append.wait_count, append.waits)
    })?;
    Some(Command {
        timestamp_source: Some(TimestampSource::Memory(stamp)),
        stamp: Some(stamp),
        ..untimed
    })
}
