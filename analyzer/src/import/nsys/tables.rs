//! The tables of activities, with the columns that are used.

use crate::import::database::Query;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    Kernel,
    Copy,
    Fill,
    Graph,
    Call,
    Range,
    Memory,
    Directive,
}

/// A global id packs the machine, the process and, in its low 24 bits, the thread.
macro_rules! activity {
    ($kind:ident, $table:literal, $($column:literal),*) => {
        (
            Activity::$kind,
            Query { table: $table, columns: &["globalPid>>24|globalTid>>24", "start", $($column),*] },
        )
    };
}

/// At equal start times, what encloses comes first.
#[rustfmt::skip]
pub const ACTIVITIES: &[(Activity, Query)] = &[
    activity!(Range, "NVTX_EVENTS", "end", "globalTid", "text", "textId", "eventType"),
    activity!(Directive, "CUPTI_ACTIVITY_KIND_OPENACC_OTHER",
        "end", "globalTid", "eventKind", "srcFile", "funcName", "lineNo"),
    activity!(Directive, "CUPTI_ACTIVITY_KIND_OPENACC_DATA",
        "end", "globalTid", "eventKind", "srcFile", "funcName", "lineNo",
        "varName", "hostPtr", "devicePtr"),
    activity!(Call, "CUPTI_ACTIVITY_KIND_RUNTIME", "end", "globalTid", "correlationId", "nameId"),
    activity!(Memory, "CUDA_GPU_MEMORY_USAGE_EVENTS",
        "end|start", "deviceId", "correlationId", "address", "bytes", "memKind",
        "memoryOperationType"),
    activity!(Kernel, "CUPTI_ACTIVITY_KIND_KERNEL",
        "end", "deviceId", "streamId", "correlationId", "demangledName|shortName|mangledName|name",
        "gridX", "gridY", "gridZ", "blockX", "blockY", "blockZ", "registersPerThread",
        "staticSharedMemory", "dynamicSharedMemory", "localMemoryPerThread", "graphNodeId"),
    activity!(Copy, "CUPTI_ACTIVITY_KIND_MEMCPY",
        "end", "deviceId", "streamId", "correlationId", "bytes", "copyKind",
        "srcDeviceId", "dstDeviceId"),
    activity!(Fill, "CUPTI_ACTIVITY_KIND_MEMSET",
        "end", "deviceId", "streamId", "correlationId", "bytes"),
    activity!(Graph, "CUPTI_ACTIVITY_KIND_GRAPH_TRACE", "end"),
];
