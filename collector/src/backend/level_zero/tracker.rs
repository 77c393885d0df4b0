//! Follows the program's lists and events, and finds each command a way to be timed.
//!
//! Each list has a lock, and a thread holds that of one list at a time. The other locks are for a
//! moment, and only that of the captures is held while a list's is taken.

use std::collections::{BTreeMap, BTreeSet};
use std::ptr::null;
use std::sync::atomic::{AtomicBool, Ordering::*};
use std::sync::{Arc, Mutex};

use super::api::*;
use super::device::Device;
use super::graphs::Graphs;
use super::list::{Command, Event, List, ListContext};
use super::sharded::{Sharded, lock};
use super::timestamp_events::{Pool, TimestampEvents, TimestampSource};
use super::work::{Append, DeviceOp, Kernels, Submission};

/// An immediate list that is never waited for is read once this many commands are pending.
const COLLECT_BACKLOG: usize = 32;

/// What to hand the program in place of the extension function with this name and address.
pub type WrapperOf = fn(&[u8], usize) -> Option<usize>;

pub struct Tracker {
    pub api: &'static Api,
    pub kernels: Kernels,
    pub graphs: Graphs,
    pub wrapper_of: WrapperOf,
    /// The program's pools whose events carry timestamps.
    timestamp_pools: Mutex<BTreeSet<Handle>>,
    lists: Sharded<Arc<Tracked>>,
    /// Ours, by context.
    pools: Mutex<BTreeMap<Handle, Arc<Mutex<Pool>>>>,
    events: Sharded<Event>,
    /// By event: the immediate list that is to signal it.
    signallers: Sharded<Handle>,
}

pub struct Tracked {
    pub context: Handle,
    immediate: bool,
    /// It has pending commands.
    is_busy: AtomicBool,
    list: Mutex<(List, TimestampEvents)>,
}

impl Tracker {
    pub fn new(api: &'static Api, wrapper_of: WrapperOf) -> Self {
        Self {
            api,
            wrapper_of,
            kernels: Kernels::default(),
            graphs: Graphs::default(),
            timestamp_pools: Mutex::default(),
            lists: Sharded::default(),
            pools: Mutex::default(),
            events: Sharded::default(),
            signallers: Sharded::default(),
        }
    }

    pub fn add_list(&self, handle: Handle, list: List) {
        let List { context, immediate, .. } = list;
        let new_pool = || Arc::new(Mutex::new(Pool::new(context)));
        let pool = lock(&self.pools).entry(context).or_insert_with(new_pool).clone();
        let list = Mutex::new((list, TimestampEvents::new(pool)));
        self.lists
            .insert(handle, Arc::new(Tracked { context, immediate, is_busy: false.into(), list }));
    }

    pub fn list_for_work(&self, list: Handle) -> Option<Arc<Tracked>> {
        let tracked = self.lists.get(list);
        if tracked.is_none() {
            warn_once!("a Level Zero command list was made out of our sight; its work is left out");
        }
        tracked
    }

    pub fn reset_list(&self, list: Handle) {
        self.with_list(list, List::clear);
    }

    pub fn remove_list(&self, list: Handle) {
        self.reset_list(list);
        self.lists.remove(list);
        self.graphs.end(list, None);
    }

    pub fn remove_context(&self, context: Handle) {
        for (list, _) in self.lists.all(|list| list.context == context) {
            self.remove_list(list);
        }
        let pool = lock(&self.pools).remove(&context);
        pool.inspect(|pool| lock(pool).destroy(self.api));
    }

    pub fn add_timestamp_pool(&self, pool: Handle) {
        lock(&self.timestamp_pools).insert(pool);
    }

    pub fn remove_pool(&self, pool: Handle) {
        lock(&self.timestamp_pools).remove(&pool);
    }

    pub fn add_event(&self, pool: Handle, event: Handle) {
        if lock(&self.timestamp_pools).contains(&pool) {
            self.events.insert(event, Event::default());
        }
    }

    /// Reads `event` before it loses its timestamps. Returns whether its commands had finished.
    pub fn release_event(&self, event: Handle) -> bool {
        let mut finished = true;
        if self.is_awaited(event) {
            self.each_busy_list(|list, around| finished &= list.release(event, around));
        }
        self.signallers.remove(event);
        finished
    }

    pub fn remove_event(&self, event: Handle) {
        self.release_event(event);
        self.events.remove(event);
    }

    pub fn collect(&self) {
        self.each_busy_list(List::collect);
    }

    /// Records what a wait for this event or list shows to have finished. Mostly that is the work of
    /// one list, and then the thread leaves those of the others alone.
    pub fn collect_before(&self, awaited: Handle) {
        let list = self.signallers.get(awaited).unwrap_or(awaited);
        let is_all = self.with_list(list, |list, around| {
            list.collect(around);
            !list.follows_others
        });
        if is_all != Some(true) {
            self.collect();
        }
    }

