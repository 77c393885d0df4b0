//! The tables of VTune and of unitrace and its forerunners.

use super::Field::*;
use super::{Counters, Dialect, PLAIN, Rows};
use crate::import::origin::{Origin, Rank};

const UNITRACE: Origin = Origin::new(Rank::Summary, "unitrace", None);

pub const DIALECTS: &[Dialect] = &[
    // vtune -report hotspots -group-by computing-task
    Dialect {
        origin: Origin::new(Rank::Summary, "VTune", None),
        rows: Rows::IntelCommands,
        columns: &[
            (Name, &["Computing Task", "Source Computing Task", "Computing Task (GPU)"]),
            (Total, &["Computing Task:Total Time"]),
            (Count, &["Computing Task:Instance Count"]),
            (SimdWidth, &["Computing Task:SIMD Width"]),
            (Private, &["Computing Task:Spill Memory Size"]),
            (Bytes, &["Transfer Size", "Data Transferred:Size"]),
            (BytesToDevice, &["Transfer Size:Host-to-Device"]),
            (BytesToHost, &["Transfer Size:Device-to-Host"]),
            (Grid, &["Work Size:Global"]),
            (Block, &["Work Size:Local"]),
            (Device, &["GPU Adapter"]),
        ],
        required: &[Name, Total, Count],
        time_unit: "s",
        grid_in_items: true,
        shows_copies: true,
        counters: Counters::Columns,
        ..PLAIN
    },
    // unitrace --device-timing
    Dialect {
        origin: UNITRACE,
        rows: Rows::IntelCommands,
        columns: &[
            (Name, &["Kernel"]),
            (Count, &["Calls"]),
            (Total, &["Time"]),
            (Min, &["Min"]),
            (Max, &["Max"]),
            (SimdWidth, &["SIMD"]),
        ],
        required: &[Name, Count, Total, Min, Max],
        ..PLAIN
    },
    Dialect {
        origin: UNITRACE,
        rows: Rows::KernelProperties,
        columns: &[
            (Name, &["Kernel"]),
            (SimdWidth, &["SIMD"]),
            (Shared, &["SLM Per Work Group"]),
            (Private, &["Spill Memory Per Thread"]),
            (Registers, &["Register File Size Per Thread"]),
        ],
        required: &[Name, SimdWidth, Shared],
        ..PLAIN
    },
    // unitrace --host-timing
    Dialect {
        origin: UNITRACE,
        rows: Rows::Calls,
        columns: &[
            (Name, &["Function"]),
            (Count, &["Calls"]),
            (Total, &["Time"]),
            (Min, &["Min"]),
            (Max, &["Max"]),
        ],
        required: &[Name, Count, Total, Min, Max],
        ..PLAIN
    },
];
