//! Builds the collector for the command to carry, because `cargo install` installs no library.

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// Set by `.cargo/config.toml`, which `cargo install --git` does not read.
const IN_CHECKOUT: &str = "GPUCOLLECT_IN_CHECKOUT";

fn main() {
    println!("cargo::rerun-if-env-changed={IN_CHECKOUT}");
    let out = PathBuf::from(variable("OUT_DIR"));
    // A developer's debug build uses the library beside it, and is spared a second compilation.
    let is_for_development = variable("PROFILE") == "debug" && env::var_os(IN_CHECKOUT).is_some();
    let library = if is_for_development { Vec::new() } else { build_collector(&out.join("build")) };

    let mut hasher = DefaultHasher::new();
    hasher.write(&library);
    println!("cargo::rustc-env=GPUCOLLECT_EMBEDDED_HASH={:016x}", hasher.finish());
    let file = out.join("collector");
    println!("cargo::rustc-env=GPUCOLLECT_EMBEDDED={}", file.display());
    fs::write(file, library).expect("OUT_DIR can be written to");
}

fn build_collector(folder: &Path) -> Vec<u8> {
    let workspace = Path::new(&variable("CARGO_MANIFEST_DIR")).join("..");
    for input in ["collector", "Cargo.toml", "Cargo.lock"] {
        println!("cargo::rerun-if-changed=../{input}");
    }
    let target = variable("TARGET");
    let mut cargo = Command::new(variable("CARGO"));
    cargo
        .args(["build", "--release", "--locked", "--package", "gpucollect-collector"])
        .args(["--target", &target, "--manifest-path"])
        .arg(workspace.join("Cargo.toml"))
        // The outer cargo holds the lock on its own folders.
        .env("CARGO_TARGET_DIR", folder)
        .env("CARGO_BUILD_BUILD_DIR", folder)
        .env_remove("RUSTC_WORKSPACE_WRAPPER");
    if let Some(linker) = env::var_os("RUSTC_LINKER") {
        let target = target.to_uppercase().replace('-', "_");
        cargo.env(format!("CARGO_TARGET_{target}_LINKER"), linker);
    }
    assert!(cargo.status().expect("cargo starts").success(), "the collector did not build");
    fs::read(folder.join(target).join("release/libgpucollect.so")).expect("cargo left the library")
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|error| panic!("{name}: {error}"))
}
