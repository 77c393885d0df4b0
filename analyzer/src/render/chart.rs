//! The data of each kind of chart. A series has the same colour wherever it has the same label.

use super::Topic;
use crate::units::Unit;

#[derive(Debug, Clone)]
pub enum Chart {
    Bars(Bars),
    Waterfall(Waterfall),
    Distributions(Distributions),
    Plot(Plot),
    HeatMap(HeatMap),
    Timeline(Timeline),
    Flame(Flame),
}

macro_rules! charts {
    ($($kind:ident),*) => {$(
        impl From<$kind> for Chart {
            fn from(chart: $kind) -> Self {
                Self::$kind(chart)
            }
        }
    )*};
}
charts!(Bars, Waterfall, Distributions, Plot, HeatMap, Timeline, Flame);

#[derive(Debug, Clone, Default)]
pub struct Axis {
    pub label: String,
    pub unit: Unit,
    /// Values that are not positive are left out.
    pub log: bool,
    /// Fitted to the data when `None`.
    pub range: Option<[f64; 2]>,
    /// Names for the positions 0, 1, 2… in place of numbers. Only the x axis of a plot has them.
    pub categories: Vec<String>,
}

impl Axis {
    pub fn linear(label: impl Into<String>, unit: Unit) -> Self {
        Self { label: label.into(), unit, ..Self::default() }
    }

    pub fn log(label: impl Into<String>, unit: Unit) -> Self {
        Self { log: true, ..Self::linear(label, unit) }
    }
}

/// Horizontal bars: a group for each kernel or metric, and in it a bar for each series.
#[derive(Debug, Clone, Default)]
pub struct Bars {
    pub title: String,
    pub axis: Axis,
    /// The labelled line that bars grow from, such as ratio 1. Without one they grow from 0.
    pub baseline: Option<(String, f64)>,
    pub series: Vec<String>,
    pub groups: Vec<BarGroup>,
    /// The groups are kernels, and the page shows the first so many that pass its filter.
    pub kernels_shown: Option<usize>,
    /// The whole chart is about this one.
    pub kernel: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub struct BarGroup {
    pub label: String,
    /// One for each series; `None` where the value is unknown.
    pub bars: Vec<Option<Bar>>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Bar {
    pub value: f64,
    pub interval: Option<[f64; 2]>,
}

/// How one total becomes another, step by step.
#[derive(Debug, Clone, Default)]
pub struct Waterfall {
    pub title: String,
    pub unit: Unit,
    pub start: (String, f64),
    pub steps: Vec<(String, f64)>,
    /// Names the sum of the start and the steps.
    pub end: String,
}

/// Histograms on one axis: a group for each kernel, and in it a shape for each series.
#[derive(Debug, Clone, Default)]
pub struct Distributions {
    pub title: String,
    pub axis: Axis,
    pub series: Vec<String>,
    pub groups: Vec<DistributionGroup>,
    /// The page shows the first so many groups that pass its filter.
    pub kernels_shown: usize,
}

#[derive(Debug, Clone, Default)]
pub struct DistributionGroup {
    pub label: String,
    /// One for each series; `None` where single values are unknown.
    pub distributions: Vec<Option<Distribution>>,
}

#[derive(Debug, Clone, Default)]
pub struct Distribution {
    /// A value and how often it occurred. Any number, in any order: they are binned again.
    pub counts: Vec<(f64, u64)>,
    pub median: Option<f64>,
}

/// Lines and points on two axes.
#[derive(Debug, Clone, Default)]
pub struct Plot {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
}

#[derive(Debug, Clone, Default)]
pub struct Series {
    pub label: String,
    pub style: Style,
    pub points: Vec<Point>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Style {
    #[default]
    Points,
    /// A line through marked points.
    Line,
    /// A line without marks, not in the legend: give it the label of the series it goes with.
    Dashed,
    /// A grey line that is labelled in place, such as a roofline's ceiling.
    Guide,
}

#[derive(Debug, Clone, Default)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    /// Written beside the point where there is room, and always in its tooltip.
    pub label: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub struct HeatMap {
    pub title: String,
    pub unit: Unit,
    /// The values of the palest and the darkest colour; fitted to the data when `None`.
    pub range: Option<[f64; 2]>,
    pub rows: Vec<String>,
    pub columns: Vec<String>,
    /// By row, then by column.
    pub values: Vec<Vec<Option<f64>>>,
}

/// Each stack has its outermost name first, and its own time.
#[derive(Debug, Clone, Default)]
pub struct Flame {
    pub title: String,
    pub stacks: Vec<(Vec<String>, u64)>,
    /// With it, a frame's colour says how its time has changed.
    pub baseline: Option<Vec<(Vec<String>, u64)>>,
    /// Names with this ending get a colour of their own.
    pub marked: &'static str,
}

#[derive(Debug, Clone, Default)]
pub struct Timeline {
    pub title: String,
    /// Tells it from the page's other timelines; empty if there are none.
    pub label: String,
    /// Slices lie between 0 and this.
    pub duration_ns: u64,
    /// The first or the slowest instance of an operation may be merged, or in a process not drawn.
    pub lacks_extremes: bool,
    pub operations: Vec<Operation>,
    pub lanes: Vec<Lane>,
}

/// What slices stand for.
#[derive(Debug, Clone)]
pub struct Operation {
    pub name: String,
    pub topic: Topic,
    pub activity: Activity,
}

#[derive(Debug, Clone, Default)]
pub struct Lane {
    pub label: String,
    /// A merged slice may hold other operations besides the one that it names.
    pub is_mixed: bool,
    /// By start.
    pub slices: Vec<Slice>,
}

/// One event, or several neighbours merged to bound the size of the page.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Slice {
    pub start_ns: u64,
    pub end_ns: u64,
    /// The summed time of its events, which exceeds its length if they overlap.
    pub total_ns: u64,
    pub count: u64,
    /// An index into the timeline's operations.
    pub operation: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Activity {
    Kernel,
    ToDevice,
    ToHost,
    OtherTransfer,
    Allocation,
    Call,
    Region,
    Mpi,
}
