//! The result of `ceilings`: measured devices, or the table of GPUs.

use crate::hardware::ceilings::{Api, Ceilings};
use crate::hardware::gpus::Gpu;
use crate::render::chart::{Axis, Bar, BarGroup, Bars};
use crate::render::{Cell, Column, Document, Table};
use crate::units::Unit;

/// A title, the unit, and the figure in that unit's billions.
type Rate = (&'static str, Unit, fn(&Gpu) -> Option<f64>);

const RATES: [Rate; 6] = [
    ("FP64", Unit::FlopsPerSecond, |gpu| gpu.fp64_gflops),
    ("FP32", Unit::FlopsPerSecond, |gpu| Some(gpu.fp32_gflops)),
    ("DRAM", Unit::BytesPerSecond, |gpu| Some(gpu.mem_gbs)),
    ("L2", Unit::BytesPerSecond, |gpu| gpu.l2_gbs),
    ("L1", Unit::BytesPerSecond, |gpu| gpu.l1_gbs),
    ("Host link", Unit::BytesPerSecond, |gpu| gpu.link_gbs),
];

fn cell(gpu: Option<&Gpu>, (_, unit, rate): Rate) -> Cell {
    Cell::real(gpu.and_then(rate).map(|billions| billions * 1e9), unit)
}

pub fn measured(devices: &[Ceilings]) -> Document {
    let mut document = Document::new("Measured ceilings");
    for Ceilings { api, measured, table: shipped } in devices {
        let mut table = Table::new([
            Column::from("Ceiling"),
            Column::from("Measured"),
            Column::from("Table").optional(),
            Column::from("Share").optional(),
        ]);
        for rate @ (title, _, figure) in RATES {
            let share = figure(measured).zip(shipped.as_ref().and_then(figure));
            table.row([
                Cell::text(title),
                cell(Some(measured), rate),
                cell(shipped.as_ref(), rate),
                Cell::share(share.map(|(measured, listed)| measured / listed)),
            ]);
        }
        let launch = Cell::real(measured.launch_us.map(|us| us * 1e3), Unit::Duration);
        table.row([Cell::text("Launch and wait"), launch, Cell::Blank, Cell::Blank]);
        let api = if *api == Api::Cuda { "CUDA" } else { "OpenCL" };
        document.heading(format!("{} ({api})", measured.name)).table(table);
    }
    let rows: Vec<_> = devices.iter().map(|device| &device.measured).collect();
    for unit in [Unit::FlopsPerSecond, Unit::BytesPerSecond] {
        document.chart(bars(&rows, unit));
    }
    document.note(
        "Save these with `-o mine.csv`, and pass `--gpus mine.csv` to `report`, `compare` or `project`.",
    );
    document.csv_table(as_gpu_table(&rows));
    document
}

fn bars(gpus: &[&Gpu], unit: Unit) -> Bars {
    let group = |(title, _, figure): Rate| BarGroup {
        label: title.into(),
        bars: gpus
            .iter()
            .map(|gpu| Some(Bar { value: figure(gpu)? * 1e9, interval: None }))
            .collect(),
    };
    let title = if unit == Unit::FlopsPerSecond { "Arithmetic" } else { "Bandwidth" };
    Bars {
        title: title.into(),
        axis: Axis::linear(title, unit),
        series: gpus.iter().map(|gpu| gpu.name.clone()).collect(),
        groups: RATES.into_iter().filter(|rate| rate.1 == unit).map(group).collect(),
        ..Bars::default()
    }
}

pub fn listed(gpus: &[Gpu]) -> Document {
    let rates = RATES.iter().enumerate().map(|(index, (title, ..))| match index {
        0..3 => Column::from(*title),
        _ => Column::from(*title).detail(),
    });
    let notes = [Column::from("Not checked").optional(), Column::from("Sources").detail()];
    let mut table =
        Table::new(["GPU", "Arch", "SMs"].map(Column::from).into_iter().chain(rates).chain(notes));
    for gpu in gpus {
        let shape = [
            Cell::text(&gpu.name),
            Cell::maybe_text(gpu.arch.as_ref()),
            Cell::real(gpu.sms, Unit::Count),
        ];
        let notes = [Cell::text(gpu.unverified.join(" ")), Cell::maybe_text(gpu.sources.as_ref())];
        table.row(shape.into_iter().chain(RATES.map(|rate| cell(Some(gpu), rate))).chain(notes));
    }
    let mut document = Document::new("Known GPUs");
    document.table(table).note("`--format csv` has every figure and its source.");
    document.csv_table(as_gpu_table(&gpus.iter().collect::<Vec<_>>()));
    document
}

/// What `--gpus` reads: the fields of a row, in order.
fn as_gpu_table(gpus: &[&Gpu]) -> Table {
    let fields = |gpu: &Gpu| match serde_json::to_value(gpu) {
        Ok(serde_json::Value::Object(fields)) => fields,
        _ => serde_json::Map::new(),
    };
    let mut table = Table::new(fields(&Gpu::default()).keys().cloned());
    for gpu in gpus {
        table.row(fields(gpu).iter().map(|(key, value)| match key.as_str() {
            "aliases" => Cell::text(gpu.aliases.join("|")),
            "unverified" => Cell::text(gpu.unverified.join(" ")),
            _ => value.as_str().map_or(Cell::real(value.as_f64(), Unit::Number), Cell::text),
        }));
    }
    table
}
