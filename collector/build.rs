use std::hash::{DefaultHasher, Hasher};
use std::path::Path;
use std::{env, fs};

fn main() {
    // Runtimes keep our callbacks and the C library our exit handler, so `dlclose` must not unmap us.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    // Two copies in one process must not call into each other's halves.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-Bsymbolic-functions");

    // These two linkers cannot add a script to their own, and it only saves time.
    let chosen =
        ["CARGO_ENCODED_RUSTFLAGS", "RUSTC_LINKER"].map(|it| env::var(it).unwrap_or_default());
    if !chosen.iter().any(|it| it.contains("mold") || it.contains("gold")) {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-T,{}/load.ld", env!("CARGO_MANIFEST_DIR"));
    }

    let mut hasher = DefaultHasher::new();
    for source in ["build.rs", "load.ld", "src", "digest/src", "format/src"] {
        println!("cargo::rerun-if-changed={source}");
        hash_code(Path::new(source), &mut hasher);
    }
    println!("cargo::rustc-env=SOURCE_HASH={:016x}", hasher.finish());
}

fn hash_code(path: &Path, hasher: &mut DefaultHasher) {
    if let Ok(entries) = path.read_dir() {
        let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
        paths.sort();
        paths.iter().for_each(|path| hash_code(path, hasher));
    } else if path.extension().is_some_and(|extension| extension == "rs") {
        hasher.write(&fs::read(path).unwrap_or_default());
    }
}
