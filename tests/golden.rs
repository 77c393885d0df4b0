//! Files of each stored format and version, which every later release must read whole.
//! Never write them again: add a file for a new version.

use gpucollect_format::definition::Tunable;
use gpucollect_format::definition::*;
use gpucollect_format::event::{self, Event};
use gpucollect_format::reader::{Block, Reader};
use gpucollect_format::shape::Shapes;
use gpucollect_format::tuning::{Knobs, Target};
use gpucollect_format::vocabulary::*;
use harness::*;

const TRACE: &str = "tests/fixtures/golden/v1.gputrace";

fn text(text: &str) -> Option<String> {
    Some(text.into())
}

/// One of each, with every field set.
fn v1_definitions() -> Vec<Definition> {
    let site = |id, role, name| Site {
        id: SiteId(id),
        role: Some(role),
        model: Some(Model::Openacc),
        name: text(name),
        ..Site::default()
    };
    let code = Code { module: "/opt/app".into(), build_id: Some(vec![1, 255]), address: 0x1234 };
    let properties = DeviceProperties {
        name: text("GPU"),
        vendor: Some(Vendor::Nvidia),
        architecture: text("sm_90"),
        ordinal: Some(1),
        uuid: text("id"),
        compute_units: Some(132),
        clock_mhz: Some(1980),
        memory_bytes: Some(80 << 30),
        memory_bytes_per_second: Some(3 << 40),
        l2_bytes: Some(50 << 20),
        simd_width: Some(32),
        max_threads_per_block: Some(1024),
    };
    let tunable = |knobs| {
        let target = Target { kernel: "sweep".into(), binary: "01ff".into(), device: "GPU".into() };
        Definition::Tunable(Tunable { site: SiteId(0), target, knobs })
    };
    vec![
        Definition::Process(Process {
            collector_version: "0.1.0".into(),
            host: text("node"),
            pid: 70_000,
            rank: Some(3),
            ranks: Some(4),
            job: text("12.0"),
            command: vec!["app".into(), "größe".into()],
            start_ns: 5,
        }),
        Definition::Runtime(Runtime {
            name: "CUDA".into(),
            version: text("13.0"),
            reports_transfers: true,
            reports_allocations: false,
        }),
        Definition::Device(Device { id: DeviceId(2), properties }),
        Definition::Site(Site {
            file: text("a.c"),
            line: Some(300),
            function: text("f"),
            code: Some(code),
            ..site(0, Role::Kernel, "sweep")
        }),
        Definition::Site(site(1, Role::Kernel, "on_device")),
        Definition::Site(site(2, Role::Data, "u")),
        Definition::Site(site(3, Role::Call, "wait")),
        Definition::Site(site(4, Role::Region, "solve")),
        Definition::Resolved(Resolved {
            site: SiteId(2),
            symbol: text("main"),
            file: text("b.c"),
            line: Some(7),
        }),
        Definition::ClockPair(ClockPair { trace_ns: 9, unix_ns: 1 << 60 }),
        Definition::Warning("a warning".into()),
        Definition::FirstPause(9000),
        tunable(Knobs::Openmp { teams: true, most_threads: 1024 }),
        tunable(Knobs::Openacc { gangs: true, workers: false }),
        tunable(Knobs::Opencl {
            global: [8, 4, 2],
            most_sides: [7, 6, 5],
            most_items: 256,
            program_chose: true,
        }),
        Definition::Status(Status { time_ns: 10_000, dropped: 2, closed: true, recovered: false }),
    ]
}

