//! The model file: a line with the version, a line of JSON that says what it was trained on, the
//! learnt numbers in postcard's encoding, and the SHA-256 of all that.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use kernelseer_smm::features::KERNEL;
use sha2::{Digest, Sha256};

use super::{About, Learnt, Model};

const MAGIC: &str = "kernelseer-model ";
const VERSION: u32 = 1;
/// A model takes about a quarter of a megabyte.
const MAX_BYTES: u64 = 64 << 20;

fn first_line(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let end = bytes.iter().position(|&byte| byte == b'\n')?;
    Some((&bytes[..end], &bytes[end + 1..]))
}

impl Model {
    /// The contents of its file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let header = format!("{MAGIC}{VERSION}\n{}\n", serde_json::to_string(&self.about)?);
        let mut bytes = postcard::to_extend(&self.learnt, header.into_bytes())?;
        bytes.extend(Sha256::digest(&bytes));
        Ok(bytes)
    }

    /// Reads a model's file.
    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        let read = File::open(path).and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes));
        read.with_context(|| format!("{}: cannot read it", path.display()))?;
        Self::from_bytes(&bytes).with_context(|| path.display().to_string())
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Self> {
        const DAMAGED: &str = "the model is cut short or damaged";
        ensure!(!bytes.is_empty(), "the file is empty");
        let rest =
            bytes.strip_prefix(MAGIC.as_bytes()).context("line 1: not a model; `kernelseer train` writes one")?;
        let (version, rest) = first_line(rest).context(DAMAGED)?;
        let version: u32 = String::from_utf8_lossy(version).parse().ok().context(DAMAGED)?;
        ensure!(
            version <= VERSION,
            "line 1: model format {version} is newer than this kernelseer's {VERSION}; upgrade it"
        );
        let (rest, checksum) = rest.split_last_chunk::<32>().context(DAMAGED)?;
        ensure!(Sha256::digest(&bytes[..bytes.len() - 32])[..] == *checksum, "{DAMAGED}: its checksum does not match");

        let (about, rest) = first_line(rest).context(DAMAGED)?;
        let about: About = serde_json::from_slice(about).context(DAMAGED)?;
        let learnt: Learnt = postcard::from_bytes(rest).context(DAMAGED)?;
        about.device.limits.checked()?;
        learnt.members.iter().try_for_each(|member| member.check())?;
        learnt.fails.check(KERNEL)?;
        Ok(Self { about, learnt })
    }
}
