//! CP2K's input files, which users take for their logs.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use kernelseer_core::files;

use super::scan::{Next, lines_with};

/// Every input has one of these sections, even if it includes the rest from other files.
const SECTIONS: [&str; 3] = ["&GLOBAL", "&FORCE_EVAL", "&MOTION"];

const ADVICE: &str = "this is a CP2K input, and the shapes are in a run's output. One SCF step is enough for a log:
  in &GLOBAL, set RUN_TYPE ENERGY
  in &SCF or &LS_SCF, set MAX_SCF 1, and remove any &OUTER_SCF
  in &SCF, add IGNORE_CONVERGENCE_FAILURE if your CP2K knows it, or it aborts before its statistics
  without a GPU, set DBCSR_MM_DENSE=0 in the environment, which keeps the blocks as a GPU run has them
Use the threads and ranks of the real run. That log has the shapes of the SCF, but not the real run's shares of time";

/// Refuses an input, and says how to get a log from it.
pub(super) fn refuse_input(path: &Path) -> Result<()> {
    let mut is_input = false;
    let visit = |_, line: &[u8]| {
        let first_word = line.split(u8::is_ascii_whitespace).find(|word| !word.is_empty()).unwrap_or_default();
        is_input |= SECTIONS.iter().any(|section| first_word.eq_ignore_ascii_case(section.as_bytes()));
        Ok(Next::Keyword)
    };
    lines_with(&["&"], files::open(path)?, visit).with_context(|| format!("{}: cannot read it", path.display()))?;
    ensure!(!is_input, "{}: {ADVICE}", path.display());
    Ok(())
}
