//! The charts of the HTML page.

use super::time::directions;
use crate::analysis::compare::{Comparison, Measure, Member, Overview, Row};
use crate::render::chart::{
    Axis, Bar, BarGroup, Bars, Distribution, DistributionGroup, Distributions, Waterfall,
};
use crate::render::{Document, told_apart};
use crate::units::Unit;

/// A chart of all kernels shows this many, and this many get a chart of their own.
const MOST_KERNELS: usize = 20;
const DETAILED_KERNELS: usize = 6;
/// The page's filter can bring further kernels into a chart, up to so many bars in all.
const CHARTABLE_BARS: usize = 200;
const LONGEST_TITLE: usize = 64;

fn labels(variants: &[Overview]) -> Vec<String> {
    variants.iter().map(|variant| variant.label.clone()).collect()
}

/// The rows with a partner that take the most time.
fn heaviest(comparison: &Comparison, count: usize) -> Vec<&Row> {
    let mut rows: Vec<_> =
        comparison.kernels.iter().filter(|row| row.basis.matched_by.is_some()).collect();
    rows.sort_by_key(|row| {
        std::cmp::Reverse(row.members.values().map(|member| member.total_ns).max())
    });
    rows.truncate(count);
    rows
}

fn chartable(comparison: &Comparison) -> Vec<&Row> {
    heaviest(comparison, MOST_KERNELS.max(CHARTABLE_BARS / comparison.variants.len()))
}

fn bar(value: Option<f64>) -> Option<Bar> {
    Some(Bar { value: value?, interval: None })
}

/// Draws the groups in which there is something to compare, if there are any.
fn draw(document: &mut Document, chart: Bars, groups: impl Iterator<Item = BarGroup>) {
    let needed = if chart.baseline.is_some() { 1 } else { 2 };
    let groups: Vec<_> =
        groups.filter(|group| group.bars.iter().flatten().count() >= needed).collect();
    if !groups.is_empty() {
        document.chart(Bars { groups, ..chart });
    }
}

/// For bars that grow from the baseline's 1.
fn relative(title: String, comparison: &Comparison) -> Bars {
    Bars {
        title,
        axis: Axis::log(format!("relative to {}", comparison.baseline), Unit::Ratio),
        baseline: Some((comparison.baseline.clone(), 1.0)),
        series: labels(&comparison.variants[1..]),
        ..Bars::default()
    }
}

pub fn waterfalls(document: &mut Document, comparison: &Comparison) {
    for (label, gap) in comparison.gaps.iter().filter(|(_, gap)| gap.breakdown.parts().count() > 0)
    {
        let Some((basis, start_ns)) = gap.basis.zip(gap.sides[0].total_ns()) else { continue };
        let steps = gap.breakdown.parts().filter(|&(_, ns)| ns != 0);
        document.chart(Waterfall {
            title: format!("From {} to {label}: {}", comparison.baseline, basis.label()),
            unit: Unit::Duration,
            start: (comparison.baseline.clone(), start_ns as f64),
            steps: steps.map(|(activity, ns)| (activity.label().into(), ns as f64)).collect(),
            end: label.clone(),
        });
    }
}

pub fn kernel_times(page: &mut Document, comparison: &Comparison) {
    if comparison.kernels.iter().any(|row| row.basis.matched_by.is_some()) {
        page.heading("Kernels at a glance");
    }
    let groups = chartable(comparison).into_iter().map(|row| {
        let ratio = |variant: &Overview| {
            let ratio = row.members.get(&variant.label)?.ratio;
            Some(Bar { value: ratio.ratio?, interval: ratio.interval })
        };
        BarGroup {
            label: row.label.clone(),
            bars: comparison.variants[1..].iter().map(ratio).collect(),
        }
    });
    let chart = relative("Kernel time".into(), comparison);
    draw(page, Bars { kernels_shown: Some(MOST_KERNELS), ..chart }, groups);
}

