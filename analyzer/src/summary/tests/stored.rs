//! Summary files, and merging them in any order.

use proptest::prelude::*;

use super::*;
use crate::summary::{Merge, stored};

/// What happened, after what pause, for how long, and a number that varies the rest.
type Step = (u8, u64, u64, u64);

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let length_ns = prop_oneof![0..2_000u64, 0..5_000_000u64];
    prop::collection::vec((0..7u8, 0..200_000u64, length_ns, 0..4u64), 0..40)
}

/// Some processes share a rank, and some have none.
fn process(number: u32, steps: &[Step]) -> Summary {
    let rank = (number > 0).then_some(number / 2);
    let process = Process { rank, trace_id: Some(number.into()), ..Process::default() };
    let mut script = Script { events: vec![Event::Process(process.into())], ..Script::new() };
    let mut now_ns = 0;
    for &(kind, pause_ns, length_ns, choice) in steps {
        now_ns += pause_ns;
        let (time, name) = (at(now_ns, now_ns + length_ns), format!("name {choice}"));
        let mut launch = script.launch_of(&name, time);
        launch.geometry = Geometry::from_dimensions(Some([length_ns as u32 % 3, 1, 1]), None);
        let values = [
            (Metric::L2HitRate, 1.0 / (3 + pause_ns) as f64),
            (Metric::DramBytes, 1e17 / (3 + pause_ns) as f64),
        ];
        let counters =
            Counters { kernel: launch.kernel, launches: choice + 1, values: values.into() };
        match kind {
            0 => script.launch(&name, Time::Unknown),
            1 => script.push(Event::Launch(launch)),
            2 => script.push(Event::Launch(launch)).push(Event::Counters(counters.into())),
            3 => script.copy(
                [TransferKind::HostToDevice, TransferKind::DeviceToHost][pause_ns as usize % 2],
                time,
                1,
                Some(choice),
            ),
            4 => script.memory(time, 1 << 20, (choice > 1).then_some(4096)),
            5 => script.call(CallKind::Wait, time, None),
            _ => script.region(&name, time),
        };
    }
    script.end(now_ns + 1).summary()
}

fn bytes(summary: &Summary) -> Vec<u8> {
    let mut bytes = Vec::new();
    stored::write(summary, &mut bytes).unwrap();
    bytes
}

fn through_a_file(summary: &Summary) -> Summary {
    stored::read(flate2::read::GzDecoder::new(&bytes(summary)[..])).unwrap()
}

fn merged(parts: impl IntoIterator<Item = Summary>) -> Summary {
    let mut all = Summary::default();
    parts.into_iter().for_each(|part| all.merge(part));
    all
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(32))]

    #[test]
    fn a_file_keeps_all_of_a_summary(runs in prop::collection::vec(steps(), 0..4)) {
        let summary = merged((0..).zip(&runs).map(|(number, steps)| process(number, steps)));
        prop_assert_eq!(through_a_file(&summary), summary);
    }

    #[test]
    fn any_tree_of_merges_gives_the_same_bytes(
        runs in prop::collection::vec(steps(), 1..9),
        picks in prop::collection::vec(any::<prop::sample::Index>(), 24),
    ) {
        let mut parts: Vec<_> = (0..).zip(&runs).map(|(number, steps)| process(number, steps)).collect();
        let whole = bytes(&merged(parts.clone()));
        parts.push(Summary::default());
        let mut picks = picks.into_iter();
        while parts.len() > 1 {
            let mut take = || parts.swap_remove(picks.next().unwrap().index(parts.len()));
            let pair = [take(), take()].map(|part| through_a_file(&part));
            parts.push(merged(pair));
        }
        prop_assert!(bytes(&parts[0]) == whole);
    }
}

#[test]
fn a_long_timeline_is_stored_coarser_once_and_loses_no_time() {
    let steps: Vec<_> = (0..9_000).map(|step| (1, 1_000 + step % 7, 500, step % 4)).collect();
    let summary = process(1, &steps);
    let read = through_a_file(&summary);
    let slices = &read.processes[0].timeline.as_ref().unwrap().lanes[0].slices;
    assert!((500..=1_000).contains(&slices.len()), "{}", slices.len());
    assert_eq!(slices.iter().map(|slice| slice.total_ns).sum::<u64>(), 9_000 * 500);
    assert!(bytes(&read) == bytes(&summary));
}
