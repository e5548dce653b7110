//! The sections on a run of `validate`, read from its JSON.

use anyhow::{Context, Result, ensure};
use kernelseer_core::page::{Block, Section};
use kernelseer_core::stats::geometric_mean;
use serde::{Deserialize, Deserializer};

use crate::kernel::{Config, Device, Setup, Shape, Status, Workload, obstacle};
use crate::model::Confidence;
use crate::report::estimated::{self, WORST};
use crate::report::{Material, charts};
use crate::validate::Comparison;

/// What `validate --json` prints, as far as the report shows it.
#[derive(Deserialize)]
pub struct Validation {
    #[serde(flatten)]
    setup: Setup,
    driver: Option<String>,
    seed: u64,
    workloads: Vec<Workload>,
    rivals: Vec<String>,
    speedups: Vec<Speedup>,
    shapes: Vec<Row>,
}

#[derive(Deserialize)]
struct Speedup {
    over: String,
    workload: String,
    #[serde(flatten)]
    comparison: Comparison,
}

#[derive(Deserialize)]
struct Row {
    #[serde(deserialize_with = "parsed")]
    shape: Shape,
    entry: Option<Kernel>,
    rivals: Vec<Option<Kernel>>,
}

#[derive(Deserialize)]
struct Kernel {
    #[serde(deserialize_with = "parsed")]
    configuration: Config,
    status: Status,
    us: Vec<f64>,
    #[serde(default)]
    detail: String,
}

fn parsed<'de, D: Deserializer<'de>, T: std::str::FromStr<Err = anyhow::Error>>(text: D) -> Result<T, D::Error> {
    String::deserialize(text)?.parse().map_err(serde::de::Error::custom)
}

/// A rival's name without the folder that it lay in.
fn short(rival: &str) -> &str {
    rival.rsplit('/').next().unwrap_or(rival)
}

impl Validation {
    /// The GPU that it ran on.
    pub fn device(&self) -> &Device {
        &self.setup.device
    }

    /// Refuses what no run of `validate` prints.
    pub fn check(&self) -> Result<()> {
        self.setup.device.limits.checked()?;
        let main = self.workloads.first().context("it names no workload")?;
        Workload::new(main.stack_size, main.run_min, main.run_max)?;
        let kernels = self.shapes.iter().flat_map(|row| row.rivals.iter().chain([&row.entry])).flatten();
        ensure!(
            kernels.flat_map(|kernel| &kernel.us).all(|us| (1e-3..1e9).contains(us)),
            "it holds a time that no kernel takes"
        );
        Ok(())
    }

