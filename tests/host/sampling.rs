//! Programs that time their own functions.

use std::os::unix::process::CommandExt;

use crate::*;

#[test]
#[ignore = "needs scripts/test --all"]
fn shares_are_within_three_points_of_the_programs_own_and_need_no_binary() {
    for (compiler, file) in [
        ("gcc -O2 -g", "timed.c"),
        ("clang-19 -O2 -g", "timed.c"),
        ("gfortran -O2 -g", "timed.f90"),
    ] {
        let sandbox = Sandbox::default();
        let (program, run) =
            (sandbox.compile(compiler, &source(file), "app", &["-lm"]), sandbox.path("run"));
        let printed = stdout(&succeed(&mut record(&[], &run, &program)));
        std::fs::remove_file(program).unwrap();
        let report = report(run);
        let times = printed.lines().map(|line| line.split_once(' ').unwrap());
        let times =
            Vec::from_iter(times.map(|(name, ns)| {
                [ns.parse().unwrap(), number(&function(&report, name)["self_ns"])]
            }));
        let share = |pair: &[f64; 2], side: usize| {
            pair[side] / times.iter().map(|it| it[side]).sum::<f64>()
        };
        assert!(
            times.len() > 1 && times.iter().all(|it| (share(it, 0) - share(it, 1)).abs() < 0.03),
            "{compiler}: {times:?}"
        );
        let line = number(&report["host_functions"][0]["line"]) as usize;
        assert!(file != "timed.c" || line == tagged_line(&source(file), "assemble"));
        assert_has(
            &report,
            json!({"complete": true, "totals": {"launches": 0}, "process_list": [{"exit_status": 0}]}),
        );
    }
}

