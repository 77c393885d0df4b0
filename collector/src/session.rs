//! The ring and trace of this process: started by its first event, forgotten in a forked child,
//! and closed at exit.

use std::ffi::{c_int, c_void};
use std::io;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, Ordering::*};
use std::time::Duration;

use gpucollect_format::definition::Definition;
use gpucollect_format::ring::FOLDER;

use crate::drain::Drain;
use crate::flag::Flag;
use crate::ring::{Ring, RingMemory};
use crate::{clock, config, guard, heap, identity, journal, libraries, lifecycle, log};

pub struct Session {
    pub memory: &'static RingMemory,
    pub ring: &'static Ring,
    pub drain: &'static Drain,
    pub pid: u32,
    pub takes_stacks: bool,
}

/// All zeros before the first event, and again in a forked child.
#[derive(Default)]
struct State {
    session: AtomicPtr<Session>,
    /// The id of the thread that is starting the session, or `FAILED`.
    starter: AtomicU32,
    /// The start has succeeded or failed.
    settled: Flag,
    forked_ns: AtomicU64,
}

const FAILED: u32 = u32::MAX;

static STATE: OnceLock<&'static State> = OnceLock::new();

/// The session's place in `STATE`, or a null session before there is one. It saves each event a test.
static SESSION: AtomicPtr<AtomicPtr<Session>> = AtomicPtr::new((&raw const NO_SESSION).cast_mut());
static NO_SESSION: AtomicPtr<Session> = AtomicPtr::new(std::ptr::null_mut());

#[inline(always)]
pub fn running() -> Option<&'static Session> {
    // SAFETY: the first pointer is to a static or into `STATE`, and the second null or a session.
    // Neither is ever freed.
    unsafe { (*SESSION.load(Acquire)).load(SeqCst).as_ref() }
}

/// `None` only if there is no memory or thread to be had.
#[inline(always)]
pub fn get() -> Option<&'static Session> {
    running().or_else(|| crate::stack::with_room(start_once))
}

/// For the child of a `fork`, on kernels that cannot wipe the state themselves.
fn forget() {
    let state = state();
    state.session.store(std::ptr::null_mut(), SeqCst);
    state.starter.store(0, SeqCst);
    state.settled.lower();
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
        Ok(_) => {
            let outcome = guard::uncancellable(|| heap::apart(|| guard::shielded(|| start(state))));
            if running().is_none() {
                state.starter.store(FAILED, SeqCst);
            }
            state.settled.raise();
            if let Some(Err(error)) = outcome {
                warn_once!("cannot start, so nothing is recorded: {error}");
            }
        }
        // A signal handler interrupted the start; waiting would never end.
        Err(starter) if starter == me => {}
        // Asleep, since a thousand threads that poll would starve the one that they wait for.
        Err(_) => while !state.settled.wait(Duration::from_secs(1)) {},
    }
    running()
}

fn start(state: &State) -> io::Result<()> {
    prepare();
    let began_ns = clock::now();
    guard::prepare_unwinder();
    let config = config::get();
    let (process, invocation) = identity::process(state.forked_ns.load(Relaxed));
    let trace_id = identity::new_trace_id();
    let path = config.output.join(process.trace_name(trace_id));
    let (memory, ring, reader) = map_ring(config.buffer_bytes, trace_id, &path)?.into_ring();

    let opening = [
        Definition::Invocation(invocation),
        Definition::Process(process),
        Definition::ClockPair(clock::pair_with_unix_time()),
    ];
    opening.iter().for_each(|definition| memory.keep_definition(definition));
    info!("recording to {}", path.display());
    let drain = Drain::start(memory, ring, reader, path, trace_id, opening.into())
        .inspect_err(|_| memory.unlink())?;
    journal::mirror_to(|definition| {
        _ = running().inspect(|session| session.memory.keep_definition(definition))
    });
    lifecycle::at_exit(note_cores);
    journal::add(Definition::Overhead((began_ns, clock::now())));
    let session =
        Session { memory, ring, drain, pid: std::process::id(), takes_stacks: config.stacks };
    SESSION.store((&raw const state.session).cast_mut(), SeqCst);
    state.session.store(Box::into_raw(Box::new(session)), SeqCst);
    // After the store, so that a racing definition is kept twice rather than never.
    journal::ALL.since(None).into_iter().for_each(|definition| memory.keep_definition(definition));
    config.complaints.iter().for_each(|complaint| log::notice(format_args!("{complaint}")));
    Ok(())
}

/// Before the runtimes' destructors end their threads.
extern "C" fn note_cores() {
    crate::stack::shielded(|| crate::cores::survey().map(journal::add));
}

fn map_ring(bytes: usize, trace_id: u64, trace: &Path) -> io::Result<RingMemory> {
    RingMemory::shared(bytes, trace_id, trace).or_else(|error| {
        let warning = format!(
            "no room for the ring in {FOLDER} ({error}); a kill would lose the last second"
        );
        // Under `ulimit -f` the one warning to print is that the trace has reached it.
        match error.kind() {
            io::ErrorKind::FileTooLarge => journal::add(Definition::Notice(warning)),
            _ => notice_once!("{warning}"),
        }
        RingMemory::private(bytes)
    })
}

unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

/// Called by the constructor, or by the first event if a runtime beats the constructor.
pub fn prepare() {
    static DONE: AtomicBool = AtomicBool::new(false);
    if DONE.swap(true, SeqCst) {
        return;
    }
    clock::origin();
    config::get();
    libraries::loaded_at_start();
    log::has_standard_error();
    log::report_panics_as_warnings();
    // A handler registered before `main` runs after every ELF destructor, which `atexit` from a
    // library would not. So launches from exit handlers and destructors are still recorded.
    // SAFETY: the handlers are functions of this library, which is never unloaded.
    unsafe {
        on_exit(close, std::ptr::null_mut());
        libc::pthread_atfork(None, None, Some(forked));
    }
}

extern "C" fn forked() {
    guard::shielded(|| {
        forget();
        RingMemory::unmap_parents();
    });
}

extern "C" fn close(status: c_int, _: *mut c_void) {
    guard::shielded(|| {
        guard::uncancellable(lifecycle::close);
        if let Some(session) = running() {
            session.drain.close(status as u8);
        }
    });
}
