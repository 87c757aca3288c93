//! Regression on files of tables.

mod device;
mod fit;
mod holdout;
mod predict;
mod prediction_file;
mod predictions;
mod score;
mod test_rows;
mod trial;
mod whole_table;

pub use device::suits;
pub use fit::{Fit, FitReport};
pub use holdout::Split;
pub use predict::{Predict, PredictReport};
pub use score::{Errors, Score, ScoredOn, rmse};
pub use trial::{Trial, TrialReport};
pub use whole_table::{Examples, WholeTable};
