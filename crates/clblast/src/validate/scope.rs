//! The tables and sizes that are validated.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};

use crate::bench::can_run;
use crate::formats::{Corpus, SIZES_KEY, TunerFile};
use crate::selection::Selection;
use crate::space::{Family, Precision, Workload};

#[derive(Debug)]
pub(super) struct Scope {
    pub selection: Selection,
    pub workload: Workload,
}

impl Scope {
    /// What the user asks for. Without sizes, rows that were tuned for some are timed at those, since they may well
    /// lose at the standard ones. Headers hold rows for any size.
    pub fn choose(corpus: &Corpus, selection: &Selection, workload: &Workload) -> Result<Self> {
        let as_asked = Self { selection: selection.clone(), workload: workload.clone() };
        if !workload.is_standard() || !corpus.tables.is_empty() {
            return Ok(as_asked);
        }
        let slots = selection.slots();
        let is_selected = |file: &&TunerFile| slots.contains(&file.slot) && can_run(file.slot.family);
        let files: Vec<&TunerFile> = corpus.tuner_files.iter().filter(is_selected).collect();
        let Some(workload) = tuned_workload(&files)? else { return Ok(as_asked) };
        log::info!("These rows were tuned for {workload}, and are timed there; --size names other sizes.");

        // Unless they are named, sizes leave out the families other than GEMM's.
        let families: BTreeSet<Family> = files.iter().map(|file| file.slot.family).collect();
        let precisions: BTreeSet<Precision> = files.iter().map(|file| file.slot.precision).collect();
        let selection = Selection { families: Vec::from_iter(families), precisions: Vec::from_iter(precisions) };
        Ok(Self { selection, workload })
    }
}

/// The user's sizes that these files hold timings of, if any do.
fn tuned_workload(files: &[&TunerFile]) -> Result<Option<Workload>> {
    let of_gemm = files.iter().filter(|file| file.slot.family.is_of_gemm());
    let mut stated = of_gemm.filter_map(|file| Some((file.slot, file.arguments.get(SIZES_KEY)?)));
    let Some((slot, sizes)) = stated.next() else { return Ok(None) };
    if let Some((other_slot, other)) = stated.find(|(_, other)| *other != sizes) {
        bail!("{slot} was tuned for {sizes:.400}, and {other_slot} for {other:.400}; name the sizes with --size");
    }
    sizes.parse().map(Some).with_context(|| format!("the tuner file of {slot}: {SIZES_KEY}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::space::Slot;
    use crate::testing::{arm, gemv_file, workload};

    const THIN: &str = "64x8x8:1 column-major NN";

    fn tuned_for(family: Family, sizes: &str) -> TunerFile {
        let arguments = [(SIZES_KEY.into(), sizes.into())].into();
        TunerFile { slot: Slot::single(family), arguments, ..gemv_file(&arm("Maple"), [32, 1]) }
    }

    fn scope(tuner_files: &[TunerFile], families: &[Family], asked: &Workload) -> Result<Scope> {
        let corpus = Corpus { tuner_files: tuner_files.into(), ..Corpus::default() };
        Scope::choose(&corpus, &Selection { families: families.into(), precisions: Vec::new() }, asked)
    }

    #[test]
    fn the_files_sizes_stand_in_for_the_users_and_no_table_is_lost() {
        let files = [tuned_for(Family::Xgemm, THIN), gemv_file(&arm("Maple"), [32, 1])];
        let found = scope(&files, &[], &Workload::default()).unwrap();
        assert_eq!(found.workload, workload("64x8x8"));
        assert_eq!(found.selection.slots(), [Family::Xgemm, Family::Xgemv].map(Slot::single));

        assert_eq!(scope(&files, &[], &workload("8x8x8")).unwrap().workload, workload("8x8x8"));
        assert!(scope(&files, &[Family::Xgemv], &Workload::default()).unwrap().workload.is_standard());
    }

    #[test]
    fn sizes_that_differ_or_are_damaged_are_refused_with_their_table() {
        let refusal = |files: &[TunerFile]| format!("{:#}", scope(files, &[], &Workload::default()).unwrap_err());
        let square = tuned_for(Family::XgemmDirect, "8x8x8:1 column-major NN");
        assert!(refusal(&[tuned_for(Family::Xgemm, THIN), square]).contains("and xgemm_direct_32 for 8x8x8:1"));
        assert!(refusal(&[tuned_for(Family::Xgemm, "64x8x8")]).contains("xgemm_32: arg_sizes: it needs sizes"));
    }
}
