//! Compiles `library/` to the shared library that this crate embeds.
//!
//! `cargo install` installs only executables, and stable Cargo gives no crate another's shared library. So rustc is
//! called directly, which is why the library depends on nothing but `std`.

use std::env;
use std::path::PathBuf;
use std::process::Command;

/// The same in every profile. Unwinding lets the library catch a panic, and a shared library has no static C runtime.
const CODE_OPTIONS: [&str; 6] =
    ["opt-level=3", "lto", "codegen-units=1", "panic=unwind", "strip=symbols", "target-feature=-crt-static"];

fn from_cargo(variable: &str) -> String {
    env::var(variable).unwrap_or_else(|error| panic!("{variable}: {error}"))
}

fn main() {
    println!("cargo::rerun-if-changed=library");
    println!("cargo::rerun-if-changed=src/protocol");

    let mut rustc = Command::new(from_cargo("RUSTC"));
    rustc.args(["library/lib.rs", "--crate-name=kernelseer", "--crate-type=cdylib", "--edition=2024"]);
    rustc.arg("--target").arg(from_cargo("TARGET"));
    rustc.arg("-o").arg(PathBuf::from(from_cargo("OUT_DIR")).join("libkernelseer.so"));
    rustc.args(CODE_OPTIONS.map(|option| format!("-C{option}")));
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    assert!(rustc.status().expect("rustc starts").success(), "the preloaded library does not compile");
}
