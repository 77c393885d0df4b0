//! One row for each set of partner kernels, with each variant's share of it.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use serde::Serialize;

use super::differences::differences;
use super::gap::{signed, unsound};
use super::member::Member;
use super::variant::Variant;
use crate::analysis::matching::{Group, MatchBasis};
use crate::stats::{Ratio, divide_risk};
use crate::summary::{distinct_names, saturating_sum, share, source_line};
use crate::trace::Location;

#[derive(Debug, Serialize)]
pub struct Row {
    pub name: String,
    /// `name`, made unlike that of any other row.
    #[serde(skip)]
    pub label: String,
    #[serde(flatten)]
    pub basis: MatchBasis,
    /// By label, in the order of the variants.
    pub members: IndexMap<String, Member, FxBuildHasher>,
    #[serde(skip)]
    pub group: Group,
}

impl Member {
    fn set_against(&mut self, baseline: &Self, risk: f64) {
        if let Some((times, baseline_times)) =
            self.times_ns.as_ref().zip(baseline.times_ns.as_ref())
        {
            self.ratio = Ratio::estimate(times, baseline_times, risk);
        }
        if self.warmup_ns.is_some() && baseline.warmup_ns.is_some() {
            self.steady_ratio = self
                .steady_ns()
                .zip(baseline.steady_ns())
                .and_then(|(own, other)| share(own, other));
        }
        if self.launches.and(baseline.launches).is_some() {
            self.differences = differences(baseline, self);
        }
    }
}

impl Row {
    /// A variant's time in this row and one rank, less the baseline's; a missing kernel takes none.
    pub fn lost_ns(&self, baseline: &str, label: &str) -> Option<i64> {
        let time = |label| {
            self.members.get(label).map_or(Some(0), |member| member.per_rank_ns.map(signed))
        };
        Some(time(label)? - time(baseline)?)
    }

    /// The baseline's member and a variant's, if both have one.
    pub fn pair(&self, baseline: &str, label: &str) -> Option<[&Member; 2]> {
        Some([self.members.get(baseline)?, self.members.get(label)?])
    }
}

/// The shares of two variants' kernel time that are in kernels with a partner in the other.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Matched {
    pub baseline: Option<f64>,
    pub variant: Option<f64>,
}

pub fn matched(rows: &[Row], baseline: &str, label: &str) -> Matched {
    let [own, other] = [baseline, label].map(|side| {
        let time = |row: &Row| row.members.get(side)?.total_ns;
        let paired = rows.iter().filter(|row| row.pair(baseline, label).is_some());
        share(saturating_sum(paired.filter_map(time)), saturating_sum(rows.iter().filter_map(time)))
    });
    Matched { baseline: own, variant: other }
}

/// `table` has the host functions that stand in for kernels, by group and variant.
pub fn rows(
    variants: &[Variant],
    groups: Vec<Group>,
    mut table: Vec<Vec<Option<Member>>>,
    risk: f64,
) -> Vec<Row> {
    for (members, group) in table.iter_mut().zip(&groups) {
        let take_turns = take_turns(variants, group);
        for (at, member) in members.iter_mut().enumerate().filter(|(_, member)| member.is_none()) {
            *member = Member::new(&variants[at], at, group, take_turns);
        }
    }
    for variant in 1..variants.len() {
        let mut pairs: Vec<_> = (table.iter_mut())
            .filter_map(|members| {
                let (baseline, others) = members.split_first_mut()?;
                Some((baseline.as_ref()?, others[variant - 1].as_mut()?))
            })
            .collect();
        let weight = |member: &Member| member.total_ns.unwrap_or(0) as f64;
        let weights: Vec<_> =
            pairs.iter().map(|(baseline, own)| weight(baseline) + weight(own)).collect();
        let is_sound = unsound([&variants[0], &variants[variant]]).is_none();
        for ((baseline, own), risk) in pairs.iter_mut().zip(divide_risk(risk, &weights)) {
            own.set_against(baseline, risk);
            if !is_sound {
                own.ratio = own.ratio.unjudged();
            }
        }
    }
    let mut rows: Vec<_> = table
        .into_iter()
        .zip(groups)
        .map(|(members, group)| row(variants, members, group))
        .collect();
    name_rows(&mut rows);
    rows.sort_by_cached_key(|row| {
        let lost = variants[1..].iter().filter(|variant| {
            row.members.get(&variant.label).or(row.members.get(&variants[0].label)).is_some()
        });
        std::cmp::Reverse(
            lost.filter_map(|variant| row.lost_ns(&variants[0].label, &variant.label)).max(),
        )
    });
    label_rows(&mut rows);
    rows
}

