//! A trace's stacks and samples, with each function named and sorted by whose it is.

use gpucollect_format::definition::{Frame, Launched, Samples};
use rustc_hash::FxHashMap;

use super::callers;
use super::index::Index;
use crate::names;
use crate::trace::{CallNode, CallTree, Location, Owner, Sample, Span};

/// The starts of file names.
const SYSTEM: &str = "libc.so libc- libm.so libm- libmvec libpthread libdl librt ld-linux ld- [vdso] \
    libstdc++ libc++ libgcc_s libgfortran libquadmath libflang libifcore libimf libsvml libintlc libffi \
    libjemalloc libtcmalloc";
const RUNTIMES: &str = "libgpucollect libomp libiomp libgomp libacc libnvomp libnvhpc libLLVM libclang \
    libkokkoscore libtrilinos_kokkoscore libOpenCL libpocl libintelocl libcommon_clang libocl_svml libsycl libur_ \
    libpi_ libze_ libigdrcl libcuda libcupti libnvidia libamdhip libamd_comgr libhsa librocprof libroctracer \
    libmpi libopen-pal libopen-rte mca_ libmca_ libpmi libuc libfabric libhwloc libevent libtbb __ocl_svml";
const KERNELS: [&str; 3] = ["__omp_offloading_", "_pocl_kernel_", "__nv_offload"];
/// A deeper tree is damaged.
const DEEPEST: u32 = 1024;

pub fn owner_of_module(file_name: &str) -> Owner {
    let is_among =
        |starts: &str| starts.split_whitespace().any(|start| file_name.starts_with(start));
    match () {
        _ if is_among(SYSTEM) => Owner::System,
        // Code that was compiled into memory, most often a kernel, has no file.
        _ if file_name == "anon" || is_among(RUNTIMES) => Owner::Runtime,
        _ => Owner::Program,
    }
}

pub fn owner(module: &str, symbol: &str, file: Option<&str>) -> Owner {
    match owner_of_module(module) {
        _ if KERNELS.iter().any(|start| symbol.starts_with(start)) => Owner::Device,
        Owner::Program if !symbol.is_empty() && callers::is_runtimes(symbol, file) => Owner::System,
        // A lambda's body that has no name of its own is part of the function that it was inlined into.
        Owner::Program if symbol.starts_with("operator()") => Owner::System,
        owner => owner,
    }
}

fn node(frame: &Frame, module: &str) -> CallNode {
    let function = match &frame.function[..] {
        "" => {
            format!("[{}]", module.split(".so").next().unwrap_or_default().trim_matches(['[', ']']))
        }
        symbol => names::function(symbol),
    };
    let location = Location {
        file: frame.file.clone(),
        line: frame.line.filter(|&line| line > 0),
        function: Some(function),
    };
    CallNode {
        caller: None,
        location,
        owner: owner(module, &frame.function, frame.file.as_deref()),
    }
}

/// With the node of each stack that events name.
pub fn build(index: &Index) -> (CallTree, FxHashMap<u32, u32>) {
    let places = Vec::from_iter(index.places.iter().map(|it| node(&it.frame, &it.module)));
    let (mut nodes, mut depths) = (Vec::new(), Vec::<u32>::new());
    for stored in &index.nodes {
        let Some(place) = places.get(stored.place as usize) else { break };
        let depth = stored
            .caller
            .and_then(|at| depths.get(at as usize).copied())
            .filter(|&depth| depth < DEEPEST);
        depths.push(depth.map_or(0, |depth| depth + 1));
        nodes.push(CallNode { caller: depth.and(stored.caller), ..place.clone() });
    }
    let stacks = index.callers.iter().filter_map(|(launched, frames)| match launched {
        &Launched::Events(id) => Some((id, frames)),
        _ => None,
    });
    let mut ids = FxHashMap::default();
    for (id, frames) in std::collections::BTreeMap::from_iter(stacks) {
        let mut caller = None;
        for frame in frames.iter().take(DEEPEST as usize).rev() {
            nodes.push(CallNode { caller, ..node(frame, "") });
            caller = Some(nodes.len() as u32 - 1);
        }
        ids.extend(caller.map(|node| (id, node)));
    }
    let period_ns = index.samples.iter().map(period_ns).min();
    (CallTree { nodes, period_ns, has_event_stacks: !ids.is_empty() }, ids)
}

fn period_ns(samples: &Samples) -> u64 {
    samples.period_ns.clamp(1, 1 << 40)
}

/// Those within the process's life, without any while the collector started.
pub fn samples(index: &Index, life: Span) -> impl Iterator<Item = Sample> {
    let all = index.samples.iter().flat_map(|samples| {
        samples.list.iter().scan(0u64, |us, sample| {
            *us = us.saturating_add(sample.step_us);
            let node = sample.node.filter(|&node| (node as usize) < index.nodes.len());
            Some(Sample {
                time_ns: us.saturating_mul(1000),
                period_ns: period_ns(samples),
                thread: samples.thread,
                node,
                state: sample.state,
            })
        })
    });
    let overhead = index.overhead.unwrap_or_default();
    all.filter(move |it| {
        (life.start_ns..life.end_ns).contains(&it.time_ns)
            && !(overhead.start_ns..overhead.end_ns).contains(&it.time_ns)
    })
}
