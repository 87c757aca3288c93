//! The crate from outside: made-up jobs with known figures go in, and the files are read back.

mod checking;
mod pictures;
mod tables;
mod verdicts;

use std::collections::BTreeMap;
use std::{fs, io};

use ncnn_report::{
    Artifacts, Curve, Experiment, Job, Samples, Section, Status, Value, write_experiment,
    write_index,
};
use tempfile::TempDir;

/// Gives each job the curve `error = base + 1 / neurons` up to 10 neurons, and three flat 2x3 images.
struct Made;

impl Artifacts for Made {
    fn curves(&self, job: &Job) -> io::Result<BTreeMap<String, Curve>> {
        let x: Vec<_> = (1..=10).map(f64::from).collect();
        let y = x.iter().map(|neurons| job.metrics[0].1 + 1.0 / neurons).collect();
        Ok([("error".to_owned(), Curve { x, y })].into())
    }

    fn samples(&self, job: &Job) -> io::Result<Option<Samples>> {
        Ok(Some(Samples {
            height: 2,
            width: 3,
            truth: vec![0.2; 18],
            recovered: vec![job.metrics[0].1 as f32; 18],
        }))
    }
}

/// One finished job for each figure, as the metric `base`.
fn repeats(columns: &[(&str, Value)], figures: &[f64]) -> Vec<Job> {
    let job = |(repeat, &figure)| Job {
        columns: columns.iter().map(|(key, value)| (key.to_string(), value.clone())).collect(),
        repeat,
        status: Status::Done,
        metrics: vec![("base".to_owned(), figure)],
        ..Job::default()
    };
    figures.iter().enumerate().map(job).collect()
}

/// `art` has means 2, 4 and 8 at the three noise levels, and `net` 1, 2 and 9. Each has repeats 0.5 either side.
fn experiment(declarations: &str) -> Experiment {
    let mut jobs = Vec::new();
    for (method, means) in [("art", [2.0, 4.0, 8.0]), ("net", [1.0, 2.0, 9.0])] {
        for (noise, mean) in [0.1, 0.2, 0.4].into_iter().zip(means) {
            let columns =
                [("dataset", "digits".into()), ("method", method.into()), ("noise", noise.into())];
            jobs.extend(repeats(&columns, &[mean - 0.5, mean, mean + 0.5]));
        }
    }
    Experiment {
        name: "study".to_owned(),
        folder: "study".to_owned(),
        variant: None,
        declarations: toml::from_str(declarations).unwrap(),
        curves: [("error".to_owned(), "neurons".to_owned())].into(),
        jobs,
    }
}

struct Report {
    out: TempDir,
    section: Section,
}

impl Report {
    fn of(experiment: &Experiment) -> Self {
        let out = tempfile::tempdir().unwrap();
        let section = write_experiment(out.path(), experiment, &Made).unwrap();
        write_index(out.path(), std::slice::from_ref(&section)).unwrap();
        Self { out, section }
    }

    fn text(&self, file: &str) -> String {
        fs::read_to_string(self.out.path().join(file)).unwrap()
    }

    fn column(&self, file: &str, name: &str) -> Vec<String> {
        let mut reader = csv::Reader::from_path(self.out.path().join(file)).unwrap();
        let rows = reader.deserialize::<BTreeMap<String, String>>();
        rows.map(|row| {
            row.unwrap().remove(name).unwrap_or_else(|| panic!("{file} has no `{name}`"))
        })
        .collect()
    }

    fn scorecard(&self, name: &str) -> Vec<String> {
        self.column("scorecard.csv", name)
    }
}