/// Every number differs, and each flag has its own pattern over the launches and transfers.
fn v1_events() -> Vec<Event> {
    let (device, thread) = (Some(DeviceId(2)), Some(70_001));
    let launch = event::Launch {
        start_ns: 1000,
        end_ns: 1500,
        site: Some(SiteId(1)),
        origin: Some(SiteId(0)),
        thread,
        device,
        gangs: Some(24),
        workers: Some(4),
        vector: Some(32),
        requested_gangs: Some(25),
        requested_workers: Some(5),
        requested_vector: Some(64),
        trip_count: Some(1 << 33),
        queue: Some(6),
        correlation: Some(7),
        grid: Some([12, 2, 1]),
        block: Some([32, 4, 1]),
        registers: Some(40),
        shared_bytes: Some(512),
        private_bytes: Some(16),
        scalar_registers: Some(18),
        simd_width: Some(8),
        ..Default::default()
    };
    let transfer = event::Transfer {
        start_ns: 200,
        end_ns: 900,
        kind: Some(TransferKind::HostToDevice),
        site: Some(SiteId(2)),
        thread,
        device,
        bytes: Some(4096),
        source_address: Some(1 << 40),
        destination_address: Some(1 << 41),
        queue: Some(9),
        correlation: Some(10),
        source_device: Some(DeviceId(3)),
        content_hash: Some(u64::MAX),
        ..Default::default()
    };
    let memory = event::Memory {
        start_ns: 100,
        end_ns: 150,
        site: Some(SiteId(2)),
        thread,
        device,
        bytes: Some(8192),
        address: Some(11),
        host_address: Some(12),
        kind: Some(MemoryKind::Managed),
        correlation: Some(13),
        ..Default::default()
    };
    vec![
        Event::Launch(event::Launch {
            device_timed: true,
            asynchronous: true,
            in_graph: true,
            untimed: true,
            ..launch
        }),
        Event::Launch(event::Launch {
            on_host: true,
            asynchronous: true,
            enqueue_only: true,
            untimed: true,
            ..launch
        }),
        Event::Launch(event::Launch {
            host_fallback: true,
            enqueue_only: true,
            in_graph: true,
            untimed: true,
            ..launch
        }),
        Event::Launch(event::Launch { device_timed: false, ..launch }),
        Event::Transfer(event::Transfer { device_timed: true, untimed: true, ..transfer }),
        Event::Transfer(event::Transfer { enqueue_only: true, untimed: true, ..transfer }),
        Event::Memory(event::Memory { untimed: true, ..memory }),
        Event::Memory(event::Memory { release: true, ..memory }),
        Event::Call(event::Call {
            start_ns: 1000,
            end_ns: 1600,
            kind: Some(CallKind::Wait),
            site: Some(SiteId(3)),
            thread,
            correlation: Some(14),
            device,
            queue: Some(15),
            stack: None,
        }),
        Event::Region(event::Region { start_ns: 50, end_ns: 2000, site: Some(SiteId(4)), thread }),
        Event::Pause(event::Pause { start_ns: 9000, end_ns: 9500 }),
    ]
}

fn decoded(trace: &str) -> (Vec<Definition>, Vec<Event>) {
    let mut reader = Reader::open(std::fs::File::open(repository().join(trace)).unwrap()).unwrap();
    let (mut defined, mut events, mut shapes) = (Vec::new(), Vec::new(), Shapes::default());
    while let Some(block) = reader.next_block(true).unwrap() {
        match block {
            Block::Definitions(records) => definitions(records).for_each(|definition| {
                if let Definition::Shape(shape) = &definition {
                    shapes.define(shape);
                }
                defined.push(definition);
            }),
            Block::Events(piece, bytes) => events.extend(
                event::records(bytes, piece.previous_ns).filter_map(|it| shapes.decode(it)),
            ),
            Block::Skipped => panic!("a block was skipped"),
        }
    }
    (defined, events)
}

#[test]
fn a_version_1_trace_decodes_field_for_field() {
    assert_eq!(decoded(TRACE), (v1_definitions(), v1_events()));
}

