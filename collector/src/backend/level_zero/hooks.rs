//! What we do before and after each traced call.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use gpucollect_format::event::{Call, Launch, Memory};

use super::api::*;
use super::calls::{Action, Grid, Size};
use super::device::Device;
use super::list::{Command, List};
use super::tracker::Tracker;
use super::work::{self, Append, DeviceOp, Submission};
use crate::definitions::NamedCall;
use crate::{c_text, recorder, scope};

/// Passed from a call's prologue to its epilogue.
#[derive(Default)]
pub struct CallState {
    start_ns: u64,
    correlation: u64,
    command: Option<Command>,
    /// Changed arguments, which must live until the driver has read them.
    lists: Vec<Handle>,
    pool: Option<PoolDescription>,
}

impl CallState {
    fn submission(&self, queue: Handle) -> Submission {
        let Self { start_ns, correlation, .. } = *self;
        Submission { start_ns, correlation, thread: recorder::thread(), queue: queue.0 as u64 }
    }
}

/// # Safety
/// `action` is that of the function whose `arguments` these are, and `state` does not move
/// before the call has returned.
pub unsafe fn before(
    tracker: &Tracker,
    action: Action,
    arguments: Arguments,
    state: &mut CallState,
) {
    static LAST_CORRELATION: AtomicU64 = AtomicU64::new(0);
    if action.call_kind().is_some() {
        state.start_ns = recorder::now();
        state.correlation = LAST_CORRELATION.fetch_add(1, Relaxed) + 1;
    }
    // SAFETY: the caller's promise. Each function's first argument is a handle.
    unsafe {
        let first: Handle = arguments.get(0);
        match action {
            Action::Launch { signal, .. } | Action::Transfer { signal, .. } => {
                state.command = begin_command(tracker, action, arguments, signal);
            }
            Action::Replay { signal } => {
                tracker.order(&append(arguments, Some(signal), Some(signal + 1)));
            }
            Action::Order { signal, wait_count } => {
                tracker.order(&append(arguments, signal, wait_count));
            }
            Action::DestroyGraph => tracker.graphs.forget(first),
            Action::Execute { may_add_lists } => {
                let (count, lists) = (arguments.get::<u32>(1), arguments.get::<*const Handle>(2));
                if lists.is_null() {
                    return;
                }
                let lists = std::slice::from_raw_parts(lists, count as usize);
                state.lists = tracker.execute(lists, state.submission(first), may_add_lists);
                if state.lists.len() > lists.len() {
                    arguments.set(1, state.lists.len() as u32);
                    arguments.set(2, state.lists.as_ptr());
                }
            }
            Action::CreatePool => {
                // Events shared between processes, or of a kind we do not know, stay as asked for.
                state.pool = arguments.pointee::<PoolDescription>(1).filter(|pool| {
                    pool.extensions == 0 && pool.flags < 8 && pool.flags & POOL_IPC == 0
                });
                if let Some(pool) = &mut state.pool {
                    pool.flags |= POOL_HOST_VISIBLE | POOL_KERNEL_TIMESTAMP;
                    arguments.set(1, &raw const *pool);
                }
            }
            Action::DestroyPool => tracker.remove_pool(first),
            Action::ResetList => tracker.reset_list(first),
            Action::DestroyList => tracker.remove_list(first),
            Action::ResetEvent => _ = tracker.release_event(first),
            Action::AppendEventReset => tracker.save_before_reset(first, arguments.get(1)),
            Action::DestroyEvent => tracker.remove_event(first),
            Action::DestroyKernel => tracker.kernels.forget(first),
            Action::DestroyContext => tracker.remove_context(first),
            _ => {}
        }
    }
}

/// The events that are waited for follow their count.
unsafe fn append<'a>(
    arguments: Arguments,
    signal: Option<usize>,
    wait_count: Option<usize>,
) -> Append<'a> {
    // SAFETY: the positions come from the function's entry in the table.
    unsafe {
        let waits =
            wait_count.map(|at| (arguments.get::<u32>(at), arguments.get::<*const Handle>(at + 1)));
        let waits = waits.filter(|&(count, first)| count > 0 && !first.is_null());
        Append {
            list: arguments.get(0),
            signal: signal.map_or(Handle::NULL, |at| arguments.get(at)),
            waits: waits
                .map_or(&[], |(count, first)| std::slice::from_raw_parts(first, count as usize)),
        }
    }
}

unsafe fn begin_command(
    tracker: &Tracker,
    action: Action,
    arguments: Arguments,
    signal: usize,
) -> Option<Command> {
    // SAFETY: the positions come from the function's entry in the table.
    unsafe {
        let append = append(arguments, Some(signal), Some(signal + 1));
        let list = tracker.list_for_work(append.list)?;
        let context = list.context;
        let work = match action {
            Action::Launch { grid, .. } => DeviceOp::Launch(launch(tracker, grid, arguments)?),
            Action::Transfer { source, source_context, size, .. } => {
                let bytes = match size {
                    Size::Bytes(at) => arguments.get::<usize>(at) as u64,
                    // A depth of 0 marks a flat region.
                    Size::Region(at) => {
                        let [width, height, depth] = arguments.pointee::<CopyRegion>(at)?.size;
                        (u64::from(width) * u64::from(height)).saturating_mul(depth.max(1).into())
                    }
                };
                let source_context = source_context.map_or(context, |at| arguments.get(at));
                let source = source.map(|at| (source_context, arguments.get(at)));
                let destination = (context, arguments.get(1));
                DeviceOp::Transfer(work::transfer(tracker.api, destination, source, bytes))
            }
            _ => return None,
        };
        let is_captured = tracker.graphs.follow(&append);
        let command = tracker.begin(&list, work, &append, is_captured);
        if let (Handle::NULL, Some(stamp)) = (append.signal, command.stamp) {
            arguments.set(signal, stamp.event);
        }
        Some(command)
    }
}