    pub(crate) fn provenance(&self) -> [(&'static str, String); 6] {
        let workload = |workload: &Workload| {
            let Workload { stack_size, run_min, run_max } = workload;
            let named = Workload::STANDARD
                .contains(workload)
                .then(|| format!(" ({stack_size} entries in runs of {run_min}..{run_max})"));
            format!("{workload}{}", named.unwrap_or_default())
        };
        [
            ("device", self.setup.device.name.clone()),
            ("driver", self.driver.clone().unwrap_or("not recorded".into())),
            ("compiler", self.setup.compiler.clone()),
            ("kernel set", self.setup.kernel_set.to_string()),
            ("workloads", Vec::from_iter(self.workloads.iter().map(workload)).join("; ")),
            ("seed", self.seed.to_string()),
        ]
    }

    fn entries(&self) -> impl Iterator<Item = (Shape, &Kernel)> {
        self.shapes.iter().filter_map(|row| Some((row.shape, row.entry.as_ref()?)))
    }

    pub(crate) fn sections(&self, name: &str, material: &Material) -> Vec<Section> {
        let title = format!("Measured on the {} ({name})", self.setup.device.name);
        let mut sections =
            vec![Section::brief(title, [self.verdict(material), self.by_shape()].into_iter().flatten().collect())];
        sections.extend(self.against_estimates(material));
        if material.table.is_none() {
            sections.push(estimated::algorithms(self.entries().map(|(shape, entry)| (shape, entry.configuration))));
        }
        sections
    }

    fn verdict(&self, material: &Material) -> Vec<Block> {
        let right = self.entries().filter(|(_, entry)| entry.status == Status::Ok).count();
        let mut blocks = vec![Block::Text(format!(
            "{right} of {} sampled entries ran and were right in every element (kernel set {}).",
            self.shapes.len(),
            self.setup.kernel_set.name
        ))];
        if let Some(table) = material.table {
            let differs = |(shape, entry): &(Shape, &Kernel)| {
                table.entries.get(shape).is_none_or(|own| own.0 != entry.configuration)
            };
            if let count @ 1.. = self.entries().filter(differs).count() {
                blocks.push(Block::Text(format!(
                    "Warning: {count} of them are not the entries of {}, so this run measured another table.",
                    table.name
                )));
            }
        }
        let mut failures = Vec::new();
        for Row { shape, entry, rivals } in &self.shapes {
            let names = ["the entry"].into_iter().chain(self.rivals.iter().map(|rival| short(rival)));
            for (name, kernel) in names.zip([entry].into_iter().chain(rivals)) {
                if let Some(Kernel { status, detail, .. }) =
                    kernel.as_ref().filter(|kernel| kernel.status != Status::Ok)
                {
                    failures.push(vec![shape.to_string(), name.into(), status.name().into(), detail.clone()]);
                }
            }
        }
        blocks
            .extend((!failures.is_empty()).then(|| Block::table(&["failed", "kernel", "result", "detail"], failures)));
        let row = |Speedup { over, workload, comparison }: &Speedup| {
            [short(over).into(), workload.clone()].into_iter().chain(comparison.cells()).collect()
        };
        let header = [&["speed over", "workload"][..], &Comparison::HEADER].concat();
        blocks.extend((!self.speedups.is_empty()).then(|| Block::table(&header, self.speedups.iter().map(row))));
        blocks
    }

    /// Speed-ups over the first table that it was timed against, or else over the generic kernel.
    fn by_shape(&self) -> Vec<Block> {
        let place = usize::from(self.rivals.len() > 1);
        let ratio = |row: &'_ Row| Some(row.rivals.get(place)?.as_ref()?.us.first()? / row.entry.as_ref()?.us.first()?);
        let mut ratios = Vec::from_iter(self.shapes.iter().filter_map(|row| Some((row, ratio(row)?))));
        let Some(rival) = self.rivals.get(place).filter(|_| !ratios.is_empty()) else { return Vec::new() };
        let caption = format!(
            "Measured speed over {} on the workload \"{}\". A cell is the geometric mean over the third dimension; grey has no shape.",
            short(rival),
            self.workloads[0]
        );
        let maps = charts::speedups(&Vec::from_iter(ratios.iter().map(|(row, ratio)| (row.shape, *ratio))));
        ratios.sort_by(|a, b| a.1.total_cmp(&b.1));
        let config =
            |kernel: &Option<Kernel>| kernel.as_ref().map_or(String::new(), |kernel| kernel.configuration.to_string());
        let row = |(row, ratio): &(&Row, f64)| {
            vec![row.shape.to_string(), format!("{ratio:.3}"), config(&row.entry), config(&row.rivals[place])]
        };
        let worst =
            Block::table(&["worst shapes", "speed-up", "entry", short(rival)], ratios.iter().take(WORST).map(row));
        vec![Block::Figure(maps, caption), worst]
    }

    fn against_estimates(&self, material: &Material) -> Option<Section> {
        let (device, workload) = (&self.setup.device.limits, self.workloads[0]);
        let estimator = crate::model::Estimator { device, ..material.estimator };
        let (confidence, about) = (Confidence::new(estimator), &estimator.model.about);
        let (mut points, mut covered, mut seen) = (Vec::new(), 0, 0);
        for (shape, entry) in
            self.entries().filter(|(shape, entry)| obstacle(*shape, &entry.configuration, device).is_none())
        {
            let Some(measured) = entry.us.first().map(|us| shape.gflops(workload.stack_size, *us)) else { continue };
            let speed = confidence.speeds(shape, &[entry.configuration], workload).remove(0);
            covered += usize::from(speed.covers(measured));
            seen += usize::from(estimator.model.has_seen_on(device, shape));
            points.push((shape, speed.gflops, measured));
        }
        let mean = geometric_mean(&Vec::from_iter(points.iter().map(|(_, estimated, measured)| measured / estimated)))?;
        let mut text = format!(
            "The measured speed is {mean:.3} times the estimate of the model ({}), as a geometric mean. \
             {covered} of {} lie inside its 90% interval. It had learnt from {seen} of these shapes on this GPU.",
            material.model_name,
            points.len()
        );
        if !about.knows(device) || !about.kernel_set.matches(&self.setup.kernel_set) {
            text += &format!(
                " Its data are of the {} and the kernel set {}, unlike this run.",
                about.source_names(),
                about.kernel_set
            );
        }
        let caption =
            format!("Each point is an entry on the workload \"{workload}\". On the line, the estimate is exact.");
        Some(Section::brief(
            "Measured against estimated",
            vec![Block::Text(text), Block::Figure(vec![charts::scatter(&points)], caption)],
        ))
    }
}