/// The records that version 1 has gained, which its first readers skip.
#[test]
fn the_trace_and_summary_of_a_failed_run_keep_how_it_ended_and_what_it_ran() {
    let command = vec!["./app".into(), "in.dat".into(), "--token=…".into()];
    let region = Site { role: Some(Role::Region), name: text("solve"), ..Site::default() };
    let defined = vec![
        Definition::Invocation(Invocation {
            command_id: Some(1 << 40),
            modules: vec![(1, 2), (70_000, 4)],
        }),
        Definition::Process(Process { pid: 9, command: command.clone(), ..Process::default() }),
        Definition::Site(region),
        Definition::Overhead((100, 400)),
        Definition::Notice("a notice".into()),
        Definition::Status(Status { time_ns: 10_000, closed: true, ..Status::default() }),
        Definition::Exit(Exit::Status(3)),
        Definition::Recording(Recording { series: 1 << 50, repeat: 2, exit: Exit::Signal(15) }),
    ];
    let open =
        event::OpenRegion { start_ns: 500, end_ns: 9_900, site: Some(SiteId(0)), thread: Some(7) };
    let [trace, summary] =
        ["gputrace", "gpusummary"].map(|it| format!("tests/fixtures/golden/v1-failed.{it}"));

    assert_eq!(decoded(&trace), (defined, vec![Event::OpenRegion(open)]));
    for file in [trace, summary] {
        assert_has(
            &report(repository().join(file)),
            json!({"totals": {"wall_ns": 9_700}, "regions": [{"name": "solve", "total_ns": 9_500}],
                   "process_list": [{"command": command, "exit_status": 3}]}),
        );
    }
}

/// Its status counts 305 events as dropped, and it has an older record of the launches' tally too.
#[test]
fn the_callers_and_variables_of_kernels_are_kept() {
    let kernel = Launched::Site(SiteId(0));
    let modules = vec![("/opt/app".into(), Some(vec![1, 255]))];
    let frames = vec![Frame { function: "_Z4stepv".into(), file: text("b.cpp"), line: Some(7) }];
    let added = vec![
        Definition::Stack(Stack {
            kernel: Launched::Correlation(1 << 33),
            modules,
            calls: vec![(0, 0x4321)],
        }),
        Definition::Callers(Callers { kernel, frames }),
        Definition::Variables(Variables { site: SiteId(0), names: vec!["u".into()] }),
    ];
    let [trace, summary] =
        ["gputrace", "gpusummary"].map(|it| format!("tests/fixtures/golden/v1-callers.{it}"));
    assert_eq!(decoded(&trace).0, [v1_definitions(), added].concat());
    for file in [trace, summary] {
        let from = json!({"function": "step", "file": "b.cpp", "line": 7});
        assert_has(
            &report(repository().join(file))["kernels"],
            json!([{"launched_from": from, "variables": ["u"]}]),
        );
    }
}

fn mpi_records() -> (Vec<Definition>, Vec<Event>) {
    let site = Site {
        role: Some(Role::Call),
        model: Some(Model::Mpi),
        name: text("MPI_Sendrecv"),
        ..Site::default()
    };
    let defined = vec![
        Definition::Process(Process { pid: 9, ..Process::default() }),
        Definition::Mpi(Mpi::Watched),
        Definition::Mpi(Mpi::Unknown),
        Definition::Mpi(Mpi::Started { rank: 1, ranks: 300 }),
        Definition::Cores(Cores(vec![ThreadGroup {
            cpus: vec![(2, 3), (8, 8)],
            threads: 3,
            queued_ns: Some(70),
        }])),
        Definition::Site(site),
        Definition::Status(Status { time_ns: 10_000, closed: true, ..Status::default() }),
    ];
    let call = event::Mpi {
        start_ns: 500,
        end_ns: 900,
        site: Some(SiteId(0)),
        thread: Some(7),
        destination: Some(2),
        sent_bytes: Some(4096),
        send_address: Some(1 << 40),
        source: Some(3),
        received_bytes: Some(800),
        receive_address: Some(1 << 41),
        request: Some(11),
        continues: false,
        group: Some(12),
        root: Some(13),
        calls: Some(14),
    };
    let further = event::Mpi {
        start_ns: 500,
        end_ns: 900,
        site: call.site,
        continues: true,
        ..Default::default()
    };
    (defined, vec![Event::Mpi(call), Event::Mpi(further)])
}

