//! Calls to NVRTC, as the services of worker processes.

use std::ffi::{CStr, CString};

use anyhow::{Result, ensure};
use cudarc::nvrtc::{result, sys};
use kernelseer_core::worker::{Service, Steps};
use serde::{Deserialize, Serialize};

use crate::locate::ADVICE;

/// Compilers fill every core, and must not keep the process that feeds the GPU waiting.
const NICENESS: i32 = 10;

/// What the loaded NVRTC is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Version {
    pub major: i32,
    pub minor: i32,
    /// The compute capabilities that it compiles for, times ten.
    pub capabilities: Vec<u32>,
}

/// One run of the compiler.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Program {
    pub source: String,
    pub options: Vec<String>,
    /// C++ names of the kernels to instantiate.
    pub entries: Vec<String>,
    pub to_ptx: bool,
}

/// A compiled program.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Image {
    /// A cubin, or PTX that ends in a zero byte.
    pub bytes: Vec<u8>,
    /// The symbol of each of the program's entries.
    pub symbols: Vec<String>,
}

/// Says whether NVRTC loads, and which it is.
pub(crate) struct Identify;

impl Service for Identify {
    const NAME: &str = "nvrtc-version";
    type Setup = ();
    type Request = ();
    type Reply = Version;

    fn start((): (), _: &mut Steps) -> Result<Self> {
        // SAFETY: loading NVRTC runs only its own initialisers.
        ensure!(unsafe { sys::is_culib_present() }, ADVICE);
        Ok(Self)
    }

    fn answer(&mut self, (): (), _: &mut Steps) -> Result<Version> {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: each pointer is to one integer.
        unsafe { sys::nvrtcVersion(&mut major, &mut minor) }.result()?;
        ensure!(major >= 12, "NVRTC {major}.{minor} is too old; kernelseer needs 12 or 13");

        let mut count = 0;
        // SAFETY: the pointer is to one integer.
        unsafe { sys::nvrtcGetNumSupportedArchs(&mut count) }.result()?;
        let mut capabilities = vec![0; count as usize];
        // SAFETY: there is room for as many integers as NVRTC said.
        unsafe { sys::nvrtcGetSupportedArchs(capabilities.as_mut_ptr()) }.result()?;
        Ok(Version { major, minor, capabilities: capabilities.into_iter().map(i32::cast_unsigned).collect() })
    }
}

/// Turns a program into an image, or into the compiler's log if it is refused.
pub(crate) struct Compile;

impl Service for Compile {
    const NAME: &str = "nvrtc";
    type Setup = ();
    type Request = Program;
    type Reply = Result<Image, String>;

    fn start((): (), _: &mut Steps) -> Result<Self> {
        // This is refused if the process is nicer already.
        let _ = rustix::process::setpriority_process(None, NICENESS);
        Ok(Self)
    }

    fn answer(&mut self, program: Program, _: &mut Steps) -> Result<Self::Reply> {
        let source = CString::new(program.source)?;
        let entries = program.entries.into_iter().map(CString::new).collect::<Result<Vec<_>, _>>()?;
        let handle = Handle(result::create_program(&source, Some(c"kernels.cu"))?);
        for entry in &entries {
            // SAFETY: the handle is alive, and the string outlives it.
            unsafe { sys::nvrtcAddNameExpression(handle.0, entry.as_ptr()) }.result()?;
        }
        // SAFETY: the handle is alive, and so is its source.
        if let Err(error) = unsafe { result::compile_program(handle.0, &program.options) } {
            let log = handle.log()?;
            return Ok(Err(if log.is_empty() { error.to_string() } else { log }));
        }
        let symbols = entries.iter().map(|entry| handle.symbol(entry)).collect::<Result<_>>()?;
        let bytes = if program.to_ptx { handle.ptx()? } else { handle.cubin()? };
        Ok(Ok(Image { bytes, symbols }))
    }
}

/// A program of NVRTC's, which frees itself.
struct Handle(sys::nvrtcProgram);

impl Handle {
    fn log(&self) -> Result<String> {
        // SAFETY: the handle is alive, and the log ends in zero.
        unsafe {
            let log = result::get_program_log(self.0)?;
            Ok(CStr::from_ptr(log.as_ptr()).to_string_lossy().trim().into())
        }
    }

    fn symbol(&self, entry: &CStr) -> Result<String> {
        let mut symbol = std::ptr::null();
        // SAFETY: the name that NVRTC returns ends in zero, and lives as long as the handle.
        unsafe {
            sys::nvrtcGetLoweredName(self.0, entry.as_ptr(), &mut symbol).result()?;
            Ok(CStr::from_ptr(symbol).to_string_lossy().into())
        }
    }

    fn ptx(&self) -> Result<Vec<u8>> {
        // SAFETY: the handle is alive, and the text ends in zero.
        unsafe {
            let ptx = result::get_ptx(self.0)?;
            Ok(CStr::from_ptr(ptx.as_ptr()).to_bytes_with_nul().into())
        }
    }

    fn cubin(&self) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the handle is alive.
        unsafe { sys::nvrtcGetCUBINSize(self.0, &mut size) }.result()?;
        let mut bytes = vec![0u8; size];
        // SAFETY: the buffer has the size that NVRTC asked for.
        unsafe { sys::nvrtcGetCUBIN(self.0, bytes.as_mut_ptr().cast()) }.result()?;
        Ok(bytes)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: the program was created and is destroyed only here.
        let _ = unsafe { result::destroy_program(self.0) };
    }
}
