//! Noticing, through NVML, that a GPU is busy or slowed down. Without NVML nothing is noticed.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use nvml_wrapper::Nvml;
use nvml_wrapper::bitmasks::device::ThrottleReasons;

use crate::gpu::Card;

const POLL_EVERY: Duration = Duration::from_secs(3);
/// A desktop alone stays below this utilisation.
const BUSY_PERCENT: u32 = 30;

const SLOWDOWNS: [(ThrottleReasons, &str); 3] = [
    (ThrottleReasons::SW_POWER_CAP.union(ThrottleReasons::HW_POWER_BRAKE_SLOWDOWN), "its power limit"),
    (ThrottleReasons::SW_THERMAL_SLOWDOWN.union(ThrottleReasons::HW_THERMAL_SLOWDOWN), "its temperature"),
    (ThrottleReasons::HW_SLOWDOWN, "a hardware slowdown"),
];

/// Watches the cards in use, and gives each warning once.
pub(crate) struct Monitor {
    nvml: Option<Nvml>,
    cards: Vec<Card>,
    polled: Instant,
    given: HashSet<String>,
    waiting: Vec<String>,
}

impl Monitor {
    /// Takes a first look, which has to be before this run puts work on the cards.
    pub fn new(cards: Vec<Card>) -> Self {
        let mut monitor =
            Self { nvml: Nvml::init().ok(), cards, polled: Instant::now(), given: HashSet::new(), waiting: Vec::new() };
        monitor.look(false);
        monitor
    }

    pub fn driver_version(&self) -> Option<String> {
        self.nvml.as_ref()?.sys_driver_version().ok()
    }

    pub fn next_warning(&mut self) -> Option<String> {
        if self.polled.elapsed() > POLL_EVERY {
            self.polled = Instant::now();
            self.look(true);
        }
        self.waiting.pop()
    }

    fn look(&mut self, measuring: bool) {
        let Some(nvml) = &self.nvml else { return };
        for Card { ordinal, pci_address, .. } in &self.cards {
            let Ok(card) = nvml.device_by_pci_bus_id(pci_address.as_str()) else { continue };
            let mut warnings = Vec::new();
            let others = card.running_compute_processes_count().is_ok_and(|count| count > u32::from(measuring));
            if others || !measuring && card.utilization_rates().is_ok_and(|rates| rates.gpu > BUSY_PERCENT) {
                warnings.push(format!(
                    "GPU {ordinal} is busy with other work, which distorts the times; \
                     choose a free one with CUDA_VISIBLE_DEVICES"
                ));
            }
            let reasons = card.current_throttle_reasons().unwrap_or(ThrottleReasons::empty());
            if let Some((_, cause)) = SLOWDOWNS.iter().find(|(flags, _)| reasons.intersects(*flags)) {
                warnings
                    .push(format!("GPU {ordinal} is throttling because of {cause}, so times taken now are too long"));
            }
            self.waiting.extend(warnings.into_iter().filter(|warning| self.given.insert(warning.clone())));
        }
    }
}
