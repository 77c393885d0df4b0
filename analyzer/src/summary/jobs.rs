//! Tells apart the jobs whose processes lie in one folder.
//!
//! An id alone is not enough: MPICH and a plain preload give none, and an allocation's covers every
//! launch in it. docs/ranks.md states the rules for users.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use gpucollect_format::launcher::is_recording;

use super::process::unix_lifetime;
use crate::trace::{Process, Span};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Job {
    /// What `--job` takes: its id if no other has the same, else `run-N` by its start.
    pub name: String,
    /// The places of its processes, the earliest first.
    pub members: Vec<usize>,
    pub start_unix_ns: Option<u64>,
    /// Its programs ran one after another, and nothing says that they belong together.
    pub is_doubtful: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum JobChoice {
    All,
    Last,
    Named(String),
}

impl From<&str> for JobChoice {
    fn from(text: &str) -> Self {
        match text {
            "all" => Self::All,
            "last" => Self::Last,
            _ => Self::Named(text.into()),
        }
    }
}

impl JobChoice {
    /// `None` for all of them.
    pub(super) fn among<'a>(&self, jobs: &'a [Job], run: &str) -> Result<Option<&'a Job>> {
        Ok(match self {
            Self::All => None,
            Self::Last if jobs.len() > 1 && jobs.iter().any(|job| job.start_unix_ns.is_none()) => {
                bail!("{run}: its files do not say which job was last; name one of {}", names(jobs))
            }
            Self::Last => jobs.last(),
            Self::Named(name) => match jobs.iter().find(|job| job.name == *name) {
                None => bail!("{run}: no job named {name:?}; it holds {}", names(jobs)),
                found => found,
            },
        })
    }
}

/// "2 jobs (77.0, 77.1)"
pub fn names(jobs: &[Job]) -> String {
    const SHOWN: usize = 6;
    let latest = jobs.iter().skip(jobs.len().saturating_sub(SHOWN)).map(|job| job.name.as_str());
    let names: Vec<_> = (jobs.len() > SHOWN).then_some("…").into_iter().chain(latest).collect();
    format!("{} ({})", crate::units::counted(jobs.len() as u64, "job", "jobs"), names.join(", "))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Member<'a> {
    ran: Option<Span>,
    process: &'a Process,
    place: usize,
}

/// A job while its members are collected.
#[derive(Default)]
struct Draft<'a> {
    members: Vec<Member<'a>>,
    by_rank: BTreeMap<Option<u32>, Vec<Member<'a>>>,
    end_ns: u64,
    /// The members from here on came after all the earlier ones had ended.
    after_pause: usize,
    is_doubtful: bool,
}

/// By start. Each process comes with its lifetime.
pub fn tell_apart<'a>(processes: impl Iterator<Item = (&'a Process, Option<Span>)>) -> Vec<Job> {
    let member = |(place, (process, lifetime))| Member {
        ran: unix_lifetime(process, lifetime),
        process,
        place,
    };
    let mut members: Vec<_> = processes.enumerate().map(member).collect();
    // A trace that lost its process record could be of any job, and is no sign of another.
    members.retain(|member| member.process.trace_id.is_none() || member.process.pid.is_some());
    members.sort_unstable();
    let mut by_launch = BTreeMap::<_, Vec<Draft>>::new();
    for member in members {
        let drafts = by_launch.entry((&member.process.job, member.process.ranks)).or_default();
        // Only the latest job can go on after a pause; an earlier one must still be running.
        let latest = drafts.len().saturating_sub(1);
        let open = drafts.iter().enumerate().filter(|(at, draft)| {
            (*at == latest || !draft.ended_before(&member)) && draft.admits(&member)
        });
        // Of equals the earliest, so that ranks with no times fill one job after another.
        let best = (open.rev())
            .max_by_key(|(_, draft)| draft.members[0].process.command == member.process.command);
        let at = best.map(|(at, _)| at).unwrap_or(drafts.len());
        if at == drafts.len() {
            let early_ranks = drafts.last_mut().and_then(|last| last.give_up_to(&member));
            drafts.push(early_ranks.unwrap_or_default());
        }
        drafts[at].add(member);
    }
    let mut drafts: Vec<_> = by_launch.into_values().flatten().collect();
    drafts.sort_unstable_by_key(|draft| draft.members[0]);
    let mut uses = BTreeMap::<_, usize>::new();
    drafts.iter().for_each(|draft| *uses.entry(&draft.members[0].process.job).or_default() += 1);
    let job = |(draft, number): (&Draft, usize)| {
        let Member { ran, process, .. } = draft.members[0];
        let id = process.job.clone().filter(|_| uses[&process.job] == 1);
        Job {
            name: id.unwrap_or_else(|| format!("run-{number}")),
            members: draft.members.iter().map(|member| member.place).collect(),
            start_unix_ns: ran.map(|span| span.start_ns),
            is_doubtful: draft.is_doubtful,
        }
    };
    drafts.iter().zip(1..).map(job).collect()
}

