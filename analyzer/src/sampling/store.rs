//! Appends samples to the traces of their processes, with names and lines in place of addresses.

use std::collections::{BTreeMap, HashMap};
use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gpucollect_format::backends::{self, Model};
use gpucollect_format::block::{Blocks, file_header};
use gpucollect_format::definition::*;
use gpucollect_format::{command, launcher};
use indexmap::IndexSet;

use super::modules::{Address, Module};
use super::pace::FINE_NS;
use super::processes::{Life, Processes};
use super::thread::Tick;
use crate::import::native::index::Index;
use crate::import::native::{call_tree, lines};
use crate::trace::Owner;

/// A record's payload may have 1 MiB, and a name of C++ many kilobytes.
const LONGEST_NAME: usize = 4096;
const PLACES_PER_RECORD: usize = 64;
const ITEMS_PER_RECORD: usize = 4096;
/// A program without a runtime gets a trace if it computes for this long.
const LEAST_BUSY_NS: u64 = 5 * FINE_NS;
const LAUNCHERS: &str = "sh bash dash zsh env make timeout time perl srun mpirun mpiexec orterun orted prterun prted hydra_pmi_proxy";

impl Processes {
    fn lives(&self) -> impl Iterator<Item = &Life> {
        self.ended.iter().chain(self.living.values())
    }

    /// By the process id in its name.
    pub fn may_own(&self, trace: &Path) -> bool {
        let pid = || trace.file_name()?.to_str()?.rsplit('-').nth(1)?.parse().ok();
        pid().is_some_and(|pid: u32| self.lives().any(|life| life.pid == pid))
    }

    pub fn add_to(&self, trace: &Path) -> Result<()> {
        let index = Index::read(File::open(trace)?)?;
        let Some((process, clock)) = index.process.as_ref().zip(index.clock) else { return Ok(()) };
        let began_ns = clock.unix_ns.saturating_add_signed(-self.epoch_ns);
        let is_it = |life: &&Life| {
            life.pid == process.pid && (life.start_ns..=life.end_ns).contains(&began_ns)
        };
        let life = self.lives().find(is_it).filter(|_| process.host == launcher::host());
        let Some(life) = life.filter(|_| index.has_ended() && index.samples.is_empty()) else {
            return Ok(());
        };
        let rate = 1.0 - index.drift_ppb().unwrap_or(0) as f64 / 1e9;
        let on_its_clock = |ns: u64| {
            clock.trace_ns.checked_add_signed(((ns as i64 - began_ns as i64) as f64 * rate) as i64)
        };
        let mut blocks = Blocks::default();
        blocks.definitions(&self.definitions(life, on_its_clock));
        Ok(OpenOptions::new().append(true).open(trace)?.write_all(&blocks.bytes)?)
    }

    /// For a command that used no runtime: an empty trace for each program that did much of its work.
    pub fn create_traces(&self, folder: &Path, recording_id: Option<&str>) -> Result<Vec<PathBuf>> {
        let programs = Vec::from_iter(self.ended.iter().filter(|life| is_serial_program(life)));
        let most = programs.iter().map(|life| life.busy_ns()).max().unwrap_or(0);
        let busy =
            programs.into_iter().filter(|life| life.busy_ns() >= LEAST_BUSY_NS.max(most / 10));
        busy.map(|life| self.create_trace(life, folder, recording_id)).collect()
    }

    fn create_trace(
        &self,
        life: &Life,
        folder: &Path,
        recording_id: Option<&str>,
    ) -> Result<PathBuf> {
        let (command, rank, trace_id) =
            (command::redact_own(&life.command), launcher::rank(), rand::random());
        let process = Process {
            collector_version: env!("CARGO_PKG_VERSION").into(),
            host: launcher::host(),
            pid: life.pid,
            rank: rank.map(|(rank, _)| rank),
            ranks: rank.and_then(|(_, size)| size),
            job: launcher::job_of_recording(recording_id),
            command: command.words,
            start_ns: 0,
        };
        let path = folder.join(process.trace_name(trace_id));
        let builds = life.space.paths().filter_map(|path| {
            let checksum = |bytes: &[u8]| {
                let mut crc = flate2::Crc::new();
                crc.update(bytes);
                crc.sum()
            };
            Some((checksum(file_name(path).as_bytes()), checksum(&lines::build_id(path)?)))
        });
        let modules = std::collections::BTreeSet::from_iter(builds).into_iter().collect();
        let mut blocks = Blocks::default();
        blocks.definitions(&[
            Definition::Invocation(Invocation { command_id: command.id, modules }),
            Definition::Process(process),
            Definition::ClockPair(ClockPair {
                trace_ns: 0,
                unix_ns: life.start_ns.saturating_add_signed(self.epoch_ns),
            }),
            Definition::Mpi(Mpi::Watched),
        ]);
        blocks.status(Status {
            time_ns: life.end_ns - life.start_ns,
            closed: true,
            ..Status::default()
        });
        File::create_new(&path)?.write_all(&[file_header(trace_id), blocks.bytes].concat())?;
        Ok(path)
    }

