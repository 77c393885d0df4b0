//! Values as people read them. A number has three significant digits and a unit.

pub const UNKNOWN: &str = "–";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Unit {
    #[default]
    Number,
    Count,
    /// Nanoseconds.
    Duration,
    Bytes,
    /// From 0 to 1.
    Share,
    Ratio,
    BytesPerSecond,
    Flops,
    FlopsPerSecond,
}

impl Unit {
    pub fn format(self, value: f64) -> String {
        const DECIMAL: [&str; 7] = ["", "k", "M", "G", "T", "P", "E"];
        if !value.is_finite() {
            return UNKNOWN.into();
        }
        match self {
            Self::Number => significant(value),
            Self::Count => grouped(value),
            Self::Duration => scaled(value, 1e3, &["n", "µ", "m", ""], "s"),
            Self::Bytes => scaled(value, 1024.0, &["", "Ki", "Mi", "Gi", "Ti", "Pi"], "B"),
            Self::Share => percentage(value),
            Self::Ratio => format!("{}×", significant(value)),
            Self::BytesPerSecond => scaled(value, 1e3, &DECIMAL, "B/s"),
            Self::Flops => scaled(value, 1e3, &DECIMAL, "FLOP"),
            Self::FlopsPerSecond => scaled(value, 1e3, &DECIMAL, "FLOP/s"),
        }
    }

    /// With a sign in front of anything but zero.
    pub fn format_change(self, value: f64) -> String {
        let sign = if value > 0.0 { "+" } else { "" };
        format!("{sign}{}", self.format(value))
    }
}

/// `41.2 ms`
pub fn duration(ns: u64) -> String {
    Unit::Duration.format(ns as f64)
}

/// `1.50 MiB`
pub fn bytes(bytes: u64) -> String {
    Unit::Bytes.format(bytes as f64)
}

/// `71%`
pub fn share(share: f64) -> String {
    Unit::Share.format(share)
}

/// `2.31×`
pub fn ratio(ratio: f64) -> String {
    Unit::Ratio.format(ratio)
}

/// `2.31× (2.25–2.40)`
pub fn ratio_within(value: f64, [low, high]: [f64; 2]) -> String {
    format!("{} ({}–{})", ratio(value), significant(low), significant(high))
}

/// `1,048,576`
pub fn count(count: u64) -> String {
    grouped(count as f64)
}

/// `1 launch`, `2,000 launches`
pub fn counted(number: u64, one: &str, many: &str) -> String {
    format!("{} {}", count(number), if number == 1 { one } else { many })
}

/// What JSON calls an enum's variant: `host_to_device`.
pub fn word(value: impl serde::Serialize) -> Option<String> {
    Some(serde_json::to_value(value).ok()?.as_str()?.into())
}

fn scaled(mut value: f64, step: f64, prefixes: &[&str], symbol: &str) -> String {
    let mut index = 0;
    while value.abs().round() >= step && index + 1 < prefixes.len() {
        value /= step;
        index += 1;
    }
    let whole = index == 0 && value.fract() == 0.0;
    let number = if whole { grouped(value) } else { significant(value) };
    format!("{number} {}{symbol}", prefixes[index])
}

fn significant(value: f64) -> String {
    // Rounding first keeps 9.996 from becoming "10.00".
    let size: f64 = format!("{:.2e}", value.abs()).parse().unwrap_or(value);
    if size == 0.0 || size >= 100.0 {
        grouped(value)
    } else if size < 1e-4 {
        format!("{value:.2e}")
    } else {
        format!("{value:.*}", (2.0 - size.log10().floor()) as usize)
    }
}

/// Never rounds a part to nothing or to the whole.
fn percentage(share: f64) -> String {
    let percent = share * 100.0;
    match percent {
        0.0 => "0%".into(),
        0.0..0.05 => "<0.1%".into(),
        99.95..100.0 => ">99.9%".into(),
        -9.95..9.95 | 99.5..100.0 => format!("{percent:.1}%"),
        _ => format!("{}%", grouped(percent)),
    }
}

fn grouped(value: f64) -> String {
    let digits = format!("{:.0}", value.abs().round());
    let mut text = String::from(if value.round() < 0.0 { "-" } else { "" });
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `0, 4–6`, cut short if there are many.
pub fn number_ranges(ranges: &[[u64; 2]]) -> String {
    const SHOWN: usize = 8;
    let range = |&[first, last]: &[u64; 2]| match first == last {
        true => first.to_string(),
        false => format!("{first}–{last}"),
    };
    let rest = (ranges.len() > SHOWN).then(|| "…".to_owned());
    ranges.iter().take(SHOWN).map(range).chain(rest).collect::<Vec<_>>().join(", ")
}

/// A clause as a sentence. One that starts with a name keeps its spelling.
pub fn sentence(clause: &str) -> String {
    let is_word = clause
        .split(' ')
        .next()
        .is_some_and(|first| first.bytes().all(|it| it.is_ascii_lowercase()));
    match clause.split_at_checked(1).filter(|_| is_word) {
        Some((first, rest)) => format!("{}{rest}.", first.to_uppercase()),
        None => format!("{clause}."),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_keep_three_digits_across_unit_boundaries() {
        let shown = [0, 999, 1_000, 9_996, 999_600, 41_230_000, 7_200_000_000_000].map(duration);
        assert_eq!(
            shown,
            ["0 ns", "999 ns", "1.00 µs", "10.0 µs", "1.00 ms", "41.2 ms", "7,200 s"]
        );
    }

    #[test]
    fn sizes_are_binary_and_rates_decimal() {
        assert_eq!([512, 1 << 20, 3 << 29].map(bytes), ["512 B", "1.00 MiB", "1.50 GiB"]);
        assert_eq!(Unit::BytesPerSecond.format(1.555e12), "1.55 TB/s");
    }

    #[test]
    fn a_part_is_never_shown_as_nothing_or_everything() {
        let shown = [0.0, 1e-6, 0.043, 0.712, 0.997, 0.99999, 1.0].map(share);
        assert_eq!(shown, ["0%", "<0.1%", "4.3%", "71%", "99.7%", ">99.9%", "100%"]);
    }

    #[test]
    fn changes_carry_their_sign_and_non_numbers_are_unknown() {
        assert_eq!(Unit::Duration.format_change(1500.0), "+1.50 µs");
        assert_eq!(Unit::Duration.format_change(-1500.0), "-1.50 µs");
        assert_eq!(ratio(f64::INFINITY), UNKNOWN);
    }
}
