//! Made-up devices and files for the unit tests.

use anyhow::Result;

use crate::bench::{Checks, Executor, Fault, FaultKind, Rival};
use crate::description::{Description, DeviceIndex, Memory};
use crate::device::{Device, DeviceType};
use crate::formats::{Origin, Table, Timing, TunerFile, fastest};
use crate::space::{Family, Limits, Precision, Row, Slot, WeightedSize, Workload, legal_stages};

/// A GPU of a vendor that has no architectures.
pub(crate) fn arm(name: &str) -> Device {
    Device::new("ARM", DeviceType::Gpu, "", name)
}

pub(crate) fn nvidia(architecture: &str, name: &str) -> Device {
    Device::new("NVIDIA", DeviceType::Gpu, architecture, name)
}

/// A small GPU without double precision.
pub(crate) fn maple() -> Description {
    Description {
        device: arm("Maple"),
        index: DeviceIndex::default(),
        limits: Limits::new(256, 32 << 10),
        memory: Memory { total: 1 << 30, largest_buffer: 1 << 28 },
        compute_units: 8,
        precisions: vec![Precision::Single, Precision::ComplexSingle],
    }
}

/// Of sizes as `--size` takes them.
pub(crate) fn workload(sizes: &str) -> Workload {
    let sizes: Vec<WeightedSize> = sizes.split(',').map(|size| size.parse().unwrap()).collect();
    Workload::new(&sizes, Default::default(), Default::default()).unwrap()
}

/// A table of `xgemv` with these tuned rows.
pub(crate) fn table_of(rows: &[(Device, [u32; 2])]) -> Table {
    let mut table = Table::empty(Slot::single(Family::Xgemv));
    for (device, row) in rows {
        table.insert(device, row, Origin::Tuned).unwrap();
    }
    table
}

/// A full search of `xgemv` by the library's tuner, in which `winner` takes 1 ms and every other row 2 ms.
pub(crate) fn gemv_file(device: &Device, winner: [u32; 2]) -> TunerFile {
    let timing = |row: Row| Timing { milliseconds: if row == winner { 1.0 } else { 2.0 }, row };
    let timings: Vec<Timing> = legal_stages(Family::Xgemv).into_iter().map(timing).collect();
    let best = fastest(&timings).unwrap().row.clone();
    TunerFile { origin: Origin::Tuned, ..TunerFile::new(Slot::single(Family::Xgemv), device, best, timings) }
}

/// A device on which a row takes as many milliseconds as its first value.
pub(crate) struct MockExecutor {
    pub library_milliseconds: f64,
    /// These are right on the timed problem only.
    pub wrong_rows: Vec<Row>,
}

impl Executor for MockExecutor {
    fn check(&mut self, rivals: &mut [Rival], checks: Checks) -> Result<()> {
        for rival in rivals {
            let is_wrong = rival.row.as_ref().is_some_and(|row| self.wrong_rows.contains(row));
            if is_wrong && checks == Checks::AllProblems {
                rival.fault = Some(Fault { kind: FaultKind::Wrong, reason: "planted".into() });
            }
        }
        Ok(())
    }

    fn time(&mut self, rivals: &mut [Rival], turns: usize) {
        for rival in rivals.iter_mut().filter(|rival| rival.is_sound()) {
            let time = rival.row.as_ref().map_or(self.library_milliseconds, |row| row[0].into());
            rival.milliseconds = vec![time; turns];
        }
    }
}
