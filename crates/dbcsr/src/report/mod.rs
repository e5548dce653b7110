//! The evidence for a DBCSR table, as one page that a maintainer attaches to a pull request.
//!
//! Every section says whether it shows measurements or estimates. This crate reads no file. It is
//! internal to the `kernelseer` command.

mod charts;
mod estimated;
mod measured;

pub use estimated::Entries;
use kernelseer_core::page::{Block, Page, Section};
pub use measured::Validation;

use crate::evaluate::{Evidence, Finding};
use crate::kernel::Blend;
use crate::model::{About, Estimator};

/// What a report is made of. Each name is a file's.
pub struct Material<'a> {
    /// The table.
    pub table: Option<&'a Entries>,
    /// The table that it is to replace.
    pub against: Option<&'a Entries>,
    /// Runs of `validate`, with their names.
    pub validations: &'a [(String, Validation)],
    /// What `evaluate` found.
    pub findings: &'a [Finding],
    /// The model, on the table's device.
    pub estimator: Estimator<'a>,
    /// What to call the model.
    pub model_name: &'a str,
    /// What to call the device.
    pub device_name: &'a str,
    /// What gains are estimated on.
    pub blend: &'a Blend,
    /// Fixes every random choice.
    pub seed: u64,
}

impl Material<'_> {
    /// The report.
    pub fn page(&self) -> Page {
        let mut sections = Vec::new();
        for (name, validation) in self.validations {
            sections.extend(validation.sections(name, self));
        }
        if self.validations.is_empty() {
            let advice = "Nothing in this report was run on a GPU. \
                          `kernelseer validate --json` gives measurements to add to it.";
            sections.push(Section::brief("Not measured", vec![Block::Text(advice.into())]));
        }
        sections.extend(self.table.into_iter().flat_map(|table| table.sections(self)));
        sections.extend(self.evaluation());
        sections.extend(estimated::importance(self));
        sections.push(self.provenance());
        let subject = self.table.map_or("Kernels", |table| &table.name);
        Page { title: format!("{subject} on the {}", self.device_name), sections }
    }

    fn evaluation(&self) -> Option<Section> {
        let mut blocks = Vec::new();
        for finding in self.findings {
            blocks.extend([
                Block::Text(finding.title()),
                Block::Table(finding.table()),
                Block::Text(finding.accuracy()),
            ]);
        }
        let has = |evidence: &Evidence| self.findings.iter().any(|finding| finding.evidence == *evidence);
        let legends = [Evidence::Measurements, Evidence::Winners].into_iter().filter(has).map(Evidence::legend);
        let limit = has(&Evidence::Winners).then_some(Evidence::UNKNOWABLE);
        blocks.extend(legends.chain(limit).map(|text| Block::Text(text.into())));
        (!self.findings.is_empty()).then(|| Section::detailed("Held-out quality, beside baselines", blocks))
    }

    fn provenance(&self) -> Section {
        let about @ About { files, compilers, seed, .. } = &self.estimator.model.about;
        let mut rows = vec![("what".to_owned(), "value".to_owned())];
        for (name, validation) in self.validations {
            rows.extend(validation.provenance().map(|(what, value)| (format!("{name}: {what}"), value)));
        }
        let compilers = Vec::from_iter(compilers.iter().cloned()).join(", ");
        let own = [
            ("model", format!("{} ({about})", self.model_name)),
            ("model: kernel set", about.kernel_set.to_string()),
            ("model: compiler", if compilers.is_empty() { "not recorded".into() } else { compilers }),
            ("model: files", files.join(", ")),
            ("model: seed", seed.to_string()),
            ("estimates: device", self.device_name.into()),
            ("estimates: workload", self.blend.to_string()),
            ("report", format!("kernelseer {}, seed {}", env!("CARGO_PKG_VERSION"), self.seed)),
        ];
        rows.extend(own.map(|(what, value)| (what.into(), value)));
        Section::brief(
            "Provenance",
            vec![Block::Table(rows.into_iter().map(|(what, value)| vec![what, value]).collect())],
        )
    }
}
