//! From a trace's sites to the run's kernels and sites.

use std::collections::BTreeMap;
use std::path::Path;

use gpucollect_format::definition::{self as wire, Launched, Role};
use rustc_hash::FxHashMap;

use super::call_tree;
use super::callers::Stacks;
use super::index::Index;
use crate::input::source;
use crate::trace::{
    Catalog, Kernel, KernelContext, KernelId, Location, Model, Owner, Site, SiteId,
};

type WireId = Option<wire::SiteId>;
/// A launch's own site and its origin.
type KernelKey = (WireId, WireId);

pub struct Sites<'a> {
    index: &'a Index,
    offloads: bool,
    kernels: FxHashMap<KernelKey, Option<KernelId>>,
    /// Launches come in long runs of one kernel.
    last: Option<(KernelKey, Option<KernelId>)>,
    others: FxHashMap<WireId, SiteId>,
    /// The sites and the launches that may tell more of each kernel.
    launched: BTreeMap<KernelId, Vec<Launched>>,
    /// No later launch has a stack, so most need no look-up.
    last_with_stack: Option<u64>,
}

impl<'a> Sites<'a> {
    pub fn new(index: &'a Index) -> Self {
        let offloads = index.sites.values().any(|site| site.role == Some(Role::Kernel));
        let correlations = index.callers.keys().filter_map(|launched| match *launched {
            Launched::Correlation(correlation) => Some(correlation),
            Launched::Site(_) | Launched::Events(_) => None,
        });
        Self {
            index,
            offloads,
            kernels: <_>::default(),
            last: None,
            others: <_>::default(),
            launched: <_>::default(),
            last_with_stack: correlations.max(),
        }
    }

    #[inline(always)]
    pub fn note_launch(&mut self, kernel: KernelId, correlation: u64) {
        let launched = Launched::Correlation(correlation);
        if Some(correlation) <= self.last_with_stack && self.index.callers.contains_key(&launched) {
            self.launched.entry(kernel).or_default().push(launched);
        }
    }

    /// Of the kernels so far.
    pub fn contexts(&self, catalog: &Catalog) -> Vec<(KernelId, KernelContext)> {
        let kernels = || self.launched.iter().filter(|&(&kernel, _)| !catalog[kernel].helper);
        let mut stacks = Stacks::default();
        for (&kernel, all) in kernels() {
            let frames = all.iter().find_map(|launched| self.index.callers.get(launched));
            stacks.add(&catalog[kernel], frames.map_or(&[], |frames| frames));
        }
        let contexts = kernels().zip(stacks.launching_functions()).map(|((&kernel, all), from)| {
            let mut context = KernelContext { launched_from: from, ..KernelContext::default() };
            for launched in all {
                let Launched::Site(site) = launched else { continue };
                context
                    .variables
                    .extend(self.index.variables.get(site).into_iter().flatten().cloned());
                context.add_array_bytes(self.index.footprints.get(site).copied());
            }
            (kernel, context)
        });
        contexts.filter(|(_, context)| !context.is_empty()).collect()
    }

    /// `None` for a parallel region that is no loop of the program's own.
    #[inline(always)]
    pub fn kernel(
        &mut self,
        own: WireId,
        origin: WireId,
        catalog: &mut Catalog,
    ) -> Option<KernelId> {
        match self.last {
            Some((key, kernel)) if key == (own, origin) => kernel,
            _ => {
                let kernel = self.look_up(own, origin, catalog);
                self.last = Some(((own, origin), kernel));
                kernel
            }
        }
    }

    fn look_up(&mut self, own: WireId, origin: WireId, catalog: &mut Catalog) -> Option<KernelId> {
        let (index, offloads) = (self.index, self.offloads);
        *self.kernels.entry((own, origin)).or_insert_with(|| {
            let role = |id: WireId| index.sites.get(&id?.0)?.role;
            let name = own.and_then(|own| index.sites.get(&own.0)?.name.as_deref());
            let helper =
                role(own) == Some(Role::HelperKernel) || name.is_some_and(constructs_globals);
            let row = if helper { own } else { origin.or(own) };
            let Site { name, model, location } = describe(index, row, true);
            let is_runtimes = || {
                let code = row.and_then(|id| index.sites.get(&id.0)?.code.as_ref());
                let module =
                    code.and_then(|code| code.module.rsplit('/').next()).unwrap_or_default();
                // Without a name, it cannot be told from those with which Kokkos fills and copies.
                name.is_none() && index.sites.values().any(|site| site.model == Some(Model::Kokkos))
                    || call_tree::owner(module, name.as_deref().unwrap_or_default(), None)
                        != Owner::Program
            };
            match role(row) {
                Some(Role::EarlyHostParallel) if offloads => return None,
                Some(Role::HostParallel) if offloads && is_runtimes() => return None,
                _ => {}
            }
            let raw_name = name.unwrap_or_else(|| unnamed(index, row));
            let kernel = catalog.kernel(Kernel { raw_name, model, location, helper });
            let is_told_of = |&site: &wire::SiteId| {
                index.callers.contains_key(&Launched::Site(site))
                    || index.variables.contains_key(&site)
                    || index.footprints.contains_key(&site)
            };
            if let Some(site) = row.filter(is_told_of) {
                self.launched.entry(kernel).or_default().push(Launched::Site(site));
            }
            Some(kernel)
        })
    }

    #[inline]
    pub fn site(&mut self, id: WireId, catalog: &mut Catalog) -> SiteId {
        *self.others.entry(id).or_insert_with(|| catalog.site(describe(self.index, id, false)))
    }
}

/// GCC and LLVM run a device's global constructors and destructors as kernels, the first inside
/// whichever construct loads the device's code.
fn constructs_globals(kernel: &str) -> bool {
    let kernel = kernel.trim_end_matches(".kd");
    kernel.starts_with("__do_global_")
        || matches!(kernel, "_init_array" | "_fini_array")
        || matches!(kernel, "nvptx$device$init" | "nvptx$device$fini")
        || matches!(kernel, "amdgcn.device.init" | "amdgcn.device.fini")
}

/// A kernel's symbol is its name; any other site's is the function around it.
fn describe(index: &Index, id: WireId, is_kernel: bool) -> Site {
    let site = id.and_then(|id| index.sites.get(&id.0)).cloned().unwrap_or_default();
    let resolved = id.and_then(|id| index.resolved.get(&id.0)).cloned().unwrap_or_default();
    let (name, function) = if is_kernel {
        (site.name.or(resolved.symbol), site.function)
    } else if site.model == Some(Model::Mpi) && resolved.line.is_some() {
        // A line is one site, however many functions it was inlined into.
        (site.name, None)
    } else {
        (site.name, site.function.or(resolved.symbol))
    };
    let location =
        Location { file: site.file.or(resolved.file), line: site.line.or(resolved.line), function };
    Site { name, model: site.model, location }
}

/// A stripped binary's kernels differ only by address; a damaged trace's, only by number.
fn unnamed(index: &Index, id: WireId) -> String {
    let Some(id) = id else { return "(unnamed kernel)".into() };
    match index.sites.get(&id.0).and_then(|site| site.code.as_ref()) {
        Some(code) => format!("{}+{:#x}", source::name(Path::new(&code.module)), code.address),
        None => format!("(unnamed kernel {})", id.0),
    }
}
