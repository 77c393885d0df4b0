//! The ring and trace of this process, started by its first event.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64, Ordering::*};

use gpucollect_format::definition::Definition;

use crate::drain::Drain;
use crate::ring::{Pool, Ring};
use crate::{clock, config, definitions, identity, lifecycle, log};

pub struct Session {
    pub pool: &'static Pool,
    pub ring: &'static Ring,
    pub drain: &'static Drain,
}

/// All zeros before the first event, and again in a forked child.
#[derive(Default)]
struct State {
    session: AtomicPtr<Session>,
    /// The id of the thread that is starting the session, or `FAILED`.
    starter: AtomicU32,
    forked_ns: AtomicU64,
}

const FAILED: u32 = u32::MAX;

static STATE: OnceLock<&'static State> = OnceLock::new();

#[inline(always)]
pub fn running() -> Option<&'static Session> {
    // SAFETY: the pointer is null or a session that is never freed.
    unsafe { STATE.get()?.session.load(SeqCst).as_ref() }
}

/// `None` only if there is no memory or thread to be had.
#[inline(always)]
pub fn get() -> Option<&'static Session> {
    running().or_else(start_once)
}

/// For the child of a `fork`, on kernels that cannot wipe the state themselves.
pub fn forget() {
    let state = state();
    state.session.store(std::ptr::null_mut(), SeqCst);
    state.starter.store(0, SeqCst);
    state.forked_ns.store(clock::now(), Relaxed);
}

fn state() -> &'static State {
    STATE.get_or_init(|| {
        let (access, flags) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new mapping overlaps nothing, is never unmapped, and all zeros is a `State`.
        unsafe {
            let page = libc::mmap(std::ptr::null_mut(), size_of::<State>(), access, flags, -1, 0);
            if page == libc::MAP_FAILED {
                return Box::leak(Box::default());
            }
            // This also covers a `clone` or `_Fork` that runs no fork handlers.
            libc::madvise(page, size_of::<State>(), libc::MADV_WIPEONFORK);
            &*page.cast()
        }
    })
}

#[cold]
fn start_once() -> Option<&'static Session> {
    let state = state();
    if state.starter.load(SeqCst) == FAILED {
        return None;
    }
    let me = identity::thread_id();
    match state.starter.compare_exchange(0, me, SeqCst, SeqCst) {
        Ok(_) => match crate::guard::shielded(|| start(state)) {
            Some(Ok(())) => {}
            failure => {
                state.starter.store(FAILED, SeqCst);
                if let Some(Err(error)) = failure {
                    warn_once!("cannot start, so nothing is recorded: {error}");
                }
            }
        },
        // A signal handler interrupted the start; waiting would never end.
        Err(starter) if starter == me => {}
        Err(_) => {
            while running().is_none() && state.starter.load(SeqCst) != FAILED {
                std::thread::sleep(std::time::Duration::from_micros(100));
            }
        }
    }
    running()
}

fn start(state: &State) -> std::io::Result<()> {
    lifecycle::prepare();
    crate::guard::prepare_unwinder();
    let config = config::get();
    let process = identity::process(state.forked_ns.load(Relaxed));
    let trace_id = identity::new_trace_id();
    let path = config.output.join(identity::trace_name(&process, trace_id));
    let (pool, ring, reader) = Pool::create(config.buffer_bytes, trace_id, &path)?.into_ring();
    clock::calibrate();
    let opening =
        [Definition::Process(process), Definition::ClockPair(clock::pair_with_unix_time())];
    opening.iter().for_each(|definition| pool.keep_definition(definition));
    info!("recording to {}", path.display());
    let drain = Drain::start(pool, ring, reader, path, trace_id, opening.into())
        .inspect_err(|_| pool.unlink())?;
    state.session.store(Box::into_raw(Box::new(Session { pool, ring, drain })), SeqCst);
    // After the store, so that a racing definition is kept twice rather than never.
    definitions::ALL
        .since(None)
        .into_iter()
        .for_each(|definition| pool.keep_definition(definition));
    config.complaints.iter().for_each(|complaint| log::warn(format_args!("{complaint}")));
    Ok(())
}
