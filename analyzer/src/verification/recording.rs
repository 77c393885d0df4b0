//! One run of a variant under a plan, and the digests that it left.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use gpucollect_digest::census::Census;
use gpucollect_digest::chunk::{CHUNK_BYTES, Digest, Float};
use gpucollect_digest::log::{Buffer, EXTENSION, Ending, Moment, Record, Snapshot, StepId};
use gpucollect_digest::plan::{self, Plan};

use super::debug_info;
use super::layout::Layout;
use crate::import::native;
use crate::recovery;
use crate::trace::Kernel;

pub struct Recording {
    /// It holds the traces, and is removed with the recording.
    folder: PathBuf,
    /// Those with digests, by rank or else in the order in which they started.
    pub processes: Vec<Process>,
}

pub struct Process {
    pub rank: Option<u32>,
    started_ns: Option<u64>,
    pub kernels: Vec<Kernel>,
    /// In the order in which they began.
    pub steps: Vec<Step>,
    pub skipped: BTreeSet<String>,
    path: PathBuf,
    variables: Vec<Variable>,
    snapshots: Vec<Snapshot>,
    /// By array.
    censuses: HashMap<u32, Census>,
    looks: HashMap<(StepId, u32, Moment, u32), Vec<u8>>,
}

pub struct Step {
    pub id: StepId,
    /// A place in `Process::kernels`, or `None` for a copy to the host.
    pub kernel: Option<usize>,
    /// Among those of its kernel, from 1.
    pub launch: u64,
    /// For each buffer, places in `Process::variables` and in `Process::snapshots`.
    uses: Vec<(u32, [Option<u32>; 2])>,
    /// `None` if the program ended in it.
    pub ending: Option<Ending>,
}

/// A buffer with what debug information adds.
pub struct Variable {
    pub buffer: Buffer,
    pub layout: Option<Layout>,
}

/// One buffer of one step.
#[derive(Clone, Copy)]
pub struct Use<'a> {
    pub process: &'a Process,
    pub step: &'a Step,
    pub place: usize,
}

impl Recording {
    /// Sets `command`, which traces into `folder`, to follow `plan`.
    pub fn prepare(command: &mut Command, folder: &Path, plan: &Plan) -> Result<()> {
        let file = std::path::absolute(folder.join(".plan"))?;
        let write = || {
            fs::create_dir_all(folder).and_then(|()| fs::write(&file, serde_json::to_vec(plan)?))
        };
        write().with_context(|| file.display().to_string())?;
        command
            .env(plan::VARIABLE, file)
            .env_remove("GPUCOLLECT_KEEP_MB")
            .env_remove("GPUCOLLECT_MAX_MB");
        Ok(())
    }

