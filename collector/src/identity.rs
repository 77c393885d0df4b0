//! Who this process is: host, rank, job and command, and the name of its trace.

use std::hash::{BuildHasher, RandomState};

use gpucollect_format::block::EXTENSION;
use gpucollect_format::definition::Process;
use gpucollect_format::launcher;

use crate::c_text;
use crate::clock;

const MAX_ARGUMENTS: usize = 256;
const MAX_ARGUMENT_BYTES: usize = 2048;

pub fn process(start_ns: u64) -> Process {
    let rank = launcher::rank();
    let argument = |argument: std::ffi::OsString| {
        let bytes = argument.as_encoded_bytes();
        c_text::text(&bytes[..bytes.len().min(MAX_ARGUMENT_BYTES)])
    };
    Process {
        collector_version: env!("CARGO_PKG_VERSION").into(),
        host: std::fs::read_to_string("/proc/sys/kernel/hostname")
            .ok()
            .map(|name| name.trim().into()),
        pid: std::process::id(),
        rank: rank.map(|(rank, _)| rank),
        ranks: rank.and_then(|(_, size)| size),
        job: launcher::job(),
        command: std::env::args_os().take(MAX_ARGUMENTS).map(argument).collect(),
        start_ns,
    }
}

pub fn new_trace_id() -> u64 {
    RandomState::new().hash_one((std::process::id(), clock::system_ns(libc::CLOCK_REALTIME)))
}

/// Hosts and containers share folders and pids, so the name ends in part of the random id.
pub fn trace_name(process: &Process, trace_id: u64) -> String {
    let plain = |text: Option<&str>| -> String {
        let is_plain = |letter: &char| letter.is_ascii_alphanumeric() || "_-".contains(*letter);
        let text: String = text.unwrap_or_default().chars().filter(is_plain).take(48).collect();
        if text.is_empty() { "unnamed".into() } else { text.trim_start_matches('-').into() }
    };
    let program = plain(process.command.first().and_then(|path| path.rsplit('/').next()));
    let host = plain(process.host.as_deref().and_then(|host| host.split('.').next()));
    format!("{program}-{host}-{}-{:08x}.{EXTENSION}", process.pid, trace_id as u32)
}

pub fn thread_id() -> u32 {
    // SAFETY: the call has no arguments and cannot fail. glibc has no wrapper before 2.30.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}
