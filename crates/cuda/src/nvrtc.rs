//! Calls to NVRTC. They run in a worker process.

use std::ffi::{CStr, CString};

use anyhow::{Result, ensure};
use cudarc::nvrtc::{result, sys};
use serde::{Deserialize, Serialize};

use crate::locate::ADVICE;

/// What the loaded NVRTC is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Version {
    pub major: i32,
    pub minor: i32,
    /// The compute capabilities that it compiles for, times ten.
    pub capabilities: Vec<i32>,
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

/// A cubin, or PTX that ends in a zero byte.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Image {
    pub bytes: Vec<u8>,
    /// The symbol of each of the program's entries.
    pub symbols: Vec<String>,
}

pub(crate) fn version() -> Result<Version> {
    // SAFETY: loading NVRTC runs only its own initialisers.
    ensure!(unsafe { sys::is_culib_present() }, ADVICE);
    let (mut major, mut minor, mut count) = (0, 0, 0);
    // SAFETY: each pointer is to as many integers as the call writes.
    unsafe {
        sys::nvrtcVersion(&mut major, &mut minor).result()?;
        ensure!(major >= 12, "NVRTC {major}.{minor} is too old; kernelseer needs 12 or 13");
        sys::nvrtcGetNumSupportedArchs(&mut count).result()?;
        let mut capabilities = vec![0; count as usize];
        sys::nvrtcGetSupportedArchs(capabilities.as_mut_ptr()).result()?;
        Ok(Version { major, minor, capabilities })
    }
}

struct Handle(sys::nvrtcProgram);

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: the program was created and is destroyed only here.
        let _ = unsafe { result::destroy_program(self.0) };
    }
}

/// The image, or the compiler's log if it refuses the program.
pub(crate) fn compile(program: &Program) -> Result<Result<Image, String>> {
    let (source, name) = (CString::new(program.source.as_str())?, c"kernels.cu");
    let entries = program.entries.iter().map(|entry| CString::new(entry.as_str())).collect::<Result<Vec<_>, _>>()?;
    let handle = Handle(result::create_program(&source, Some(name))?);
    // SAFETY: the handle and all strings outlive the calls. Each buffer has the size that NVRTC
    // asked for, and the strings that it returns end in zero and live as long as the handle.
    unsafe {
        for entry in &entries {
            sys::nvrtcAddNameExpression(handle.0, entry.as_ptr()).result()?;
        }
        if let Err(error) = result::compile_program(handle.0, &program.options) {
            let log = result::get_program_log(handle.0)?;
            let log = CStr::from_ptr(log.as_ptr()).to_string_lossy();
            return Ok(Err(if log.trim().is_empty() { error.to_string() } else { log.trim().into() }));
        }
        let mut symbols = Vec::new();
        for entry in &entries {
            let mut symbol = std::ptr::null();
            sys::nvrtcGetLoweredName(handle.0, entry.as_ptr(), &mut symbol).result()?;
            symbols.push(CStr::from_ptr(symbol).to_string_lossy().into());
        }
        if program.to_ptx {
            let ptx = result::get_ptx(handle.0)?;
            return Ok(Ok(Image { bytes: CStr::from_ptr(ptx.as_ptr()).to_bytes_with_nul().into(), symbols }));
        }
        let mut size = 0;
        sys::nvrtcGetCUBINSize(handle.0, &mut size).result()?;
        let mut bytes = vec![0u8; size];
        sys::nvrtcGetCUBIN(handle.0, bytes.as_mut_ptr().cast()).result()?;
        Ok(Ok(Image { bytes, symbols }))
    }
}
