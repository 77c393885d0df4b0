//! The call stacks of a process, and the samples of its threads.

pub use gpucollect_format::definition::ThreadState;

use super::Location;

/// Whose code a function is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Program,
    /// The language's own library, whose time counts for its caller.
    System,
    /// OpenMP, MPI or a GPU's runtime.
    Runtime,
    /// A kernel on a device that is the CPU.
    Device,
}

/// A line of a function, and how the program came there.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CallNode {
    /// An earlier node.
    pub caller: Option<u32>,
    /// Its function is readable.
    pub location: Location,
    pub owner: Owner,
}

/// It comes before the events that name its nodes by their places.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct CallTree {
    pub nodes: Vec<CallNode>,
    /// The least time that a sample stands for. `None` if the process was not sampled.
    pub period_ns: Option<u64>,
    /// Launches, copies and waits name their stacks.
    pub has_event_stacks: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sample {
    pub time_ns: u64,
    /// How much of its thread's time it stands for.
    pub period_ns: u64,
    pub thread: u32,
    pub node: Option<u32>,
    pub state: ThreadState,
}

impl CallNode {
    pub fn function(&self) -> &str {
        self.location.function.as_deref().unwrap_or_default()
    }
}

impl CallTree {
    /// Innermost first.
    pub fn stack(&self, node: Option<u32>) -> impl Iterator<Item = &CallNode> + Clone {
        let at = |node: Option<u32>| self.nodes.get(node? as usize);
        std::iter::successors(at(node), move |inner| at(inner.caller))
    }

    /// Outermost first: the program's functions, and then the library that the last one called.
    /// A parallel region and its function are one.
    pub fn names(&self, node: Option<u32>) -> Vec<&str> {
        let own = self.stack(node).filter(|it| it.owner == Owner::Program);
        let called = self.stack(node).take_while(|it| it.owner != Owner::Program);
        // A thread of a runtime begins in the C library.
        let entry = called.clone().filter(|it| it.owner != Owner::System).last();
        let called = if own.clone().next().is_some() {
            called.last()
        } else {
            entry.or(called.clone().next())
        };
        let mut names = Vec::from_iter(called.into_iter().chain(own).map(CallNode::function));
        names.dedup();
        names.reverse();
        names
    }
}