    fn definitions(
        &self,
        life: &Life,
        on_its_clock: impl Fn(u64) -> Option<u64>,
    ) -> Vec<Definition> {
        let tree = Tree::new(life, &self.modules.all);
        let places = Vec::from_iter(tree.places.iter().cloned());
        let nodes = Vec::from_iter(tree.nodes.iter().copied());
        let mut all = Vec::from_iter(
            places.chunks(PLACES_PER_RECORD).map(|it| Definition::Places(it.into())),
        );
        all.extend(nodes.chunks(ITEMS_PER_RECORD).map(|it| Definition::Nodes(it.into())));
        let none = Samples {
            period_ns: FINE_NS << life.thinning,
            lost: self.lost,
            thread: life.pid,
            list: Vec::new(),
        };
        for (&thread, (_, ticks)) in &life.ticks {
            let mut ticks = Vec::from_iter(
                ticks.iter().filter_map(|tick| Some((on_its_clock(tick.time_ns)? / 1000, tick))),
            );
            ticks.sort_by_key(|&(us, _)| us);
            let runs = ticks.chunk_by(|a, b| a.1.period_ns == b.1.period_ns);
            all.extend(runs.flat_map(|run| run.chunks(ITEMS_PER_RECORD)).map(|ticks| {
                let mut last_us = 0;
                let sample = |&(us, tick): &(u64, &Tick)| Sample {
                    step_us: us - std::mem::replace(&mut last_us, us),
                    node: tree.node_of(tick),
                    state: tick.state,
                };
                Definition::Samples(Samples {
                    period_ns: ticks[0].1.period_ns << life.thinning,
                    thread,
                    list: ticks.iter().map(sample).collect(),
                    ..none.clone()
                })
            }));
        }
        // It says that the process was sampled, however short it was.
        all.push(Definition::Samples(none));
        all
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn is_collector(path: &str) -> bool {
    file_name(path).starts_with("libgpucollect")
}

/// The collector was there and saw nothing, and no runtime can have worked unseen.
fn is_serial_program(life: &Life) -> bool {
    let has = |start: &str| life.space.paths().any(|path| file_name(path).starts_with(start));
    let list = std::env::var("GPUCOLLECT_BACKENDS").unwrap_or_default();
    let mut runtimes = backends::BACKENDS
        .iter()
        .filter(|it| !list.is_empty() || it.model != Model::Openmp && it.model != Model::Openacc);
    let name = life.command.first().map(|word| word.to_string_lossy()).unwrap_or_default();
    let name = file_name(&name).split('.').next().unwrap_or_default();
    life.space.paths().any(is_collector)
        && !runtimes.any(|backend| backend.runtimes.iter().any(|start| has(start)))
        && !LAUNCHERS.split(' ').any(|launcher| launcher == name)
}

/// The stacks of a process by function and line.
#[derive(Default)]
struct Tree {
    places: IndexSet<Place>,
    nodes: IndexSet<Node>,
    /// For each of the process's nodes of addresses.
    translated: Vec<Option<u32>>,
}

impl Tree {
    fn new(life: &Life, modules: &[Module]) -> Self {
        let mut by_module = BTreeMap::<u32, IndexSet<u64>>::new();
        life.nodes.iter().for_each(|&(_, (module, address))| {
            _ = by_module.entry(module).or_default().insert(address)
        });
        let mut tree = Self::default();
        let mut places = HashMap::<Address, Vec<u32>>::new();
        for (place, addresses) in by_module {
            let Module { path, build_id, .. } = &modules[place as usize];
            let code =
                |&address| Code { module: path.clone(), build_id: build_id.clone(), address };
            let module = file_name(path);
            let found = match is_collector(path) {
                true => vec![Vec::new(); addresses.len()],
                false => lines::frames_at(Vec::from_iter(addresses.iter().map(code))),
            };
            for (address, mut frames) in addresses.into_iter().zip(found) {
                frames.resize(frames.len().max(1), Frame::default());
                let inward = frames.into_iter().rev().map(|mut frame| {
                    frame.function.truncate(frame.function.floor_char_boundary(LONGEST_NAME));
                    tree.places.insert_full(Place { frame, module: module.into() }).0 as u32
                });
                places.insert((place, address), inward.collect());
            }
        }
        let owners = Vec::from_iter(
            modules.iter().map(|it| call_tree::owner_of_module(file_name(&it.path))),
        );
        for &(caller, address) in &life.nodes {
            let mut node = caller.and_then(|caller| tree.translated[caller as usize]);
            // Of a library that is not the program's, only the way in is of interest.
            let (from, owner) =
                (caller.map(|at| life.nodes[at as usize].1.0), owners[address.0 as usize]);
            let is_inside = from == Some(address.0) && owner != Owner::Program;
            // Our wrapper has only passed the call on.
            if from.is_some_and(|it| is_collector(&modules[it as usize].path))
                && !is_inside
                && owner != Owner::System
            {
                node = node.and_then(|wrapper| tree.nodes[wrapper as usize].caller);
            }
            for &place in places[&address].iter().filter(|_| !is_inside) {
                node = Some(tree.nodes.insert_full(Node { caller: node, place }).0 as u32);
            }
            tree.translated.push(node);
        }
        tree
    }

    /// Outermost first.
    fn path(&self, stack: Option<u32>) -> Vec<u32> {
        let innermost = stack.and_then(|node| self.translated[node as usize]);
        let mut path =
            Vec::from_iter(std::iter::successors(innermost, |&at| self.nodes[at as usize].caller));
        path.reverse();
        path
    }

    fn node_of(&self, tick: &Tick) -> Option<u32> {
        let own = self.path(tick.stack);
        if tick.earlier.is_none() {
            return own.last().copied();
        }
        let function =
            |node: u32| &self.places[self.nodes[node as usize].place as usize].frame.function;
        let shared = own.into_iter().zip(self.path(tick.earlier));
        Some(shared.take_while(|&(a, b)| function(a) == function(b)).last()?.0)
    }
}
