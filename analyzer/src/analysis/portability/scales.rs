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
        let own = counted(unit);
        let (steps, base) =
            prefixed(&own).filter(|(_, rest)| is_base(&own, rest)).unwrap_or((0, &own));
        let factor = f64::powi(if base == "ib" { 1024.0 } else { 1000.0 }, steps);
        Scale { base: if matches!(base, "ib" | "byte") { "b" } else { base }.into(), factor }
    };
    units.iter().map(|unit| (unit.as_str(), scale(unit))).collect()
}

pub fn seconds(unit: &str) -> Option<f64> {
    match unit.to_lowercase().as_str() {
        "min" | "mins" | "minute" | "minutes" => Some(60.0),
        "h" | "hr" | "hrs" | "hour" | "hours" => Some(3600.0),
        _ => units::nanoseconds(unit).map(|scale| 10f64.powi(scale.tens - 9)),
    }
}

/// `gflop` for `GFLOP/s`, `GFLOPS` and `GFlops/sec`.
fn counted(unit: &str) -> String {
    let unit = unit.to_lowercase();
    let rates = ["/s", "/sec", "/second", " per second"];
    let counted = rates.iter().find_map(|rate| unit.strip_suffix(rate)).unwrap_or(&unit);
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
