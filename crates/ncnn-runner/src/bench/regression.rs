//! The second paper's work, on its ten sets.

use std::path::Path;
use std::time::Instant;

use convex_inc::{AutoConfig, ConvexConfig, Extras, Lesson, Method, Model, Rows};
use ncnn_columns::{Cells, RawTable, Typing};
use ncnn_datasets::{TableSource, catalogue};
use ncnn_kernels::Kernels;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64;

use super::{Session, seconds};
use crate::backend::Cpu;
use crate::tasks::regression::{WholeTable, rmse};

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

    /// The training inputs and targets, and the test ones, as the paper scales them.
    fn split(&self, seed: u64, session: &mut Session) -> anyhow::Result<[(Vec<f64>, Vec<f64>); 2]> {
        let (mut order, columns) =
            (Vec::from_iter(0..self.table.0.targets.len()), self.table.0.columns);
        order.shuffle(&mut Pcg64::seed_from_u64(seed));
        let parts = <[_; 2]>::from(order.split_at(self.train)).map(|rows| self.table.take(rows));
        for (part, (x, y)) in ["train", "test"].iter().zip(&parts) {
            let rows = x.chunks(columns).zip(y).flat_map(|(x, y)| x.iter().chain([y]));
            session.export(
                &format!("{}-{seed}-{part}", self.name),
                &Vec::from_iter(rows.map(|&value| value as f32)),
                columns + 1,
            )?;
        }
        Ok(parts)
    }
}

pub(super) fn incremental<B: Kernels>(
    session: &mut Session,
    device: &B::Device,
) -> anyhow::Result<()> {
    let (method, mut total) = (Method::Convex(ConvexConfig::new(1000).with_p(0.5)), 0.0);
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    for set in Set::all(session)? {
        let [(x, y), _] = set.split(0, session)?;
        let (rows, extras) =
            (Rows::new(&x, set.table.0.columns)?, Extras { scaled: true, ..Extras::default() });
        total += one_thread.install(|| {
            seconds(3, || {
                method.fit::<B, f64>(rows, &y, extras, &mut Pcg64::seed_from_u64(0), device)
            })
        })?;
    }
    session.report("1000 neurons on ten sets", 1e3 * total, "ms");
    Ok(())
}

pub(super) fn tabular(session: &mut Session) -> anyhow::Result<()> {
    for set in Set::all(session)? {
        let (columns, mut means) = (set.table.0.columns, [0.0; 4]);
        for seed in 0..SPLITS {
            let [(x, y), (x_test, y_test)] = set.split(seed, session)?;
            let input = |column| {
                (
                    format!("x{column:02}"),
                    Cells::numbers(x.iter().copied().skip(column).step_by(columns).collect()),
                )
            };
            let cells =
                (0..columns).map(input).chain([("y".to_owned(), Cells::numbers(y))]).collect();
            let (table, rows) = (
                RawTable::from_columns(cells)?.into_table(&Typing::default())?,
                Vec::from_iter(0..set.train),
            );
            let (lesson, start) = (
                Lesson { table: &table, target: columns, rows: &rows, groups: None, watched: &[] },
                Instant::now(),
            );
            let (model, _) = Model::fit::<Cpu>(
                lesson,
                &Method::Auto(AutoConfig::default()),
                &mut Pcg64::seed_from_u64(seed),
                &Default::default(),
            )?;
            let fit_seconds = start.elapsed().as_secs_f64();

            // The regressor takes the columns that the model uses.
            let used: Vec<bool> = (0..columns)
                .map(|column| model.inputs().any(|name| name == format!("x{column:02}")))
                .collect();
            let x_test: Vec<_> = x_test
                .iter()
                .zip(used.iter().cycle())
                .filter(|(_, used)| **used)
                .map(|(value, _)| *value)
                .collect();
            let predict =
                || model.regressor().predict(Rows::new(&x_test, model.regressor().columns())?);
            let per_row = 1e9 * seconds(5, predict)? / y_test.len() as f64;
            let figures =
                [rmse(&predict()?, y_test), fit_seconds, per_row, model.to_bytes().len() as f64];
            means
                .iter_mut()
                .zip(figures)
                .for_each(|(mean, figure)| *mean += figure / SPLITS as f64);
        }
        for ((what, unit), mean) in
            [("error", "RMSE"), ("fit", "s"), ("prediction", "ns/row"), ("size", "bytes")]
                .into_iter()
                .zip(means)
        {
            session.report(format!("{what}, {}", set.name), mean, unit);
        }
    }
    Ok(())
}
