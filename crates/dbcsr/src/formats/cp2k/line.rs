//! What one line of a CP2K output says about DBCSR's statistics.
//!
//! Widths have changed, and pasted copies lose their blanks and their `COUNTER` line. So a line is
//! split on blanks, and its own fields tell its layout: a total and three shares with `%` signs
//! (since late 2015), or a CPU count, a GPU count and a share (before).

use crate::formats::Dimensions;

/// Every line that matters holds one of these.
pub(super) const KEYWORDS: [&str; 7] = ["flops", "matmuls", "stack", "COUNTER", "STATISTICS", "DBCSR|", "CP2K|"];

/// A count, and the part of it that the GPU did.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Count {
    pub all: u128,
    pub gpu: f64,
}

#[derive(Debug, PartialEq)]
pub(super) enum Line {
    /// A setting, which shows that the file comes from CP2K.
    Setting {
        densification: bool,
    },
    Banner,
    Header,
    Shape {
        dimensions: Dimensions,
        flops: Count,
        generic: bool,
    },
    /// A shape's row that cannot be used, and why.
    Skipped(&'static str),
    MixedFlops(Count),
    /// `flops total`, which follows the last shape.
    Total,
    Products(Count),
    Stacks(Count),
    GpuStackSize(f64),
}

const OVERFLOWED: &str = "a number has overflowed its field";
const DAMAGED: &str = "it is cut short or damaged";

impl Line {
    /// `None` for any other line. What a launcher or a mail program put before the text is ignored.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        if !bytes.is_ascii() {
            // A copy from a web page has blanks that do not break.
            return Self::read(&Vec::from_iter(bytes.iter().map(|&byte| if byte.is_ascii() { byte } else { b' ' })));
        }
        let line = str::from_utf8(bytes).ok()?;
        let starts_keyword =
            |&start: &usize| KEYWORDS.iter().any(|keyword| bytes[start..].starts_with(keyword.as_bytes()));
        let (before, text) = line.split_at((0..bytes.len()).find(starts_keyword)?);
        let previous = before.split_ascii_whitespace().next_back().unwrap_or("");
        // Dimensions of four digits once touched the row's name.
        let name = text.bytes().position(|byte| !byte.is_ascii_alphabetic());
        let (name, rest) = text.split_at(name.unwrap_or(text.len()));
        let mut words = [""; 12];
        let count = words.iter_mut().zip(rest.split_ascii_whitespace()).map(|(slot, word)| *slot = word).count();
        Some(match (name, &words[..count]) {
            ("flops", [m, "x", n, "x", k, fields @ ..]) => shape([m, n, k], fields, false),
            ("matmuls", [m, "x", n, "x", k, fields @ ..]) => shape([m, n, k], fields, true),
            ("flops" | "matmuls", [m, "x", ..]) if m.parse::<u32>().is_ok() => Self::Skipped(DAMAGED),
            ("flops", ["inhomo.", "stacks", fields @ ..]) => Self::MixedFlops(Count::read(fields).ok()?),
            ("flops", ["total", ..]) => Self::Total,
            ("matmuls", ["total", fields @ ..]) => Self::Products(Count::read(fields).ok()?),
            ("stacks", fields) if previous == "processed" => Self::Stacks(Count::read(fields).ok()?),
            ("stack", ["size", _, gpu] | ["size", _, _, gpu]) if previous == "average" => {
                Self::GpuStackSize(gpu.parse().ok().filter(|size: &f64| (0.0..1e9).contains(size))?)
            }
            ("COUNTER", ["TOTAL", "BLAS", ..] | ["CPU", "ACC" | "GPU", ..]) => Self::Header,
            ("STATISTICS", _) if previous == "DBCSR" => Self::Banner,
            ("DBCSR", ["|", "Use", "multiplication", "densification", "T", ..]) => {
                Self::Setting { densification: true }
            }
            ("DBCSR", ["|", ..]) | ("CP", ["2K|", ..]) => Self::Setting { densification: false },
            _ => return None,
        })
    }
}

fn shape(sides: [&str; 3], fields: &[&str], counts_products: bool) -> Line {
    let read = || {
        let [m, n, k] = sides.map(whole::<u32>);
        let dimensions = Dimensions([m?, n?, k?]);
        // The field has five digits.
        if !dimensions.0.iter().all(|side| (1..100_000).contains(side)) {
            return Err("a dimension is 0 or out of range");
        }
        let unmarked = fields.strip_suffix(&["(*)"]);
        let Count { all, gpu } = Count::read(unmarked.unwrap_or(fields))?;
        let each: u128 = if counts_products { 2 * dimensions.0.map(u128::from).iter().product::<u128>() } else { 1 };
        Ok(Line::Shape {
            dimensions,
            flops: Count { all: all * each, gpu: gpu * each as f64 },
            generic: unmarked.is_some(),
        })
    };
    read().unwrap_or_else(Line::Skipped)
}

/// Fortran prints asterisks for a number that is too wide, and a count past 2^63 wraps to a negative one.
fn whole<T: std::str::FromStr>(field: &str) -> Result<T, &'static str> {
    field.parse().map_err(|_| if field.starts_with(['*', '-']) { OVERFLOWED } else { DAMAGED })
}

impl Count {
    fn read(fields: &[&str]) -> Result<Self, &'static str> {
        match *fields {
            [all, _, _, share] => {
                let all: u64 = whole(all)?;
                let percent: f64 = whole(share.strip_suffix('%').ok_or(DAMAGED)?)?;
                let share = Some(percent / 100.0).filter(|share| (0.0..=1.0).contains(share)).ok_or(DAMAGED)?;
                Ok(Self { all: all.into(), gpu: all as f64 * share })
            }
            [cpu, gpu, _] => {
                let (cpu, gpu): (u64, u64) = (whole(cpu)?, whole(gpu)?);
                Ok(Self { all: u128::from(cpu) + u128::from(gpu), gpu: gpu as f64 })
            }
            _ => Err(DAMAGED),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(sides: [u32; 3], all: u128, gpu: f64, generic: bool) -> Option<Line> {
        Some(Line::Shape { dimensions: Dimensions(sides), flops: Count { all, gpu }, generic })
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
            (" flops ***** x 3 x 4 48 0.0% 0.0% 100.0%", OVERFLOWED),
            (" flops**** x 3 x 4 48 0 0.0", OVERFLOWED),
            (" flops 2 x 3 x 4 ******************** 0.0% 0.0% 100.0%", OVERFLOWED),
            (" flops 2 x 3 x 4 -48 0.0% 0.0% 100.0%", OVERFLOWED),
            (" flops 2 x 3 x 4 48 0.0% 0.0% *****%", OVERFLOWED),
            (" flops 2 x 3 x 4 48 0.0% 0.0% 10", DAMAGED),
            (" flops 2 x 3 x 4 48 0.0% 0.0%", DAMAGED),
            (" flops 2 x 3 x 4 48", DAMAGED),
            (" flops 2 x 3", DAMAGED),
        ] {
            assert_eq!(Line::read(text.as_bytes()), Some(Line::Skipped(cause)), "{text}");
        }
    }
}