    pub fn abandon(&self) {
        self.each_busy_list(List::abandon);
    }

    pub fn settle(&self) {
        self.each_busy_list(List::settle);
    }

    /// For a command that has no work of its own.
    pub fn order(&self, append: &Append) {
        self.graphs.follow(append);
        self.with_list(append.list, |list, _| self.note_order(list, append));
    }

    fn note_order(&self, list: &mut List, append: &Append) {
        let is_others = |&event| self.signallers.get(event) != Some(append.list);
        list.follows_others = list.follows_others || append.waits.iter().any(is_others);
        match append.signal {
            Handle::NULL => {}
            event if list.immediate => self.signallers.insert(event, append.list),
            event => _ = self.signallers.remove(event),
        }
    }

    /// Before the program appends `work`. If the probe is an event of ours, the command must signal it.
    pub fn begin(
        &self,
        tracked: &Tracked,
        mut work: DeviceOp,
        append: &Append,
        is_captured: bool,
    ) -> Command {
        let signal = append.signal;
        // Two commands in flight with one event cannot be told apart, now or later.
        if signal != Handle::NULL
            && tracked.immediate
            && (!self.release_event(signal) || is_captured)
        {
            self.events.remove(signal);
        }
        self.locked(tracked, |list, around| {
            self.note_order(list, append);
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
    pub fn end(&self, handle: Handle, mut command: Command, by: Option<Submission>) {
        if self.graphs.capture_on(handle, |work| work.extend(by.map(|_| command.work))) {
            return;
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
    pub fn replay(&self, handle: Handle, executable: Handle, by: Submission) {
        let Some(work) = self.graphs.work_of(executable) else {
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
    pub fn save_before_reset(&self, handle: Handle, event: Handle) {
        if self.graphs.capture_on(handle, |_| {}) {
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
    pub fn execute(&self, lists: &[Handle], by: Submission, may_add_lists: bool) -> Vec<Handle> {
        let (queue, capture) = (Handle(by.queue as usize), |work: &mut Vec<_>| {
            for &list in lists {
                self.with_list(list, |list, _| work.extend(list.commands.iter().map(|it| it.work)));
            }
        });
        if self.graphs.capture_on(queue, capture) {
            return lists.to_vec();
        }
        // An immediate list can run other lists.
        self.with_list(queue, |list, _| list.follows_others = true);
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
        let mut has_any = false;
        self.each_busy_list(|list, _| has_any |= list.has_pending_download());
        has_any
    }

    pub fn cancel(&self, correlation: u64) {
        self.each_busy_list(|list, around| list.cancel(correlation, around));
    }

    /// Whether a command is still to be read from `event` once all finished ones have been.
    fn is_awaited(&self, event: Handle) -> bool {
        let has_readers = || self.events.update(event, |it| it.readers > 0) == Some(true);
        if has_readers()
            && let Some(list) = self.signallers.get(event)
        {
            self.with_list(list, List::collect);
        }
        if has_readers() {
            self.collect();
        }
        has_readers()
    }

    fn with_list<T>(
        &self,
        list: Handle,
        work: impl FnOnce(&mut List, &mut ListContext) -> T,
    ) -> Option<T> {
        self.lists.get(list).map(|tracked| self.locked(&tracked, work))
    }

    fn locked<T>(
        &self,
        tracked: &Tracked,
        work: impl FnOnce(&mut List, &mut ListContext) -> T,
    ) -> T {
        let (Self { api, events, .. }, (list, stamps)) = (self, &mut *lock(&tracked.list));
        // SAFETY: the driver accepted the handle as a device's when it made the list.
        let device = unsafe { Device::look_up(api, list.device) };
        let result = work(list, &mut ListContext { api, device, stamps, events });
        tracked.is_busy.store(list.backlog() > 0, Release);
        result
    }

    fn each_busy_list(&self, mut work: impl FnMut(&mut List, &mut ListContext)) {
        for (_, tracked) in self.lists.all(|list| list.is_busy.load(Acquire)) {
            self.locked(&tracked, &mut work);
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
    if let Some(last_end) = around.events.update(append.signal, |event| event.last_end) {
        let timestamp_source = Some(TimestampSource::Event(append.signal));
        let Some(twin) =
            list.commands.iter_mut().rfind(|command| command.timestamp_source == timestamp_source)
        else {
            return Some(Command { timestamp_source, last_end, ..untimed });
        };
        twin.timestamp_source = None;
        around.events.remove(append.signal);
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
    let (count, waits) =
        (append.waits.len() as u32, append.waits.first().map_or(null(), |_| append.waits.as_ptr()));
    // SAFETY: the program is appending to this list with these events, and the stamp is ours.
    succeeded(unsafe { write(append.list, stamp.address, Handle::NULL, count, waits) })?;
    Some(Command {
        timestamp_source: Some(TimestampSource::Memory(stamp)),
        stamp: Some(stamp),
        ..untimed
    })
}
