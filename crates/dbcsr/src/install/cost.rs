//! What a table's size costs DBCSR's build. `docs/benchmarks.md` has the times behind these figures.

/// With no more entries than this, DBCSR compiles about as fast as with its own table for the H100.
pub(super) const ORDINARY_TABLE: usize = 3_200;
/// Entries, and the seconds that GCC 12 takes for `libsmm_acc.cpp` with them as C++11: DBCSR's H100 table.
const OF_DBCSRS_TABLE: (f64, f64) = (3_050.0, 4.0);
/// The same for the set `full`.
const OF_FULL_TABLE: (f64, f64) = (88_749.0, 20.0);

/// On the line through the two measurements. Below the first, the file's other code takes the time.
fn compile_seconds(entries: usize) -> f64 {
    let (few, least) = OF_DBCSRS_TABLE;
    let (many, most) = OF_FULL_TABLE;
    least + (most - least) * (entries as f64 - few).max(0.0) / (many - few)
}

/// What a table of so many entries costs, in sentences. `before` is the size of the one that it replaces.
pub(crate) fn build_cost(entries: usize, before: Option<usize>) -> Vec<String> {
    let now = before.map_or(String::new(), |before| format!(", against {:.0} s now", compile_seconds(before)));
    let mut sentences = vec![format!(
        "DBCSR needs a rebuild. Its libsmm_acc.cpp takes an estimated {:.0} s with GCC 12 as C++11{now}.",
        compile_seconds(entries)
    )];
    if entries > ORDINARY_TABLE {
        sentences.push(
            "As C++17 it takes GCC 12 minutes, unless generate_parameters.py writes a plain array, as in \
             kernelseer's patch."
                .into(),
        );
    }
    sentences
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_large_table_costs_more_than_dbcsrs_own() {
        assert_eq!([10, 3_050, 88_749].map(compile_seconds), [4.0, 4.0, 20.0]);
        assert_eq!([3_050, 4_120].map(|entries| build_cost(entries, None).len()), [1, 2]);
        assert!(build_cost(88_749, Some(3_050))[0].contains("20 s with GCC 12 as C++11, against 4 s now"));
    }
}