#[test]
#[ignore = "needs scripts/test --all"]
fn threads_children_and_late_libraries_are_sampled_and_sleep_is_no_computing() {
    let sandbox = Sandbox::default();
    let program = sandbox.compile("gcc -O2 -g", &source("timed.c"), "app", &["-lm"]);
    let plugin = sandbox.compile("gcc -O2 -g -shared -fPIC", &source("plugin.c"), "plugin.so", &[]);
    let run = sandbox.path("run");
    succeed(record(&[], &run, program).arg(plugin));
    let found = report(&run);
    let time = |name, key| number(&function(&found, name)[key]);
    for name in ["in_thread", "in_plugin", "in_child"] {
        assert!(time(name, "self_ns") > 20e6, "{name}");
    }
    let callees = ["assemble", "inlined", "in_library"].map(|name| time(name, "self_ns"));
    assert!(time("step", "total_ns") >= callees.iter().sum() && time("step", "self_ns") < 20e6);
    assert!(time("doze", "io_ns") > 280e6 && time("doze", "self_ns") < 20e6);
    assert!(number(&found["time"]["io_ns"]) > 150e6);
    let parts = found["time"].as_object().unwrap().values().filter_map(Value::as_u64);
    assert_eq!(found["totals"]["wall_ns"], parts.sum::<u64>());

    assert!(exported(&run, "folded").lines().any(|line| line.starts_with("main;step;inlined ")));
    assert!(exported(&run, "chrome").contains(r#""cat":"sample","name":"in_plugin""#));
    let summary = sandbox.path("run.gpusummary");
    succeed(gpucollect().arg("summarize").arg(&run).arg("-o").arg(&summary));
    assert_eq!((report(&summary), exported(&summary, "folded")), (found, exported(&run, "folded")));
}

#[test]
#[ignore = "needs scripts/test --all"]
fn a_long_run_has_fewer_samples_and_the_same_times() {
    let sandbox = Sandbox::default();
    let program = sandbox.compile("gcc -O2 -g", &source("long.c"), "app", &[]);
    let [paced, fine] =
        [("paced", &[][..]), ("fine", &["--fine-sampling"])].map(|(name, options)| {
            let run = sandbox.path(name);
            succeed(&mut record(options, &run, &program));
            let found = report(&run);
            for (function_name, key, seconds) in [
                ("early", "self_ns", 1.5),
                ("late", "self_ns", 4.0),
                ("late", "wall_ns", 2.0),
                ("doze", "io_ns", 0.8),
            ] {
                let share = number(&function(&found, function_name)[key]) / 1e9 / seconds;
                assert!((0.75..1.2).contains(&share), "{name}: {function_name} {key} {share}");
            }
            let parts = found["time"].as_object().unwrap().values().filter_map(Value::as_u64);
            assert_eq!(found["totals"]["wall_ns"], parts.sum::<u64>());
            exported(&run, "chrome").matches(r#""cat":"sample""#).count()
        });
    assert!(2 * paced < fine, "{paced} {fine}");
}

#[test]
#[ignore = "needs scripts/test --all"]
fn compare_names_the_function_that_is_slower() {
    let sandbox = Sandbox::default();
    let [fast, slow] = [("fast", 1), ("slow", 6)].map(|(name, factor)| {
        let run = recorded(&sandbox, &format!("gcc -O2 -g -DSLOWDOWN={factor}"), "timed.c", name);
        format!("{name}={}", run.display())
    });
    let comparison = json_of(gpucollect().args(["compare", &fast, &slow]));
    let opening = comparison["summary"]["slow"].as_str().unwrap();
    let line = tagged_line(&source("timed.c"), "assemble");
    assert!(
        opening.contains(&format!("host code: `assemble` (timed.c:{line}) takes")),
        "{opening}"
    );
    assert_has(&comparison["host_functions"][0], json!({"name": "assemble", "matched_by": "name"}));
    assert!(number(&comparison["host_functions"][0]["members"]["slow"]["ratio"]) > 2.0);
    let page = stdout(&succeed(gpucollect().args(["compare", "--format", "html", &fast, &slow])));
    assert!(
        page.contains("Flame graph of slow, against fast") && page.contains("<title>assemble: ")
    );
}

#[test]
#[ignore = "needs scripts/test --all"]
fn ranks_fit_a_small_limit_on_locked_memory_and_mpi_is_not_their_code() {
    let (sandbox, mpi) = (Sandbox::default(), mpi::Mpi::Mpich);
    let inner = record(&[], &sandbox.path("run"), mpi.build(&sandbox, "mpicc", "late.c"));
    let mut launcher = mpi.launcher(6);
    launcher.args(["sh", "-c", "ulimit -l 64; exec \"$@\"", "-"]);
    // SAFETY: the call has no arguments. Root may lock any amount unless it gives that right up.
    if unsafe { libc::geteuid() } == 0 {
        launcher.args(["setpriv", "--bounding-set", "-all", "--inh-caps", "-all"]);
    }
    let output =
        succeed(launcher.arg(inner.get_program()).args(inner.get_args()).arg("collective"));
    assert_eq!(stderr(&output), "");
    for trace in sandbox.traces("run") {
        let report = report(trace);
        let own =
            report["host_functions"].as_array().unwrap().iter().map(|it| number(&it["self_ns"]));
        assert!(own.sum::<f64>() < 100e6, "{}", report["host_functions"]);
    }
    assert_eq!(sandbox.traces("run").len(), 6);
}

#[test]
fn a_low_limit_on_open_files_leaves_the_coarse_samples() {
    let sandbox = Sandbox::default();
    let program = sandbox.compile("gcc -O2 -g", &source("timed.c"), "app", &["-lm"]);
    let inner = record(&[], &sandbox.path("run"), program);
    // SAFETY: the call only reads a system setting.
    let files = unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) } + 32;
    let mut limited = Command::new("prlimit");
    limited.arg(format!("--nofile={files}")).arg(inner.get_program()).args(inner.get_args());
    succeed(&mut limited);
    let own_ns = number(&function(&report(sandbox.path("run")), "assemble")["self_ns"]);
    assert!(own_ns > 0.0 && own_ns % 10_015_000.0 == 0.0, "{own_ns}");
}

/// As a container's seccomp profile does.
fn refuse_perf_events() -> std::io::Result<()> {
    let step = |code: u32, k, jf| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ, libc::SYS_perf_event_open as u32, 1),
        step(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32, 0),
        step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let filter = libc::sock_fprog { len: 4, filter: steps.as_mut_ptr() };
    // SAFETY: the filter outlives the call, and only restricts this process and its children.
    let status = unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
            | libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &filter)
    };
    if status == 0 { Ok(()) } else { Err(std::io::Error::last_os_error()) }
}

#[test]
fn without_samples_all_else_works_and_a_refusal_is_said_once() {
    let sandbox = Sandbox::default();
    let program = sandbox.compile(compiler::LLVM_OFFLOAD, &source("callers.c"), "app", &[]);
    let mut refused = record(&["--repeat", "2"], &sandbox.path("refused"), &program);
    // SAFETY: it makes only system calls.
    let said = stderr(&succeed(unsafe { refused.pre_exec(refuse_perf_events) }));
    assert_eq!(said.matches("host functions will be unknown: ").count(), 1, "{said}");
    assert!(said.contains("perf_event_"));
    assert!(
        !stderr(&succeed(&mut record(&["--no-sampling"], &sandbox.path("off"), &program)))
            .contains("unknown")
    );
    for run in ["refused", "off"] {
        assert_has(
            &report(sandbox.path(run)),
            json!({"host_functions": null, "time": {"io_ns": null}, "totals": {"launches": 11}}),
        );
    }
}
