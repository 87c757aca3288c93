//! From an experiment file to its jobs. Nothing here knows of any model.

mod expand;
mod file;
mod filter;
mod labels;
mod overrides;
mod slurm;
mod source;

use std::sync::Arc;

use anyhow::Context as _;
use ncnn_report::Names;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub(crate) use expand::Combination;
pub(crate) use filter::Filter;
pub(crate) use overrides::Overrides;
pub(crate) use slurm::SlurmSettings;
pub(crate) use source::Source;

use crate::backend::BackendChoice;
use crate::misfit::Misfit;
use crate::task::{Kind, Origin, Shared};
use crate::view::{View, ViewSetup};
use crate::{Environment, Inputs, Runner};
use file::File;

/// A checked experiment, whose data has not been looked for yet.
pub(crate) struct Plan {
    pub(crate) source: Source,
    pub(crate) file: File,
    pub(crate) combinations: Vec<Combination>,
    /// How the run differs from the file.
    pub(crate) variant: Option<String>,
    folder_suffix: String,
}

/// All that a worker needs to run one job.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Job {
    pub(crate) id: String,
    pub(crate) title: String,
    pub(crate) repeat: u32,
    /// Its setup's place in [`Experiment::setups`].
    pub(crate) setup: usize,
}

/// One combination, with its inputs found.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Setup {
    pub(crate) given: toml::Table,
    pub(crate) inputs: Inputs,
}

/// An experiment's jobs, in a form that can be sent to another machine.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Experiment {
    pub(crate) name: String,
    pub(crate) task: String,
    pub(crate) seed: u64,
    pub(crate) origin: Origin,
    pub(crate) backend: BackendChoice,
    pub(crate) setups: Vec<Setup>,
    pub(crate) jobs: Vec<Job>,
}

impl Plan {
    /// Checks the whole file, as written and as overridden.
    pub(crate) fn new(
        source: Source,
        overrides: &Overrides,
        runner: &Runner,
    ) -> anyhow::Result<Self> {
        let plain = File::parse(&source)?;
        let locate = |file: &File, misfit| source.locate(file, misfit);
        let written = expand::expand(&plain, runner).and_then(|combinations| {
            check_declarations(&plain, &combinations)?;
            Ok(combinations)
        });
        let (variant, folder_suffix) = overrides.describe();
        let mut file = plain.clone();
        overrides.apply(&mut file).map_err(|misfit| locate(&file, misfit))?;
        let combinations = match written {
            Ok(combinations) if variant.is_none() => {
                // A fault in `[quick]` is a fault in the file, whether or not it is used.
                let mut quick = plain;
                let checked = Overrides::quick().apply(&mut quick).and_then(|()| {
                    match quick.quick.is_empty() {
                        true => Ok(()),
                        false => expand::expand(&quick, runner).map(drop),
                    }
                });
                checked.map_err(|misfit| locate(&quick, misfit))?;
                combinations
            }
            // A file may leave a parameter for `--set` to give.
            Err(misfit) if !file.is_overridden(&misfit.key) => return Err(locate(&plain, misfit)),
            _ => expand::expand(&file, runner).map_err(|misfit| locate(&file, misfit))?,
        };
        Ok(Self { source, file, combinations, variant, folder_suffix })
    }

