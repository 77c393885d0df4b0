//! Compares what two runs print. A host that reads stale data may show it nowhere else.

use std::collections::{BTreeMap, BTreeSet};

/// Lines with these vary with the speed.
const TIMING_WORDS: [&str; 16] = [
    "time", "times", "timing", "runtime", "elapsed", "wall", "clock", "took", "s", "ms", "us",
    "sec", "secs", "seconds", "rate", "speed",
];

/// A number, and a unit of its last digit.
type Figure = (f64, f64);

/// By a line's words, the numbers of each such line. They are sorted, since ranks print in any order.
#[derive(Default)]
pub struct Printed(BTreeMap<String, Vec<Vec<Figure>>>);

impl Printed {
    pub fn parse(output: &[u8]) -> Self {
        let mut lines = BTreeMap::<String, Vec<_>>::new();
        for line in String::from_utf8_lossy(output).lines() {
            let (mut words, mut figures) = (Vec::new(), Vec::new());
            for word in line
                .split(|it: char| it.is_whitespace() || ",;:=()[]%/".contains(it))
                .filter(|it| !it.is_empty())
            {
                match figure(word) {
                    Some(figure) => figures.push(figure),
                    None => words.push(word),
                }
            }
            let is_timing =
                |word: &&str| TIMING_WORDS.iter().any(|it| it.eq_ignore_ascii_case(word));
            if !words.iter().any(is_timing) {
                lines.entry(words.join(" ")).or_default().push(figures);
            }
        }
        let order = |a: &Vec<Figure>, b: &Vec<Figure>| {
            a.iter()
                .zip(b)
                .map(|(a, b)| a.0.total_cmp(&b.0))
                .find(|it| it.is_ne())
                .unwrap_or(a.len().cmp(&b.len()))
        };
        lines.values_mut().for_each(|lines| lines.sort_by(order));
        Self(lines)
    }

    /// The words of our lines that `other` prints otherwise, or not at all if that `counts`.
    pub fn differences(&self, other: &Self, limit: f64, absence_counts: bool) -> BTreeSet<String> {
        let agree = |(a, b): (&Figure, &Figure)| {
            (a.0 - b.0).abs() <= (limit * a.0.abs()).max(1.5 * a.1.max(b.1))
                || a.0.to_bits() == b.0.to_bits()
        };
        let are_alike =
            |(a, b): (&Vec<_>, &Vec<_>)| a.len() == b.len() && a.iter().zip(b).all(agree);
        let differs = |(words, lines): &(&String, &Vec<_>)| match other.0.get(*words) {
            Some(theirs) => lines.len() != theirs.len() || !lines.iter().zip(theirs).all(are_alike),
            None => absence_counts,
        };
        self.0.iter().filter(differs).map(|(words, _)| words.clone()).collect()
    }
}

fn figure(word: &str) -> Option<Figure> {
    let word = word.trim_end_matches('.').to_ascii_lowercase().replace('d', "e");
    let (digits, exponent) =
        word.split_once('e').map_or((&*word, Ok(0)), |(digits, it)| (digits, it.parse::<i32>()));
    let decimals = digits.split_once('.').map(|(_, decimals)| decimals.len() as i32);
    Some((
        word.parse().ok()?,
        decimals.map_or(0.0, |it| 10f64.powi(exponent.unwrap_or(0).saturating_sub(it))),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_differ_beyond_their_last_digit_and_times_and_order_do_not_count() {
        let differences = |a: &str, b: &str| {
            Vec::from_iter(Printed::parse(a.as_bytes()).differences(
                &Printed::parse(b.as_bytes()),
                1e-9,
                true,
            ))
        };
        let reference = "rank 0: 1.25D+02\nrank 1: 7\ntook 3 s\nsum=0.50, OK";
        assert_eq!(
            differences(reference, "rank 1: 7\nrank 0: 1.26D+02\ntook 9 s\nsum=0.51, OK"),
            [""; 0]
        );
        assert_eq!(
            differences(reference, "rank 0: 1.25D+02\nrank 1: 8\nsum=0.50, BAD"),
            ["rank", "sum OK"]
        );
    }
}
