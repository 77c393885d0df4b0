//! What lies behind one part of a gap, in a clause or two.

use super::gap::signed;
use super::{Comparison, Difference, FunctionRow, Gap, NAME_WIDTH, Overview, Port, Row};
use crate::analysis::findings::{Finding, Kind};
use crate::names::shorten;
use crate::summary::{Activity, source_line};
use crate::units::{Unit, bytes, count, counted, duration, ratio};

/// A finding is quoted when its saving is at least this share of the part that it explains.
const TELLING_SHARE: f64 = 0.15;

/// A kernel is named as the cause if it accounts for this share of the time that kernels lose.
const DOMINANT_SHARE: f64 = 0.6;

/// The baseline and a variant, seen from the slower of the two.
pub struct SlowerAndFaster<'a> {
    comparison: &'a Comparison,
    gap: &'a Gap,
    pub slower: &'a Overview,
    faster: &'a Overview,
    baseline_is_slower: bool,
}

impl<'a> SlowerAndFaster<'a> {
    pub fn new(
        comparison: &'a Comparison,
        variant: &'a Overview,
        gap: &'a Gap,
        baseline_is_slower: bool,
    ) -> Self {
        let baseline = &comparison.variants[0];
        let (slower, faster) =
            if baseline_is_slower { (baseline, variant) } else { (variant, baseline) };
        Self { comparison, gap, slower, faster, baseline_is_slower }
    }

    /// The slower one's time less the faster one's.
    pub fn excess(&self) -> impl Iterator<Item = (Activity, i64)> {
        let sign = if self.baseline_is_slower { -1 } else { 1 };
        self.gap.breakdown.parts().map(move |(activity, ns)| (activity, sign * ns))
    }

    /// An excess with the sign that the tables give it, which is that of the variant less the baseline.
    pub fn as_gap(&self, excess_ns: i64) -> String {
        Unit::Duration
            .format_change(if self.baseline_is_slower { -excess_ns } else { excess_ns } as f64)
    }

    /// Without a full stop, and starting in lower case.
    pub fn about(&self, activity: Activity) -> String {
        if let Some(clause) = self.about_host(activity) {
            return clause;
        }
        let kinds: &[Kind] = match activity {
            Activity::Kernels => return self.about_kernels(),
            Activity::Transfers => &[
                Kind::DuplicateTransfer,
                Kind::RoundTripTransfer,
                Kind::SmallTransfers,
                Kind::StagedHalo,
            ],
            Activity::Allocations => &[Kind::RepeatedAllocation],
            Activity::LaunchCalls | Activity::OtherCalls => &[Kind::LaunchBound],
            Activity::Waiting => &[Kind::LaunchBound, Kind::RankImbalance],
            Activity::HostCode => {
                &[Kind::DeviceIdle, Kind::RankImbalance, Kind::OversubscribedCores]
            }
            Activity::Mpi => &[Kind::LateRank, Kind::OversubscribedCores],
            Activity::Compilation | Activity::Startup | Activity::Io | Activity::Collector => &[],
        };
        let part_ns = self.gap.breakdown.get(activity).unwrap_or(0).abs();
        match self.finding(part_ns, |finding| kinds.contains(&finding.kind)) {
            Some(finding) => format!("{}{}. {}", self.place(), finding.what, finding.remedy()),
            None => self.figures(activity),
        }
    }

    /// The host function that loses most, if that is much of the part.
    fn about_host(&self, activity: Activity) -> Option<String> {
        let (slower, faster) = (&self.slower.label, &self.faster.label);
        let time = |row: &FunctionRow, label: &str| {
            let member = row.members.get(label)?;
            Some(if activity == Activity::Io {
                member.io_ns
            } else {
                member.per_rank_ns.saturating_sub(member.io_ns)
            })
        };
        let lost = |row: &&FunctionRow| {
            time(row, slower).unwrap_or(0).saturating_sub(time(row, faster).unwrap_or(0))
        };
        let is_sampled = self.gap.breakdown.get(Activity::Io).is_some();
        (is_sampled && [Activity::HostCode, Activity::Io].contains(&activity)).then_some(())?;
        let row = self.comparison.host_functions.iter().flatten().max_by_key(lost)?;
        (lost(&row) as f64 >= TELLING_SHARE * self.gap.breakdown.get(activity)?.abs() as f64)
            .then_some(())?;
        let member = row.members.get(slower)?;
        let is_its = |it: &&Row| {
            it.members
                .get(slower)
                .is_some_and(|it| it.launches.is_none() && it.names == member.names)
        };
        if let Some(port) =
            self.comparison.kernels.iter().find(is_its).and_then(|row| self.about_port(row))
        {
            return Some(port);
        }
        let place =
            source_line(&member.location).map(|line| format!(" ({line})")).unwrap_or_default();
        let (name, own_ns) = (shorten(&member.names[0], NAME_WIDTH), time(row, slower)?);
        let predicate = match time(row, faster).filter(|&ns| ns > 0) {
            Some(ns) => format!(
                "takes {} as long ({} more)",
                ratio(own_ns as f64 / ns as f64),
                duration(lost(&row))
            ),
            None => format!("takes {}, and was not seen to take any in {faster}", duration(own_ns)),
        };
        Some(format!("{}`{name}`{place} {predicate}", self.place()))
    }