impl Member<'_> {
    /// Whether it belongs with the earlier processes of its rank, however late it started.
    fn is_tied_to(&self, peers: &[Member]) -> bool {
        /// A pid that comes back later than this was used again, not kept by `exec`.
        const LONGEST_EXEC_NS: u64 = 2_000_000_000;
        let Process { host, pid, rank, job, command, forked, .. } = self.process;
        let is_exec_of = |peer: &Member| {
            let pause_ns =
                peer.ran.zip(self.ran).map(|(old, new)| new.start_ns.checked_sub(old.end_ns));
            (host, pid) == (&peer.process.host, &peer.process.pid)
                && pid.is_some()
                && pause_ns.flatten().is_some_and(|ns| ns < LONGEST_EXEC_NS)
        };
        // Without a rank or a command line, there is nothing to tell runs apart by.
        *forked
            || rank.is_none() && (command.is_empty() || job.as_deref().is_some_and(is_recording))
            || peers.iter().any(is_exec_of)
    }
}

impl<'a> Draft<'a> {
    fn add(&mut self, member: Member<'a>) {
        let peers = self.by_rank.get(&None).filter(|_| member.process.rank.is_none());
        self.is_doubtful |=
            peers.is_some_and(|peers| !member.is_tied_to(peers)) && self.ended_before(&member);
        // A parent that leaves no trace may as well have been run twice.
        self.is_doubtful |= member.process.forked
            && member.process.job.is_none()
            && self.members.first().is_some_and(|first| first.process.forked)
            && self.ended_before(&member);
        if self.ended_before(&member) {
            self.after_pause = self.members.len();
        }
        self.members.push(member);
        self.by_rank.entry(member.process.rank).or_default().push(member);
        self.end_ns = self.end_ns.max(member.ran.map_or(u64::MAX, |span| span.end_ns));
    }

    /// The ranks that only filled its gaps, if they prove to have started the job of `new`.
    fn give_up_to(&mut self, new: &Member) -> Option<Self> {
        let (old, late) = self.members.split_at(self.after_pause);
        let is_other_rank = |late: &Member| {
            late.process.rank.zip(new.process.rank).is_some_and(|(late, new)| late != new)
        };
        if old.is_empty() || self.ended_before(new) || !late.iter().all(is_other_rank) {
            return None;
        }
        let [old, late] = [old, late].map(|members| {
            let mut draft = Self::default();
            members.iter().for_each(|&member| draft.add(member));
            draft
        });
        *self = old;
        Some(late)
    }

    fn ended_before(&self, member: &Member) -> bool {
        member.ran.is_some_and(|span| span.start_ns >= self.end_ns)
    }

    fn admits(&self, new: &Member) -> bool {
        let process = new.process;
        let Some(peers) = self.by_rank.get(&process.rank) else { return true };
        // Copies of one file start at the same moment, so they follow each other.
        let is_copy = |peer: &Member| {
            peer.process == process
                && (process.trace_id.is_some() || new.ran.is_some() && peer.ran == new.ran)
        };
        if peers.last().is_some_and(is_copy) {
            return false;
        }
        let is_same_command = |peer: &Member| peer.process.command == process.command;
        if new.is_tied_to(peers) {
            true
        } else if process.rank.is_some() {
            // A rank may start a helper, but nothing else can hold its place.
            let owner = &peers[0];
            let is_helper =
                owner.ran.zip(new.ran).is_some_and(|(owner, new)| new.start_ns < owner.end_ns);
            is_helper
                && process.job.is_some()
                && owner.process.host == process.host
                && !is_same_command(owner)
        } else {
            !(self.ended_before(new) && peers.iter().any(is_same_command))
        }
    }
}
