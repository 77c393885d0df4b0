//! Hands on to a program what we were started with.
//!
//! Before `main`, Rust's runtime ignores `SIGPIPE` and opens any standard descriptor that is closed.
//! It then resets `SIGPIPE` in every child. So the truth has to be noted before that runtime starts.

use std::mem::MaybeUninit;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

struct Signals {
    ignored: Vec<i32>,
    blocked: libc::sigset_t,
}

static AT_START: OnceLock<Signals> = OnceLock::new();

#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = before_main;

extern "C" fn before_main() {
    AT_START.get_or_init(Signals::current);
    for descriptor in [libc::STDIN_FILENO, libc::STDOUT_FILENO, libc::STDERR_FILENO] {
        // SAFETY: a new descriptor takes the lowest free number, which is this one. It keeps our
        // own files off that number, and is closed again in every program that we start.
        unsafe {
            if libc::fcntl(descriptor, libc::F_GETFD) == -1 {
                libc::open(c"/dev/null".as_ptr(), libc::O_RDWR | libc::O_CLOEXEC);
            }
        }
    }
}

impl Signals {
    fn current() -> Self {
        let is_ignored = |&signal: &i32| {
            let mut action = MaybeUninit::<libc::sigaction>::zeroed();
            // SAFETY: this only reads the disposition, and zeros are a valid `sigaction`.
            unsafe {
                libc::sigaction(signal, null(), action.as_mut_ptr());
                action.assume_init().sa_sigaction == libc::SIG_IGN
            }
        };
        let mut blocked = MaybeUninit::zeroed();
        // SAFETY: this only reads the mask, and zeros are an empty set.
        let blocked = unsafe {
            libc::sigprocmask(libc::SIG_BLOCK, null(), blocked.as_mut_ptr());
            blocked.assume_init()
        };
        Self { ignored: (1..=libc::SIGRTMAX()).filter(is_ignored).collect(), blocked }
    }
}

/// `command` will ignore and block the signals that we did at our start, whatever we do now.
pub fn pass_on(command: &mut Command) -> &mut Command {
    let Signals { ignored, blocked } = AT_START.get_or_init(Signals::current);
    // SAFETY: both calls may be made between fork and exec, and the set is initialised.
    unsafe {
        command.pre_exec(move || {
            ignored.iter().for_each(|&signal| _ = libc::signal(signal, libc::SIG_IGN));
            libc::sigprocmask(libc::SIG_SETMASK, blocked, null_mut());
            Ok(())
        })
    }
}

/// Its soft limit, which a program that we start has too.
pub fn limit(resource: libc::__rlimit_resource_t) -> Option<u64> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: it only fills the struct.
    (unsafe { libc::getrlimit(resource, &mut limit) } == 0).then_some(limit.rlim_cur)
}
