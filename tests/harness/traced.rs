//! What a traced run left, beyond its report.

use std::fs::File;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use gpucollect_format::definition::{Definition, definitions};
use gpucollect_format::event::{Event, records};
use gpucollect_format::reader::{Block, Reader};
use gpucollect_format::shape::Shapes;
use gpucollect_format::vocabulary::CallKind;

use crate::*;

pub struct Traced {
    pub report: Value,
    pub warnings: String,
}

impl Sandbox {
    /// Like `trace`, for a run that may warn.
    pub fn trace_with_warnings(&self, command: &mut Command, run: &str) -> Traced {
        let plain = succeed(command);
        let traced = succeed(self.preload(command, run));
        assert_eq!(stdout(&traced), stdout(&plain), "the preload changed the output");
        Traced { report: report(self.path(run)), warnings: stderr(&traced) }
    }

    pub fn preload<'a>(&self, command: &'a mut Command, run: &str) -> &'a mut Command {
        command.env("LD_PRELOAD", collector()).env("GPUCOLLECT_OUTPUT", self.path(run))
    }

    /// Kills a program that never ends once its trace has `launches` launches, and returns the report.
    pub fn kill_after_launches(&self, command: &mut Command, run: &str, launches: usize) -> Value {
        let mut program = self.preload(command, run).spawn().unwrap();
        let written = || {
            let traces = self.traces(run).into_iter();
            let readable =
                traces.filter(|trace| trace.metadata().is_ok_and(|file| file.len() > 100));
            readable
                .flat_map(|trace| events(&trace))
                .filter(|event| matches!(event, Event::Launch(_)))
                .count()
        };
        let in_time = happens(|| written() >= launches);
        program.kill().unwrap();
        program.wait().unwrap();
        assert!(in_time, "the launches never reached the trace");
        succeed(gpucollect().arg("recover").arg(self.path(run)));
        report(self.path(run))
    }
}

#[track_caller]
pub fn wait_until(what: &str, is_so: impl FnMut() -> bool) {
    assert!(happens(is_so), "gave up waiting until {what}");
}

fn happens(mut is_so: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while !is_so() {
        if began.elapsed() > Duration::from_secs(120) {
            return false;
        }
        std::thread::sleep((began.elapsed() / 20).max(Duration::from_micros(200)));
    }
    true
}

pub fn events(trace: &Path) -> Vec<Event> {
    let mut reader = Reader::open(File::open(trace).unwrap()).unwrap();
    let (mut events, mut shapes) = (Vec::new(), Shapes::default());
    for definition in definitions_in(trace) {
        if let Definition::Shape(shape) = definition {
            shapes.define(&shape);
        }
    }
    while let Some(block) = reader.next_block(true).unwrap() {
        if let Block::Events(piece, bytes) = block {
            events.extend(records(bytes, piece.previous_ns).filter_map(|it| shapes.decode(it)));
        }
    }
    events
}

pub fn definitions_in(trace: &Path) -> Vec<Definition> {
    let mut reader = Reader::open(File::open(trace).unwrap()).unwrap();
    let mut all = Vec::new();
    while let Some(block) = reader.next_block(false).unwrap() {
        if let Block::Definitions(records) = block {
            all.extend(definitions(records));
        }
    }
    all
}

/// Asserts that each launch lies between the call that asked for it and the end of the last wait,
/// and has that call's thread. Returns how many there are.
pub fn assert_launches_follow_their_calls(trace: &Path) -> usize {
    const CLOCK_ERROR_NS: u64 = 50_000;
    let (mut calls, mut launches) = (std::collections::HashMap::new(), Vec::new());
    for event in events(trace) {
        match event {
            Event::Call(call) => _ = calls.insert(call.correlation, call),
            Event::Launch(launch) => launches.push(launch),
            _ => {}
        }
    }
    let waits = calls.values().filter(|call| call.kind == Some(CallKind::Wait));
    let last_wait_ns = waits.map(|call| call.end_ns).max().unwrap();
    for launch in &launches {
        let call = calls[&launch.correlation];
        assert!(
            call.kind == Some(CallKind::Launch) && call.thread == launch.thread,
            "{launch:?} {call:?}"
        );
        assert!(call.start_ns <= launch.start_ns + CLOCK_ERROR_NS, "{launch:?} before {call:?}");
        assert!(launch.end_ns <= last_wait_ns + CLOCK_ERROR_NS, "{launch:?} after {last_wait_ns}");
    }
    launches.len()
}

#[track_caller]
pub fn assert_one_warning(warnings: &str, part: &str) {
    assert!(
        warnings.lines().count() == 1
            && warnings.starts_with("gpucollect: warning: ")
            && warnings.contains(part),
        "expected one warning with {part:?}, got:\n{warnings}"
    );
}
