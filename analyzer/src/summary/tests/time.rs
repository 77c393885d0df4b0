use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Script, at};
use crate::summary::{Activity, BucketCache, Durations, Merge, Partition, Timeline};
use crate::trace::{TransferKind::HostToDevice, *};

const END_NS: u64 = 2_000;

fn seeded() -> ProptestConfig {
    ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..Default::default()
    }
}

/// What it is (an activity, or in the place of host code a pause), its start and its length.
fn intervals() -> impl Strategy<Value = Vec<(usize, u64, u64)>> {
    prop::collection::vec(
        (
            (0..Activity::ALL.len()).prop_filter("timed", |&at| {
                ![Activity::Io, Activity::Collector].contains(&Activity::ALL[at])
            }),
            0..END_NS - 40,
            0..40u64,
        ),
        0..400,
    )
}

fn script_of(intervals: &[(usize, u64, u64)]) -> Script {
    let mut script = Script::new();
    for &(what, start_ns, length_ns) in intervals {
        let time = at(start_ns, start_ns + length_ns);
        match Activity::ALL[what] {
            Activity::Kernels => script.launch("kernel", time),
            Activity::Transfers => script.copy(HostToDevice, time, 1, None),
            Activity::Allocations => script.memory(time, 1, Some(8)),
            Activity::Compilation => script.call(CallKind::Compile, time, None),
            Activity::Startup => script.call(CallKind::Startup, time, None),
            Activity::Mpi => {
                let site = script.site("MPI_Barrier");
                script.push(Event::Mpi(MpiCall { site, time, calls: 1, ..MpiCall::default() }))
            }
            Activity::Waiting => script.call(CallKind::Wait, time, None),
            Activity::LaunchCalls => script.call(CallKind::Launch, time, None),
            Activity::OtherCalls => script.call(CallKind::Other, time, None),
            Activity::Io | Activity::Collector => unreachable!("no interval shows it"),
            Activity::HostCode => script.push(Event::Pause(time.span().unwrap())),
        };
    }
    script.end(END_NS);
    script
}

proptest! {
    #![proptest_config(seeded())]

    /// The sorter's batches are tiny under test, so this goes through its temporary file too.
    #[test]
    fn unsorted_events_give_what_counting_each_nanosecond_gives(intervals in intervals()) {
        let (mut expected, mut overlap_ns) = (Partition::default(), 0);
        for now in 0..END_NS {
            let covering = intervals.iter().filter(|(_, start, length)| (*start..start + length).contains(&now));
            let going_on: Vec<_> = covering.map(|(what, ..)| Activity::ALL[*what]).collect();
            match going_on.iter().min() {
                Some(Activity::HostCode) => {}
                first => expected[first.copied().unwrap_or(Activity::HostCode)] += 1,
            }
            overlap_ns += u64::from(going_on.contains(&Activity::Kernels) && going_on.contains(&Activity::Transfers));
        }
        let summary = script_of(&intervals).summary();
        prop_assert_eq!(summary.partition(), Some(expected));
        let busy_ns = expected[Activity::Kernels] + expected[Activity::Transfers];
        prop_assert_eq!(summary.totals().device_busy_ns, Some(busy_ns));
        if let Some(load) = summary.processes[0].busiest_load() {
            prop_assert_eq!(load.overlap_ns(), overlap_ns);
            prop_assert!(load.lead_ns + load.busy_ns + load.idle.total_ns() <= expected.total_ns());
            prop_assert_eq!(summary.copies().unwrap().exposed_ns(), expected[Activity::Transfers]);
        }
    }

    #[test]
    fn quantiles_are_within_a_step_and_merging_loses_nothing(
        mut values in prop::collection::vec((0..50u32, 0..1000u64).prop_map(|(shift, n)| n << shift >> 8), 1..300),
        cut in 0..300usize,
    ) {
        let of = |values: &[u64]| {
            let mut durations = Durations::default();
            let mut bucket_cache = BucketCache::default();
            values.iter().for_each(|ns| durations.record(&Time::Lasting(*ns), &mut bucket_cache, 0));
            durations
        };
        let (head, tail) = values.split_at(cut.min(values.len()));
        let mut merged = of(tail);
        merged.merge(of(head));
        prop_assert_eq!(&merged, &of(&values));
        values.sort_unstable();
        let exact = values[((values.len() - 1) as f64 * 0.9).round() as usize];
        prop_assert!(merged.quantile_ns(0.9).unwrap().abs_diff(exact) <= exact / 64);
    }
}