    /// "`smooth` takes 4.1 s on the host, and 200 ms as a kernel, plus 900 ms of copies"
    fn about_port(&self, row: &Row) -> Option<String> {
        let labels = [&self.slower.label, &self.faster.label];
        let is_it = |it: &&Port| {
            it.name == row.name
                && labels.contains(&&it.host_variant)
                && labels.contains(&&it.device_variant)
        };
        let port = self.comparison.ports.iter().find(is_it)?;
        let copies = port.transfer_ns.map(|ns| format!(", plus {} of copies", duration(ns)));
        Some(format!(
            "`{}` takes {} on the host, and {} as a kernel{}",
            shorten(&port.name, NAME_WIDTH),
            duration(port.host_ns),
            duration(port.kernel_ns),
            copies.unwrap_or_default()
        ))
    }

    /// The sentence has the variant as its subject, so the baseline must be named.
    fn place(&self) -> String {
        if self.baseline_is_slower { format!("in {}, ", self.slower.label) } else { String::new() }
    }

    /// The slower one's best finding that passes `test`, unless the faster one suffers as much.
    fn finding(&self, part_ns: i64, test: impl Fn(&Finding) -> bool) -> Option<&Finding> {
        let of = |variant: &'a Overview| {
            let own =
                self.comparison.findings.iter().filter(|found| found.variant == variant.label);
            own.map(|found| &found.finding).filter(|finding| test(finding))
        };
        let saving = |variant| {
            of(variant).filter_map(|finding| finding.saving_ns).map(|ns| ns as f64).sum::<f64>()
        };
        let best = of(self.slower).next()?;
        let telling = match best.saving_ns {
            Some(_) => saving(self.slower) - saving(self.faster) >= TELLING_SHARE * part_ns as f64,
            None => of(self.faster).next().is_none(),
        };
        telling.then_some(best)
    }

    fn figures(&self, activity: Activity) -> String {
        let (slower, faster) = (&self.slower.label, &self.faster.label);
        let [before, after] = self.gap.sides;
        let sides = if self.baseline_is_slower { [before, after] } else { [after, before] };
        let [own_ns, other_ns] = sides.map(|side| side.get(activity).unwrap_or(0) as u64);
        let time = |ns| if ns == 0 { "none".to_owned() } else { duration(ns) };
        let (own, other) = (time(own_ns), time(other_ns));
        let both = |value: fn(&Overview) -> Option<u64>| {
            let [own, other] =
                [self.slower, self.faster].map(|of| Some(value(of)?.div_ceil(of.side_by_side)));
            own.zip(other)
        };
        let counts = match activity {
            Activity::Transfers => Some(self.traffic()),
            Activity::Allocations => both(|of| of.allocations).filter(|(own, other)| own > other).map(|(own, other)| {
                format!("{slower} allocates {}, against {} in {faster}", counted(own, "time", "times"), count(other))
            }),
            Activity::LaunchCalls => both(|of| of.totals.launches.filter(|&launches| launches > 0)).map(|(own, other)| {
                let [each, other_each] = [own_ns / own, other_ns / other].map(time);
                if own > other.saturating_add(other / 10) {
                    format!("{slower} makes {}, against {} in {faster}", counted(own, "launch", "launches"), count(other))
                } else {
                    format!("a launch costs {slower} {each} on the host, against {other_each} in {faster}")
                }
            }),
            Activity::Mpi => self.longest_mpi_call().map(|call| format!("{slower} spends {own} there, against {other} in {faster}, most of all in {call}")),
_ => None,
        };
        let doing = match activity {
            Activity::Startup => "bringing up its runtime and devices",
            Activity::Compilation => "compiling kernels as it runs",
            Activity::Waiting => "waiting while no kernel or copy runs",
            Activity::HostCode => "outside the runtime",
            Activity::Io => "blocked in its own code",
            Activity::Collector => "being recorded",
            Activity::Allocations => "allocating and releasing",
            _ => "in them",
        };
        counts.unwrap_or_else(|| {
            format!("{slower} spends {own} {doing}, against {other} in {faster}")
        })
    }

    /// The function in which the slower one loses most: "`MPI_Allreduce` (40 ms more)".
    fn longest_mpi_call(&self) -> Option<String> {
        let time = |variant: &Overview, name| variant.mpi_ns.get(name).copied().unwrap_or(0);
        let lost =
            self.slower.mpi_ns.keys().map(|name| {
                (time(self.slower, name).saturating_sub(time(self.faster, name)), name)
            });
        let (ns, name) = lost.max()?;
        Some(format!("`{name}` ({} more)", duration(ns)))
    }

    fn traffic(&self) -> String {
        let moved = |variant: &Overview| match [variant.copies.count, variant.copies.bytes]
            .map(|sum| Some(sum?.div_ceil(variant.side_by_side)))
            .into()
        {
            (None, _) => "none observed".to_owned(),
            (Some(0), _) => "nothing".to_owned(),
            (Some(copies), Some(size)) => {
                format!("{} in {}", bytes(size), counted(copies, "copy", "copies"))
            }
            (Some(copies), None) => format!("data in {}", counted(copies, "copy", "copies")),
        };
        let (slower, faster, own, other) =
            (&self.slower.label, &self.faster.label, moved(self.slower), moved(self.faster));
        match self.slower.copies.count {
            None | Some(0) => format!("{slower} maps or fills memory for longer than {faster}"),
            _ if own == other => format!("both move {own}, but {slower} takes longer over it"),
            _ => format!("{slower} moves {own}, against {other} for {faster}"),
        }
    }

    fn lost_ns(&self, row: &Row) -> i64 {
        // A host function's time is in another part of the gap.
        let as_function =
            |label: &String| row.members.get(label).filter(|it| it.launches.is_none())?.per_rank_ns;
        let [slower_ns, faster_ns] =
            [self.slower, self.faster].map(|it| signed(as_function(&it.label).unwrap_or(0)));
        row.lost_ns(&self.faster.label, &self.slower.label).unwrap_or(0) - slower_ns + faster_ns
    }

    fn about_kernels(&self) -> String {
        let rows = self.comparison.kernels.iter();
        let Some(row) =
            rows.max_by_key(|row| self.lost_ns(row)).filter(|row| self.lost_ns(row) > 0)
        else {
            return format!("the kernels of {} are no slower, but overlap less", self.slower.label);
        };
        if let Some(port) =
            self.about_port(row).filter(|_| row.members.values().any(|it| it.launches.is_none()))
        {
            return port;
        }
        let all_ns: f64 =
            self.comparison.kernels.iter().map(|row| self.lost_ns(row).max(0) as f64).sum();
        let names =
            row.members.get(&self.slower.label).map(|member| &member.names[..]).unwrap_or_default();
        let is_about_it = |finding: &Finding| {
            [Kind::HostFallback, Kind::TooFewGangs, Kind::LowOccupancy].contains(&finding.kind)
                && finding.kernel.as_ref().is_some_and(|kernel| names.contains(kernel))
        };
        let name = shorten(&row.name, NAME_WIDTH);
        let least_ns = self.lost_ns(row) / 50;
        let slower =
            self.comparison.kernels.iter().filter(|other| self.lost_ns(other) > least_ns).count();
        let lead = match (self.lost_ns(row) as f64) < DOMINANT_SHARE * all_ns && slower > 1 {
            true => {
                format!("{}{slower} kernels are slower, most of all `{name}`, which", self.place())
            }
            false => format!("{}`{name}`", self.place()),
        };
        let advice = self
            .finding(self.lost_ns(row), is_about_it)
            .map(|finding| format!(". {}", finding.remedy()));
        format!("{lead} {}{}", self.predicate(row), advice.unwrap_or_default())
    }

    pub fn about_kernel(&self, row: &Row) -> String {
        format!("`{}` {}", shorten(&row.name, NAME_WIDTH), self.predicate(row))
    }

    /// `takes 2.10× as long (30 ms more) and differs in registers (128 against 32)`
    fn predicate(&self, row: &Row) -> String {
        let lost = duration(self.lost_ns(row).unsigned_abs());
        let Some([faster, slower]) = row.pair(&self.faster.label, &self.slower.label) else {
            return format!("takes {lost} and has no partner in {}", self.faster.label);
        };
        if let (None, Some(own), Some(other)) =
            (faster.launches, slower.per_rank_ns, faster.per_rank_ns)
        {
            return format!(
                "takes {}, against {} as a function of {}",
                duration(own),
                duration(other),
                self.faster.label
            );
        }
        let time = match slower.per_rank_ns.zip(faster.per_rank_ns.filter(|&ns| ns > 0)) {
            Some((own, other)) => {
                format!("takes {} as long ({lost} more)", ratio(own as f64 / other as f64))
            }
            None => format!("takes {lost} longer"),
        };
        let differences =
            if self.baseline_is_slower { &faster.differences } else { &slower.differences };
        let sign = if self.baseline_is_slower { -1 } else { 1 };
        let explains_most = |difference: &&Difference| {
            difference.explains_ns.is_some_and(|ns| sign * ns > self.lost_ns(row) / 2)
        };
        let values = |difference: &Difference| difference.values(self.baseline_is_slower);
        let suspects: Vec<_> =
            (differences.iter().filter(|difference| difference.explains_ns.is_none()))
                .take(2)
                .map(|difference| format!("{} ({})", difference.label, values(difference)))
                .collect();
        match differences.iter().find(explains_most) {
            Some(cause) if cause.unit == Unit::Duration => {
                format!("{time} because of warm-up ({})", values(cause))
            }
            Some(cause) => format!("{time} because it is launched more often ({})", values(cause)),
            None if slower.on_host() && !faster.on_host() => format!("{time} and runs on the host"),
            None if suspects.is_empty() => time,
            None => format!("{time} and differs in {}", listed(&suspects)),
        }
    }
}

/// `a, b and c`
pub fn listed(items: &[String]) -> String {
    match items {
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}
