//! What an experiment asks of Slurm.

use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::require;

/// Options of `sbatch` with which ncnn could not follow its arrays.
const RESERVED: [&str; 10] =
    ["--array", "-a", "--job-name", "-J", "--wait", "-W", "--wrap", "--test-only", "--quiet", "-Q"];

/// What each task of a Slurm array asks for. The cluster's defaults serve for the rest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SlurmSettings {
    /// The partition.
    pub partition: Option<String>,
    /// The time limit, such as `4:00:00`.
    pub time: Option<String>,
    /// CPUs.
    pub cpus: Option<u32>,
    /// GPUs; by default 1 with a GPU backend.
    pub gpus: Option<u32>,
    /// Memory, such as `8G`.
    pub memory: Option<String>,
    /// Any other options of `sbatch`.
    pub sbatch: Vec<String>,
    /// The most array tasks that are queued or running at once.
    pub max_queued: Option<NonZeroUsize>,
}

impl SlurmSettings {
    /// These settings, with the file's for what they leave open.
    pub(crate) fn or(&self, file: &Self, uses_gpu: bool) -> Self {
        let (own, file) = (self.clone(), file.clone());
        let mut all = Self {
            partition: own.partition.or(file.partition),
            time: own.time.or(file.time),
            cpus: own.cpus.or(file.cpus),
            gpus: own.gpus.or(file.gpus),
            memory: own.memory.or(file.memory),
            sbatch: [file.sbatch, own.sbatch].concat(),
            max_queued: own.max_queued.or(file.max_queued),
        };
        let asks_for_gpus = all
            .passed_on()
            .any(|it| ["--gres", "--gpus", "-G"].iter().any(|name| it.starts_with(name)));
        all.gpus = all.gpus.or((uses_gpu && !asks_for_gpus).then_some(1));
        all
    }

    /// Each option as one argument, whether it was written `--qos=long`, `--qos long` or `qos=long`.
    fn passed_on(&self) -> impl Iterator<Item = String> {
        self.sbatch.iter().map(|option| {
            let option = option.trim();
            let option =
                if option.starts_with('-') { option.to_owned() } else { format!("--{option}") };
            match option.split_once(' ').filter(|(name, _)| !name.contains('=')) {
                Some((name, value)) if name.starts_with("--") => format!("{name}={}", value.trim()),
                Some((name, value)) => format!("{name}{}", value.trim()),
                None => option,
            }
        })
    }

    /// The options for `sbatch`, in which a later one wins.
    pub(crate) fn options(&self) -> Result<Vec<String>, Error> {
        for option in self.passed_on() {
            let name =
                if option.starts_with("--") { option.split('=').next() } else { option.get(..2) };
            require!(
                !name.is_some_and(|name| RESERVED.contains(&name)),
                "`{option}` cannot be passed on to sbatch: ncnn needs that setting to follow its jobs"
            );
        }
        let Self { partition, time, cpus, gpus, memory, .. } = self.clone();
        let named = [
            ("partition", partition),
            ("time", time),
            ("cpus-per-task", cpus.map(|count| count.to_string())),
            ("gres", gpus.filter(|&count| count > 0).map(|count| format!("gpu:{count}"))),
            ("mem", memory),
        ];
        let named =
            named.into_iter().filter_map(|(name, value)| Some(format!("--{name}={}", value?)));
        Ok(named.chain(self.passed_on()).collect())
    }
}
