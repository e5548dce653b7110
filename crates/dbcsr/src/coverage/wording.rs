//! Times, bounds and counts as the user reads them.

use kernelseer_core::table::percent;

use crate::formats::Seconds;

/// In the unit that suits it.
pub fn duration(seconds: f64) -> String {
    match seconds {
        1.0.. | 0.0 => format!("{seconds:.1} s"),
        1e-3.. => format!("{:.1} ms", seconds * 1e3),
        _ => format!("{:.1} µs", seconds * 1e6),
    }
}

/// A part of a run, by its bound where the timing report does not list it.
pub fn bounded(seconds: Seconds) -> String {
    match seconds.exact() {
        Some(exact) => duration(exact),
        None => format!("at most {}", duration(seconds.at_most)),
    }
}

/// An upper bound of a fraction.
pub fn at_most(fraction: f64) -> String {
    match percent(fraction).as_str() {
        "<0.1%" => "less than 0.1%".into(),
        ">99.9%" => "less than 100%".into(),
        bound => format!("at most {bound}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_has_a_fitting_unit() {
        assert_eq!([1.0, 0.25, 2e-5, 0.0].map(duration), ["1.0 s", "250.0 ms", "20.0 µs", "0.0 s"]);
    }

    #[test]
    fn a_bound_is_named_as_one() {
        assert_eq!([0.25, 1e-6].map(at_most), ["at most 25.0%", "less than 0.1%"]);
    }
}