/// Every figure that the variants share, so that the one which moves with the time stands out.
pub fn metrics(page: &mut Document, comparison: &Comparison) {
    page.heading("Key metrics");
    let quotient = |own: Option<f64>, baseline: Option<f64>| {
        bar(Some(own? / baseline?).filter(|ratio| ratio.is_normal()))
    };
    let others = &comparison.variants[1..];
    let whole = |label: &str, value: fn(&Overview) -> Option<u64>| {
        let value = |variant: &Overview| Some(value(variant)? as f64 / variant.side_by_side as f64);
        let bars = others.iter().map(|own| quotient(value(own), value(&comparison.variants[0])));
        BarGroup { label: label.into(), bars: bars.collect() }
    };
    let groups = [
        whole("wall time", |of| of.totals.wall_ns?.checked_mul(of.side_by_side)),
        whole("kernel time", |of| of.totals.kernel_ns),
        whole("launches", |of| of.totals.launches),
        whole("transfer time", |of| of.totals.transfer_ns),
        whole("copies", |of| of.copies.count),
        whole("bytes copied", |of| of.copies.bytes),
        whole("allocations", |of| of.allocations),
    ];
    draw(page, relative("Whole run".into(), comparison), groups.into_iter());

    let rows = heaviest(comparison, DETAILED_KERNELS);
    let titles = told_apart(&Vec::from_iter(rows.iter().map(|row| &row.label)), LONGEST_TITLE);
    for (row, title) in rows.into_iter().zip(titles) {
        let Some(baseline) = row.members.get(&comparison.baseline) else { continue };
        let group = |label: String, value: &dyn Fn(&Member) -> Option<f64>| {
            let own = others.iter().map(|variant| row.members.get(&variant.label).and_then(value));
            BarGroup { label, bars: own.map(|own| quotient(own, value(baseline))).collect() }
        };
        let times = [
            group("time".into(), &|of| of.per_rank_ns.map(|ns| ns as f64)),
            group("launches".into(), &|of| Some(of.launches? as f64 / of.ranks as f64)),
        ];
        let measures = baseline
            .measures
            .keys()
            .map(|measure| group(measure.label(), &|of| of.measures.get(measure).copied()));
        let differs = |group: &BarGroup| {
            group.bars.iter().flatten().any(|bar| (bar.value - 1.0).abs() >= 0.005)
        };
        let groups: Vec<_> = times.into_iter().chain(measures).filter(differs).collect();
        // Time alone is in the chart of all kernels.
        if groups.len() > 1 {
            let chart = Bars { kernel: Some(row.label.clone()), ..relative(title, comparison) };
            draw(page, chart, groups.into_iter());
        }
    }
}

pub fn geometry(document: &mut Document, comparison: &Comparison) {
    let groups = chartable(comparison).into_iter().map(|row| {
        let threads = |variant: &Overview| {
            let measures = &row.members.get(&variant.label)?.measures;
            let workers = measures.get(&Measure::Workers).unwrap_or(&1.0);
            bar(Some(measures.get(&Measure::Gangs)? * workers * measures.get(&Measure::Vector)?))
        };
        BarGroup {
            label: row.label.clone(),
            bars: comparison.variants.iter().map(threads).collect(),
        }
    });
    let axis = Axis::log("gangs × workers × vector", Unit::Count);
    let series = labels(&comparison.variants);
    draw(
        document,
        Bars {
            title: "Threads in a launch".into(),
            axis,
            series,
            kernels_shown: Some(MOST_KERNELS),
            ..Bars::default()
        },
        groups,
    );
}

pub fn transfers(document: &mut Document, comparison: &Comparison) {
    let groups = (0..3).map(|direction| {
        let moved = |variant| directions(variant)[direction].1.bytes.filter(|&bytes| bytes > 0);
        BarGroup {
            label: directions(&comparison.variants[0])[direction].0.into(),
            bars: comparison
                .variants
                .iter()
                .map(|of| bar(moved(of).map(|bytes| bytes as f64 / of.side_by_side as f64)))
                .collect(),
        }
    });
    let (axis, series) = (Axis::linear("bytes", Unit::Bytes), labels(&comparison.variants));
    draw(document, Bars { title: "Data copied".into(), axis, series, ..Bars::default() }, groups);
}

pub fn distributions(page: &mut Document, comparison: &Comparison) {
    let groups = chartable(comparison).into_iter().map(|row| {
        let distribution = |variant: &Overview| {
            let member = row.members.get(&variant.label)?;
            let buckets = member.durations.histogram().iter();
            let counts: Vec<_> =
                buckets.map(|bucket| (bucket.mean_ns() as f64, bucket.count)).collect();
            let median = member.median_ns.map(|ns| ns as f64);
            (!counts.is_empty()).then_some(Distribution { counts, median })
        };
        DistributionGroup {
            label: row.label.clone(),
            distributions: comparison.variants.iter().map(distribution).collect(),
        }
    });
    let groups: Vec<_> =
        groups.filter(|group| group.distributions.iter().any(Option::is_some)).collect();
    if !groups.is_empty() {
        page.heading("Launch times").chart(Distributions {
            title: "Time of one launch".into(),
            axis: Axis::log("time", Unit::Duration),
            series: labels(&comparison.variants),
            groups,
            kernels_shown: MOST_KERNELS,
        });
    }
}
