//! The process that answers one rank's library, and speaks for it.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::Result;
use kernelseer_cuda::{Installation, Properties, Target};
use rustix::thread::CpuSet;
use signal_hook::consts::{SIGUSR1, SIGUSR2, SIGXFSZ};

use crate::build_kind::BuildKind;
use crate::cache::Cache;
use crate::protocol::{self, Card, HELPER_ARGUMENT, Reason, Refusal, Reply, Request, Sample, Tally};
use crate::rank::rank;
use crate::recording;
use crate::settings::Settings;
use crate::summary::{NEVER_CALLED, Summary};
use crate::supply::{Supply, as_refusal, expect_gain, find_nvrtc, shape_of};

/// If the program was started as a helper, serves the library until that has finished. Returns whether it was.
pub fn serve_if_helper() -> Result<bool> {
    if env::args_os().nth(1).is_none_or(|argument| argument != HELPER_ARGUMENT) {
        return Ok(false);
    }
    let settings = Settings::inherited()?;
    // This fails on any other node than that of `run`.
    let _ = fs::write(&settings.sign_of_life, "");
    detach_from_the_rank()?;
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut helper = Helper { settings, rank: rank(), nvrtc: None, supplies: Vec::new(), warned: BTreeSet::new() };
    while let Ok(request) = protocol::receive(&socket) {
        let is_last = matches!(request, Request::Finish { .. });
        let reply = helper.answer(request).unwrap_or_else(|refusal| helper.refuse(&refusal));
        if protocol::send(&socket, &reply).is_err() || is_last {
            break;
        }
    }
    Ok(true)
}

fn detach_from_the_rank() -> Result<()> {
    // OpenMP may have bound the thread that started it to one busy core. The job's own limits still hold.
    let mut any_core = CpuSet::new();
    (0..CpuSet::MAX_CPU).for_each(|core| any_core.set(core));
    let _ = rustix::thread::sched_setaffinity(None, &any_core);
    // A batch system sends the first two to all of a job's processes. With the third, a write fails and does not kill.
    for signal in [SIGUSR1, SIGUSR2, SIGXFSZ] {
        signal_hook::flag::register(signal, Default::default())?;
    }
    Ok(())
}

fn path_of(bytes: Vec<u8>) -> PathBuf {
    OsString::from_vec(bytes).into()
}

struct Helper {
    settings: Settings,
    rank: u32,
    /// There is one once the library is welcomed.
    nvrtc: Option<Installation>,
    supplies: Vec<Supply>,
    /// Each gets one line.
    warned: BTreeSet<Reason>,
}

impl Helper {
    fn answer(&mut self, request: Request) -> Result<Reply, Refusal> {
        match request {
            Request::Hello { dbcsr, nvrtc } => self.welcome(&path_of(dbcsr), nvrtc.map(path_of).as_deref()),
            Request::Common { card } => {
                let supply = self.supply_for(card)?;
                let gain = expect_gain(&supply.device);
                let image = supply.common(gain.is_ok());
                if let Err(refusal) = &gain {
                    self.refuse(refusal);
                }
                Ok(Reply::Common { image: image?, expects_gain: gain.is_ok() })
            }
            Request::Specialised { card, sides, length, is_last } => {
                let supply = self.supply_for(card)?;
                let kernel = supply.specialised(shape_of(sides), length);
                if is_last {
                    supply.rest();
                }
                Ok(Reply::Specialised { kernel: kernel? })
            }
            Request::Warn { refusal } => Err(refusal),
            Request::Finish { tallies, samples } => {
                self.report(&tallies, samples);
                Ok(Reply::Done)
            }
        }
    }

    /// Tells the user at once, since a run that meets its time limit gives no summary.
    fn refuse(&mut self, refusal: &Refusal) -> Reply {
        // What holds for the whole build or card is the same on every rank.
        let is_own = matches!(refusal.reason, Reason::FailedCheck | Reason::DriverError | Reason::InternalError);
        if (self.rank == 0 || is_own) && self.warned.insert(refusal.reason) {
            log::warn!("kernelseer, rank {}: stacks are left to DBCSR, since {refusal}.", self.rank);
        }
        Reply::Refused { reason: refusal.reason }
    }

    fn welcome(&mut self, dbcsr: &Path, programs_nvrtc: Option<&Path>) -> Result<Reply, Refusal> {
        match BuildKind::of(dbcsr).map_err(as_refusal(Reason::InternalError))? {
            Some(BuildKind::Served) => {}
            Some(BuildKind::Refused(refusal)) => return Err(refusal),
            _ => return Err(Refusal::new(Reason::InternalError, format!("{} shows no DBCSR", dbcsr.display()))),
        }
        let options = &self.settings.options;
        self.nvrtc = Some(find_nvrtc(options.nvrtc.as_deref(), programs_nvrtc, Target::NEWEST)?);
        let wants_samples = options.record.is_some() && self.rank == 0;
        Ok(Reply::Welcome { attributes: Properties::attribute_numbers(), wants_samples })
    }

    fn supply_for(&mut self, card: Card) -> Result<&mut Supply, Refusal> {
        if let Some(place) = self.supplies.iter().position(|supply| supply.card == card) {
            return Ok(&mut self.supplies[place]);
        }
        let nvrtc =
            self.nvrtc.as_ref().ok_or_else(|| Refusal::new(Reason::InternalError, "the library has not greeted"))?;
        let cache = Cache { folder: self.settings.cache.clone() };
        let place = self.supplies.len();
        self.supplies.push(Supply::new(card, &self.settings.options, cache, nvrtc)?);
        Ok(&mut self.supplies[place])
    }

    fn report(&self, tallies: &[Tally], samples: Vec<Sample>) {
        let options = &self.settings.options;
        let warn = |error: anyhow::Error| log::warn!("kernelseer, rank {}: {error:#}", self.rank);
        let folder = options.record.as_deref().filter(|_| !samples.is_empty());
        let recording = folder.and_then(|folder| recording::write(folder, samples, tallies).map_err(warn).ok());
        let summary = Summary::new(self.rank, tallies, &self.supplies, recording);
        if let Some(folder) = &options.summary {
            summary.write(folder).unwrap_or_else(warn);
        }
        if self.rank != 0 {
            return;
        }
        if !summary.was_called() {
            log::warn!("{NEVER_CALLED}: rank 0's DBCSR sent no stack to the GPU through it.");
        }
        if options.json {
            log::info!("{}", serde_json::json!(summary));
        } else if summary.was_called() {
            log::info!("{}", summary.lines().join("\n"));
        }
    }
}
