//! What NVHPC and PGI programs print under `NV_ACC_TIME=1`.

use anyhow::{Context, Result};

use super::capture::Capture;
use super::origin::{Origin, Rank};
use super::table::{Lines, Scale, Spelling};
use crate::trace::{
    DeviceId, Event, Geometry, Kernel, Launch, Location, Model, Site, Time, Timing, Totals,
    Transfer, TransferKind,
};

const ORIGIN: Origin = Origin::new(Rank::Overview, "NVHPC", Some(Model::Openacc));

pub fn begins(line: &str) -> bool {
    line.trim() == "Accelerator Kernel Timing data"
}

/// Reads up to the first line that is not part of the timing data.
pub fn read(lines: &mut Lines, capture: &mut Capture) -> Result<()> {
    capture.use_origin(ORIGIN);
    let mut reader = Reader::default();
    while let Some(line) = lines.next_line()? {
        let text = line.text.trim();
        let is_file =
            !text.contains(": ") && text.contains(['/', '\\', '.']) && !text.contains("  ");
        if is_file {
            reader.finish(capture);
            reader.location.file = Some(text.to_owned());
        } else if !reader.take(text, capture).with_context(|| format!("line {}", line.number))? {
            lines.put_back(line);
            break;
        }
    }
    reader.finish(capture);
    Ok(())
}

#[derive(Default)]
struct Reader {
    location: Location,
    device: Option<DeviceId>,
    /// The launches or copies whose details are being read.
    open: Option<Event>,
}

impl Reader {
    /// False if the line is none of the timing data's.
    fn take(&mut self, line: &str, capture: &mut Capture) -> Result<bool> {
        let (label, rest) = line.split_once(": ").unwrap_or(("", line));
        if let Ok(number) = label.parse() {
            self.finish(capture);
            self.location.line = Some(number);
            self.open = self.begin(rest, capture);
        } else if label == "grid" {
            if let Some(Event::Launch(launch)) = &mut self.open {
                launch.geometry = geometry(rest);
            }
        } else if label == "device time(us)" {
            self.time(rest, Timing::Device)?;
        } else if label == "elapsed time(us)" {
            self.time(rest, Timing::Host)?;
        } else if let Some((function, device)) = line.split_once("devicenum=") {
            self.finish(capture);
            self.location.function = function.split_whitespace().next().map(Into::into);
            self.device = device.parse().ok().map(DeviceId);
        } else {
            return Ok(line.is_empty()
                || label == "time(us)"
                || line.starts_with("Timing may be")
                || line.starts_with("Set PGI_ACC")
                || line.starts_with("Set NV"));
        }
        Ok(true)
    }

    fn begin(&self, what: &str, capture: &mut Capture) -> Option<Event> {
        let count = what.split(' ').find_map(|word| number(word, 0))?;
        let time = Time::Totals(Totals { count, ..Totals::default() });
        let track = crate::trace::Track { device: self.device, ..Default::default() };
        let (location, model) = (self.location.clone(), ORIGIN.model);
        if what.contains("kernel launched") {
            // The compiler's own name for it, which profilers show too.
            let stage = if what.starts_with("reduction") { "__red" } else { "" };
            let raw_name = format!("{}_{}_gpu{stage}", location.function.as_ref()?, location.line?);
            let kernel = capture.define_kernel(Kernel { raw_name, model, location, helper: false });
            return Some(Event::Launch(Launch { kernel, time, track, ..Launch::default() }));
        }
        let kind = match what.strip_prefix("data ")?.split(' ').next()? {
            "copyin" => TransferKind::HostToDevice,
            "copyout" => TransferKind::DeviceToHost,
            _ => return None,
        };
        let site = Some(capture.site(Site { name: None, model, location }));
        Some(Event::Transfer(Transfer { kind, site, time, track, ..Transfer::default() }))
    }

    /// Without CUPTI there is only the elapsed time, which the host measured.
    fn time(&mut self, values: &str, clock: Timing) -> Result<()> {
        let (totals, timing) = match &mut self.open {
            Some(Event::Launch(Launch { time: Time::Totals(totals), timing, .. }))
            | Some(Event::Transfer(Transfer { time: Time::Totals(totals), timing, .. })) => {
                (totals, timing)
            }
            _ => return Ok(()),
        };
        let ns = |name| number(values.split(' ').find_map(|pair| pair.strip_prefix(name))?, 3);
        let total_ns = ns("total=").context("the total time is not a number")?;
        if totals.total_ns.is_none_or(|ns| ns == 0) {
            *totals = Totals {
                total_ns: Some(total_ns),
                min_ns: ns("min="),
                max_ns: ns("max="),
                ..*totals
            };
            *timing = clock;
        }
        Ok(())
    }

    fn finish(&mut self, capture: &mut Capture) {
        if let Some(event) = self.open.take() {
            capture.observe_and_push(event);
        }
    }
}

fn number(text: &str, tens: i32) -> Option<u64> {
    Spelling::parse(text)?.number(false).scaled(Scale::tens(tens)).rounded()
}

/// `[32x4094]  block: [32x4]`. A size that varied is a range, `[1-864]`, and stays unknown.
fn geometry(text: &str) -> Geometry {
    let mut lists = text.split(['[', ']']).skip(1).step_by(2).map(|list| {
        let sides: Vec<u32> =
            list.split('x').map(|side| side.parse().ok()).collect::<Option<_>>()?;
        Some([0, 1, 2].map(|axis| sides.get(axis).copied().unwrap_or(1)))
    });
    let mut geometry = Geometry::from_dimensions(lists.next().flatten(), lists.next().flatten());
    if let Some([vector, workers, 1]) = geometry.block {
        (geometry.size.vector, geometry.size.workers) = (Some(vector), Some(workers));
    }
    geometry
}
