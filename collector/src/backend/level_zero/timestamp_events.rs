//! Our own events, each with a place in host memory that the device can write timestamps to.

use std::ptr::null;
use std::sync::{Arc, Mutex};

use super::api::*;
use super::sharded::lock;

const BLOCK_STAMPS: u32 = 256;
const MOST_SPARES: usize = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TimestampEvent {
    pub event: Handle,
    /// The address of a `Timestamps`.
    pub address: usize,
}

struct Block {
    pool: Handle,
    memory: usize,
    events: Vec<Handle>,
}

/// The events of one context. It grows to the most commands that were ever in flight at once.
pub struct Pool {
    context: Handle,
    blocks: Vec<Block>,
    free: Vec<TimestampEvent>,
}

/// One list's way to its context's pool. It keeps some for itself, so that it seldom takes the lock.
pub struct TimestampEvents {
    pool: Arc<Mutex<Pool>>,
    spares: Vec<TimestampEvent>,
}

impl TimestampEvents {
    pub fn new(pool: Arc<Mutex<Pool>>) -> Self {
        Self { pool, spares: Vec::new() }
    }

    pub fn take(&mut self, api: &Api) -> Option<TimestampEvent> {
        let stamp = self.spares.pop().or_else(|| {
            let mut pool = lock(&self.pool);
            pool.free.pop().or_else(|| pool.create(api))
        });
        if stamp.is_none() {
            warn_once!("Level Zero gives no timestamp events, so commands have no device times");
        }
        stamp
    }

    /// Only for a stamp that the device is done with.
    pub fn give_back(&mut self, api: &Api, stamp: TimestampEvent) {
        if self.spares.len() == MOST_SPARES {
            self.return_spares();
        }
        // SAFETY: the event is ours, and lives until the pool is destroyed.
        if unsafe { (api.zeEventHostReset)(stamp.event) } == SUCCESS {
            self.spares.push(stamp);
        }
    }

    pub fn return_spares(&mut self) {
        lock(&self.pool).free.append(&mut self.spares);
    }
}

impl Pool {
    pub fn new(context: Handle) -> Self {
        Self { context, blocks: Vec::new(), free: Vec::new() }
    }

    /// For the end of the context.
    pub fn destroy(&mut self, api: &Api) {
        self.free.clear();
        for block in self.blocks.drain(..) {
            // SAFETY: all of it is ours, and the context still exists.
            unsafe {
                for event in block.events {
                    (api.zeEventDestroy)(event);
                }
                (api.zeEventPoolDestroy)(block.pool);
                (api.zeMemFree)(self.context, block.memory);
            }
        }
    }

    #[cold]
    fn create(&mut self, api: &Api) -> Option<TimestampEvent> {
        if self.blocks.last().is_none_or(|block| block.events.len() == BLOCK_STAMPS as usize) {
            self.blocks.push(Block::new(api, self.context)?);
        }
        let block = self.blocks.last_mut()?;
        let index = block.events.len();
        let mut description = EventDescription::default();
        (description.index, description.signal_scope) = (index as u32, SCOPE_HOST);
        let mut event = Handle::NULL;
        // SAFETY: the pool is ours, and has room for this index.
        succeeded(unsafe { (api.zeEventCreate)(block.pool, &description, &mut event) })?;
        block.events.push(event);
        Some(TimestampEvent { event, address: block.memory + index * size_of::<Timestamps>() })
    }
}

impl Block {
    fn new(api: &Api, context: Handle) -> Option<Self> {
        let memory = allocate_timestamps(api, context, BLOCK_STAMPS as usize)?;
        let flags = POOL_HOST_VISIBLE | POOL_KERNEL_TIMESTAMP;
        let description = PoolDescription { flags, count: BLOCK_STAMPS, ..Default::default() };
        let mut pool = Handle::NULL;
        // SAFETY: the context exists, and no devices means all of its devices.
        unsafe {
            if (api.zeEventPoolCreate)(context, &description, 0, null(), &mut pool) != SUCCESS {
                (api.zeMemFree)(context, memory);
                return None;
            }
        }
        Some(Self { pool, memory, events: Vec::new() })
    }
}

/// The address of room for `count` `Timestamps`.
pub fn allocate_timestamps(api: &Api, context: Handle, count: usize) -> Option<usize> {
    let (description, bytes) = (HostMemoryDescription::default(), count * size_of::<Timestamps>());
    let mut address = 0;
    // SAFETY: callers hold a list of this context, so it exists.
    succeeded(unsafe { (api.zeMemAllocHost)(context, &description, bytes, 64, &mut address) })?;
    Some(address)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TimestampSource {
    /// In the event that the command signals: ours, or else the program's, which we only read.
    Event(Handle),
    /// In host memory, once the stamp's event is signalled.
    Memory(TimestampEvent),
}

impl TimestampSource {
    pub fn event(self) -> Handle {
        match self {
            Self::Event(event) | Self::Memory(TimestampEvent { event, .. }) => event,
        }
    }

    /// `None` until the device has written them.
    ///
    /// # Safety
    /// The event and the memory still exist.
    pub unsafe fn read(self, api: &Api) -> Option<Timestamps> {
        // SAFETY: the caller's promise.
        unsafe {
            succeeded((api.zeEventQueryStatus)(self.event()))?;
            match self {
                Self::Event(event) => {
                    let mut ticks = Timestamps::default();
                    succeeded((api.zeEventQueryKernelTimestamp)(event, &mut ticks))?;
                    Some(ticks)
                }
                Self::Memory(stamp) => Some((stamp.address as *const Timestamps).read_volatile()),
            }
        }
    }
}

/// Has the device copy the timestamps of `events` to `to` before anything after this runs.
///
/// # Safety
/// `list` is open and computes, the events exist, and `to` has room for all of them.
pub unsafe fn append_copy(
    api: &Api,
    list: Handle,
    events: &[Handle],
    to: TimestampEvent,
) -> Option<()> {
    let (count, none) = (events.len() as u32, Handle::NULL);
    let copy = api.zeCommandListAppendQueryKernelTimestamps;
    // SAFETY: the caller's promise.
    unsafe {
        succeeded(copy(list, count, events.as_ptr(), to.address, null(), none, 0, null()))?;
        succeeded((api.zeCommandListAppendBarrier)(list, to.event, 0, null()))
    }
}
