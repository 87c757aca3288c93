//! Compressive sensing on burn: recovering an image `y` from fewer readings `x = A y + noise` than
//! it has pixels.
//!
//! | Method | Needs training images | Finds |
//! |---|---|---|
//! | [`Art`] | no | a solution of `A y = x`, by Kaczmarz sweeps |
//! | [`Lasso`] | for `lambda = "auto"` | the minimum of `½‖x − A y‖² + λ‖Ψ y‖₁` |
//! | [`TotalVariation`] | for `lambda = "auto"` | the minimum of `½‖x − A y‖² + λ TV(y)` |
//! | [`Omp`] | no | a few atoms, greedily |
//! | [`Linear`] | yes | the best linear estimate |
//! | [`Unrolled`] | yes | data-consistency steps with learned denoisers; the most accurate |
//! | [`Ncnn`] | yes | the paper's non-overlapping network |
//!
//! [`Sensing`] lists the operators, and a solver takes any [`Operator`] of your own too. Only [`Omp`]
//! and [`Ncnn`] need one that is small enough to be made into a matrix. [`Colour`] recovers colour
//! images with any decoder.
//!
//! Images and readings are row-major `f32`, one after another, on any scale; see [`Levels`]. The
//! crate opens no files; work runs on the current rayon pool, and does not depend on its size.
//!
//! ```
//! use burn_flex::Flex;
//! use ncnn_cs::{Decoder, Lasso, Sensing, Shape, Stop};
//! use rand::SeedableRng;
//!
//! let mut rng = rand_pcg::Pcg64::seed_from_u64(0);
//! let sensing = Sensing::gaussian(40, Shape::new(10, 10), &mut rng)?.with_noise_std(0.001)?;
//! let mut image = [0.0; 100];
//! (image[17], image[62]) = (1.0, 0.5);
//! let measured = sensing.measure(&image, &mut rng)?;
//!
//! let lasso = Lasso::new(0.005).decoder::<Flex>(&sensing, &Default::default())?;
//! let recovery = lasso.recover(&measured)?;
//! assert_eq!(recovery.stops, [Stop::Converged]);
//! assert!((recovery.images[62] - 0.5).abs() < 0.02);
//! # Ok::<(), ncnn_cs::Error>(())
//! ```

mod admm;
mod archive;
mod basis;
mod bounds;
mod checkpoint;
mod colour;
mod decoder;
mod error;
mod factor;
mod fit;
mod image_map;
mod images;
mod learning;
mod levels;
mod method;
mod methods;
mod metrics;
mod model;
mod operator;
mod penalised;
mod primal_dual;
mod recipe;
mod rows;
mod sensing;
mod shape;
mod spectrum;
mod supervisor;
mod transform;

pub use basis::Basis;
pub use bounds::Bounds;
pub use colour::Colour;
pub use decoder::{Decoder, Recovery, Stop};
pub use error::Error;
pub use fit::{Fitted, Trained};
pub use images::{ImageSet, ImageSlice, Selection, WholeNumbers};
pub use learning::CurveOf;
pub use levels::Levels;
pub use method::Method;
pub use methods::*;
pub use metrics::{Quality, Window, mean_psnr};
pub use model::{Model, Origin, Screening};
pub use operator::{
    ConjugateGradients, HadamardOrder, Operator, SmoothSolve, SparseMatrix, Structure, Target,
    variable_density,
};
pub use penalised::Lambda;
pub use sensing::Sensing;
pub use shape::Shape;
pub use supervisor::{Next, Supervisor, Unsupervised};
