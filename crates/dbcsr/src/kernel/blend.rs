//! What a choice is made for: a weighted geometric mean of times.

use std::fmt;

use super::workload::Workload;

/// Workloads with their weights. The first is the one that speeds are quoted on. In a blend that is timed, only it may
/// lack a name.
#[derive(Clone, Debug, PartialEq)]
pub struct Blend {
    parts: Vec<(Workload, f32)>,
}

impl Blend {
    /// For the full stacks of DBCSR's threads. Alone, those would choose groups so long that one stream leaves much
    /// of the GPU idle. A little weight on lone stacks of two sizes prevents that.
    pub fn standard() -> Self {
        Self { parts: vec![(Workload::TUNING, 0.15), (Workload::FULL, 0.7), (Workload::LONE, 0.15)] }
    }

    /// For measurements that have only the lone random stacks.
    pub fn of_random_stacks() -> Self {
        Self { parts: vec![(Workload::TUNING, 0.5), (Workload::LONG, 0.25), (Workload::SHORT, 0.25)] }
    }

    /// For a run whose average stack is this one. An average counts stacks and not flops, so full stacks count too.
    pub fn around(average: Workload) -> Self {
        if average == Workload::FULL {
            return Self::only(average);
        }
        Self { parts: vec![(average, 0.5), (Workload::FULL, 0.5)] }
    }

    /// For stacks of this size alone, which may or may not overlap with those of other threads. It is never timed.
    pub fn of_stack_size(stack_size: u32) -> Self {
        let overlapping = Workload { stack_size, ..Workload::SMALL };
        Self { parts: vec![(overlapping, 0.5), (Workload { streams: 1, ..overlapping }, 0.5)] }
    }

    /// One workload alone.
    pub fn only(workload: Workload) -> Self {
        Self { parts: vec![(workload, 1.0)] }
    }

    /// Its workloads with their weights, which add up to 1.
    pub fn parts(&self) -> &[(Workload, f32)] {
        &self.parts
    }

    /// Its workloads.
    pub fn workloads(&self) -> Vec<Workload> {
        self.parts.iter().map(|(workload, _)| *workload).collect()
    }

    /// The workload that speeds are quoted on.
    pub fn main(&self) -> Workload {
        let (workload, _) = self.parts[0];
        workload
    }

    /// Whether all of its workloads are lone random stacks.
    pub fn is_lone_random(&self) -> bool {
        self.parts.iter().all(|(workload, _)| workload.is_lone_random())
    }

    /// What is timed for it: the standard workloads, and its main one. A blend of lone random stacks takes only those.
    pub fn workloads_to_time(&self) -> Vec<Workload> {
        let mut workloads = if self.is_lone_random() { Workload::RANDOM.to_vec() } else { Workload::STANDARD.to_vec() };
        if !workloads.contains(&self.main()) {
            workloads.push(self.main());
        }
        workloads
    }
}

impl fmt::Display for Blend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let [(workload, _)] = self.parts[..] {
            return write!(f, "the workload \"{workload}\"");
        }
        let weighted = |(workload, weight): &(Workload, f32)| format!("\"{workload}\" ({:.0}%)", 100.0 * weight);
        let parts: Vec<String> = self.parts.iter().map(weighted).collect();
        write!(f, "the workloads {}", parts.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_of_small_stacks_is_never_chosen_for_those_alone() {
        assert_eq!(Blend::around(Workload::SMALL).workloads(), [Workload::SMALL, Workload::FULL]);
        let lone_small = Workload::SMALL.with_streams(1).unwrap();
        assert_eq!(Blend::around(lone_small).workloads(), [lone_small, Workload::FULL]);
    }

    #[test]
    fn every_part_of_a_blend_is_timed() {
        let custom = Workload::SMALL.with_streams(3).unwrap();
        for blend in [Blend::standard(), Blend::of_random_stacks(), Blend::around(custom), Blend::only(custom)] {
            let timed = blend.workloads_to_time();
            assert!(blend.workloads().iter().all(|workload| timed.contains(workload)), "{blend}");
            assert!((blend.parts().iter().map(|(_, weight)| weight).sum::<f32>() - 1.0).abs() < 1e-6);
        }
        assert_eq!(Blend::only(Workload::LONG).workloads_to_time(), Workload::RANDOM);
    }
}
