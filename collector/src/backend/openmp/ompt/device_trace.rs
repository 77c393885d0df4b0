//! Device times from a runtime that offers OMPT's tracing interface, as AMD's does.
//!
//! The host's callbacks know names and lines, and the trace knows times. A launch or copy is kept
//! until its record comes, and keeps its host times if none does or the record's are impossible.

use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use gpucollect_format::event::{Launch, Transfer};

use super::abi::{self, Lookup, Record, event, look_up};
use crate::append_list::AppendList;
use crate::backend::correlation::CorrelationMap;
use crate::clock::{self, ForeignClock};
use crate::guard::shielded;
use crate::{lifecycle, recorder, threads};

const BUFFER_BYTES: usize = 256 << 10;
/// Some releases deadlock in a flush at shutdown.
const FLUSH_WAIT: Duration = Duration::from_secs(1);
/// How far a believable record may lie outside the time from its enqueueing to now.
const CLOCK_SLACK_NS: u64 = 1_000_000;

type Request = unsafe extern "C" fn(c_int, *mut *mut u8, *mut usize);
type Complete = unsafe extern "C" fn(c_int, *mut u8, usize, u64, c_int);

struct Tracer {
    number: c_int,
    device: usize,
    stopped: AtomicBool,
    flush: unsafe extern "C" fn(usize) -> c_int,
    record: unsafe extern "C" fn(*mut u8, u64) -> *const Record,
    advance: unsafe extern "C" fn(usize, *mut u8, usize, u64, *mut u64) -> c_int,
    time: unsafe extern "C" fn(usize) -> u64,
    ns_per_tick: f64,
}

#[derive(Clone, Copy)]
enum Deferred {
    Launch(Launch),
    Transfer(Transfer),
}

static TRACERS: AppendList<Tracer> = AppendList::new();
static IS_TRACING: AtomicBool = AtomicBool::new(false);
static LAST_ID: AtomicU64 = AtomicU64::new(0);
static WAITING: AtomicU64 = AtomicU64::new(0);
static DEFERRED: CorrelationMap<Deferred> = CorrelationMap::new();

/// # Safety
/// `device` and `lookup` are what the runtime announced for this device.
pub unsafe fn start(number: c_int, device: usize, lookup: Lookup) -> Option<()> {
    // SAFETY: each function is given the type that the standard declares it with.
    unsafe {
        let select: unsafe extern "C" fn(usize, u32, u32) -> c_int =
            look_up(lookup, c"ompt_set_trace_ompt")?;
        let start: unsafe extern "C" fn(usize, Request, Complete) -> c_int =
            look_up(lookup, c"ompt_start_trace")?;
        let seconds: unsafe extern "C" fn(usize, u64) -> f64 =
            look_up(lookup, c"ompt_translate_time")?;
        // A long step, since seconds since 1970 leave a double little precision.
        const TICKS: u64 = 1 << 40;
        TRACERS.push(Tracer {
            number,
            device,
            stopped: AtomicBool::new(false),
            flush: look_up(lookup, c"ompt_flush_trace")?,
            record: look_up(lookup, c"ompt_get_record_ompt")?,
            advance: look_up(lookup, c"ompt_advance_buffer_cursor")?,
            time: look_up(lookup, c"ompt_get_device_time")?,
            ns_per_tick: (seconds(device, TICKS) - seconds(device, 0)) * 1e9 / TICKS as f64,
        });
        let selected =
            [event::SUBMIT_EMI, event::DATA_OP_EMI].map(|kind| select(device, 1, kind as u32));
        (selected.iter().all(|&answer| answer >= abi::SET_SOMETIMES)
            && start(device, request, complete) != 0)
            .then_some(())?;
    }
    if !IS_TRACING.swap(true, Relaxed) {
        lifecycle::on_tick(|| TRACERS.newest_first().for_each(Tracer::flush));
        lifecycle::on_close(give_up_waiting);
    }
    Some(())
}

pub fn stop(number: c_int) {
    let Some(tracer) = tracer(number).filter(|_| IS_TRACING.load(Relaxed)) else { return };
    if !threads::within(FLUSH_WAIT, || tracer.flush()) {
        warn_once!(
            "the OpenMP runtime did not deliver its last device times; those are the host's"
        );
    }
    tracer.stopped.store(true, Relaxed);
}

/// Gives an operation the id that its record will carry.
#[inline(always)]
pub fn number(slot: Option<&mut u64>) {
    if IS_TRACING.load(Relaxed)
        && let Some(slot) = slot
    {
        *slot = LAST_ID.fetch_add(1, Relaxed) + 1;
    }
}

