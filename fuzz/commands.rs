//! The command lines that each kind of file is put through, by the fuzzer and by `tests/fuzzed.rs`.
//! They run in a folder that holds the file and those of `fuzz/companions`.

use std::path::Path;

const FORMATS: [&str; 5] = ["text", "json", "csv", "markdown", "html"];

pub struct Reader {
    /// What the commands call the file.
    pub file: &'static str,
    /// A trailing `--format` is given each format in turn.
    commands: &'static [&'static str],
}

pub const RUN: Reader = Reader {
    file: "run",
    commands: &[
        "report run --format",
        "report run --region solve --since 100ns --until 1s --gpu A100 --format",
        "compare a=run b=base.csv --fail-above 5 --format",
        "compare a=golden.gputrace b=run --format",
        "compare a=run b=run --format",
        "project run --from A100 --to H100,MI250X --format",
        "project run --from A100 --to V100 --method hierarchical",
        "project run --from cpu --to H100 --work solve=fp64:1e6,dram:1e6",
        "portability a@A100=run b@A100=base.csv",
        "summarize run",
        "export run --to perfetto",
        "export run --to chrome",
        "export run --to parquet",
        "export run --to csv",
    ],
};

pub const SUMMARY: Reader = Reader {
    file: "run",
    commands: &[
        "report run --format",
        "report run --gpu A100 --format html",
        "compare a=run b=golden.gputrace --fail-above 5",
        "compare a=golden.gputrace b=run --format html",
        "compare a=run b=run --format html",
        "project run --from A100 --to H100,MI250X",
        "project run --from cpu --to H100",
        "portability a@A100=run b@A100=base.csv",
        "merge run",
        "summarize run base.csv",
    ],
};

pub const MAP: Reader =
    Reader { file: "map.csv", commands: &["compare a=base.csv b=port.csv --map map.csv --format"] };

pub const PORTABILITY: Reader = Reader {
    file: "results.csv",
    commands: &[
        "portability results.csv --format",
        "portability results.csv --values throughput --platforms A100,MI250X --format",
        "divergence CUDA=base.c OpenMP=base.c --portability results.csv --format html",
    ],
};

pub const GPUS: Reader = Reader {
    file: "gpus.csv",
    commands: &[
        "ceilings --list --gpus gpus.csv --format",
        "report base.csv --gpus gpus.csv --gpu Mine --format",
        "project base.csv --gpus gpus.csv --from Mine --to H100",
        "project base.csv --gpus gpus.csv --to Mine --format",
        "project base.csv --gpus gpus.csv --to Mine --method hierarchical",
    ],
};

pub const SOURCES: [Reader; 3] = [
    Reader { file: "port.cu", commands: &["divergence a=base.c b=port.cu --flags b=-DGPU=2"] },
    Reader { file: "port.F90", commands: &["divergence a=base.c b=port.F90 --flags b=-fopenmp"] },
    Reader { file: "port.F", commands: &["divergence a=base.c b=port.F --flags b=-fopenacc"] },
];

impl Reader {
    pub fn command_lines(&self) -> Vec<Vec<&'static str>> {
        let lines = self.commands.iter().flat_map(|command| {
            let formats = if command.ends_with("--format") { &FORMATS[..] } else { &[""] };
            formats.iter().map(|format| [command, format, "-o /dev/null"])
        });
        lines.map(|parts| parts.into_iter().flat_map(str::split_whitespace).collect()).collect()
    }
}

pub fn lay_out_companions(repository: &Path, folder: &Path) {
    for entry in repository.join("fuzz/companions").read_dir().unwrap().flatten() {
        std::fs::copy(entry.path(), folder.join(entry.file_name())).unwrap();
    }
    let golden = repository.join("tests/fixtures/golden/v1.gputrace");
    std::fs::copy(golden, folder.join("golden.gputrace")).unwrap();
}
