//! Tables that are safe to install: their shapes, and `--patch` as `patch` and `git apply` take it.

use std::collections::HashSet;

use kernelseer_dbcsr::formats::Table;
use kernelseer_dbcsr::kernel::{Shape, generic_kernel, parse_shapes};
use serde_json::json;

use crate::support::*;

const TABLE: &str = "dbcsr/src/acc/libsmm_acc/parameters/parameters_H100.json";
const GENERATOR: &str = "dbcsr/src/acc/libsmm_acc/generate_parameters.py";

/// Stands in for DBCSR's generator: it prints a program whose map has each entry's threads, and which lists that map.
const STAND_IN: &str = r#"cat <<END
#include <array>
#include <cstdio>
#include <unordered_map>
using Triplet = std::array<int, 3>;
using KernelParameters = std::array<int, 1>;
template <> struct std::hash<Triplet> { size_t operator()(const Triplet& t) const { return t[0] << 16 | t[1] << 8 | t[2]; } };
const std::unordered_map<Triplet, KernelParameters> threads_of = {
$(sed -nE 's/.*"m": (.*), "n": (.*), "k": ([0-9]*),.*"threads": ([0-9]*).*/{ {{\1, \2, \3}}, {{\4}} },/p' "$1")
};
int main() { for (auto& e : threads_of) std::printf("%dx%dx%d %d\n", e.first[0], e.first[1], e.first[2], e.second[0]); }
END
"#;

/// With a source tree that has this table.
pub fn with_tree(scratch: Scratch, table: impl AsRef<[u8]>) -> Scratch {
    std::fs::create_dir_all(scratch.path(TABLE).parent().unwrap()).unwrap();
    scratch.write(TABLE, table).write(GENERATOR, STAND_IN);
    scratch
}

fn tuned_table() -> String {
    table(&[entry(4, TUNED), entry(6, PREDICTED), entry(60, TUNED)])
}

#[track_caller]
fn assert_patch_gives_the_table(tool: &str) {
    let plain = tuned_table();
    let saved_otherwise =
        [plain.replace('\n', "\r\n"), plain.trim_end().into(), format!("\u{feff}{plain}"), "{ }".into()];
    for old in saved_otherwise.iter().chain([&plain]) {
        let scratch = with_tree(Scratch::new(), old);
        scratch.run(&format!("predict --shapes 4..6 --merge {TABLE} -o new.json --patch new.patch")).succeeds();
        scratch.shell(&format!("{tool} < ../new.patch")).succeeds();
        assert_eq!(scratch.read(TABLE), scratch.read("new.json"), "{old:?}");
        assert_eq!(scratch.read(GENERATOR), STAND_IN);
    }
}

#[test]
#[ignore = "needs patch and git"]
fn patch_and_git_apply_turn_the_table_into_the_new_one() {
    assert_patch_gives_the_table("cd dbcsr; patch -p1 --fuzz=0");
    assert_patch_gives_the_table("cd dbcsr; git init -q; git apply");
    assert_patch_gives_the_table("git init -q; cd dbcsr; git apply");
}

#[test]
#[ignore = "needs patch and git"]
fn the_patch_of_a_larger_table_has_the_generator_write_the_same_map_from_an_array() {
    let scratch = with_tree(Scratch::new(), tuned_table());
    let done = scratch.run(&format!("predict --shapes common --merge {TABLE} --patch new.patch --json"));
    assert_eq!(done.succeeds().json()["patch"]["files"], json!([TABLE, GENERATOR].map(|file| &file["dbcsr/".len()..])));
    let script = format!(
        "patch -sp1 -d dbcsr < new.patch; sh {GENERATOR} {TABLE} > map.cpp
         c++ -std=c++11 -Wall -Wextra -Werror map.cpp; ./a.out"
    );
    let listed = scratch.shell(&script).succeeds().stdout;
    assert!(scratch.read("map.cpp").contains("table_rows[]"));
    let entries = Table::read(&scratch.path(TABLE)).unwrap().entries;
    let expected: Vec<String> =
        entries.iter().map(|entry| format!("{} {}", entry.shape, entry.config.threads)).collect();
    assert_eq!(listed.lines().collect::<HashSet<_>>(), expected.iter().map(String::as_str).collect());
}

#[test]
#[ignore = "needs patch and git"]
fn tune_patches_dbcsrs_table_and_not_the_merged_one() {
    let scratch = with_tree(Scratch::new(), tuned_table());
    scratch.write("mine.json", table(&[entry(7, TUNED)])).write("rows.csv", first_rows(20));
    let tune = format!("tune --replay rows.csv --budget 9 -o o.csv --merge mine.json --patch-base {TABLE}");
    scratch.run(&format!("{tune} --patch new.patch")).succeeds().notes("lacks 3 of its 3 shapes, such as 4x4x60");
    scratch.run(&format!("{tune} --patch again.patch --table new.json")).succeeds();
    scratch.shell("patch -p1 -d dbcsr < new.patch").succeeds();
    assert_eq!(scratch.read(TABLE), scratch.read("new.json"));
}

