//! The units of a table of results. Whether `M` is a prefix may show only beside the other units:
//! it is in `Mcells/s` and `Gcells/s`, and is not in `msgs/s`.

use std::collections::{BTreeMap, BTreeSet};

use crate::import::table::units;

const PREFIXES: &str = "kmgtpe";
const KNOWN: [&str; 5] = ["b", "byte", "ib", "flop", "op"];

#[derive(Debug, PartialEq)]
pub struct Scale {
    /// What it counts, spelled one way. Time is `s`.
    pub base: String,
    pub factor: f64,
}

pub fn of_table(units: &BTreeSet<String>) -> BTreeMap<&str, Scale> {
    let names: BTreeSet<_> = units.iter().map(|unit| counted(unit)).collect();
    let is_base = |own: &str, rest: &str| {
        let mut siblings = PREFIXES.chars().map(|prefix| format!("{prefix}{rest}"));
        KNOWN.contains(&rest)
            || !rest.is_empty() && names.contains(rest)
            || siblings.any(|sibling| sibling != own && names.contains(&sibling))
    };
    let scale = |unit: &str| {
        if let Some(factor) = seconds(unit) {
            return Scale { base: "s".into(), factor };
        }
        if let Some((factor, each)) = time_for_each(unit) {
            return Scale { base: format!("s/{}", counted(each)), factor };
        }
        let (own, period) = (counted(unit), rate(unit).map_or(1.0, |(_, period)| period));
        // Simulated time, as in `ns/day`.
        if let Some(simulated) = rate(unit).and_then(|(amount, _)| seconds(amount)) {
            return Scale { base: "s/s".into(), factor: simulated / period };
        }
        let (steps, base) =
            prefixed(&own).filter(|(_, rest)| is_base(&own, rest)).unwrap_or((0, &own));
        let factor = f64::powi(if base == "ib" { 1024.0 } else { 1000.0 }, steps) / period;
        Scale { base: if matches!(base, "ib" | "byte") { "b" } else { base }.into(), factor }
    };
    units.iter().map(|unit| (unit.as_str(), scale(unit))).collect()
}

pub fn seconds(unit: &str) -> Option<f64> {
    match unit.to_lowercase().as_str() {
        "min" | "mins" | "minute" | "minutes" => Some(60.0),
        "h" | "hr" | "hrs" | "hour" | "hours" => Some(3600.0),
        "day" | "days" => Some(86_400.0),
        "secs" => Some(1.0),
        _ => units::nanoseconds(unit).map(|scale| 10f64.powi(scale.tens - 9)),
    }
}

fn fraction(unit: &str) -> Option<(&str, &str)> {
    let (above, below) = unit.rsplit_once('/').or(unit.rsplit_once(" per "))?;
    Some((above.trim(), below.trim()))
}

/// What `it/min` counts, and in how many seconds.
pub fn rate(unit: &str) -> Option<(&str, f64)> {
    fraction(unit).and_then(|(amount, period)| Some((amount, seconds(period)?)))
}

/// The seconds of `ms/step`, and what they are for.
pub fn time_for_each(unit: &str) -> Option<(f64, &str)> {
    let (time, each) = fraction(unit).filter(|_| rate(unit).is_none())?;
    Some((seconds(time)?, each))
}

/// `gflop` for `GFLOP/s`, `GFLOPS` and `GFlops/sec`.
fn counted(unit: &str) -> String {
    let unit = unit.to_lowercase();
    let counted = rate(&unit).map_or(&*unit, |(amount, _)| amount);
    counted.strip_suffix('s').unwrap_or(counted).into()
}

/// The powers of a thousand that its first letter would stand for, and the rest.
fn prefixed(counted: &str) -> Option<(i32, &str)> {
    let steps = PREFIXES.find(counted.chars().next()?)?;
    Some((steps as i32 + 1, &counted[1..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_units_of_one_kind_differ_by_their_factor() {
        let pairs = [
            ("PFLOP/s", "TFLOPS", 1e3),
            ("GiB/s", "MBytes/sec", 1073.741824),
            ("Gcells/s", "Mcells/s", 1e3),
            ("ktokens/s", "tokens/s", 1e3),
            ("kmsgs/s", "msgs/s", 1e3),
            ("h", "minutes", 60.0),
            ("min", "ms", 6e4),
            ("s/step", "ms/step", 1e3),
            ("it/s", "it/min", 60.0),
            ("us/day", "ns/day", 1e3),
        ];
        for (large, small, ratio) in pairs {
            let units = [large, small].map(String::from).into();
            let scales = of_table(&units);
            let (one, other) = (&scales[large], &scales[small]);
            assert_eq!(one.base, other.base, "{large}");
            assert!((one.factor / other.factor / ratio - 1.0).abs() < 1e-12, "{large}");
        }
    }

    #[test]
    fn a_first_letter_alone_is_no_prefix() {
        let units = ["tokens/s".into()].into();
        assert_eq!(of_table(&units)["tokens/s"], Scale { base: "token".into(), factor: 1.0 });
    }
}
