//! What one line of a CP2K output says about DBCSR.
//!
//! Widths have changed, and pasted copies lose their blanks and their `COUNTER` line. So a line is
//! split on blanks, and its own fields tell its layout: a total and three percentages with `%` signs
//! (since late 2015), or a CPU count, a GPU count and a percentage (before).

use std::str::FromStr;

use strum::Display;

use super::settings::Setting;
use crate::formats::dimensions::Dimensions;

/// Every line that matters holds one of these.
pub(super) const KEYWORDS: [&str; 9] =
    ["flops", "matmuls", "stack", "COUNTER", "STATISTICS", "DBCSR|", "CP2K|", "GLOBAL|", "SUBROUTINE"];
/// The longest line that matters has ten words after its name. With room for more, a longer one is seen to be damaged.
const MAX_WORDS: usize = 12;
/// The field of a dimension has five digits.
const MAX_SIDE: u32 = 99_999;
/// Far above any stack, so an average from here on is damage.
const ABSURD_STACK_SIZE: f64 = 1e9;

/// A count, and the part of it that the GPU did.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Count {
    pub all: u128,
    pub gpu: f64,
}

/// Why a shape's row cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Display)]
pub(super) enum Flaw {
    #[strum(serialize = "a number has overflowed its field")]
    Overflowed,
    #[strum(serialize = "it is cut short or damaged")]
    Damaged,
    #[strum(serialize = "a dimension is 0 or out of range")]
    OutOfRange,
}

/// What a shape's row counts.
#[derive(Clone, Copy)]
enum Unit {
    Flops,
    Products,
}

/// A line that matters.
#[derive(Debug, PartialEq)]
pub(super) enum Line {
    /// A setting, which shows that the file comes from CP2K.
    Setting(Setting),
    /// `DBCSR STATISTICS`.
    Banner,
    /// `COUNTER`, and the names of the other columns.
    Header,
    /// A shape's row.
    Shape { dimensions: Dimensions, flops: Count, generic: bool },
    /// A shape's row that cannot be used.
    Skipped(Flaw),
    /// `flops inhomo. stacks`.
    MixedFlops(Count),
    /// `flops total`, which follows the last shape.
    Total,
    /// `matmuls inhomo. stacks`.
    MixedProducts(Count),
    /// `matmuls total`.
    Products(Count),
    /// `number of processed stacks`.
    Stacks(Count),
    /// The last column of `average stack size`.
    GpuStackSize(f64),
    /// The names of the columns of the timing report.
    TimingHeader,
}

impl Line {
    /// `None` for any other line. What a launcher or a mail program put before the text is ignored.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        if !bytes.is_ascii() {
            // A copy from a web page has blanks that do not break.
            let ascii: Vec<u8> = bytes.iter().map(|&byte| if byte.is_ascii() { byte } else { b' ' }).collect();
            return Self::read(&ascii);
        }
        let line = str::from_utf8(bytes).ok()?;
        let (before, text) = line.split_at(first_keyword(bytes)?);
        let previous = before.split_ascii_whitespace().next_back().unwrap_or("");
        // Dimensions of four digits once touched the row's name, so the name ends with its letters.
        let letters = text.bytes().take_while(u8::is_ascii_alphabetic).count();
        let (name, rest) = text.split_at(letters);

        // An array, since there may be millions of lines.
        let mut words = [""; MAX_WORDS];
        let mut count = 0;
        for word in rest.split_ascii_whitespace().take(MAX_WORDS) {
            words[count] = word;
            count += 1;
        }
        Self::from_words(previous, name, &words[..count])
    }

    /// `name` is the letters from the first keyword on, between the `previous` word and the other `words`.
    fn from_words(previous: &str, name: &str, words: &[&str]) -> Option<Self> {
        let shape = |sides, fields, unit| Self::shape(sides, fields, unit).unwrap_or_else(Self::Skipped);
        Some(match (name, words) {
            ("flops", &[m, "x", n, "x", k, ref fields @ ..]) => shape([m, n, k], fields, Unit::Flops),
            ("matmuls", &[m, "x", n, "x", k, ref fields @ ..]) => shape([m, n, k], fields, Unit::Products),
            ("flops" | "matmuls", [m, "x", ..]) if m.parse::<u32>().is_ok() => Self::Skipped(Flaw::Damaged),
            ("flops", ["inhomo.", "stacks", fields @ ..]) => Self::MixedFlops(Count::read(fields).ok()?),
            ("flops", ["total", ..]) => Self::Total,
            ("matmuls", ["inhomo.", "stacks", fields @ ..]) => Self::MixedProducts(Count::read(fields).ok()?),
            ("matmuls", ["total", fields @ ..]) => Self::Products(Count::read(fields).ok()?),
            ("stacks", fields) if previous == "processed" => Self::Stacks(Count::read(fields).ok()?),
            ("stack", ["size", _, gpu] | ["size", _, _, gpu]) if previous == "average" => {
                Self::GpuStackSize(gpu.parse().ok().filter(|size| (0.0..ABSURD_STACK_SIZE).contains(size))?)
            }
            ("COUNTER", ["TOTAL", "BLAS", ..] | ["CPU", "ACC" | "GPU", ..]) => Self::Header,
            ("STATISTICS", _) if previous == "DBCSR" => Self::Banner,
            ("DBCSR", ["|", words @ ..]) => Self::Setting(Setting::of_dbcsr(words)),
            ("GLOBAL", ["|", words @ ..]) => Self::Setting(Setting::of_global(words)),
            ("CP", ["2K|", ..]) => Self::Setting(Setting::Other),
            ("SUBROUTINE", ["CALLS", "ASD", "SELF", "TIME", ..]) => Self::TimingHeader,
            _ => return None,
        })
    }

    fn shape([m, n, k]: [&str; 3], fields: &[&str], unit: Unit) -> Result<Self, Flaw> {
        let dimensions = Dimensions { m: number(m)?, n: number(n)?, k: number(k)? };
        if !dimensions.sides().iter().all(|side| (1..=MAX_SIDE).contains(side)) {
            return Err(Flaw::OutOfRange);
        }
        let (fields, generic) = match fields {
            [unmarked @ .., "(*)"] => (unmarked, true),
            _ => (fields, false),
        };
        let count = Count::read(fields)?;
        let flops_of_each = match unit {
            Unit::Flops => 1,
            Unit::Products => flops_of_product(dimensions),
        };
        let flops = Count { all: count.all * flops_of_each, gpu: count.gpu * flops_of_each as f64 };
        Ok(Self::Shape { dimensions, flops, generic })
    }
}

