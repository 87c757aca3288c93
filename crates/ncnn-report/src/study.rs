//! An experiment's jobs, grouped into repeats and read as means. Tables, charts and verdicts all start here.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

use indexmap::{IndexMap, IndexSet};

use crate::data::lookup;
use crate::stat::Stat;
use crate::{Artifacts, Curve, Error, Experiment, Job, Samples, Selection, Status, Value};

/// The key whose value is the name of the metric.
pub(crate) const METRIC: &str = "metric";
/// The column that holds a method's label. Its fields are the parameters `method.*`.
pub(crate) const METHOD: &str = "method";

pub(crate) struct Study<'a> {
    pub experiment: &'a Experiment,
    artifacts: &'a dyn Artifacts,
    pub setups: Vec<Setup<'a>>,
}

/// The repeats of one combination of parameters.
pub(crate) struct Setup<'a> {
    /// Its place among the study's setups.
    pub index: usize,
    /// Never empty.
    pub jobs: Vec<&'a Job>,
    /// Each repeat's figure for a curve and (the bits of) a position. Whole curves are not kept.
    readings: BTreeMap<(&'a str, u64), Vec<f64>>,
}

/// One metric of a setup, or one of its curves, whole or at a position.
#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    pub setup: &'a Setup<'a>,
    pub metric: &'a str,
    /// The name of the curve's axis, and the position on it.
    pub at: Option<(&'a str, f64)>,
}

impl<'a> Study<'a> {
    pub fn new(experiment: &'a Experiment, artifacts: &'a dyn Artifacts) -> Result<Self, Error> {
        let declared = &experiment.declarations;
        let requests = (declared.table.iter().map(|table| (&*table.metrics, &table.at)))
            .chain(declared.chart.iter().map(|chart| (&*chart.y, &chart.at)))
            .chain(
                declared
                    .published
                    .iter()
                    .map(|published| (std::slice::from_ref(&published.metric), &published.at)),
            )
            .chain(
                declared.claim.iter().map(|claim| (std::slice::from_ref(&claim.metric), &claim.at)),
            );
        let mut wanted = BTreeSet::new();
        for (curves, at) in requests {
            wanted.extend(
                curves.iter().flat_map(|curve| at.iter().map(|x| (curve.as_str(), x.to_bits()))),
            );
        }

        let mut study = Self { experiment, artifacts, setups: Vec::new() };
        for (index, jobs) in group(&experiment.jobs, |job| &job.columns).into_values().enumerate() {
            let mut setup = Setup { index, jobs, readings: BTreeMap::new() };
            for job in
                setup.jobs.iter().filter(|job| job.status == Status::Done && !wanted.is_empty())
            {
                let curves = study.curves(job)?;
                for &(name, x) in &wanted {
                    let figure = curves.get(name).and_then(|curve| curve.at(f64::from_bits(x)));
                    setup.readings.entry((name, x)).or_default().extend(figure);
                }
            }
            study.setups.push(setup);
        }
        Ok(study)
    }

    pub fn curves(&self, job: &Job) -> Result<BTreeMap<String, Curve>, Error> {
        self.artifacts.curves(job).map_err(|cause| Error::Artifact { job: job.id.clone(), cause })
    }

    pub fn samples(&self, job: &Job) -> Result<Option<Samples>, Error> {
        self.artifacts.samples(job).map_err(|cause| Error::Artifact { job: job.id.clone(), cause })
    }

    /// Every combination of a selected setup, a metric and a position.
    pub fn entries<'s>(
        &'s self,
        selection: &Selection,
        metrics: &'s [String],
        at: &[f64],
    ) -> Vec<Entry<'s>> {
        let mut entries = Vec::new();
        for setup in self.setups.iter().filter(|setup| setup.jobs[0].is_in(selection)) {
            for metric in metrics {
                let axis = self.experiment.curves.get(metric).map_or("at", String::as_str);
                entries.extend(at.is_empty().then_some(Entry { setup, metric, at: None }));
                entries.extend(at.iter().map(|&x| Entry { setup, metric, at: Some((axis, x)) }));
            }
        }
        entries
    }
}

impl<'a> Setup<'a> {
    pub fn done(&self) -> impl Iterator<Item = &'a Job> {
        self.jobs.iter().copied().filter(|job| job.status == Status::Done)
    }
}

