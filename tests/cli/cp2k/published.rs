//! Logs of real runs.

use super::*;

#[test]
#[ignore = "needs published files"]
fn published_logs_have_the_totals_that_their_sources_state() {
    let folder = published("cp2k");
    let sources = std::fs::read_to_string(folder.join("SOURCES.md")).unwrap();
    let listed: Vec<_> = sources.lines().filter_map(|line| line.strip_prefix("| `")).collect();
    assert!(!listed.is_empty());
    for line in listed {
        let cells: Vec<_> = line.split('|').map(|cell| cell.trim_matches([' ', '`'])).collect();
        let log = kernelseer_dbcsr::formats::Log::read(&[folder.join(cells[0])]).unwrap();
        assert_eq!([log.shapes.len().to_string(), log.flops().to_string()], cells[1..3], "{line}");
        assert!(log.blocks == 1 && log.warnings().count() == 0, "{line}");
        assert_eq!(log.gpu_stack_size().is_some(), cells[0].contains("gpu"), "{line}");
        assert_eq!(log.runs.settings.has_gpu, Some(cells[0].contains("gpu")), "{line}");
        assert!(log.streams().is_none() && log.runs.timing.is_none(), "an excerpt has neither: {line}");
    }
}