#[test]
fn a_gap_says_what_the_host_did_and_where() {
    let mut script = Script::new();
    script.launch("second", at(1_000, 1_100)).launch("first", at(100, 200));
    script.call(CallKind::Compile, at(150, 900), None);
    script.region("outer", at(0, 1_200)).region("jit", at(190, 950));
    let summary = script.end(1_200).summary();
    let load = summary.processes[0].busiest_load().unwrap();
    let [gap] = &load.largest_gaps[..] else { panic!("{load:?}") };
    assert_eq!((load.lead_ns, gap.start_ns), (100, 200));
    assert_eq!((gap.during[Activity::Compilation], gap.during[Activity::HostCode]), (700, 100));
    assert_eq!((gap.after.label(), gap.before.label()), ("first".into(), "second".into()));
    assert_eq!(gap.longest.as_ref().unwrap().label(), "Compile");
    assert_eq!(gap.region.as_deref(), Some("jit"));
}

#[test]
fn the_first_launch_is_the_earliest_whatever_the_order_of_the_file() {
    let mut script = Script::new();
    script.launch("b", at(900, 910)).launch("a", at(800, 810)).launch("b", at(0, 500));
    let summary = script.end(1_000).summary();
    let [a, b] = summary.kernels.values().collect::<Vec<_>>()[..] else { panic!() };
    assert_eq!((b.order, a.order), (Some(0), Some(1)));
    assert_eq!((b.first.total_ns, b.steady().total_ns), (500, 10));
}

#[test]
fn work_on_the_host_keeps_no_device_busy_and_an_enqueueing_leaves_it_unknown() {
    let totals = |change: fn(&mut Launch)| {
        let mut script = Script::new();
        let mut launch = script.launch_of("kernel", at(0, 60));
        change(&mut launch);
        let totals = script.push(Event::Launch(launch)).end(100).summary().totals();
        (totals.kernel_ns, totals.utilization)
    };
    assert_eq!(totals(|_| {}), (Some(60), Some(0.6)));
    assert_eq!(totals(|launch| launch.placement = Placement::HostFallback), (Some(60), Some(0.0)));
    assert_eq!(totals(|launch| launch.enqueue_only = true), (Some(60), None));
    assert_eq!(totals(|launch| launch.time = Time::Unknown), (None, None));
}

#[test]
fn a_summary_table_has_totals_but_no_wall_time_and_no_spread() {
    let row = Totals { count: 10, total_ns: Some(500), median_ns: Some(45), ..Totals::default() };
    let summary = Script::new().launch("kernel", Time::Totals(row)).end(None).summary();
    let (totals, stats) = (summary.totals(), summary.kernels.values().next().unwrap());
    assert_eq!((totals.launches, totals.kernel_ns, totals.wall_ns), (Some(10), Some(500), None));
    assert_eq!((stats.durations.median_ns(), stats.durations.quantile_ns(0.9)), (Some(45), None));
    assert_eq!((stats.order, stats.durations.max_ns()), (None, None));
}

#[test]
fn processes_in_turn_add_up_and_processes_side_by_side_do_not() {
    let run = |second_epoch_ns, ranked: bool| {
        let mut script = Script::new();
        script.events.clear();
        for (rank, epoch_ns, end_ns) in [(0, 0, 1_000), (1, second_epoch_ns, 700)] {
            let process = Process {
                epoch_unix_ns: Some(epoch_ns),
                rank: ranked.then_some(rank),
                ..Process::default()
            };
            script.push(Event::Process(process.into())).launch("kernel", at(0, 333)).end(end_ns);
        }
        let summary = script.summary();
        assert_eq!(summary.partition().map(|parts| parts.total_ns()), summary.wall_ns());
        summary.wall_ns().unwrap()
    };
    assert_eq!([run(100, false), run(5_000, false), run(5_000, true)], [1_000, 1_700, 1_000]);
}

