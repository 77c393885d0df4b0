//! Turns profiling on in every command queue, and hides that from the program.

use std::ffi::c_void;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use gpucollect_format::vocabulary::CallKind;

use super::api::*;
use super::backlog::Backlog;
use super::device::Device;
use super::dispatch::Dispatch;
use super::hooks::Entry;
use super::submission::Pending;
use super::{host, in_flight};
use crate::append_list::AppendList;
use crate::guard::shielded;
use crate::table::Table;

const PROPERTIES_KEY: u64 = QUEUE_PROPERTIES.name as u64;

pub struct Queue {
    pub number: u64,
    pub device: &'static Device,
    pub profiling: Profiling,
    pub backlog: Backlog<Pending>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Profiling {
    Off,
    Asked,
    /// With the property list that the program gave, if it gave one.
    Forced(Vec<u64>),
}

/// A runtime gives a released queue's address to a later one, so each creation updates this.
static QUEUES: Table<Handle, Queue> = Table::new();
static ALL: AppendList<&Queue> = AppendList::new();

impl Queue {
    #[inline(always)]
    pub fn look_up(next: &Dispatch, handle: Handle) -> Option<&'static Self> {
        QUEUES.get(&handle).or_else(|| Self::register(next, handle, None))
    }

    pub fn known(handle: Handle) -> Option<&'static Self> {
        QUEUES.get(&handle)
    }

    #[cold]
    fn register(
        next: &Dispatch,
        handle: Handle,
        forced: Option<Vec<u64>>,
    ) -> Option<&'static Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let device = Device::look_up(next, next.get(handle, QUEUE_DEVICE)?);
        let profiling = match forced {
            Some(list) => Profiling::Forced(list),
            None if next.get(handle, QUEUE_PROPERTIES)? & QUEUE_PROFILING_ENABLE != 0 => {
                Profiling::Asked
            }
            None => Profiling::Off,
        };
        in_flight::watch_exit(|| ALL.newest_first().for_each(|queue| queue.backlog.settle()));
        let alike = |known: &&Self| known.device.id == device.id && known.profiling == profiling;
        Some(QUEUES.get(&handle).filter(alike).unwrap_or_else(|| {
            let number = COUNT.fetch_add(1, Relaxed);
            let queue = Self { number, device, profiling, backlog: Backlog::default() };
            ALL.push(QUEUES.insert(handle, queue))
        }))
    }
}

/// The program's property list, if profiling is on only because of us.
fn forced(queue: Handle) -> Option<&'static [u64]> {
    match &QUEUES.get(&queue)?.profiling {
        Profiling::Forced(list) => Some(list),
        _ => None,
    }
}

hooks! { |entry, forward|
    9 clCreateCommandQueue[bits](context: Handle, device: Handle, bits: u64, status: usize) -> Handle {
        let profiled = can_force(bits).then_some((bits | QUEUE_PROFILING_ENABLE, Vec::new()));
        create(entry, bits, profiled, forward)
    }
    123 clCreateCommandQueueWithProperties[list](
        context: Handle, device: Handle, list: *const u64, status: usize,
    ) -> Handle {
        create_from_list(entry, list, forward)
    }
    150 clCreateCommandQueueWithPropertiesKHR[list](
        context: Handle, device: Handle, list: *const u64, status: usize,
    ) -> Handle {
        create_from_list(entry, list, forward)
    }
    12 clGetCommandQueueInfo(
        queue: Handle, name: u32, room: usize, value: *mut c_void, size: *mut usize,
    ) -> Status {
        // A runtime before OpenCL 3.0 does not know the query, and must go on saying so.
        let is_known = || entry.next.size(queue, &QUEUE_PROPERTIES_ARRAY).is_some();
        match forced(queue) {
            Some(list) if name == QUEUE_PROPERTIES_ARRAY.name && is_known() => {
                // SAFETY: these are the program's arguments to this query.
                unsafe { answer(list, room, value, size) }
            }
            Some(_) if name == QUEUE_PROPERTIES.name && !value.is_null() => {
                let status = forward();
                if status.succeeded() {
                    let bits = value.cast::<u64>();
                    // SAFETY: the runtime has just written the bits there.
                    unsafe { bits.write_unaligned(bits.read_unaligned() & !QUEUE_PROFILING_ENABLE) };
                }
                status
            }
            _ => forward(),
        }
    }
    45 clGetEventProfilingInfo(
        event: Handle, name: u32, room: usize, value: usize, size: usize,
    ) -> Status {
        match entry.next.get(event, EVENT_COMMAND_QUEUE).and_then(forced) {
            Some(_) => PROFILING_INFO_NOT_AVAILABLE,
            None => forward(),
        }
    }
}

fn can_force(bits: u64) -> bool {
    bits & (QUEUE_PROFILING_ENABLE | QUEUE_ON_DEVICE) == 0
}

/// Tries the `profiled` properties first. If those fail, the program's own give the answer.
fn create<P>(
    entry: Entry,
    asked: P,
    profiled: Option<(P, Vec<u64>)>,
    forward: impl Fn(P) -> Handle,
) -> Handle {
    host::timed(entry, CallKind::Startup, || {
        let forced = profiled.map(|(properties, list)| (forward(properties), Some(list)));
        let (queue, list) =
            forced.filter(|(queue, _)| queue.succeeded()).unwrap_or_else(|| (forward(asked), None));
        if queue.succeeded() {
            shielded(|| Queue::register(entry.next, queue, list));
        }
        queue
    })
}

fn create_from_list(
    entry: Entry,
    list: *const u64,
    forward: impl Fn(*const u64) -> Handle,
) -> Handle {
    let mut asked = Vec::new();
    if !list.is_null() {
        // SAFETY: the list is pairs of a key and a value, up to a key of 0.
        unsafe {
            let pairs = (0..).take_while(|pair| *list.add(pair * 2) != 0).count();
            asked.extend(std::slice::from_raw_parts(list, pairs * 2 + 1));
        }
    }
    let profiled = with_profiling(&asked);
    create(entry, list, profiled.as_ref().map(|profiled| (profiled.as_ptr(), asked)), forward)
}

/// `None` if the list needs no change or allows none.
fn with_profiling(asked: &[u64]) -> Option<Vec<u64>> {
    let mut pairs = asked.as_chunks::<2>().0.to_vec();
    match pairs.iter_mut().find(|[key, _]| *key == PROPERTIES_KEY) {
        Some([_, bits]) if can_force(*bits) => *bits |= QUEUE_PROFILING_ENABLE,
        Some(_) => return None,
        None => pairs.push([PROPERTIES_KEY, QUEUE_PROFILING_ENABLE]),
    }
    Some([pairs.as_flattened(), &[0]].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn profiling_joins_the_other_properties_except_on_a_device_queue() {
        let priority = 0x1096;
        assert_eq!(with_profiling(&[]).unwrap(), [0x1093, 2, 0]);
        assert_eq!(
            with_profiling(&[priority, 0x1093, 0]).unwrap(),
            [priority, 0x1093, 0x1093, 2, 0]
        );
        assert_eq!(
            with_profiling(&[0x1093, 1, priority, 1, 0]).unwrap(),
            [0x1093, 3, priority, 1, 0]
        );
        assert_eq!(
            (with_profiling(&[0x1093, 2, 0]), with_profiling(&[0x1093, 5, 0])),
            (None, None)
        );
    }
}
