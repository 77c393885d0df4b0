//! Maps values to pixels and picks round ticks.

use crate::render::chart::Axis;
use crate::units::Unit;

const WANTED_STEPS: f64 = 7.0;

#[derive(Debug, Clone, Copy)]
pub struct Scale {
    domain: [f64; 2],
    pub pixels: [f64; 2],
    log: bool,
    unit: Unit,
}

impl Scale {
    /// Covers `values` with `margin`, a share of their spread, to spare. `None` if none can be shown.
    pub fn fit(
        axis: &Axis,
        values: impl IntoIterator<Item = f64>,
        margin: f64,
        pixels: [f64; 2],
    ) -> Option<Self> {
        let mut scale = Self { domain: [0.0; 2], pixels, log: axis.log, unit: axis.unit };
        let mut values = values.into_iter().filter(|&value| scale.shows(value));
        let first = values.next()?;
        let [least, most] =
            values.fold([first; 2], |[low, high], value| [low.min(value), high.max(value)]);
        let [low, high] = [least, most].map(|value| scale.warp(value));
        let spare = match high - low {
            0.0 if axis.log => 0.3,
            0.0 if high == 0.0 => 1.0,
            0.0 => high.abs() / 2.0,
            spread => spread * margin,
        };
        let [low, high] = [low - spare, high + spare].map(|value| scale.unwarp(value));
        let fitted = [if least >= 0.0 { low.max(0.0) } else { low }, high];
        let usable = |&[low, high]: &[f64; 2]| low < high && scale.shows(low) && scale.shows(high);
        scale.domain = axis.range.filter(usable).unwrap_or(fitted);
        Some(scale)
    }

    pub fn shows(&self, value: f64) -> bool {
        value.is_finite() && (!self.log || value > 0.0)
    }

    /// A value outside the domain lands on its edge.
    pub fn at(&self, value: f64) -> f64 {
        let value = value.max(self.domain[0]).min(self.domain[1]);
        let [low, high] = self.domain.map(|end| self.warp(end));
        let [first, last] = self.pixels;
        first + (self.warp(value) - low) / (high - low) * (last - first)
    }

    fn warp(&self, value: f64) -> f64 {
        if self.log { value.log10() } else { value }
    }

    fn unwarp(&self, value: f64) -> f64 {
        if self.log { 10f64.powf(value) } else { value }
    }

    /// Each tick's pixel and label.
    pub fn ticks(&self) -> Vec<(f64, String)> {
        let [low, high] = self.domain;
        let values =
            if self.log && high / low > 4.0 { self.log_ticks() } else { self.even_ticks() };
        let inside =
            |value: &f64| (low - low.abs() * 1e-9..=high + high.abs() * 1e-9).contains(value);
        let labelled = |value| (self.at(value), without_trailing_zeros(&self.unit.format(value)));
        let mut ticks: Vec<_> = values.into_iter().filter(inside).map(labelled).collect();
        ticks.dedup_by(|next, kept| next.1 == kept.1);
        ticks
    }

    fn even_ticks(&self) -> Vec<f64> {
        let [low, high] = self.domain;
        // Labels have three digits, so a finer step would print rounded and wrong.
        let finest = if self.unit == Unit::Count { 1.0 } else { high.abs().max(low.abs()) / 100.0 };
        let rough = ((high - low) / WANTED_STEPS).max(finest);
        let step = if self.unit == Unit::Bytes {
            rough.log2().ceil().exp2()
        } else {
            let decade = 10f64.powf(rough.log10().floor());
            let steps = [1.0, 2.0, 5.0].map(|factor| factor * decade);
            steps.into_iter().find(|&step| step >= rough).unwrap_or(10.0 * decade)
        };
        let first = (low / step).floor();
        (0..=WANTED_STEPS as u32 + 1).map(|index| (first + f64::from(index)) * step).collect()
    }

    fn log_ticks(&self) -> Vec<f64> {
        let base: f64 = if self.unit == Unit::Bytes { 2.0 } else { 10.0 };
        let [low, high] = self.domain.map(|end| end.log(base));
        let factors: &[f64] = match high - low {
            _ if base == 2.0 => &[1.0],
            ..1.3 => &[1.0, 2.0, 3.0, 5.0, 7.0],
            ..3.0 => &[1.0, 2.0, 5.0],
            _ => &[1.0],
        };
        let stride = ((high - low) / 9.0).ceil().max(1.0) as i32;
        let powers = (low.floor() as i32..=high.ceil() as i32).filter(|power| power % stride == 0);
        powers
            .flat_map(|power| factors.iter().map(move |factor| factor * base.powi(power)))
            .collect()
    }
}

fn without_trailing_zeros(label: &str) -> String {
    let is_suffix = |character: char| !"0123456789.,-".contains(character);
    let (number, suffix) = label.split_at(label.find(is_suffix).unwrap_or(label.len()));
    if number == "0" && suffix.starts_with(' ') {
        return number.into();
    }
    if !number.contains('.') {
        return label.into();
    }
    format!("{}{suffix}", number.trim_end_matches('0').trim_end_matches('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: Axis, values: [f64; 2]) -> Vec<String> {
        let scale = Scale::fit(&axis, values, 0.0, [0.0, 100.0]).unwrap();
        scale.ticks().into_iter().map(|(_, label)| label).collect()
    }

    #[test]
    fn ticks_are_round_in_their_unit() {
        let time = labels(Axis::linear("", Unit::Duration), [0.0, 1.6e6]);
        assert_eq!(time, ["0", "500 µs", "1 ms", "1.5 ms"]);
        let size = labels(Axis::linear("", Unit::Bytes), [0.0, 2e6]);
        assert_eq!(size, ["0", "512 KiB", "1 MiB", "1.5 MiB"]);
        assert_eq!(
            labels(Axis::log("", Unit::Ratio), [0.4, 12.0]),
            ["0.5×", "1×", "2×", "5×", "10×"]
        );
        assert_eq!(labels(Axis::linear("", Unit::Count), [0.0, 2.0]), ["0", "1", "2"]);
    }

    #[test]
    fn a_log_axis_ignores_what_it_cannot_show() {
        let axis = Axis::log("", Unit::Number);
        assert!(Scale::fit(&axis, [0.0, -1.0, f64::NAN], 0.0, [0.0, 100.0]).is_none());
        let single = Scale::fit(&axis, [0.0, 5.0], 0.0, [0.0, 100.0]).unwrap();
        assert_eq!(single.at(5.0).round(), 50.0);
    }
}
