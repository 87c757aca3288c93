//! The three test functions of Friedman, "Multivariate adaptive regression splines" (1991).

use std::f64::consts::PI;

use ncnn_columns::{Cells, RawTable};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

/// Stands in for a checksum. Change it when the tables change.
pub(super) const VERSION: &str = "friedman-1";
const ROWS: usize = 5000;

/// The function with this number. Its noise is Friedman's: about a third of the signal's deviation
/// for the last two, and 1 for the first.
pub(super) fn table(number: u8) -> RawTable {
    let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(number.into());
    let ranges = match number {
        1 => vec![0.0..1.0; 10],
        _ => vec![0.0..100.0, 40.0 * PI..560.0 * PI, 0.0..1.0, 1.0..11.0],
    };
    let mut columns = vec![Vec::new(); ranges.len() + 1];
    for _ in 0..ROWS {
        let x: Vec<f64> = ranges.iter().map(|range| rng.random_range(range.clone())).collect();
        let (reactance, noise) =
            (x[1] * x[2] - 1.0 / (x[1] * x[3]), rng.sample::<f64, _>(StandardNormal));
        let y = match number {
            1 => {
                10.0 * (PI * x[0] * x[1]).sin()
                    + 20.0 * (x[2] - 0.5).powi(2)
                    + 10.0 * x[3]
                    + 5.0 * x[4]
                    + noise
            }
            2 => x[0].hypot(reactance) + 125.0 * noise,
            _ => reactance.atan2(x[0]) + 0.1 * noise,
        };
        columns
            .iter_mut()
            .zip(x.into_iter().chain([y]))
            .for_each(|(column, value)| column.push(value));
    }
    let names = (1..=ranges.len()).map(|index| format!("x{index}")).chain(["y".to_owned()]);
    RawTable::from_columns(names.zip(columns.into_iter().map(Cells::numbers)).collect())
        .expect("the columns are equally long")
}