#[test]
fn many_launches_and_geometries_leave_a_bounded_summary_with_exact_sums() {
    let (mut script, launches) = (Script::new(), 130_000);
    for index in 0..launches {
        let mut launch = script.launch_of("kernel", at(index * 10, index * 10 + 7));
        launch.geometry.size.gangs = Some(index);
        script.push(Event::Launch(launch));
    }
    let summary = script.region("rare", at(5, 6)).end(launches * 10).summary();
    let stats = summary.kernels.values().next().unwrap();
    assert!(stats.configurations.iter().count() < 11_000);
    assert_eq!(stats.tally(|_| true).count, launches);
    let lanes = &summary.processes[0].timeline.as_ref().unwrap().lanes;
    let slices = || lanes.iter().flat_map(|lane| &lane.slices);
    assert!(slices().count() as u64 <= Timeline::MOST_SLICES + 2);
    assert_eq!(slices().map(|slice| slice.total_ns).sum::<u64>(), launches * 7 + 1);
}

#[test]
fn a_merged_lane_of_many_kernels_keeps_each_ones_first_and_slowest_launch_and_long_events() {
    let (mut script, launches) = (Script::new(), 120_000);
    for index in 0..launches {
        let length_ns = if index / 200 == 333 { 8 } else { 5 };
        script.launch(&format!("kernel{}", index % 200), at(index * 10, index * 10 + length_ns));
    }
    for start_ns in (0..100).map(|index| index * 9_000) {
        script.launch("long", at(start_ns, start_ns + 5_000));
    }
    let summary = script.end(launches * 10).summary();
    let whole = summary.processes[0].timeline.as_ref().unwrap();
    for (timeline, most) in [(whole, 100_402), (&whole.coarsened(4_000), 4_000)] {
        let (lane, singles) =
            (&timeline.lanes[0], timeline.lanes[0].slices.iter().filter(|it| it.count == 1));
        assert!(lane.is_mixed && !timeline.lacks_extremes && timeline.slice_count() <= most);
        assert_eq!(
            singles.clone().filter(|it| it.start_ns < 2_000 && it.total_ns == 5).count(),
            200
        );
        assert_eq!(
            [8, 5_000].map(|ns| singles.clone().filter(|it| it.total_ns == ns).count()),
            [200, 100]
        );
        assert_eq!(lane.slices.iter().map(|it| it.count).sum::<u64>(), launches + 100);
    }
    assert!(whole.coarsened(100).lacks_extremes);
}

#[test]
fn absurd_times_do_not_overflow() {
    let mut script = Script::new();
    script
        .launch("kernel", at(0, u64::MAX))
        .launch("kernel", at(5, u64::MAX))
        .launch("kernel", at(9, 3));
    script.copy(HostToDevice, at(u64::MAX - 1, u64::MAX), 1, None).end(u64::MAX);
    let report = crate::analysis::report::Report::from_summary(&script.summary());
    assert_eq!((report.totals.kernel_ns, report.totals.utilization), (Some(u64::MAX), Some(1.0)));
}

#[test]
fn a_blocking_copy_that_waits_for_kernels_is_no_transfer_until_they_have_run() {
    let mut script = Script::new();
    script.call(CallKind::Transfer, at(0, 1_000), None);
    script.launch("first", at(100, 300)).launch("second", at(600, 900));
    let summary =
        script.copy(TransferKind::DeviceToHost, at(920, 990), 1, None).end(1_000).summary();
    let time = summary.partition().unwrap();
    let parts =
        [Activity::Kernels, Activity::Waiting, Activity::Transfers].map(|activity| time[activity]);
    assert_eq!(parts, [500, 400, 100]);
    assert_eq!(summary.processes[0].busiest_load().unwrap().idle[Activity::Waiting], 300);
}
