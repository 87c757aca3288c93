//! The second paper's work, on its ten sets.

use std::path::Path;
use std::time::Instant;

use convex_inc::{AutoConfig, ConvexConfig, Extras, Method, Model, Rows, TrainingData};
use ncnn_columns::{Cells, RawTable, Typing};
use ncnn_datasets::{TableSource, catalogue};
use ncnn_kernels::Kernels;
use ncnn_workflows::Cpu;
use ncnn_workflows::regression::{Examples, WholeTable, rmse};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64;

use super::session::{Session, seconds};

const SPLITS: u64 = 5;

struct Set {
    name: &'static str,
    table: WholeTable,
    train: usize,
}

impl Set {
    fn all(session: &Session) -> anyhow::Result<Vec<Self>> {
        let mut sets = Vec::new();
        for known in catalogue() {
            let source = TableSource::parse(known.name, Path::new(""));
            let Some(train) = source.paper_train_rows() else { continue };
            let table = source.load(&session.data, &Typing::default())?;
            sets.push(Self {
                name: known.name,
                table: WholeTable::new(&table, table.columns().len() - 1)?,
                train,
            });
        }
        Ok(sets)
    }

    /// The training rows and the test rows, as the paper scales them.
    fn split(&self, seed: u64, session: &mut Session) -> anyhow::Result<[Examples; 2]> {
        let columns = self.table.columns();
        let mut order = Vec::from_iter(0..self.table.rows());
        order.shuffle(&mut Pcg64::seed_from_u64(seed));
        let parts = <[_; 2]>::from(order.split_at(self.train)).map(|rows| self.table.take(rows));
        for (part, Examples { inputs, targets }) in ["train", "test"].iter().zip(&parts) {
            let rows = inputs
                .chunks(columns)
                .zip(targets)
                .flat_map(|(row, target)| row.iter().chain([target]));
            let values = Vec::from_iter(rows.map(|&value| value as f32));
            session.export(&format!("{}-{seed}-{part}", self.name), &values, columns + 1)?;
        }
        Ok(parts)
    }
}

pub(super) fn incremental<B: Kernels>(
    session: &mut Session,
    device: &B::Device,
) -> anyhow::Result<()> {
    let method = Method::Convex(ConvexConfig::new(1000).with_p(0.5));
    let extras = Extras { scaled: true, ..Extras::default() };
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let mut total = 0.0;
    for set in Set::all(session)? {
        let [train, _] = set.split(0, session)?;
        let rows = Rows::new(&train.inputs, set.table.columns())?;
        let fit = || {
            method.fit::<B, f64>(rows, &train.targets, extras, &mut Pcg64::seed_from_u64(0), device)
        };
        total += one_thread.install(|| seconds(3, fit))?;
    }
    session.report("1000 neurons on ten sets", 1e3 * total, "ms");
    Ok(())
}

pub(super) fn tabular(session: &mut Session) -> anyhow::Result<()> {
    for set in Set::all(session)? {
        let trial = |seed| Trial::run(set.split(seed, session)?, set.table.columns(), seed);
        let trials = (0..SPLITS).map(trial).collect::<anyhow::Result<Vec<_>>>()?;
        let mut report = |what: &str, figure: fn(&Trial) -> f64, unit| {
            let mean = trials.iter().map(figure).sum::<f64>() / SPLITS as f64;
            session.report(format!("{what}, {}", set.name), mean, unit);
        };
        report("error", |trial| trial.rmse, "RMSE");
        report("fit", |trial| trial.fit_seconds, "s");
        report("prediction", |trial| 1e9 * trial.seconds_a_row, "ns/row");
        report("size", |trial| trial.bytes as f64, "bytes");
    }
    Ok(())
}

/// The default method on one split.
struct Trial {
    rmse: f64,
    fit_seconds: f64,
    seconds_a_row: f64,
    bytes: usize,
}

impl Trial {
    fn run([train, test]: [Examples; 2], columns: usize, seed: u64) -> anyhow::Result<Self> {
        let name = |column: usize| format!("x{column:02}");
        let rows = Vec::from_iter(0..train.targets.len());
        let input = |column| {
            let values = train.inputs.chunks(columns).map(|row| row[column]);
            (name(column), Cells::numbers(values.collect()))
        };
        let cells =
            (0..columns).map(input).chain([("y".to_owned(), Cells::numbers(train.targets))]);
        let table = RawTable::from_columns(cells.collect())?.into_table(&Typing::default())?;
        let data = TrainingData {
            table: &table,
            target: columns,
            rows: &rows,
            groups: None,
            watched: &[],
        };
        let method = Method::Auto(AutoConfig::default());
        let start = Instant::now();
        let (model, _) =
            Model::fit::<Cpu>(data, &method, &mut Pcg64::seed_from_u64(seed), &Default::default())?;
        let fit_seconds = start.elapsed().as_secs_f64();

        // The regressor takes the columns that the model uses.
        let used = Vec::from_iter(
            (0..columns).filter(|&column| model.inputs().any(|it| it == name(column))),
        );
        let inputs = Vec::from_iter(
            test.inputs.chunks(columns).flat_map(|row| used.iter().map(|&column| row[column])),
        );
        let predict = || model.regressor().predict(Rows::new(&inputs, used.len())?);
        Ok(Self {
            seconds_a_row: seconds(5, predict)? / test.targets.len() as f64,
            rmse: rmse(&predict()?, test.targets),
            fit_seconds,
            bytes: model.to_bytes().len(),
        })
    }
}