#[test]
#[ignore = "needs patch and git"]
fn a_patch_has_the_full_table_and_the_old_ones_other_shapes() {
    let scratch = with_tree(Scratch::new(), tuned_table());
    scratch.run(&format!("predict --merge {TABLE} --patch kernels.patch")).succeeds();
    scratch.shell("patch -p1 -d dbcsr < kernels.patch").succeeds();
    let entries = Table::read(&scratch.path(TABLE)).unwrap().entries;
    assert_eq!(entries.len(), parse_shapes("full,4x4x60").unwrap().len());
}

#[test]
fn a_copy_stands_for_the_table_of_its_gpu() {
    let scratch = Scratch::new();
    for (copy, flags, name) in [("t.json", "--device V100", "V100"), ("parameters_A100.json", "", "A100")] {
        scratch.write(copy, tuned_table());
        scratch.run(&format!("predict --shapes 5 --merge {copy} --patch p {flags}")).succeeds().prints("4 entries");
        assert!(
            scratch.read("p").starts_with(&format!("--- a/src/acc/libsmm_acc/parameters/parameters_{name}.json\n"))
        );
    }
    scratch.run("predict --shapes 4x4x4 --merge t.json --patch p").succeeds().prints("p, which is empty");
}

#[test]
fn a_patch_needs_the_plain_table_and_replaces_nothing_of_the_tree() {
    let scratch = with_tree(Scratch::new(), tuned_table());
    scratch.shell(&format!("gzip < {TABLE} > t.json.gz")).succeeds();
    scratch.write("cr.json", tuned_table().replace('\n', "\r"));
    for (flags, message) in [
        ("--patch p --merge cr.json".into(), "cr.json: its lines end in a carriage return alone"),
        ("--patch p".into(), "--patch needs the table that it changes"),
        ("--patch p --patch-base absent.json".into(), "absent.json: cannot read it"),
        ("--patch p --merge t.json.gz".into(), "t.json.gz: it is compressed"),
        (format!("--patch p --patch-base {GENERATOR}"), "not a DBCSR table"),
        (format!("--patch {GENERATOR} --merge {TABLE}"), "name another output"),
        (format!("--patch p --patch-base {TABLE} --estimates {TABLE}"), "name another output"),
    ] {
        scratch.run(&format!("predict --shapes 5 {flags}")).refuses(message);
    }
    assert!(!scratch.path("p").exists());
}

#[test]
fn a_patch_is_kept_only_if_it_adds_a_tuned_entry_that_the_new_one_lacks() {
    let scratch = with_tree(Scratch::new(), "{ }");
    scratch.write("mine.json", tuned_table());
    let backups = |flags: &str| {
        let done = scratch.run(&format!("predict --patch-base {TABLE} --patch p {flags}")).succeeds();
        done.stderr.matches("the backup").count()
    };
    let runs = ["--shapes 5", "--shapes 6 --merge mine.json", "--shapes 7 --merge mine.json", "--shapes 7"];
    assert_eq!(runs.map(backups), [0, 0, 0, 1]);
}

#[test]
fn writing_over_a_table_warns_of_its_lost_shapes() {
    let scratch = Scratch::new();
    scratch.run("predict --shapes 5x5x5,70x70x70 -o t.json").succeeds();
    scratch.run("predict --shapes 5 -o t.json").succeeds().notes("lacks 1 of its 2 shapes, such as 70x70x70");
    assert!(!scratch.run("predict --shapes 5,6 -o t.json").succeeds().stderr.contains("lacks"));
}

#[test]
fn no_shape_up_to_45_is_left_to_the_cpu() {
    let full = Shape::of_full_table().unwrap();
    for shape in parse_shapes("1..45").unwrap() {
        assert!(full.binary_search(&shape).is_ok() || generic_kernel(shape).is_some(), "{shape}");
    }
}

mod published {
    use super::*;

    #[test]
    #[ignore = "needs published files"]
    fn the_full_table_has_every_shape_that_dbcsr_has_tuned() {
        let full = Shape::of_full_table().unwrap();
        let tables = published_files("dbcsr/tables");
        assert!(tables.len() >= 10);
        for path in tables {
            for entry in Table::read(&path).unwrap().entries {
                assert!(full.binary_search(&entry.shape).is_ok(), "{}: {}", path.display(), entry.shape);
            }
        }
    }
}
