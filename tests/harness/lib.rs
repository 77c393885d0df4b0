//! Compiles small programs, runs them under the real preload and reads the result back.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::OnceLock;

pub mod layout;
pub mod mpi;
mod traced;

pub use serde_json::{Value, json};
pub use traced::*;

const REMEDY: &str = "If a compiler, header or library is missing, scripts/test installs it.";

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// A file of the public data beside the checkout. Mark its test `#[ignore = "needs ../shared"]`,
/// and end its name in `_on_public_data`, by which `scripts/test` tells it.
pub fn shared(path: &str) -> PathBuf {
    existing(repository().join("../shared").join(path), "it comes with ../shared")
}

/// Something that `scripts/setup` installed outside the system's packages.
pub fn tool(path: &str) -> PathBuf {
    let cache = std::env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .unwrap_or_else(|| std::env::home_dir().expect("a home folder").join(".cache"));
    existing(cache.join("gpucollect-tools").join(path), "run scripts/test --all, which installs it")
}

fn existing(path: PathBuf, remedy: &str) -> PathBuf {
    assert!(path.exists(), "{} is missing: {remedy}", path.display());
    path
}

/// `cargo test` builds no cdylib and no other package's binary, so the tests do.
fn built(name: &str) -> PathBuf {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    let folder = FOLDER.get_or_init(|| {
        // `nohup` and a shell's `&` ignore these, and the programs that tests interrupt would too.
        for signal in [libc::SIGINT, libc::SIGQUIT, libc::SIGHUP] {
            // SAFETY: the default action runs no code of ours.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        let mut cargo = Command::new(env!("CARGO"));
        // With an example, dependencies have the features that they have for tests, and are built once.
        cargo.current_dir(repository()).args(["build", "--quiet", "--lib", "--bins", "--examples"]);
        // Build scripts watch the variables that cargo sets for a test, and would run again.
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("CARGO_PKG_")) {
            cargo.env_remove(name);
        }
        if !cfg!(debug_assertions) {
            cargo.arg("--release");
        }
        succeed(cargo.env_remove("CARGO_MANIFEST_DIR"));
        let test = std::env::current_exe().unwrap();
        test.ancestors().nth(2).unwrap().to_owned()
    });
    folder.join(name)
}

pub fn collector() -> PathBuf {
    built("libgpucollect.so")
}

pub fn gpucollect() -> Command {
    Command::new(built("gpucollect"))
}

pub fn run(command: &mut Command) -> Output {
    command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}; {REMEDY}"))
}

pub fn succeed(command: &mut Command) -> Output {
    let output = run(command);
    assert!(
        output.status.success(),
        "{command:?}: {}\n{}{}\n{REMEDY}",
        output.status,
        stdout(&output),
        stderr(&output)
    );
    output
}

pub fn stdout(output: &Output) -> String {
    String::from_utf8_lossy(&output.stdout).into_owned()
}

pub fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

/// Runs a `gpucollect` command with `--format json`.
pub fn json_of(command: &mut Command) -> Value {
    serde_json::from_slice(&succeed(command.args(["--format", "json"])).stdout).unwrap()
}

pub fn report(run: impl AsRef<OsStr>) -> Value {
    json_of(gpucollect().arg("report").arg(run))
}

pub fn sum_of_jobs(run: impl AsRef<OsStr>) -> Value {
    json_of(gpucollect().args(["report", "--job", "all"]).arg(run))
}

/// The one kernel of a report whose `name` or `raw_name` contains `part`.
pub fn kernel<'a>(report: &'a Value, part: &str) -> &'a Value {
    let named = |kernel: &&Value| {
        ["name", "raw_name"]
            .iter()
            .any(|key| kernel[key].as_str().is_some_and(|name| name.contains(part)))
    };
    let found: Vec<_> = report["kernels"].as_array().unwrap().iter().filter(named).collect();
    assert_eq!(found.len(), 1, "kernels named {part} in {:#}", report["kernels"]);
    found[0]
}

/// Compiler command lines for the directive models.
pub mod compiler {
    /// Offloads to four host devices that have their own memory.
    pub const LLVM_OFFLOAD: &str = "clang-19 -O2 -g -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu -Wl,-rpath,/usr/lib/llvm-19/lib";
    pub const LLVM_HOST: &str = "clang-19 -O2 -g -fopenmp -Wl,-rpath,/usr/lib/llvm-19/lib";
    pub const GCC_OPENMP: &str = "gcc -O2 -g -fopenmp -foffload=disable";
    pub const GCC_OPENMP_NVPTX: &str = "gcc -O2 -g -fopenmp -foffload=nvptx-none -no-pie";
    pub const GCC_OPENACC: &str = "gcc -O2 -g -fopenacc -foffload=disable";
    pub const GCC_OPENACC_NVPTX: &str = "gcc -O2 -g -fopenacc -foffload=nvptx-none -no-pie";
}