impl Entry<'_> {
    pub fn get(&self, key: &str) -> Option<Value> {
        match self.at {
            Some((axis, x)) if axis == key => Some(x.into()),
            _ if key == METRIC => Some(self.metric.into()),
            _ => self.setup.jobs[0].get(key).cloned(),
        }
    }

    pub fn values(&self, keys: &[String]) -> Vec<Option<Value>> {
        keys.iter().map(|key| self.get(key)).collect()
    }

    /// Its values of `keys` in words, such as `abalone, p = 0.5`.
    pub fn describe(&self, keys: &[String]) -> String {
        let parts: Vec<_> =
            keys.iter().filter_map(|key| Some(describe(key, &self.get(key)?))).collect();
        parts.join(", ")
    }

    /// The mean over the repeats that have the figure.
    pub fn stat(&self) -> Option<Stat> {
        match self.at {
            Some((_, x)) => Stat::of(self.setup.readings.get(&(self.metric, x.to_bits()))?),
            None => {
                let figures =
                    self.setup.done().filter_map(|job| lookup(&job.metrics, self.metric).copied());
                Stat::of(&figures.collect::<Vec<_>>())
            }
        }
    }

    /// The mean over all repeats, or why there is none. A verdict never rests on the repeats that happened to finish.
    pub fn complete(&self) -> Result<Stat, String> {
        if let Some(excuse) = self.setup.jobs.iter().find_map(|job| job.status.excuse()) {
            return Err(excuse);
        }
        self.stat().filter(|stat| stat.count == self.setup.jobs.len()).ok_or_else(|| {
            match self.at {
                Some((axis, x)) => format!("`{}` has no point at {axis} = {x}", self.metric),
                None => format!("`{}` was not recorded", self.metric),
            }
        })
    }
}

/// `key = value`, or the value alone where it speaks for itself.
pub(crate) fn describe(key: &str, value: &Value) -> String {
    if [METRIC, METHOD, "method.name", "dataset"].contains(&key) {
        value.to_string()
    } else {
        format!("{} = {value}", short(key))
    }
}

/// A key as headings show it.
pub(crate) fn short(key: &str) -> &str {
    key.strip_prefix("method.").unwrap_or(key)
}

/// Whether the key is a field of the method, and so may be part of its label.
pub(crate) fn is_method_field(key: &str) -> bool {
    short(key) != key
}

/// Groups items by a key, both in order of first appearance.
pub(crate) fn group<T, K: Hash + Eq>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> IndexMap<K, Vec<T>> {
    let mut groups: IndexMap<K, Vec<T>> = IndexMap::new();
    for item in items {
        groups.entry(key(&item)).or_default().push(item);
    }
    groups
}

/// The further keys that it takes, beside `named`, to tell all entries apart.
pub(crate) fn unnamed_keys(entries: &[Entry], named: &[String]) -> Vec<String> {
    let columns =
        entries.iter().flat_map(|entry| &entry.setup.jobs[0].columns).map(|(key, _)| key.as_str());
    let axes = entries.iter().filter_map(|entry| entry.at).map(|(axis, _)| axis);
    let candidates: IndexSet<&str> = columns.chain([METRIC]).chain(axes).collect();

    let mut keys = named.to_vec();
    let mut told_apart = distinct(entries, &keys);
    for candidate in candidates {
        keys.push(candidate.to_owned());
        match distinct(entries, &keys) {
            more if more > told_apart => told_apart = more,
            _ => drop(keys.pop()),
        }
    }
    keys.split_off(named.len())
}

/// The keys that split entries into series along `x`, starting from those `given`.
pub(crate) fn series_keys(entries: &[Entry], x: &str, given: &[String]) -> Vec<String> {
    let mut keys = vec![x.to_owned()];
    keys.extend_from_slice(given);
    // Two methods are never one series, even where they share no `x`.
    let method = [if is_method_field(x) { "method.name" } else { METHOD }.to_owned()];
    if given.is_empty() && x != METHOD && distinct(entries, &method) > 1 {
        keys.extend(method);
    }
    keys.extend(unnamed_keys(entries, &keys));
    keys.split_off(1)
}

fn distinct(entries: &[Entry], keys: &[String]) -> usize {
    entries.iter().map(|entry| entry.values(keys)).collect::<IndexSet<_>>().len()
}