    /// Finds each combination's inputs, and gives the jobs that can run and the view of all.
    pub(crate) fn resolve(
        &self,
        shared: &Arc<Shared>,
        backend: BackendChoice,
    ) -> anyhow::Result<(Experiment, View)> {
        let origin = Origin {
            folder: std::path::absolute(self.source.folder())?,
            overridden: self.file.outside_keys(),
        };
        let env = Environment { shared: Arc::clone(shared), origin: origin.clone() };
        let (name, settings) = (self.source.name.clone(), &self.file.settings);
        let mut experiment = Experiment {
            name,
            task: self.file.task.clone(),
            seed: settings.seed,
            origin,
            backend,
            setups: Vec::new(),
            jobs: Vec::new(),
        };
        let mut view = self.empty_view(backend);
        for combination in &self.combinations {
            let mut columns = combination.columns.clone();
            let place =
                columns.iter().take_while(|(key, _)| key == "dataset" || key == "method").count();
            columns.insert(place, ("backend".into(), backend.to_string().into()));
            let mut shown = ViewSetup {
                columns,
                parameters: combination.parameters.clone(),
                ids: Vec::new(),
                skipped: None,
            };
            let title = format!("{} / {}", experiment.name, combination.title());
            match combination.work.inputs(&env) {
                Ok(inputs) => {
                    let identity = identity(&experiment, combination, &inputs);
                    for repeat in 0..settings.repeats {
                        let id = hex::encode(
                            &identity.clone().chain_update(repeat.to_le_bytes()).finalize()[..12],
                        );
                        let title = if settings.repeats > 1 {
                            format!("{title} #{repeat}")
                        } else {
                            title.clone()
                        };
                        shown.ids.push(id.clone());
                        experiment.jobs.push(Job {
                            id,
                            title,
                            repeat,
                            setup: experiment.setups.len(),
                        });
                    }
                    experiment.setups.push(Setup { given: combination.given.clone(), inputs });
                }
                Err(error) if error.kind == Kind::Unavailable => {
                    shown.skipped = Some(error.to_string())
                }
                Err(error) if error.kind == Kind::Failed => {
                    return Err(anyhow::anyhow!("{error}")).context(title);
                }
                Err(error) => {
                    return Err(self.source.locate(&self.file, combination.place(error.into())));
                }
            }
            view.setups.push(shown);
        }
        Ok((experiment, view))
    }

    fn empty_view(&self, backend: BackendChoice) -> View {
        let (name, usual) = (&self.source.name, backend.to_string() == "flex");
        View {
            name: if usual { name.clone() } else { format!("{name} on {backend}") },
            folder: format!(
                "{name}{}{}",
                self.folder_suffix,
                if usual { String::new() } else { format!("@{backend}") }
            ),
            source: self.source.path.as_ref().and_then(|path| path.canonicalize().ok()),
            variant: self.variant.clone(),
            declarations: self.file.declarations.clone(),
            curves: names(&self.combinations).curves,
            seed: self.file.settings.seed,
            repeats: self.file.settings.repeats,
            setups: Vec::new(),
        }
    }
}

/// A hash of all that decides a job's result, but its repeat.
fn identity(experiment: &Experiment, combination: &Combination, inputs: &Inputs) -> Sha256 {
    let mut identity = serde_json::json!({
        "task": experiment.task,
        "seed": experiment.seed,
        "backend": experiment.backend,
        "version": combination.description.version,
        "parameters": combination.work.parameters(),
        "inputs": inputs,
    });
    identity.sort_all_objects();
    Sha256::new_with_prefix(identity.to_string())
}

/// Any value of a column is accepted: a declaration outlives a value that leaves the matrix.
fn names(combinations: &[Combination]) -> Names {
    let mut names = Names::default();
    names.columns.insert("backend".to_owned(), Vec::new());
    for Combination { columns, parameters, description, .. } in combinations {
        names
            .columns
            .extend(columns.iter().chain(parameters).map(|(key, _)| (key.clone(), Vec::new())));
        names.curves.extend(description.curves.iter().cloned());
        let new: Vec<_> = description
            .metrics
            .iter()
            .filter(|name| !names.metrics.contains(name))
            .cloned()
            .collect();
        names.metrics.extend(new);
    }
    names
}

fn check_declarations(file: &File, combinations: &[Combination]) -> Result<(), Misfit> {
    file.declarations.check(&names(combinations)).map_err(|error| {
        Misfit::new(format!("/{}.{}.{}", error.section, error.index, error.key), error.to_string())
    })
}