#[test]
fn the_records_of_mpi_and_cores_decode_field_for_field() {
    let trace = "tests/fixtures/golden/v1-mpi.gputrace";
    assert_eq!(decoded(trace), mpi_records());
    assert_has(
        &report(repository().join(trace)),
        json!({"mpi": {"calls": [{"name": "MPI_Sendrecv", "count": 14, "bytes_sent": 4096}]},
               "time": {"mpi_ns": 400}, "process_list": [{"rank": 1, "cpus": [2, 3, 8]}]}),
    );
    for older in ["v1.gputrace", "v1.gpusummary"] {
        let report = report(repository().join("tests/fixtures/golden").join(older));
        assert_has(&report, json!({"mpi": null, "time": {"mpi_ns": null}}));
    }
}

fn host_records() -> (Vec<Definition>, Vec<Event>) {
    let frame = |function: &str, line| Frame {
        function: function.into(),
        file: text("a.c"),
        line: Some(line),
    };
    let place = |function, line| Place { frame: frame(function, line), module: "app".into() };
    let sample = |step_us, node, state| Sample { step_us, node, state };
    let site = Site { role: Some(Role::HostParallel), name: text("census"), ..Site::default() };
    let defined = vec![
        Definition::Process(Process { pid: 9, ..Process::default() }),
        Definition::Site(site),
        Definition::Callers(Callers {
            kernel: Launched::Events(300),
            frames: vec![frame("main", 9)],
        }),
        Definition::Status(Status { time_ns: 10_000_000, closed: true, ..Status::default() }),
        Definition::Places(vec![place("main", 8), place("smooth", 3)]),
        Definition::Nodes(vec![
            Node { caller: None, place: 0 },
            Node { caller: Some(0), place: 1 },
        ]),
        Definition::Samples(Samples {
            period_ns: 1_000_000,
            lost: 4,
            thread: 9,
            list: vec![
                sample(1500, Some(1), ThreadState::Running),
                sample(1000, Some(1), ThreadState::InKernel),
                sample(1000, None, ThreadState::Blocked),
            ],
        }),
    ];
    let (site, stack) = (Some(SiteId(0)), Some(300));
    let events = vec![
        Event::Launch(event::Launch {
            start_ns: 5,
            end_ns: 55,
            site,
            on_host: true,
            stack,
            ..Default::default()
        }),
        Event::Transfer(event::Transfer { start_ns: 60, end_ns: 70, stack, ..Default::default() }),
        Event::Call(event::Call {
            start_ns: 80,
            end_ns: 85,
            kind: Some(CallKind::Wait),
            stack,
            ..Default::default()
        }),
    ];
    (defined, events)
}

#[test]
fn samples_and_stacks_are_kept() {
    let [trace, summary] =
        ["v1-host.gputrace", "v2-host.gpusummary"].map(|it| format!("tests/fixtures/golden/{it}"));
    assert_eq!(decoded(&trace), host_records());
    for file in [trace, summary] {
        assert_has(
            &report(repository().join(file)),
            json!({"time": {"io_ns": 1_000_000}, "kernels": [{"callers": [{"stack": ["main"], "total_ns": 50}]}],
                   "stacks": [{"kind": "kernel"}, {"kind": "transfer"}, {"kind": "wait"}],
                   "host_functions": [{"name": "smooth", "line": 3, "self_ns": 2_000_000}, {"name": "main", "total_ns": 2_000_000}]}),
        );
    }
}