/// Gives the launch back if no device time will come for it.
pub fn defer_launch(id: Option<u64>, launch: Launch) -> Option<Launch> {
    (!park(id, Deferred::Launch(launch))).then_some(launch)
}

/// Whether a device time will come for it.
#[inline(always)]
pub fn defer_transfer(id: Option<u64>, transfer: Transfer) -> bool {
    park(id, Deferred::Transfer(transfer))
}

fn park(id: Option<u64>, work: Deferred) -> bool {
    let Some(id) = id.filter(|_| IS_TRACING.load(Relaxed)) else { return false };
    WAITING.fetch_add(1, Relaxed);
    DEFERRED.put(id, work);
    true
}

fn tracer(number: c_int) -> Option<&'static Tracer> {
    TRACERS.newest_first().find(|tracer| tracer.number == number)
}

fn give_up_waiting() {
    let ids = (1..=LAST_ID.load(Relaxed)).rev().take_while(|_| WAITING.load(Relaxed) > 0);
    ids.for_each(|id| finish(id, |_| None, None));
    recorder::count_dropped(WAITING.swap(0, Relaxed));
}

/// Records the waiting work, with the times that `device_times` makes of its start on the host.
fn finish(id: u64, device_times: impl Fn(u64) -> Option<(u64, u64)>, teams: Option<u64>) {
    let Some(work) = DEFERRED.take(id) else { return };
    WAITING.fetch_sub(1, Relaxed);
    match work {
        Deferred::Launch(launch) => recorder::emit(match device_times(launch.start_ns) {
            Some((start_ns, end_ns)) => {
                Launch { start_ns, end_ns, device_timed: true, gangs: teams, ..launch }
            }
            None => Launch { enqueue_only: true, ..launch },
        }),
        Deferred::Transfer(transfer) => recorder::emit(match device_times(transfer.start_ns) {
            Some((start_ns, end_ns)) => {
                Transfer { start_ns, end_ns, device_timed: true, enqueue_only: false, ..transfer }
            }
            None => transfer,
        }),
    }
}

impl Tracer {
    fn flush(&self) {
        if !self.stopped.load(Relaxed) {
            // SAFETY: the device has not been finalised.
            unsafe { (self.flush)(self.device) };
        }
    }

    unsafe fn read(&self, buffer: *mut u8, bytes: usize, mut cursor: u64) {
        let to_ns = |ticks: u64| (ticks as f64 * self.ns_per_tick) as u64;
        // SAFETY: the runtime has just handed this buffer and cursor over, and a record's kind
        // says which of its details it has.
        unsafe {
            let device_clock = ForeignClock::sample(|| to_ns((self.time)(self.device)));
            let latest_ns = clock::now() + CLOCK_SLACK_NS;
            while let Some(record) = (self.record)(buffer, cursor).as_ref() {
                let (end, teams) = match record.kind as usize {
                    event::SUBMIT | event::SUBMIT_EMI => {
                        (Some(record.detail.kernel.end_time), record.detail.kernel.granted_teams)
                    }
                    event::DATA_OP | event::DATA_OP_EMI => (Some(record.detail.data.end_time), 0),
                    _ => (None, 0),
                };
                if let Some(end) = end {
                    let start_ns = device_clock.to_trace(to_ns(record.time));
                    let times = |enqueued_ns| {
                        let end_ns = start_ns.checked_add(to_ns(end.checked_sub(record.time)?))?;
                        (start_ns + CLOCK_SLACK_NS >= enqueued_ns && end_ns <= latest_ns)
                            .then_some((start_ns, end_ns))
                    };
                    finish(record.operation, times, (teams > 0).then_some(teams.into()));
                }
                if (self.advance)(self.device, buffer, bytes, cursor, &mut cursor) == 0 {
                    break;
                }
            }
        }
    }
}

unsafe extern "C" fn request(_: c_int, buffer: *mut *mut u8, bytes: *mut usize) {
    // SAFETY: the runtime passes places for the answer.
    shielded(|| unsafe {
        *buffer = libc::malloc(BUFFER_BYTES).cast();
        *bytes = if (*buffer).is_null() { 0 } else { BUFFER_BYTES };
    });
}

unsafe extern "C" fn complete(
    number: c_int,
    buffer: *mut u8,
    bytes: usize,
    cursor: u64,
    is_ours: c_int,
) {
    // SAFETY: the buffer came from `request`, and is ours to free once the runtime says so.
    shielded(|| unsafe {
        if let Some(tracer) =
            tracer(number).filter(|tracer| bytes > 0 && !tracer.stopped.load(Relaxed))
        {
            tracer.read(buffer, bytes, cursor);
        }
        if is_ours != 0 {
            libc::free(buffer.cast());
        }
    });
}