    pub fn read(folder: PathBuf) -> Result<Self> {
        recovery::recover_leftovers(&folder);
        let mut recording = Self { processes: Vec::new(), folder };
        for trace in recovery::traces_at(&recording.folder) {
            let path = trace.with_extension(EXTENSION);
            if path.exists() {
                let process = Process::read(&trace, path.clone());
                recording.processes.push(process.with_context(|| path.display().to_string())?);
            }
        }
        recording.processes.sort_by_key(|process| (process.rank, process.started_ns));
        Ok(recording)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn uses_device(&self) -> bool {
        let mut steps = self.processes.iter().flat_map(|process| &process.steps);
        steps.any(|step| step.ending.is_some_and(|ending| ending.on_device))
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

impl Process {
    fn read(trace: &Path, path: PathBuf) -> Result<Self> {
        let (described, sites) = native::kernel_sites(trace)?;
        let mut file = BufReader::new(File::open(&path)?);
        let mut process = Self {
            rank: described.rank,
            started_ns: described.epoch_unix_ns,
            kernels: Vec::new(),
            steps: Vec::new(),
            skipped: BTreeSet::new(),
            path,
            variables: Vec::new(),
            snapshots: Vec::new(),
            censuses: HashMap::new(),
            looks: HashMap::new(),
        };
        let (mut buffers, mut open) = (Vec::new(), HashMap::new());
        let (mut kernels, mut variables, mut snapshots) =
            (HashMap::new(), HashMap::new(), HashMap::new());
        let mut launches = HashMap::<Option<usize>, u64>::new();
        while !file.fill_buf()?.is_empty() {
            match Record::read(&mut file)? {
                Record::Buffer(buffer) => buffers.push(buffer),
                Record::Begin(id, places) => {
                    let site = id.site.map(|site| {
                        sites.get(&site).context("it names a kernel that its trace lacks")
                    });
                    let site = site.transpose()?;
                    let kernel = site.map(|(kernel, _)| {
                        intern(&mut kernels, kernel, &mut process.kernels, || kernel.clone())
                    });
                    let mut uses = Vec::new();
                    for place in places {
                        let buffer = buffers
                            .get(place as usize)
                            .context("it names a buffer that it lacks")?;
                        let describe = || {
                            Variable::new(buffer.clone(), site.and_then(|(_, code)| code.as_ref()))
                        };
                        let variable = intern(
                            &mut variables,
                            (id.site, place),
                            &mut process.variables,
                            describe,
                        );
                        uses.push((variable as u32, [None; 2]));
                    }
                    let launch =
                        *launches.entry(kernel).and_modify(|count| *count += 1).or_insert(1);
                    open.insert(id, process.steps.len());
                    process.steps.push(Step { id, kernel, launch, uses, ending: None });
                }
                Record::Snapshot(id, place, moment, snapshot) => {
                    let used = open
                        .get(&id)
                        .and_then(|&step| process.steps[step].uses.get_mut(place as usize));
                    let (variable, moments) = used.context("it has a digest outside any launch")?;
                    let array = process.variables[*variable as usize].buffer.array;
                    moments[usize::from(moment == Moment::After)] = snapshot.map(|snapshot| {
                        intern(&mut snapshots, snapshot.offset, &mut process.snapshots, || {
                            process.censuses.entry(array).or_default().add(snapshot.census);
                            snapshot
                        }) as u32
                    });
                }
                Record::Bytes(id, place, moment, chunk, bytes) => {
                    process.looks.insert((id, place, moment, chunk), bytes);
                }
                Record::End(id, ending) => {
                    open.remove(&id).inspect(|&step| process.steps[step].ending = Some(ending));
                }
                Record::Digests(bytes) => file.seek_relative(bytes.try_into()?)?,
                Record::Skipped(things) => _ = process.skipped.insert(things),
            }
        }
        process.share_layouts();
        Ok(process)
    }

    /// Debug information describes a kernel's variables, and a copy of the same array has their type.
    fn share_layouts(&mut self) {
        let known =
            self.variables.iter().filter_map(|it| Some((it.buffer.array, it.layout.clone()?)));
        let layouts = HashMap::<_, _>::from_iter(known);
        let copies = self.steps.iter().filter(|step| step.kernel.is_none());
        for &(place, _) in copies.flat_map(|step| &step.uses) {
            let variable = &mut self.variables[place as usize];
            variable.layout = layouts.get(&variable.buffer.array).cloned();
        }
    }

    pub fn uses<'a>(&'a self, step: &'a Step) -> impl Iterator<Item = Use<'a>> + Clone {
        (0..step.uses.len()).map(move |place| Use { process: self, step, place })
    }

    /// What stood in `other`'s place in another run of the same variant.
    pub fn counterpart(&self, other: Use) -> Option<Use<'_>> {
        let step = self.steps.iter().find(|step| step.id == other.step.id)?;
        self.uses(step).nth(other.place).filter(|own| own.buffer().bytes == other.buffer().bytes)
    }
}

/// The place in `list` of what `key` stands for.
fn intern<K: std::hash::Hash + Eq, T>(
    places: &mut HashMap<K, usize>,
    key: K,
    list: &mut Vec<T>,
    make: impl FnOnce() -> T,
) -> usize {
    *places.entry(key).or_insert_with(|| {
        list.push(make());
        list.len() - 1
    })
}

impl Variable {
    fn new(mut buffer: Buffer, code: Option<&gpucollect_format::definition::Code>) -> Self {
        let (name, layout) = code.and_then(|code| debug_info::describe(code, &buffer)).unzip();
        buffer.name = buffer.name.or(name);
        let layout =
            layout.flatten().filter(|layout| buffer.bytes.is_multiple_of(layout.bytes as u64));
        Self { buffer, layout }
    }
}

impl<'a> Use<'a> {
    pub fn variable(self) -> &'a Variable {
        &self.process.variables[self.step.uses[self.place].0 as usize]
    }

    pub fn buffer(self) -> &'a Buffer {
        &self.variable().buffer
    }

    pub fn kernel(self) -> Option<&'a Kernel> {
        self.step.kernel.map(|kernel| &self.process.kernels[kernel])
    }

    pub fn snapshot(self, moment: Moment) -> Option<&'a Snapshot> {
        let place = self.step.uses[self.place].1[usize::from(moment == Moment::After)]?;
        Some(&self.process.snapshots[place as usize])
    }

    /// `None` where we lack the state before or after.
    pub fn is_written(self) -> Option<bool> {
        Some(self.snapshot(Moment::Before)?.hash != self.snapshot(Moment::After)?.hash)
    }

    /// What the program declares: `Some(None)` for anything but plain floating-point numbers.
    pub fn declared_float(self) -> Option<Option<Float>> {
        self.variable().layout.as_ref().map(Layout::float).or(self.buffer().float)
    }

    pub fn census(self) -> Census {
        self.process.censuses.get(&self.buffer().array).copied().unwrap_or_default()
    }

    pub fn digests(self, moment: Moment) -> Result<Option<Vec<Digest>>> {
        self.snapshot(moment).map(|snapshot| self.digests_of(snapshot)).transpose()
    }

    /// For a snapshot of this buffer at any time.
    pub fn digests_of(self, snapshot: &Snapshot) -> Result<Vec<Digest>> {
        let mut bytes =
            vec![0; (self.buffer().bytes as usize).div_ceil(CHUNK_BYTES) * Digest::BYTES];
        let path = &self.process.path;
        let read =
            File::open(path).and_then(|file| file.read_exact_at(&mut bytes, snapshot.offset));
        read.with_context(|| path.display().to_string())?;
        Ok(bytes.as_chunks().0.iter().map(Digest::read).collect())
    }

    /// Only if the plan asked for them.
    pub fn bytes(self, moment: Moment, chunk: u32) -> Option<&'a [u8]> {
        self.process.looks.get(&(self.step.id, self.place as u32, moment, chunk)).map(|it| &it[..])
    }
}