/// It ends in a repeat of a shape that it lacks.
#[test]
fn repeats_read_as_the_events_that_they_stand_for() {
    let trace = "tests/fixtures/golden/v3.gputrace";
    let launch = |start_ns, end_ns, correlation| {
        let (site, thread, gangs) = (Some(SiteId(0)), Some(7), Some(4));
        Event::Launch(event::Launch {
            start_ns,
            end_ns,
            correlation,
            site,
            thread,
            gangs,
            ..<_>::default()
        })
    };
    assert_eq!(
        decoded(trace).1,
        [launch(10, 20, None), launch(30, 50, None), launch(60, 90, Some(129))]
    );
    assert_has(
        &report(repository().join(trace)),
        json!({"dropped": 1, "kernels": [{"name": "sweep", "launches": 3, "total_ns": 60}]}),
    );
}

#[test]
fn the_tallies_of_a_full_ring_give_their_counts_and_totals() {
    assert_has(
        &report(repository().join("tests/fixtures/golden/v1-tallied.gputrace")),
        json!({"dropped": 1, "time": null, "totals": {"wall_ns": 10_000},
               "kernels": [{"name": "sweep", "launches": 300, "total_ns": 6000, "min_ns": 10, "max_ns": 50}],
               "transfers": {"h2d": {"count": 4, "bytes": 4096, "total_ns": 400}}}),
    );
}

#[test]
fn a_run_with_tallies_has_a_wall_time_and_no_story_of_where_a_gap_lies() {
    let sandbox = Sandbox::default();
    let program = sandbox.compile(compiler::GCC_OPENMP, "examples/jacobi/openmp.c", "app", &[]);
    sandbox.trace(std::process::Command::new(program).args(["16", "3"]), "run");
    let runs =
        [repository().join("tests/fixtures/golden/v1-tallied.gputrace"), sandbox.path("run")];
    for (format, [a, b]) in [("markdown", [0, 1]), ("html", [1, 0])] {
        let mut compare = gpucollect();
        let text = stdout(&succeed(
            compare.args(["compare", "--format", format]).args([&runs[a], &runs[b]]),
        ));
        assert!(
            text.contains("where the gap lies is unknown") && text.contains("10.0 µs"),
            "{text}"
        );
    }
    let text = stdout(&succeed(gpucollect().arg("report").arg(&runs[0])));
    assert!(text.starts_with("The run took 10.0 µs. 300 launches"), "{text}");
}

#[test]
fn a_version_1_trace_gives_its_report() {
    assert_has(
        &report(repository().join(TRACE)),
        json!({"complete": true, "dropped": 2, "kernels": [{"raw_name": "sweep", "model": "openacc", "line": 300, "launches": 4}],
               "transfers": {"h2d": {"count": 2, "bytes": 8192}}, "regions": [{"name": "solve", "total_ns": 1950}]}),
    );
}

#[test]
fn a_version_2_trace_gives_the_report_of_the_part_that_it_kept() {
    for (limit, wall_ns, region_ns) in [("flight", 5000, 4000), ("capped", 3100, 2500)] {
        assert_has(
            &report(repository().join(format!("tests/fixtures/golden/v2-{limit}.gputrace"))),
            json!({"complete": true, "dropped": 43, "totals": {"launches": 3, "kernel_ns": 300, "wall_ns": wall_ns},
                   "regions": [{"name": "solve", "total_ns": region_ns}]}),
        );
    }
}

#[test]
fn a_version_1_tuning_file_is_read_and_kept_whole() {
    let sandbox = Sandbox::default();
    let (golden, copy) =
        (repository().join("tests/fixtures/golden/v1.tuning"), sandbox.path("tuning"));
    std::fs::copy(&golden, &copy).unwrap();
    let program =
        sandbox.compile(compiler::GCC_OPENACC, "tests/programs/openacc/known.c", "app", &[]);
    let applied = succeed(sandbox.preloaded(&program, "run").env("GPUCOLLECT_TUNING", &copy));
    assert!(stderr(&applied).contains("ran none of its kernels"), "{}", stderr(&applied));
    succeed(gpucollect().args(["tune", "-o"]).arg(&copy).arg(program));
    let [before, after] = [golden, copy]
        .map(|file| serde_json::from_slice::<Value>(&std::fs::read(file).unwrap()).unwrap());
    assert_has(&after, before);
}
