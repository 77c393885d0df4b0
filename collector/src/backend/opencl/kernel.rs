//! What a kernel object says of itself, asked once and again whenever it may have changed.

use std::sync::{Mutex, PoisonError};

use gpucollect_format::definition::{DeviceId, Role, SiteId};
use gpucollect_format::event::{Launch, Shaped};
use gpucollect_format::vocabulary::Model;

use super::api::*;
use super::device::Device;
use super::dispatch::Dispatch;

use crate::backend::sycl;
use crate::definitions;
use crate::guard::shielded;
use crate::shapes::Key;
use crate::table::Table;

/// What a launch's record says of its kernel and range.
#[derive(Clone, Copy, Default)]
pub struct Shape {
    pub key: Key,
    site: SiteId,
    grid: Option<[u32; 3]>,
    block: Option<[u32; 3]>,
    work_items: Option<u64>,
    local_bytes: Option<u32>,
    private_bytes: Option<u32>,
    simd_width: Option<u32>,
}

/// A kernel's last launch.
struct Last {
    shape: Shape,
    range: Range,
    /// `None` once the arguments' local memory has changed.
    device: Option<DeviceId>,
}

static KERNELS: Table<Handle, Mutex<Option<Last>>> = Table::new();

impl Shape {
    #[inline(always)]
    pub fn look_up(
        next: &Dispatch,
        kernel: Handle,
        queue: Handle,
        device: &Device,
        range: &Range,
    ) -> Self {
        let last = KERNELS.get_or_insert_with(kernel, Mutex::default);
        let mut last = last.lock().unwrap_or_else(PoisonError::into_inner);
        let same_device = last.as_ref().filter(|last| last.device == Some(device.id));
        let shape = match same_device {
            Some(last) if last.range == *range => return last.shape,
            // With a local size given, none of the runtime's answers depends on the global one.
            Some(last) if range.local.is_some() && last.range.local == range.local => {
                last.shape.over(range, range.local)
            }
            _ => {
                let site = last.as_ref().map_or_else(|| site(next, kernel), |last| last.shape.site);
                if last.is_none() {
                    super::arguments::define_footprint(next, kernel, site);
                }
                describe(next, kernel, queue, device, *range, site)
            }
        };
        last.insert(Last { shape, range: *range, device: Some(device.id) }).shape
    }

    fn over(self, range: &Range, local: Option<Sizes>) -> Self {
        let [x, y, z] = range.global.map(|size| size as u64);

        let shape = Self {
            grid: local.and_then(|local| groups(range.global, local)),
            block: local.and_then(narrowed),
            work_items: x.checked_mul(y).and_then(|area| area.checked_mul(z)),
            ..self
        };
        Self { key: Key::from_hash(shape.launch().shape_hash()), ..shape }
    }

    #[inline(always)]
    pub fn launch(&self) -> Launch {
        Launch {
            site: Some(self.site),
            grid: self.grid,
            block: self.block,
            trip_count: self.work_items,
            shared_bytes: self.local_bytes,
            private_bytes: self.private_bytes,
            simd_width: self.simd_width,
            ..Launch::default()
        }
    }
}

/// The last work-group of a dimension may be partial.
fn groups(global: Sizes, local: Sizes) -> Option<[u32; 3]> {
    let along = |axis: usize| (local[axis] > 0).then(|| global[axis].div_ceil(local[axis]));
    narrowed([along(0)?, along(1)?, along(2)?])
}

fn narrowed([x, y, z]: Sizes) -> Option<[u32; 3]> {
    Some([x.try_into().ok()?, y.try_into().ok()?, z.try_into().ok()?])
}

#[cold]
pub fn site(next: &Dispatch, kernel: Handle) -> SiteId {
    let name = next.text(kernel, KERNEL_FUNCTION_NAME).unwrap_or_else(|| "(unnamed)".into());
    sycl::kernel_site(name.as_bytes())
        .unwrap_or_else(|| definitions::named(Role::Kernel, Some(Model::Opencl), name.as_bytes()))
}

#[cold]
fn describe(
    next: &Dispatch,
    kernel: Handle,
    queue: Handle,
    device: &Device,
    range: Range,
    site: SiteId,
) -> Shape {
    let bytes =
        |query| u32::try_from(next.work_group_info::<u64>(kernel, device.handle, query)?).ok();
    let required = || next.work_group_info(kernel, device.handle, KERNEL_COMPILE_WORK_GROUP_SIZE);
    let local = (range.local)
        .or_else(|| required().filter(|sizes| !sizes.contains(&0)))
        .or_else(|| suggested_size(kernel, queue, device, range));
    let sub_group_size = || {
        // Sub-groups have one size whatever the work-group, but the query wants one.
        let local = local.unwrap_or([1; 3]);
        let query = KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE;
        let size = next.sub_group_info(kernel, device.handle, query, &local[..range.dimensions])?;
        u32::try_from(size).ok().filter(|&size| size > 0)
    };
    let spilled = device.reports_spills.then(|| bytes(KERNEL_SPILL_MEM_SIZE_INTEL)).flatten();
    let resources = Shape {
        site,
        local_bytes: bytes(KERNEL_LOCAL_MEM_SIZE),
        private_bytes: bytes(KERNEL_PRIVATE_MEM_SIZE)
            .map(|private| private.saturating_add(spilled.unwrap_or(0))),
        simd_width: device.simd_width.or_else(|| device.has_sub_groups.then(sub_group_size)?),
        ..Shape::default()
    };
    resources.over(&range, local)
}

/// The size that the runtime chooses when it is left to, if it tells.
fn suggested_size(kernel: Handle, queue: Handle, device: &Device, range: Range) -> Option<Sizes> {
    let suggest = device.suggest_local_size.filter(|_| !range.global.contains(&0))?;
    let (offset, global, mut local) = ([0; 3], range.global, [1; 3]);
    let dimensions = range.dimensions as u32;
    // SAFETY: each array has room for all three dimensions.
    let status = unsafe {
        suggest(queue, kernel, dimensions, offset.as_ptr(), global.as_ptr(), local.as_mut_ptr())
    };
    (status.succeeded() && !local.contains(&0)).then_some(local)
}

fn update(kernel: Handle, change: impl FnOnce(&mut Option<Last>)) {
    shielded(|| {
        change(&mut KERNELS.get(&kernel)?.lock().unwrap_or_else(PoisonError::into_inner));
        Some(())
    });
}

pub fn forget(kernel: Handle) {
    update(kernel, |known| *known = None);
}

pub fn forget_local_memory(kernel: Handle) {
    update(kernel, |known| known.iter_mut().for_each(|known| known.device = None));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_partial_work_group_counts_and_an_impossible_grid_is_unknown() {
        assert_eq!(groups([1000, 8, 1], [64, 4, 1]), Some([16, 2, 1]));
        assert_eq!((groups([8, 1, 1], [0, 1, 1]), groups([1 << 40, 1, 1], [1; 3])), (None, None));
    }
}
