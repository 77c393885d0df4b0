//! Which driver functions we follow, and what each is for.
//!
//! They are chosen by name, because each release adds versions of them under new ids. The CUDA
//! runtime does its work through these too, so following it as well would only show calls twice.

use std::sync::OnceLock;

use gpucollect_format::definition::SiteId;
use gpucollect_format::vocabulary::{CallKind, MemoryKind};

use super::library::Cupti;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Launch,
    BeginCapture,
    Copy(CopyShape),
    /// It has `AllocationParams`.
    Allocate(MemoryKind),
    /// It has `PitchedAllocationParams`.
    AllocatePitched,
    /// Its first parameter is the address.
    Release(MemoryKind),
    Virtual(VirtualStep),
    CreateContext,
    EndContext,
    Other(CallKind),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum VirtualStep {
    Create,
    Map,
    Unmap,
    Release,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CopyShape {
    /// These four have `CopyParams`.
    FromHost,
    ToHostAndWait,
    /// Its stream follows.
    ToHost,
    Linear,
    /// Arrays, rectangles, batches and fills, whose parameters we do not read.
    Other,
}

impl Purpose {
    pub fn call_kind(self) -> CallKind {
        match self {
            Self::Launch => CallKind::Launch,
            Self::Copy(_) => CallKind::Transfer,
            Self::Allocate(_) | Self::AllocatePitched | Self::Release(_) | Self::Virtual(_) => {
                CallKind::Allocation
            }
            Self::CreateContext => CallKind::Startup,
            Self::BeginCapture | Self::EndContext => CallKind::Other,
            Self::Other(kind) => kind,
        }
    }
}

/// `cuMemcpyHtoD` for `cuMemcpyHtoD_v2_ptds`.
pub fn plain_name(function: &str) -> &str {
    function.split('_').next().unwrap_or(function)
}

pub fn purpose(function: &str) -> Option<Purpose> {
    let versioned = function.trim_end_matches("_ptsz").trim_end_matches("_ptds");
    with_known_parameters(versioned).or_else(|| by_family(plain_name(function)))
}

/// Only exact versions: the first ones took 32-bit addresses, and a later one may take anything.
fn with_known_parameters(function: &str) -> Option<Purpose> {
    use Purpose::*;
    Some(match function {
        "cuMemcpyHtoD_v2" | "cuMemcpyHtoDAsync_v2" => Copy(CopyShape::FromHost),
        "cuMemcpyDtoH_v2" => Copy(CopyShape::ToHostAndWait),
        "cuMemcpyDtoHAsync_v2" => Copy(CopyShape::ToHost),
        "cuMemcpy" | "cuMemcpyAsync" | "cuMemcpyDtoD_v2" | "cuMemcpyDtoDAsync_v2" => {
            Copy(CopyShape::Linear)
        }
        "cuMemAlloc_v2" | "cuMemAllocAsync" | "cuMemAllocFromPoolAsync" => {
            Allocate(MemoryKind::Device)
        }
        "cuMemAllocManaged" => Allocate(MemoryKind::Managed),
        "cuMemAllocHost_v2" | "cuMemHostAlloc" => Allocate(MemoryKind::Host),
        "cuMemAllocPitch_v2" => AllocatePitched,
        "cuMemFree_v2" | "cuMemFreeAsync" => Release(MemoryKind::Device),
        "cuMemCreate" => Virtual(VirtualStep::Create),
        "cuMemMap" => Virtual(VirtualStep::Map),
        "cuMemUnmap" => Virtual(VirtualStep::Unmap),
        "cuMemRelease" => Virtual(VirtualStep::Release),
        "cuMemFreeHost" => Release(MemoryKind::Host),
        _ => return None,
    })
}

fn by_family(name: &str) -> Option<Purpose> {
    use Purpose::*;
    let starts = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    Some(match name {
        "cuLaunchKernel" | "cuLaunchKernelEx" | "cuLaunchCooperativeKernel" => Launch,
        "cuGraphLaunch" | "cuLaunchCooperativeKernelMultiDevice" => Other(CallKind::Launch),
        "cuCtxSynchronize" | "cuStreamSynchronize" | "cuEventSynchronize" => Other(CallKind::Wait),
        "cuCtxCreate" | "cuDevicePrimaryCtxRetain" => CreateContext,
        "cuCtxDestroy" | "cuDevicePrimaryCtxRelease" | "cuDevicePrimaryCtxReset" => EndContext,
        "cuLinkAddData" | "cuLinkAddFile" | "cuLinkComplete" => Other(CallKind::Compile),
        "cuMemHostRegister"
        | "cuMemHostUnregister"
        | "cuMemSetAccess"
        | "cuArrayCreate"
        | "cuArray3DCreate"
        | "cuArrayDestroy" => Other(CallKind::Allocation),
        _ if starts(&["cuStreamBeginCapture", "cuStreamBeginRecapture"]) => BeginCapture,
        _ if starts(&["cuMemcpy", "cuMemset"]) => Copy(CopyShape::Other),
        _ if starts(&["cuMemPrefetch"]) => Other(CallKind::Transfer),
        _ if starts(&["cuMemAlloc", "cuMemFree"]) => Other(CallKind::Allocation),
        _ if starts(&["cuModuleLoad", "cuLibraryLoad", "cuGraphInstantiate", "cuGraphUpload"]) => {
            Other(CallKind::Startup)
        }
        _ => return None,
    })
}

/// CUDA 13.5 has 877.
const MAX_FUNCTIONS: u32 = 2048;

pub struct TracedFunction {
    pub purpose: Purpose,
    pub name: String,
    pub site: OnceLock<SiteId>,
}

/// By callback id.
pub fn traced(cupti: &Cupti) -> Vec<Option<TracedFunction>> {
    let follow = |function: String| {
        let name = plain_name(&function).to_owned();
        Some(TracedFunction { purpose: purpose(&function)?, name, site: OnceLock::new() })
    };
    (0..MAX_FUNCTIONS).map(|id| cupti.driver_function(id).and_then(follow)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_are_read_only_in_the_versions_whose_layout_is_known() {
        assert_eq!(purpose("cuMemcpyHtoD_v2_ptds"), Some(Purpose::Copy(CopyShape::FromHost)));
        assert_eq!(purpose("cuMemcpyHtoD"), Some(Purpose::Copy(CopyShape::Other)));
        assert_eq!(purpose("cuMemAlloc_v3"), Some(Purpose::Other(CallKind::Allocation)));
    }

    #[test]
    fn new_versions_are_followed_and_look_alikes_are_not() {
        assert_eq!(purpose("cuCtxSynchronize_v2"), Some(Purpose::Other(CallKind::Wait)));
        assert_eq!(purpose("cuLaunchKernelEx_ptsz"), Some(Purpose::Launch));
        for name in ["cuLaunchHostFunc", "cuGraphAddMemcpyNode", "cuStreamQuery", "cuda875"] {
            assert_eq!(purpose(name), None, "{name}");
        }
    }
}
