//! Numbers as summaries show them.

/// A timing scatters in its third or fourth digit.
const SIGNIFICANT_DIGITS: f64 = 4.0;
/// Keeps a value near zero from filling the line.
const MAX_DECIMALS: f64 = 9.0;

/// With four significant digits, and never an exponent.
pub(crate) fn figure(value: f64) -> String {
    if value == 0.0 {
        return format!("{value:.0}");
    }
    let whole_digits = value.abs().log10().floor() + 1.0;
    let decimals = (SIGNIFICANT_DIGITS - whole_digits).clamp(0.0, MAX_DECIMALS) as usize;
    format!("{value:.decimals$}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_has_four_digits_unless_its_whole_part_needs_more() {
        assert_eq!([0.0, 0.012_345_6, -1.5, 123_456.7].map(figure), ["0", "0.01235", "-1.500", "123457"]);
    }
}