unsafe fn launch(tracker: &Tracker, grid: Grid, arguments: Arguments) -> Option<Launch> {
    // SAFETY: the positions are those that `Grid` describes, and the kernel is not null.
    unsafe {
        let kernel = Some(arguments.get(1)).filter(|&kernel| kernel != Handle::NULL)?;
        let (grid, block) = match grid {
            Grid::Pointed => (arguments.pointee(2), None),
            Grid::WithGroupSize => (Some(arguments.get(2)), Some(arguments.get(3))),
            Grid::Unknown => (None, None),
        };
        let launch = tracker.kernels.launch(tracker.api, kernel, grid);
        Some(Launch { block: block.or(launch.block), ..launch })
    }
}

/// # Safety
/// `action` is that of the function whose `arguments` these are.
pub unsafe fn after(
    tracker: &Tracker,
    (action, name): (Action, &NamedCall),
    arguments: Arguments,
    status: Status,
    state: &CallState,
) {
    let CallState { start_ns, correlation, .. } = *state;
    let mut memory = Memory::default();
    if let Some(kind) = action.call_kind() {
        let (end_ns, thread, correlation) =
            (recorder::now(), recorder::thread(), Some(correlation));
        recorder::emit(Call { thread, correlation, ..name.event(kind, start_ns, end_ns) });
        memory = Memory { start_ns, end_ns, thread, correlation, ..memory };
    }
    // SAFETY: the caller's promise. Results are read only from calls that succeeded.
    unsafe {
        let first: Handle = arguments.get(0);
        if let Some(command) = state.command {
            return tracker.end(
                first,
                command,
                succeeded(status).map(|()| state.submission(first)),
            );
        }
        match action {
            Action::Execute { .. } if status != SUCCESS => tracker.cancel(correlation),
            // The capture is over even if its graph is invalid.
            Action::EndCapture { graph } => {
                tracker
                    .graphs
                    .end(first, succeeded(status).and_then(|()| arguments.pointee(graph)));
            }
            _ if status != SUCCESS => {}
            Action::Replay { .. } => {
                tracker.replay(first, arguments.get(1), state.submission(first))
            }
            Action::BeginCapture { graph } => {
                tracker.graphs.begin(first, graph.map_or(Handle::NULL, |at| arguments.get(at)));
            }
            Action::Instantiate { executable } => {
                tracker
                    .graphs
                    .instantiate(first, arguments.pointee(executable).unwrap_or_default());
            }
            Action::GetExtension => _ = wrap_extension(tracker, arguments),
            Action::Wait => tracker.collect_before(first),
            Action::Allocate { .. } | Action::Free { .. } if scope::is_allocating() => {}
            Action::Allocate { kind, bytes, device, address } => {
                let device =
                    device.map(|at| arguments.get(at)).filter(|&device| device != Handle::NULL);
                recorder::emit(Memory {
                    kind: Some(kind),
                    device: device.map(|device| Device::look_up(tracker.api, device).id),
                    bytes: Some(arguments.get::<usize>(bytes) as u64),
                    address: arguments.pointee::<usize>(address).map(|address| address as u64),
                    ..memory
                });
            }
            Action::Free { address } => {
                let address = Some(arguments.get::<usize>(address) as u64);
                recorder::emit(Memory { release: true, address, ..memory });
            }
            Action::CreateList | Action::CreateImmediateList => {
                _ = add_list(tracker, action, arguments);
            }
            Action::CreatePool if state.pool.is_some() => {
                arguments.pointee(4).inspect(|&pool| tracker.add_timestamp_pool(pool));
            }
            Action::CreateEvent => {
                let plain = arguments
                    .pointee::<EventDescription>(1)
                    .is_some_and(|event| event.extensions == 0);
                if let Some(event) = arguments.pointee(2).filter(|_| plain) {
                    tracker.add_event(first, event);
                }
            }
            Action::SetGroupSize => {
                tracker.kernels.set_group_size(first, [1, 2, 3].map(|at| arguments.get(at)));
            }
            _ => {}
        }
    }
}

unsafe fn wrap_extension(tracker: &Tracker, arguments: Arguments) -> Option<()> {
    // SAFETY: the function takes a driver, a name and a place for the address, which it has filled.
    unsafe {
        let name = c_text::c_bytes(arguments.get(1))?;
        let address = arguments.get::<*mut usize>(2).as_mut().filter(|address| **address != 0)?;
        *address = (tracker.wrapper_of)(name, *address)?;
        Some(())
    }
}

unsafe fn add_list(tracker: &Tracker, action: Action, arguments: Arguments) -> Option<()> {
    // SAFETY: both functions take a context, a device, a description and a place for the list.
    unsafe {
        let immediate = matches!(action, Action::CreateImmediateList);
        let (ordinal, in_order) = if immediate {
            let queue = arguments.pointee::<QueueDescription>(2)?;
            (queue.ordinal, queue.flags & QUEUE_IN_ORDER != 0)
        } else {
            let list = arguments.pointee::<ListDescription>(2)?;
            (list.ordinal, list.flags & LIST_IN_ORDER != 0)
        };
        let mut list = List::new(arguments.get(0), arguments.get(1), ordinal);
        (list.immediate, list.in_order) = (immediate, in_order);
        tracker.add_list(arguments.pointee(3)?, list);
        Some(())
    }
}
