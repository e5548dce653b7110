//! Which build of DBCSR a program or a shared library holds, by its dynamic symbols.

use std::collections::HashSet;
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use memchr::memmem;
use memmap2::Mmap;
use object::{Object, ObjectSymbol, ObjectSymbolTable, RelocationTarget};

use crate::protocol::{Reason, Refusal};

const PROCESS: &str = "libsmm_acc_process";
/// The stub looks the library's function up by this name, so even a stripped program has it.
const STUB_MARK: &str = "kernelseer_wrap\0";
/// The name of a timer that every build of DBCSR has, and of the kernels whose source its CUDA and HIP builds carry.
const DBCSR_MARK: &str = "dbcsr_multiply_generic";
const GPU_MARK: &str = "smm_acc_dnt_";
/// New in release 2.2. Earlier arguments cannot be told from today's.
const SINCE_2_2: &str = "c_dbcsr_acc_device_synchronize";
/// The call by which each back end launches a kernel. A CUDA build has neither.
const OTHER_BACK_ENDS: [(&str, &str); 2] = [("hipModuleLaunchKernel", "HIP"), ("clEnqueueNDRangeKernel", "OpenCL")];
const CUDA_LAUNCH: &str = "cuLaunchKernel";

/// A file with DBCSR in it.
#[derive(Debug, PartialEq)]
pub enum BuildKind {
    /// A CUDA build whose calls reach the library.
    Served,
    /// A build that has the function.
    Refused(Refusal),
    /// A GPU build that is linked into the file, without the stub.
    Hidden,
    Cpu,
}

/// The names that a file shares with others.
struct Symbols<'a> {
    defined: HashSet<&'a str>,
    imported: HashSet<&'a str>,
}

impl<'a> Symbols<'a> {
    fn of(file: &object::File<'a>) -> Self {
        let names = |are_undefined: bool| {
            let symbols = file.dynamic_symbols().filter(|symbol| symbol.is_undefined() == are_undefined);
            symbols.filter_map(|symbol| symbol.name().ok()).collect()
        };
        Self { defined: names(false), imported: names(true) }
    }
}

/// Whether the dynamic linker decides where the file's own calls of the function go.
fn is_interposable(file: &object::File) -> bool {
    let (Some(symbols), Some(mut relocations)) = (file.dynamic_symbol_table(), file.dynamic_relocations()) else {
        return false;
    };
    relocations.any(|(_, relocation)| match relocation.target() {
        RelocationTarget::Symbol(index) => {
            symbols.symbol_by_index(index).is_ok_and(|symbol| symbol.name() == Ok(PROCESS))
        }
        _ => false,
    })
}

impl BuildKind {
    /// `None` if the file has no DBCSR. It fails for one that is not compiled code.
    pub fn of(path: &Path) -> Result<Option<Self>> {
        let attempt = || -> Result<Option<Self>> {
            // SAFETY: programs and libraries are replaced by new files, and not changed in place.
            let bytes = unsafe { Mmap::map(&File::open(path)?) }?;
            let file =
                object::File::parse(&bytes[..]).ok().context("it is no compiled program, but perhaps a script")?;
            Ok(Self::of_contents(&file, &bytes, path))
        };
        attempt().with_context(|| path.display().to_string())
    }

    fn of_contents(file: &object::File, bytes: &[u8], path: &Path) -> Option<Self> {
        let mentions = |mark: &str| memmem::find(bytes, mark.as_bytes()).is_some();
        let refused =
            |reason, what: &str| Some(Self::Refused(Refusal::new(reason, format!("{} {what}", path.display()))));
        let Symbols { defined, imported } = Symbols::of(file);
        let is_exported = defined.contains(PROCESS);
        let is_interposable = is_exported && is_interposable(file);
        // This program has all the marks too, and the library the stub's.
        let has_stub = !is_interposable && imported.contains("dlsym") && mentions(STUB_MARK) && !mentions(crate::STUB);

        if !is_exported && !has_stub {
            let has_dbcsr = mentions(DBCSR_MARK) && !mentions(crate::STUB);
            return has_dbcsr.then(|| if mentions(GPU_MARK) { Self::Hidden } else { Self::Cpu });
        }
        // First, since the library reads the arguments of every other build. The stub does not link with an older one.
        if !has_stub && !defined.contains(SINCE_2_2) {
            return refused(Reason::OtherRelease, "is older than DBCSR 2.2");
        }
        if let Some((_, name)) = OTHER_BACK_ENDS.into_iter().find(|(launch, _)| imported.contains(launch)) {
            return refused(Reason::OtherBackEnd, &format!("uses {name}"));
        }
        if !imported.contains(CUDA_LAUNCH) {
            return refused(Reason::OtherBackEnd, "launches no CUDA kernel");
        }
        if !has_stub && !is_interposable {
            return refused(Reason::InternalCall, "is static, or linked with -Bsymbolic; see `kernelseer run --stub`");
        }
        Some(Self::Served)
    }
}
