//! Calls to NVRTC, as the services of worker processes.

use std::ffi::{CStr, CString, c_char};
use std::path::PathBuf;
use std::ptr;

use anyhow::{Result, ensure};
use cudarc::nvrtc::sys::nvrtcProgram;
use kernelseer_core::priority;
use kernelseer_core::worker::{Service, Steps};
use serde::{Deserialize, Serialize};

use crate::nvrtc_api::{Api, GetBytes, GetSize};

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

/// Says whether a library loads, and which NVRTC it is.
pub(crate) struct Identify(Api);

impl Service for Identify {
    const NAME: &str = "nvrtc-version";
    type Setup = PathBuf;
    type Request = ();
    type Reply = Version;

    fn start(library: PathBuf, _: &mut Steps) -> Result<Self> {
        Api::load(&library).map(Self)
    }

    fn answer(&mut self, (): (), _: &mut Steps) -> Result<Version> {
        let api = &self.0;
        let (mut major, mut minor) = (0, 0);
        // SAFETY: each pointer is to one integer.
        unsafe { (api.version)(&mut major, &mut minor) }.result()?;
        ensure!(major >= 12, "NVRTC {major}.{minor} is too old; kernelseer needs 12 or 13");

        let mut count = 0;
        // SAFETY: the pointer is to one integer.
        unsafe { (api.get_num_supported_archs)(&mut count) }.result()?;
        let mut capabilities = vec![0; count as usize];
        // SAFETY: there is room for as many integers as NVRTC said.
        unsafe { (api.get_supported_archs)(capabilities.as_mut_ptr()) }.result()?;
        Ok(Version { major, minor, capabilities: capabilities.into_iter().map(i32::cast_unsigned).collect() })
    }
}

/// What a compiling process starts from.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct CompileSetup {
    pub library: PathBuf,
    /// Whether it runs only on a core that has nothing else to do.
    pub is_idle: bool,
}

/// Turns a program into an image, or into the compiler's log if it is refused.
pub(crate) struct Compile(Api);

impl Service for Compile {
    const NAME: &str = "nvrtc";
    type Setup = CompileSetup;
    type Request = Program;
    type Reply = Result<Image, String>;

    fn start(CompileSetup { library, is_idle }: CompileSetup, _: &mut Steps) -> Result<Self> {
        priority::be_nice();
        if is_idle {
            priority::take_idle_time_only();
        }
        Api::load(&library).map(Self)
    }

    fn answer(&mut self, program: Program, _: &mut Steps) -> Result<Self::Reply> {
        let api = &self.0;
        let source = CString::new(program.source)?;
        let entries = c_strings(program.entries)?;
        let options = c_strings(program.options)?;
        let handle = Handle::new(api, &source)?;
        for entry in &entries {
            // SAFETY: the handle is alive, and the string outlives it.
            unsafe { (api.add_name_expression)(handle.program, entry.as_ptr()) }.result()?;
        }
        let pointers: Vec<*const c_char> = options.iter().map(|option| option.as_ptr()).collect();
        // SAFETY: the handle is alive, and so are its source and as many options as are counted.
        let status = unsafe { (api.compile_program)(handle.program, pointers.len().try_into()?, pointers.as_ptr()) };
        if let Err(error) = status.result() {
            let log = handle.log()?;
            return Ok(Err(if log.is_empty() { error.to_string() } else { log }));
        }
        let symbols = entries.iter().map(|entry| handle.symbol(entry)).collect::<Result<_>>()?;
        let bytes = if program.to_ptx {
            handle.product(api.get_ptx_size, api.get_ptx)?
        } else {
            handle.product(api.get_cubin_size, api.get_cubin)?
        };
        Ok(Ok(Image { bytes, symbols }))
    }
}

fn c_strings(texts: Vec<String>) -> Result<Vec<CString>> {
    Ok(texts.into_iter().map(CString::new).collect::<Result<_, _>>()?)
}

/// A program of NVRTC's, which frees itself.
struct Handle<'a> {
    api: &'a Api,
    program: nvrtcProgram,
}

impl<'a> Handle<'a> {
    fn new(api: &'a Api, source: &'a CStr) -> Result<Self> {
        let mut program = ptr::null_mut();
        let name = c"kernels.cu";
        // SAFETY: both strings end in zero and outlive the program, and no header is passed.
        unsafe { (api.create_program)(&mut program, source.as_ptr(), name.as_ptr(), 0, ptr::null(), ptr::null()) }
            .result()?;
        Ok(Self { api, program })
    }

    /// The log, the PTX or the cubin. A text includes its last zero.
    fn product(&self, get_size: GetSize, get_bytes: GetBytes) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the handle is alive.
        unsafe { get_size(self.program, &mut size) }.result()?;
        let mut bytes = vec![0u8; size];
        // SAFETY: the buffer has the size that NVRTC asked for.
        unsafe { get_bytes(self.program, bytes.as_mut_ptr().cast()) }.result()?;
        Ok(bytes)
    }

    fn log(&self) -> Result<String> {
        let bytes = self.product(self.api.get_program_log_size, self.api.get_program_log)?;
        Ok(String::from_utf8_lossy(&bytes).trim_end_matches('\0').trim().into())
    }

    fn symbol(&self, entry: &CStr) -> Result<String> {
        let mut symbol = ptr::null();
        // SAFETY: the name that NVRTC returns ends in zero, and lives as long as the handle.
        unsafe {
            (self.api.get_lowered_name)(self.program, entry.as_ptr(), &mut symbol).result()?;
            Ok(CStr::from_ptr(symbol).to_string_lossy().into())
        }
    }
}

impl Drop for Handle<'_> {
    fn drop(&mut self) {
        // SAFETY: the program was created and is destroyed only here.
        let _ = unsafe { (self.api.destroy_program)(&mut self.program) };
    }
}
