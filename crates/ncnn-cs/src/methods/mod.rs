//! Each method, with its settings, its version and how it is saved.

mod art;
mod lasso;
mod linear;
mod ncnn;
mod omp;
mod tv;
mod unrolled;

pub use art::{Art, RowOrder};
pub use lasso::Lasso;
pub use linear::Linear;
pub use ncnn::Ncnn;
pub use omp::Omp;
pub use tv::TotalVariation;
pub use unrolled::Unrolled;
