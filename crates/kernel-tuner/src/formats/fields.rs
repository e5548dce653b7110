//! The members of an entry's JSON object, as far as several formats have them in common.

use anyhow::{Context, Result};
use serde_json::{Map, Value as Json};
use strum::{EnumString, IntoStaticStr};

use crate::results::{Invalidity, TIME};
use crate::space::{Config, Value};

/// Kernel Tuner before 0.4.3 gave a failure this time.
const FAILED_TIME: f64 = 1e20;
/// Where Kernel Tuner has put the class of a failure since 1.4. Before, it stood in the place of the time.
const ERROR: &str = "__error__";
/// Where we add the exact cause, in T4's word.
const INVALIDITY: &str = "invalidity";

/// Kernel Tuner's classes of failures.
#[derive(Clone, Copy, EnumString, IntoStaticStr)]
enum ErrorClass {
    #[strum(to_string = "CompilationFailedConfig")]
    Compilation,
    #[strum(to_string = "InvalidConfig")]
    Invalid,
    #[strum(to_string = "RuntimeFailedConfig", serialize = "ErrorConfig")]
    Runtime,
}

impl ErrorClass {
    /// Kernel Tuner has no class for a wrong output or a hang.
    fn of(invalidity: Invalidity) -> Self {
        match invalidity {
            Invalidity::Compile => Self::Compilation,
            Invalidity::Constraints => Self::Invalid,
            Invalidity::Runtime | Invalidity::Correctness | Invalidity::Timeout => Self::Runtime,
        }
    }

    /// The one that a field's value names.
    fn named_by(value: &Json) -> Option<Self> {
        value.as_str()?.parse().ok()
    }

    fn invalidity(self) -> Invalidity {
        match self {
            Self::Compilation => Invalidity::Compile,
            Self::Invalid => Invalidity::Constraints,
            Self::Runtime => Invalidity::Runtime,
        }
    }
}

/// Takes out a member that has to be there.
pub(super) fn take(fields: &mut Map<String, Json>, key: &str) -> Result<Json> {
    fields.shift_remove(key).with_context(|| format!("it has no {key}"))
}

/// Takes out the parameters' values.
pub(super) fn take_config(names: &[String], fields: &mut Map<String, Json>) -> Result<Config> {
    let mut values = Vec::with_capacity(names.len());
    for name in names {
        let json = fields.shift_remove(name).with_context(|| format!("it lacks the parameter {name}"))?;
        values.push(Value::from(&json));
    }
    Ok(values.into())
}

/// Takes out a list, and returns the numbers in it.
pub(super) fn take_numbers(fields: &mut Map<String, Json>, key: &str) -> Vec<f64> {
    match fields.shift_remove(key) {
        Some(Json::Array(items)) => items.iter().filter_map(Json::as_f64).collect(),
        _ => Vec::new(),
    }
}

/// Takes out the marks of a failure, in the spelling of any version of Kernel Tuner.
pub(super) fn take_failure(fields: &mut Map<String, Json>) -> Option<Invalidity> {
    let exact = fields.shift_remove(INVALIDITY).and_then(|name| name.as_str()?.parse().ok());
    let by_class = fields.values().find_map(ErrorClass::named_by).map(ErrorClass::invalidity);
    let has_error = fields.shift_remove(ERROR).is_some_and(|error| !error.is_null());
    let has_failed_time = fields.get(TIME).and_then(Json::as_f64).is_some_and(|time| time >= FAILED_TIME);
    let unspecific = (has_error || has_failed_time).then_some(Invalidity::Runtime);
    let failure = exact.or(by_class).or(unspecific);

    fields.retain(|_, value| ErrorClass::named_by(value).is_none());
    if failure.is_some() {
        fields.shift_remove(TIME);
    }
    failure
}

/// Adds the marks of a failure, so that every version of Kernel Tuner understands them.
pub(super) fn mark_failure(fields: &mut Map<String, Json>, invalidity: Invalidity) {
    let class: &str = ErrorClass::of(invalidity).into();
    fields.insert(TIME.into(), class.into());
    fields.insert(ERROR.into(), class.into());
    fields.insert(INVALIDITY.into(), invalidity.name().into());
}