fn label_rows(rows: &mut [Row]) {
    let place = |it: &Member| {
        source_line(&Location { file: it.file.clone(), line: it.line, function: None })
    };
    let named = rows.iter().map(|row| (row.name.as_str(), row.members.values().find_map(place)));
    for (at, label) in distinct_names(&Vec::from_iter(named)).into_iter().enumerate() {
        rows[at].label = label;
    }
}

/// Whether the variants' launches agree better as sums than as those of their busiest kernel.
fn take_turns(variants: &[Variant], group: &Group) -> bool {
    let spread = |combine: fn(u64, u64) -> u64| {
        let counts = variants.iter().enumerate().filter_map(|(index, variant)| {
            let each = group.kernels_in(index).map(|at| variant.kernels[at].1.launches());
            Some(
                each.reduce(combine)? as f64 / saturating_sum(variant.ranks.iter().copied()) as f64,
            )
        });
        counts.clone().fold(0.0, f64::max) / counts.fold(f64::INFINITY, f64::min)
    };
    spread(u64::saturating_add) < spread(u64::max)
}

/// By the first member whose name says what it does. Lines differ between variants, so a row has
/// one only where its function has other rows too.
fn name_rows(rows: &mut [Row]) {
    let namer = |row: &Row| {
        let member = row.members.values().min_by_key(|member| member.is_anonymous());
        member.map(|member| (member.name.clone(), member.is_anonymous())).unwrap_or_default()
    };
    let names: Vec<_> = rows.iter().map(namer).collect();
    let mut uses = BTreeMap::<&str, usize>::new();
    names.iter().for_each(|(name, _)| *uses.entry(&name.function).or_default() += 1);
    for (row, (name, anonymous)) in rows.iter_mut().zip(&names) {
        let is_clear = !anonymous && !name.function.is_empty() && uses[name.function.as_str()] == 1;
        row.name = if is_clear { name.function.clone() } else { name.readable.clone() };
    }
    for shapes in [true, false] {
        name_by_operators(rows, shapes);
    }
}

/// A framework's users know its operators, and not the kernels behind them. A name that several
/// rows would get is not given.
fn name_by_operators(rows: &mut [Row], shapes: bool) {
    let elements = |operator: &&String| {
        let size =
            |shape: &str| shape.split('x').filter_map(|it| it.parse::<f64>().ok()).product::<f64>();
        operator.split(' ').map(size).sum::<f64>() as u64
    };
    let name = |row: &Row| {
        let operators = row.members.values().map(|it| &it.operators).find(|it| !it.is_empty())?;
        let names = BTreeSet::from_iter(operators.iter().filter_map(|it| it.split(' ').next()));
        let largest = operators.iter().max_by_key(elements)?.split_once(' ').filter(|_| shapes);
        let shape = largest.map(|(_, shapes)| format!(" ({shapes})")).unwrap_or_default();
        Some(Vec::from_iter(names).join(", ") + &shape)
    };
    let names = Vec::from_iter(rows.iter().map(name));
    let mut uses = BTreeMap::<&str, usize>::new();
    names.iter().flatten().for_each(|name| *uses.entry(name).or_default() += 1);
    for (row, name) in rows.iter_mut().zip(&names) {
        name.iter().filter(|name| uses[name.as_str()] == 1).for_each(|it| row.name.clone_from(it));
    }
}

fn row(variants: &[Variant], mut members: Vec<Option<Member>>, group: Group) -> Row {
    if let Some(baseline) = &mut members[0] {
        baseline.ratio = Ratio::of_itself(baseline.total_ns);
    }
    let labelled = variants.iter().zip(members);
    let mut members: IndexMap<_, Member, _> =
        labelled.filter_map(|(of, member)| Some((of.label.clone(), member?))).collect();
    let mut basis = group.basis(None);
    basis.matched_by =
        basis.matched_by.or_else(|| members.values().find_map(|it| it.basis.matched_by.clone()));
    for member in members.values_mut().filter(|it| it.basis.matched_by.is_none()) {
        member.basis.matched_by.clone_from(&basis.matched_by);
    }
    Row { name: String::new(), label: String::new(), basis, members, group }
}