/// A scratch folder for one test's programs and traces.
pub struct Sandbox(tempfile::TempDir);

impl Default for Sandbox {
    fn default() -> Self {
        Self(tempfile::tempdir().unwrap())
    }
}

impl Sandbox {
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Builds `source`, a path in the repository, into `name`. `libraries` follow the source.
    pub fn compile(&self, compiler: &str, source: &str, name: &str, libraries: &[&str]) -> PathBuf {
        let mut words = compiler.split_whitespace();
        let program = self.path(name);
        succeed(
            Command::new(words.next().unwrap())
                .current_dir(self.0.path())
                .args(words)
                .arg("-I")
                .arg(repository().join("include"))
                .arg(repository().join(source))
                .arg("-o")
                .arg(&program)
                .args(libraries),
        );
        program
    }

    /// `program` under the bare preload, tracing into the folder `run`.
    pub fn preloaded(&self, program: impl AsRef<OsStr>, run: &str) -> Command {
        let mut command = Command::new(program);
        command.env("LD_PRELOAD", collector()).env("GPUCOLLECT_OUTPUT", self.path(run));
        command
    }

    /// Runs `command` without and with the preload, checks that the program cannot tell, and
    /// returns the report of the folder `run`.
    pub fn trace(&self, command: &mut Command, run_name: &str) -> Value {
        let plain = succeed(command);
        let folder = self.path(run_name);
        let traced =
            succeed(command.env("LD_PRELOAD", collector()).env("GPUCOLLECT_OUTPUT", &folder));
        assert_eq!(stdout(&traced), stdout(&plain), "the preload changed the output");
        assert_eq!(stderr(&traced), stderr(&plain), "the preload changed the error output");
        report(folder)
    }

    /// The trace files in the folder `run`.
    pub fn traces(&self, run: &str) -> Vec<PathBuf> {
        let entries = self.path(run).read_dir().into_iter().flatten();
        let mut traces: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        traces.retain(|path| path.extension().is_some_and(|extension| extension == "gputrace"));
        traces.sort();
        traces
    }
}

/// The number of the line of `source`, a path in the repository, that ends in `/* tag */`.
pub fn tagged_line(source: &str, tag: &str) -> usize {
    let text = std::fs::read_to_string(repository().join(source)).unwrap();
    let ending = format!("/* {tag} */");
    text.lines().position(|line| line.ends_with(&ending)).expect("a tagged line") + 1
}

/// What `verify` says of two commands, which keep the variables that they set.
pub fn verify(commands: [&Command; 2]) -> Value {
    let variant = |(label, command): (&str, &Command)| {
        let settings = command
            .get_envs()
            .filter_map(|(name, value)| Some(format!("{}={}", name.display(), value?.display())));
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let words = settings.chain(words.map(|word| word.display().to_string()));
        format!("{label}=exec env '{}'", Vec::from_iter(words).join("' '"))
    };
    let sandbox = Sandbox::default();
    let mut command = gpucollect();
    command.current_dir(sandbox.path("")).args(["verify", "--format", "json"]);
    let output = run(command.args(["a", "b"].into_iter().zip(commands).map(variant)));
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", stderr(&output)))
}

/// The Jacobi example on LLVM's host device.
pub fn reference_jacobi(sandbox: &Sandbox, arguments: [&str; 2]) -> Command {
    let program =
        sandbox.compile(compiler::LLVM_OFFLOAD, "examples/jacobi/openmp.c", "reference", &[]);
    let mut command = Command::new(program);
    command.args(arguments);
    command
}

/// The one row of a report's list whose `key` has this value.
pub fn row<'a>(list: &'a Value, key: &str, value: impl Into<Value>) -> &'a Value {
    let value = value.into();
    let found: Vec<_> = list.as_array().unwrap().iter().filter(|row| row[key] == value).collect();
    assert_eq!(found.len(), 1, "rows with {key} = {value} in {list:#}");
    found[0]
}

/// Asserts that `actual` has everything in `expected`; it may have more keys, but no more items.
#[track_caller]
pub fn assert_has(actual: &Value, expected: Value) {
    fn has(actual: &Value, expected: &Value) -> bool {
        match (actual, expected) {
            (Value::Object(actual), Value::Object(expected)) => expected
                .iter()
                .all(|(key, value)| actual.get(key).is_some_and(|actual| has(actual, value))),
            (Value::Array(actual), Value::Array(expected)) => {
                actual.len() == expected.len()
                    && actual.iter().zip(expected).all(|(a, b)| has(a, b))
            }
            _ => actual == expected,
        }
    }
    assert!(has(actual, &expected), "expected {expected}\nin {actual:#}");
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}
