//! An experiment that has been checked whole, and the ids of its jobs.

use std::sync::Arc;

use ncnn_report::Names;
use sha2::{Digest, Sha256};

use super::expand::{Combination, expand};
use super::experiment::{Experiment, Job, Setup};
use super::file::File;
use super::overrides::Overrides;
use super::source::Source;
use crate::config::ConfigError;
use crate::task::{Kind, Origin, Shared};
use crate::view::{View, ViewSetup};
use crate::{Backend, Environment, Error, Inputs, Tasks};

/// A checked experiment, whose data has not been looked for yet.
pub(crate) struct Plan {
    pub(crate) source: Source,
    pub(crate) file: File,
    combinations: Vec<Combination>,
    /// How the run differs from the file.
    pub(crate) variant: Option<String>,
    folder_suffix: String,
}

impl Plan {
    /// Checks the whole file, as written and as overridden.
    pub(crate) fn new(source: Source, overrides: &Overrides, tasks: &Tasks) -> Result<Self, Error> {
        let plain = File::parse(&source)?;
        let locate = |file: &File, fault| source.locate(&file.overridden, fault);
        let written = expand(&plain, tasks).and_then(|combinations| {
            check_declarations(&plain, &combinations)?;
            Ok(combinations)
        });
        let variant = overrides.label();
        let mut file = plain.clone();
        overrides.apply(&mut file).map_err(|fault| locate(&file, fault))?;
        let combinations = match written {
            Ok(combinations) if variant.is_none() => {
                // A fault in `[quick]` is a fault in the file, whether or not it is used.
                let mut quick = plain;
                Overrides::QUICK.apply(&mut quick).map_err(|fault| locate(&quick, fault))?;
                if !quick.quick.is_empty() {
                    expand(&quick, tasks).map_err(|fault| locate(&quick, fault))?;
                }
                combinations
            }
            // A file may leave a parameter for an override to give.
            Err(fault) if fault.is_top_level || !file.overridden.is_from_outside(&fault.key) => {
                return Err(locate(&plain, fault));
            }
            _ => expand(&file, tasks).map_err(|fault| locate(&file, fault))?,
        };
        Ok(Self { source, file, combinations, variant, folder_suffix: overrides.folder_suffix() })
    }

    /// Finds each combination's inputs, and gives the jobs that can run and the view of all.
    pub(crate) fn resolve(
        &self,
        shared: &Arc<Shared>,
        backend: &Backend,
    ) -> Result<(Experiment, View), Error> {
        let folder = self.source.folder();
        let origin = Origin {
            folder: std::path::absolute(folder).map_err(Error::cannot("find", folder))?,
            overridden: self.file.overridden.outside_keys(),
        };
        let env = Environment { shared: Arc::clone(shared), origin: origin.clone() };
        let mut experiment = Experiment {
            name: self.source.name.clone(),
            task: self.file.task.clone(),
            seed: self.file.settings.seed,
            origin,
            backend: backend.name.clone(),
            setups: Vec::new(),
            jobs: Vec::new(),
        };
        let mut view = self.empty_view(backend);
        for combination in &self.combinations {
            let mut shown = view_setup(combination, backend);
            let title = format!("{} / {}", experiment.name, combination.title());
            match combination.work.inputs(&env) {
                Ok(inputs) => {
                    let jobs = self.jobs(&experiment, combination, &inputs, &title);
                    shown.ids = jobs.iter().map(|job| job.id.clone()).collect();
                    experiment.jobs.extend(jobs);
                    experiment.setups.push(Setup { given: combination.given.clone(), inputs });
                }
                Err(error) if error.kind == Kind::Unavailable => {
                    shown.skipped = Some(error.to_string())
                }
                Err(error) if error.kind == Kind::Failed => {
                    return Err(Error::Inputs { title, error });
                }
                Err(error) => {
                    let fault = combination.place(error.into_config_error());
                    return Err(self.source.locate(&self.file.overridden, fault));
                }
            }
            view.setups.push(shown);
        }
        Ok((experiment, view))
    }

    /// A job for each repeat of the experiment's next setup. Its id is a hash of all that decides its result.
    fn jobs(
        &self,
        experiment: &Experiment,
        combination: &Combination,
        inputs: &Inputs,
        title: &str,
    ) -> Vec<Job> {
        let mut identity = serde_json::json!({
            "task": experiment.task,
            "seed": experiment.seed,
            "backend": experiment.backend,
            "version": combination.description.version,
            "parameters": combination.work.parameters(),
            "inputs": inputs,
        });
        identity.sort_all_objects();
        let identity = Sha256::new_with_prefix(identity.to_string());
        let repeats = self.file.settings.repeats;
        let job = |repeat: u32| Job {
            id: hex::encode(&identity.clone().chain_update(repeat.to_le_bytes()).finalize()[..12]),
            title: if repeats > 1 { format!("{title} #{repeat}") } else { title.to_owned() },
            repeat,
            setup: experiment.setups.len(),
        };
        (0..repeats).map(job).collect()
    }

    fn empty_view(&self, backend: &Backend) -> View {
        let mut name = self.source.name.clone();
        let mut folder = format!("{name}{}", self.folder_suffix);
        if !backend.is_usual {
            name += &format!(" on {}", backend.name);
            folder += &format!("@{}", backend.name);
        }
        View {
            name,
            folder,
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

/// The backend's column follows those of the data set and the method.
fn view_setup(combination: &Combination, backend: &Backend) -> ViewSetup {
    let mut columns = combination.columns.clone();
    let place = columns.iter().take_while(|(key, _)| key == "dataset" || key == "method").count();
    columns.insert(place, ("backend".into(), backend.name.as_str().into()));
    ViewSetup {
        columns,
        parameters: combination.parameters.clone(),
        ids: Vec::new(),
        skipped: None,
    }
}

fn names(combinations: &[Combination]) -> Names {
    let mut names = Names::default();
    names.columns.insert("backend".to_owned());
    for Combination { columns, parameters, description, .. } in combinations {
        names.columns.extend(columns.iter().chain(parameters).map(|(key, _)| key.clone()));
        names.curves.extend(description.curves.iter().cloned());
        for metric in &description.metrics {
            if !names.metrics.contains(metric) {
                names.metrics.push(metric.clone());
            }
        }
    }
    names
}

fn check_declarations(file: &File, combinations: &[Combination]) -> Result<(), ConfigError> {
    file.declarations.check(&names(combinations)).map_err(|error| {
        let key = format!("{}.{}.{}", error.section, error.index, error.key);
        ConfigError::new(key, error.to_string()).at_top()
    })
}