/// A multiplication and an addition for each term.
pub(super) fn flops_of_product(dimensions: Dimensions) -> u128 {
    2 * dimensions.sides().into_iter().map(u128::from).product::<u128>()
}

fn first_keyword(line: &[u8]) -> Option<usize> {
    (0..line.len()).find(|&start| KEYWORDS.iter().any(|keyword| line[start..].starts_with(keyword.as_bytes())))
}

/// Fortran prints asterisks for a number that is too wide, and a count past 2^63 wraps to a negative one.
fn number<T: FromStr>(field: &str) -> Result<T, Flaw> {
    field.parse().map_err(|_| if field.starts_with(['*', '-']) { Flaw::Overflowed } else { Flaw::Damaged })
}

/// A percentage with its sign, as a fraction.
fn fraction(field: &str) -> Result<f64, Flaw> {
    let percent: f64 = number(field.strip_suffix('%').ok_or(Flaw::Damaged)?)?;
    let fraction = percent / 100.0;
    if (0.0..=1.0).contains(&fraction) { Ok(fraction) } else { Err(Flaw::Damaged) }
}

impl Count {
    fn read(fields: &[&str]) -> Result<Self, Flaw> {
        match *fields {
            [all, _blas, _smm, gpu_percent] => {
                let all: u64 = number(all)?;
                Ok(Self { all: all.into(), gpu: all as f64 * fraction(gpu_percent)? })
            }
            [cpu, gpu, _gpu_percent] => {
                let cpu: u64 = number(cpu)?;
                let gpu: u64 = number(gpu)?;
                Ok(Self { all: u128::from(cpu) + u128::from(gpu), gpu: gpu as f64 })
            }
            _ => Err(Flaw::Damaged),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row([m, n, k]: [u32; 3], all: u128, gpu: f64, generic: bool) -> Option<Line> {
        Some(Line::Shape { dimensions: Dimensions { m, n, k }, flops: Count { all, gpu }, generic })
    }

    #[test]
    fn each_layout_gives_its_flops() {
        for (text, expected) in [
            (
                " flops     2 x     3 x     4      4800    25.0%    25.0%    50.0%     \n",
                row([2, 3, 4], 4800, 2400.0, false),
            ),
            ("> flops 2 x 3 x 4 4800 0.0% 0.0% 100.0% (*)", row([2, 3, 4], 4800, 4800.0, true)),
            ("[1,0]<stdout>: flops\u{a0}2 x 3 x\t4 48 0.0% 100.0% 0.0%", row([2, 3, 4], 48, 0.0, false)),
            (" flops1024 x    3 x    4      100       300      75.0", row([1024, 3, 4], 400, 300.0, false)),
            // 10 + 30 products of 2 * 24 operations.
            (" matmuls   2 x    3 x    4       10        30      75.0", row([2, 3, 4], 1920, 1440.0, false)),
            (" flops 1 x 1 x 1 9007199254740993 100.0% 0.0% 0.0%", row([1, 1, 1], (1 << 53) + 1, 0.0, false)),
            (" average stack size        0.0     284.3    1603.4", Some(Line::GpuStackSize(1603.4))),
            (" average stack size      284.3    1603.4", Some(Line::GpuStackSize(1603.4))),
            (" marketing flops      27.242144E+15", None),
            (" flops max/rank      61.453992E+12   0.0%   0.0%   100.0%", None),
            (" -      MESSAGE PASSING STATISTICS     -", None),
        ] {
            assert_eq!(Line::read(text.as_bytes()), expected, "{text}");
        }
    }

    #[test]
    fn an_overflowed_or_cut_row_is_never_half_read() {
        for (text, cause) in [
            (" flops ***** x 3 x 4 48 0.0% 0.0% 100.0%", Flaw::Overflowed),
            (" flops**** x 3 x 4 48 0 0.0", Flaw::Overflowed),
            (" flops 2 x 3 x 4 ******************** 0.0% 0.0% 100.0%", Flaw::Overflowed),
            (" flops 2 x 3 x 4 -48 0.0% 0.0% 100.0%", Flaw::Overflowed),
            (" flops 2 x 3 x 4 48 0.0% 0.0% *****%", Flaw::Overflowed),
            (" flops 2 x 3 x 4 48 0.0% 0.0% 10", Flaw::Damaged),
            (" flops 2 x 3 x 4 48 0.0% 0.0%", Flaw::Damaged),
            (" flops 2 x 3 x 4 48", Flaw::Damaged),
            (" flops 2 x 3", Flaw::Damaged),
        ] {
            assert_eq!(Line::read(text.as_bytes()), Some(Line::Skipped(cause)), "{text}");
        }
    }
}
