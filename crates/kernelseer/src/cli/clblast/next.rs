//! The steps that several of CLBlast's commands lead to.

use std::path::Path;

use crate::cli::next::Next;

/// The flags that say which calls are timed, and on which of a machine's devices.
pub const CALL_FLAGS: [&str; 5] = ["size", "layout", "transpose", "platform", "device"];

pub fn use_code(path: &Path) -> Next {
    Next::advice(format!("add {} to your program, and call kernelseer_override(device) once", path.display()))
}

pub fn check(headers: &Path) -> Next {
    Next::command("check the headers before you build CLBlast with them", "kernelseer clblast check").files([headers])
}

pub fn predict(model: &Path) -> Next {
    let purpose = "predict rows for this machine's device, or describe another in place of --local";
    Next::command(purpose, "kernelseer clblast predict --local").flag("model", [model])
}
