//! The nine published tables.

use super::*;

fn tables() -> Vec<String> {
    let files = published_files("dbcsr/opencl");
    assert_eq!(files.len(), 9);
    files.iter().map(|file| std::fs::read_to_string(file).unwrap()).collect()
}

#[test]
#[ignore = "needs published files"]
fn each_table_passes_the_check_and_is_written_back_unchanged() {
    for table in tables() {
        files::assert_checked_and_written_back(&table);
    }
}

#[test]
#[ignore = "needs published files"]
fn each_table_keeps_its_rows_and_gains_only_rows_within_the_tuned_ranges() {
    for table in tables() {
        predict::assert_merged_within_the_tuned_ranges(&table);
    }
}
