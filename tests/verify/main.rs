//! `verify` on programs that each make one typical mistake, and on their repaired twins.

mod examples;
mod mistakes;
mod refusals;

use std::path::PathBuf;
use std::process::Command;

use harness::*;

const PROGRAMS: &str = "tests/programs/verify";
const POCL: (&str, &str) = ("OCL_ICD_VENDORS", "/etc/OpenCL/vendors/pocl.icd");

#[derive(Default)]
struct Desk(Sandbox);

impl Desk {
    /// With a mistake, or with 0 for none. Either is the port, where a program has two forms.
    fn build(&self, compiler: &str, file: &str, mistake: u32) -> PathBuf {
        self.build_as(
            &format!("{compiler} -DPORT -DMISTAKE={mistake}"),
            file,
            &format!("{file}-{mistake}"),
        )
    }

    fn build_as(&self, compiler: &str, file: &str, name: &str) -> PathBuf {
        let libraries: &[_] = if file == "opencl.c" { &["-lOpenCL", "-lm"] } else { &["-lm"] };
        self.0.compile(compiler, &format!("{PROGRAMS}/{file}"), name, libraries)
    }

    fn command(&self) -> Command {
        let mut command = gpucollect();
        command
            .current_dir(self.0.path(""))
            .envs([POCL])
            .env("POCL_CACHE_DIR", self.0.path("pocl"))
            .arg("verify");
        command
    }

    fn against_host(&self, program: &PathBuf) -> Value {
        self.result(self.command().args(["--format", "json", "--"]).arg(program))
    }

    fn against(
        &self,
        reference: impl AsRef<std::ffi::OsStr>,
        port: impl AsRef<std::ffi::OsStr>,
    ) -> Value {
        let variants = [
            format!("a={}", reference.as_ref().display()),
            format!("b={}", port.as_ref().display()),
        ];
        self.result(self.command().args(["--format", "json"]).args(variants))
    }

    /// Its status goes with `agree`, and none of the program's data is left behind.
    fn result(&self, command: &mut Command) -> Value {
        let output = run(command);
        let result: Value = serde_json::from_slice(&output.stdout)
            .unwrap_or_else(|_| panic!("{}", stderr(&output)));
        assert_eq!(
            output.status.code(),
            Some(result["agree"].as_bool().map_or(2, |it| (!it).into()))
        );
        let mut names = self.0.path("").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
        assert!(!names.any(|name| name.to_string_lossy().contains("gpucollect")));
        result
    }
}

fn assert_agrees(result: &Value) {
    assert!(
        result["agree"] == true && result["compared"]["bytes"].as_u64() > Some(0),
        "{result:#}"
    );
}

fn assert_says(result: &Value, words: &str) {
    let said = format!("{} {}", result["findings"][0]["message"], result["not_judged"]);
    assert!(said.contains(words), "{result:#}");
}
