//! What we know of each device.

use std::ffi::CStr;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;

use gpucollect_format::definition::DeviceId;
use gpucollect_format::vocabulary::{self, Vendor};

use super::api::*;
use super::sharded::lock;
use super::timer::Timer;
use crate::c_text;
use crate::table::Table;
use crate::{clock, definitions, recorder};

/// The device's clock drifts from ours by about a microsecond in this time.
const ANCHOR_LIFE_NS: u64 = 50_000_000;

pub struct Device {
    handle: Handle,
    pub id: DeviceId,
    timer: Option<Mutex<Timer>>,
    pub last_end_ns: AtomicU64,
    /// By ordinal. Only these queues can copy timestamps, which takes a kernel of the driver's.
    compute_groups: Vec<bool>,
}

impl Device {
    /// # Safety
    /// `handle` is a device's.
    pub unsafe fn look_up(api: &Api, handle: Handle) -> &'static Self {
        static DEVICES: Table<Handle, Device> = Table::new();
        static DESCRIBING: Mutex<()> = Mutex::new(());
        DEVICES.get(&handle).unwrap_or_else(|| {
            let _once = lock(&DESCRIBING);
            // SAFETY: the caller's promise.
            DEVICES.get_or_insert_with(handle, || unsafe { Self::describe(api, handle) })
        })
    }

    #[cold]
    unsafe fn describe(api: &Api, handle: Handle) -> Self {
        let (mut general, mut compute) =
            (DeviceProperties::default(), ComputeProperties::default());
        // SAFETY: the handle is a device's. A query that fails leaves zeros, which read as unknown.
        let (memories, groups) = unsafe {
            (api.zeDeviceGetProperties)(handle, &mut general);
            (api.zeDeviceGetComputeProperties)(handle, &mut compute);
            (
                all(handle, api.zeDeviceGetMemoryProperties, MemoryProperties::default()),
                all(
                    handle,
                    api.zeDeviceGetCommandQueueGroupProperties,
                    QueueGroupProperties::default(),
                ),
            )
        };
        let known = |value: u32| (value > 0).then_some(value);
        let name = CStr::from_bytes_until_nul(&general.name).ok().filter(|name| !name.is_empty());
        let id = definitions::device(vocabulary::DeviceProperties {
            name: name.map(|name| c_text::text(name.to_bytes())),
            vendor: (general.vendor == INTEL).then_some(Vendor::Intel),
            uuid: (general.uuid != [0; 16])
                .then(|| format!("{:032x}", u128::from_be_bytes(general.uuid))),
            compute_units: known(general.slices.saturating_mul(general.subslices_per_slice)),
            clock_mhz: known(general.clock_mhz),
            memory_bytes: memories.iter().map(|memory| memory.bytes).reduce(u64::saturating_add),
            max_threads_per_block: known(compute.max_group_size),
            ..Default::default()
        });
        Self {
            handle,
            id,
            timer: Timer::new(general.timer_resolution, general.kernel_timestamp_bits)
                .map(Mutex::new),
            last_end_ns: AtomicU64::new(0),
            compute_groups: groups.iter().map(|group| group.flags & GROUP_COMPUTE != 0).collect(),
        }
    }

    pub fn computes_on(&self, ordinal: u32) -> bool {
        self.compute_groups.get(ordinal as usize) == Some(&true)
    }

    /// The timer, tied to the trace clock at a recent moment. That is `known`, while it is recent.
    pub fn timer(&self, api: &Api, known: Option<Timer>) -> Option<Timer> {
        let now_ns = recorder::now();
        let is_recent = |timer: &Timer| {
            timer.anchor.is_some_and(|(_, ns)| now_ns.saturating_sub(ns) <= ANCHOR_LIFE_NS)
        };
        known.filter(is_recent).or_else(|| {
            let mut timer = lock(self.timer.as_ref()?);
            if !is_recent(&timer) {
                timer.anchor = anchor(api, self.handle).or(timer.anchor);
            }
            Some(*timer)
        })
    }
}

fn anchor(api: &Api, device: Handle) -> Option<(u64, u64)> {
    let raw_ns = || clock::system_ns(libc::CLOCK_MONOTONIC_RAW);
    let (mut host_ns, mut ticks) = (0, 0);
    let before = raw_ns();
    // SAFETY: the handle is a device's, and devices live as long as the driver.
    succeeded(unsafe { (api.zeDeviceGetGlobalTimestamps)(device, &mut host_ns, &mut ticks) })?;
    let after = raw_ns();
    // Intel's driver reads that host clock beside the device's. Others may mean another one.
    let phase = if (before..=after).contains(&host_ns) { host_ns } else { before.midpoint(after) };
    Some((ticks, clock::ForeignClock::sample(raw_ns).to_trace(phase)))
}

unsafe fn all<T: Clone>(
    device: Handle,
    query: unsafe extern "C" fn(Handle, &mut u32, *mut T) -> Status,
    blank: T,
) -> Vec<T> {
    let mut count = 0;
    // SAFETY: with no array the query only counts; it then fills no more than it is given.
    unsafe {
        query(device, &mut count, std::ptr::null_mut());
        let mut items = vec![blank; count as usize];
        if count > 0 && query(device, &mut count, items.as_mut_ptr()) != SUCCESS {
            items.clear();
        }
        items
    }
}
