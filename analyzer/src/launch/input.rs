//! Gives each of several runs the same standard input, so that all solve the same problem.

use std::fs::File;
use std::io::{self, IsTerminal, PipeReader, PipeWriter, Read, Seek, SeekFrom, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::{FileExt, FileTypeExt};
use std::process::{Command, Stdio};

use super::signals::{self, Ended};

/// A write of at most so much does not block once `poll` has seen room in a pipe.
const PIECE_BYTES: usize = libc::PIPE_BUF;

pub enum Input {
    /// Each run reads on where the last one stopped, as from a terminal.
    Inherited,
    Empty,
    /// It is wound back to where it stood.
    File {
        file: File,
        start: u64,
    },
    /// It is read only as far as a run asks for, since it may never end, and kept for the next.
    Stream {
        stream: File,
        kept: File,
        has_ended: bool,
    },
}

impl Input {
    /// Our standard input. What is typed cannot be given again, so a terminal becomes `typed`.
    pub fn replayed(typed: Self) -> io::Result<Self> {
        let mut file = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let kind = file.metadata()?.file_type();
        Ok(if file.is_terminal() {
            typed
        } else if kind.is_file() {
            Self::File { start: file.stream_position()?, file }
        } else if kind.is_fifo() || kind.is_socket() {
            Self::Stream { stream: file, kept: tempfile::tempfile()?, has_ended: false }
        } else {
            Self::Inherited
        })
    }

    pub fn run_to_end(&mut self, command: &mut Command) -> io::Result<Ended> {
        match self {
            Self::Inherited => {}
            Self::Empty => _ = command.stdin(Stdio::null()),
            Self::File { file, start } => _ = file.seek(SeekFrom::Start(*start))?,
            Self::Stream { stream, kept, has_ended } => {
                let ((reader, writer), (is_over, end)) = (io::pipe()?, io::pipe()?);
                return std::thread::scope(|scope| {
                    let feeder = signals::without_signals(|| {
                        scope.spawn(move || feed(stream, kept, has_ended, writer, &is_over))
                    });
                    let ended = signals::run_to_end(command.stdin(reader));
                    drop(end);
                    let fed =
                        feeder.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                    fed.map_err(|error| {
                        io::Error::other(format!("cannot keep its input for the next run: {error}"))
                    })?;
                    ended
                });
            }
        }
        signals::run_to_end(command)
    }
}

fn feed(
    stream: &mut File,
    kept: &File,
    has_ended: &mut bool,
    mut to: PipeWriter,
    is_over: &PipeReader,
) -> io::Result<()> {
    let (mut piece, mut position) = ([0; PIECE_BYTES], 0);
    while is_ready(&to, libc::POLLOUT, is_over) {
        let mut length = kept.read_at(&mut piece, position)?;
        if length == 0 && !*has_ended && is_ready(stream, libc::POLLIN, is_over) {
            length = stream.read(&mut piece)?;
            kept.write_all_at(&piece[..length], position)?;
            *has_ended = length == 0;
        }
        if length == 0 {
            break;
        }
        to.write_all(&piece[..length])?;
        position += length as u64;
    }
    Ok(())
}

/// Waits for `events` on `file`, or else until the other end of `is_over` is closed.
fn is_ready(file: &impl AsRawFd, events: i16, is_over: &PipeReader) -> bool {
    let mut awaited = [(file.as_raw_fd(), events), (is_over.as_raw_fd(), libc::POLLIN)]
        .map(|(fd, events)| libc::pollfd { fd, events, revents: 0 });
    // SAFETY: the array has that many entries, and outlives the call.
    let count = unsafe { libc::poll(awaited.as_mut_ptr(), 2, -1) };
    count > 0 && awaited[1].revents == 0
}
