//! Graphs: what the program appends to a list that captures does not run until the graph does.
//!
//! An event of ours would be captured too, so the work of a graph is counted with no times.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::api::Handle;
use super::sharded::lock;
use super::work::{Append, DeviceOp};

#[derive(Default)]
struct Capture {
    /// The list that began it, and those that have since waited for one of its events.
    lists: Vec<Handle>,
    events: BTreeSet<Handle>,
    /// Null if the driver makes the graph at the end.
    graph: Handle,
    work: Vec<DeviceOp>,
}

#[derive(Default)]
pub struct Graphs {
    captures: Mutex<Vec<Capture>>,
    /// Whether there are any, so that an append need not take their lock.
    is_capturing: AtomicBool,
    /// The work of each graph and of each executable instance.
    work: Mutex<BTreeMap<Handle, Vec<DeviceOp>>>,
}

impl Graphs {
    pub fn begin(&self, list: Handle, graph: Handle) {
        let mut captures = lock(&self.captures);
        captures.push(Capture { lists: vec![list], graph, ..Capture::default() });
        self.is_capturing.store(true, Relaxed);
    }

    pub fn end(&self, list: Handle, graph: Option<Handle>) {
        let mut captures = lock(&self.captures);
        if let Some(at) = captures.iter().position(|capture| capture.lists[0] == list) {
            let capture = captures.remove(at);
            self.is_capturing.store(!captures.is_empty(), Relaxed);
            let graph = graph.filter(|&graph| graph != Handle::NULL).unwrap_or(capture.graph);
            lock(&self.work).insert(graph, capture.work);
        }
    }

    pub fn instantiate(&self, graph: Handle, executable: Handle) {
        match self.work_of(graph) {
            Some(work) => _ = lock(&self.work).insert(executable, work),
            None => self.forget(executable),
        }
    }

    pub fn forget(&self, graph: Handle) {
        lock(&self.work).remove(&graph);
    }

    pub fn work_of(&self, executable: Handle) -> Option<Vec<DeviceOp>> {
        lock(&self.work).get(&executable).cloned()
    }

    /// Gives `add` the work of the capture that `list` is in. Returns whether there is one.
    pub fn capture_on(&self, list: Handle, add: impl FnOnce(&mut Vec<DeviceOp>)) -> bool {
        self.is_capturing.load(Relaxed)
            && (lock(&self.captures).iter_mut().find(|capture| capture.lists.contains(&list)))
                .map(|capture| add(&mut capture.work))
                .is_some()
    }

    /// Follows the events of a command into and out of captures. Returns whether it is captured.
    pub fn follow(&self, append: &Append) -> bool {
        if !self.is_capturing.load(Relaxed) {
            return false;
        }
        let mut is_captured = false;
        for capture in lock(&self.captures).iter_mut() {
            let is_member = capture.lists.contains(&append.list);
            if !is_member && !append.waits.iter().any(|event| capture.events.contains(event)) {
                capture.events.remove(&append.signal);
                continue;
            }
            capture.lists.extend((!is_member).then_some(append.list));
            capture.events.extend(Some(append.signal).filter(|&event| event != Handle::NULL));
            is_captured = true;
        }
        is_captured
    }
}
