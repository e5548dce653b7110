//! What the benchmark clients print: their options, the rows that they have read, and a table of times.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use kernelseer_core::files::{read_whole, with_line_feeds};

use super::call::options_of;
use crate::bench::Problem;
use crate::space::{Family, Precision, Row, Rows};

/// The columns that may have the library's fastest call. The first has a decimal more.
const TIME_COLUMNS: [&str; 2] = ["min_ms_1", "ms_1"];

/// One line of a client's table, with what came before it.
#[derive(Debug)]
pub struct ClientRun {
    pub(super) line: usize,
    pub(super) precision: Precision,
    /// The overrides that the client has applied.
    pub(super) rows: Rows,
    /// By their names in lower case.
    columns: BTreeMap<String, usize>,
    pub(super) milliseconds: f64,
}

impl ClientRun {
    pub(super) fn is_of(&self, problem: Problem) -> bool {
        options_of(problem).into_iter().all(|(name, value)| self.columns.get(&name.to_lowercase()) == Some(&value))
    }
}

/// What a client has printed since it started.
#[derive(Default)]
struct Start {
    precision: Option<Precision>,
    /// The rows that it has read, until it says that it has applied them.
    found: Rows,
    applied: Rows,
    header: Vec<String>,
}

/// A count, which the clients shorten as in `4M` unless they are told not to.
fn count(cell: &str) -> Option<usize> {
    let units = [("k", 1 << 10), ("m", 1 << 20), ("", 1)];
    units.into_iter().find_map(|(suffix, unit)| cell.strip_suffix(suffix)?.parse::<usize>().ok()?.checked_mul(unit))
}

/// The family in `'Xgemm'`.
fn quoted_family(text: &str) -> Option<Family> {
    text.split('\'').nth(1)?.parse().ok()
}

/// The row in `{ A=1 B=2 }`.
fn listed_row(family: Family, text: &str) -> Result<Row> {
    let pairs: BTreeMap<&str, &str> = text.split_whitespace().filter_map(|pair| pair.split_once('=')).collect();
    let value = |name: &str| pairs.get(name.to_lowercase().as_str())?.parse().ok();
    family.names().map(|name| value(name).with_context(|| format!("{name} is missing, or no whole number"))).collect()
}

impl Start {
    fn run(&self, line: usize, cells: &[&str]) -> Result<ClientRun> {
        let precision = self.precision.context("the client has not printed its precision; run it without -q")?;
        ensure!(cells.len() == self.header.len(), "it has {} cells, and its header {}", cells.len(), self.header.len());
        let named: BTreeMap<&str, &str> = self.header.iter().map(String::as_str).zip(cells.iter().copied()).collect();
        let time = TIME_COLUMNS.iter().find_map(|column| named.get(column)).expect("a header has one of them");
        let milliseconds = time.parse().ok().filter(|time: &f64| time.is_finite() && *time > 0.0);
        let milliseconds = milliseconds.with_context(|| {
            format!("the time is {time:.40}, and not above 0; -full_statistics gives a decimal more")
        })?;
        let columns = named.iter().filter_map(|(&name, cell)| Some((name.into(), count(cell)?))).collect();
        Ok(ClientRun { line, precision, rows: self.applied.clone(), columns, milliseconds })
    }

    /// Takes in a line in lower case, and returns the run that it reports, if any.
    fn read(&mut self, number: usize, line: &str) -> Result<Option<ClientRun>> {
        let cells: Vec<&str> = line.split(';').map(str::trim).collect();
        if line.contains("options given/available") {
            *self = Self::default();
        } else if let Some(value) = line.strip_prefix("-precision ") {
            self.precision = Some(value.split_whitespace().next().unwrap_or_default().parse()?);
        } else if line.contains("found parameters for kernel") && !line.contains("error") {
            let family = quoted_family(line).context("it names no kernel of CLBlast")?;
            self.found.insert(family, listed_row(family, line)?);
        } else if line.contains("applying parameter override successfully") {
            self.applied.extend(quoted_family(line).and_then(|family| self.found.remove_entry(&family)));
        } else if line.contains("error while applying")
            || line.contains("could not open file")
            || line.contains("error!")
        {
            bail!("the client has not taken a candidate, so that its time would be another row's: {line:.200}");
        } else if cells.iter().any(|cell| TIME_COLUMNS.contains(cell)) {
            // A second table without a start before it is that of a client with -q.
            if !self.header.is_empty() {
                self.precision = None;
            }
            self.header = cells.into_iter().map(String::from).collect();
        } else if !self.header.is_empty() && cells.len() > 1 && count(cells[0]).is_some() {
            return self.run(number, &cells).map(Some);
        }
        Ok(None)
    }
}

/// All runs in the output of any number of clients. Lines of anything else are passed over.
fn parse(text: &str) -> Result<Vec<ClientRun>> {
    let mut start = Start::default();
    let mut runs = Vec::new();
    for (number, line) in (1..).zip(with_line_feeds(text).lines()) {
        runs.extend(start.read(number, &line.trim().to_lowercase()).with_context(|| format!("line {number}"))?);
    }
    Ok(runs)
}

/// Those in a file, which has at least one.
pub fn read_client_runs(path: &Path) -> Result<Vec<ClientRun>> {
    let name = path.display();
    let runs = parse(&read_whole(path)?).with_context(|| name.to_string())?;
    ensure!(!runs.is_empty(), "{name}: it has no table of times from one of CLBlast's benchmark clients");
    Ok(runs)
}

#[cfg(test)]
mod tests {
    use super::*;

    const OUTPUT: &str = "* Options given/available:\n    -n 4194304 \n    -precision 64 (double) \n\n\
        * Found parameters for kernel 'Xaxpy': { VW=2 WGS=64 WPT=1 }\n\
        * Applying parameter override successfully for 'Xaxpy'\n\n\
        n;incx;incy;ms_1;GFLOPS_1;ms_3\n  4M;1;1;  1.25;6.7;0.5\n";

    #[test]
    fn a_run_has_its_precision_its_row_its_problem_and_the_librarys_time() {
        let runs = parse(&format!("$ sh run.sh\r\n{}", OUTPUT.replace('\n', "\r\n"))).unwrap();
        let [run] = &runs[..] else { panic!("{runs:?}") };
        assert_eq!(run.rows, [(Family::Xaxpy, vec![2, 64, 1])].into());
        assert_eq!((run.precision, run.milliseconds, run.line), (Precision::Double, 1.25, 10));
        assert!(run.is_of(Problem::Axpy { n: 4 << 20 }) && !run.is_of(Problem::Dot { n: 4 << 20 }));
    }

    #[test]
    fn a_time_that_may_be_of_another_row_or_precision_is_refused_with_its_line() {
        let refusal = |text: String| format!("{:#}", parse(&text).unwrap_err());
        assert!(
            refusal(OUTPUT.replace("Applying parameter override successfully", "Error while applying"))
                .starts_with("line 6")
        );
        assert!(refusal(OUTPUT.replace(" WPT=1", "")).starts_with("line 5: WPT is missing"));
        assert!(refusal(OUTPUT.replace("1.25", "0.00")).starts_with("line 9: the time is 0.00"));
        assert!(refusal(OUTPUT.replace(";6.7;0.5", "")).starts_with("line 9: it has 4 cells"));
        assert!(refusal(format!("{OUTPUT}n;ms_1\n8;1.0\n")).ends_with("run it without -q"));
    }
}
