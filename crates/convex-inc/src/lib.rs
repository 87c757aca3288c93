//! Regression with networks of one hidden layer that are grown a neuron at a time.
//!
//! | To | Use |
//! |---|---|
//! | fit a table of numbers with no tuning | `AutoConfig` |
//! | run the paper's algorithms, or vary them | `ConvexConfig` |
//! | fit named columns with categories, dates and gaps | `Model::fit` |
//! | predict in a service | [`Model::from_bytes`] and [`Model::predict_row`] |
//! | check the paper's theorems | [`theory`] |
//!
//! Fitting needs the default feature `train`. Without it, burn is not built.
//!
//! ```
//! # #[cfg(feature = "train")] {
//! use convex_inc::{AutoConfig, Rows};
//! use rand::SeedableRng;
//!
//! let x: Vec<f64> = (0..200).map(|at| f64::from(at) / 40.0).collect();
//! let y: Vec<f64> = x.iter().map(|x| x.sin()).collect();
//! let mut rng = rand_pcg::Pcg64::seed_from_u64(0);
//! let regressor = AutoConfig::default().fit(Rows::new(&x, 1)?, &y, &mut rng)?;
//! let predicted = regressor.predict(Rows::new(&[1.0], 1)?)?;
//! assert!((predicted[0] - 1f64.sin()).abs() < 0.02);
//! # }
//! # Ok::<(), convex_inc::Error>(())
//! ```

mod bump;
mod error;
mod regressor;
mod rows;
mod scaling;
mod schedule;
mod tabular;
pub mod theory;
#[cfg(feature = "train")]
mod train;

pub use error::Error;
pub use ncnn_columns::Cell;
pub use regressor::{Activation, Regressor};
pub use rows::{MAX_COLUMNS, Rows, Value};
pub use tabular::{Evidence, Model, Notices};
#[cfg(feature = "train")]
pub use tabular::{Lesson, TrainingData};
#[cfg(feature = "train")]
pub use train::{AutoConfig, ConvexConfig, Extras, Fit, Method, Point, Search, Step};
