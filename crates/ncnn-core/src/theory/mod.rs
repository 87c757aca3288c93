//! The paper's approximation claims, as computations that can fail.
//!
//! | Claim | Check |
//! |---|---|
//! | Theorems 1, 2 and 8 on what their proofs cover; Definition 9 | [`FitConfig::fit`], then [`Target::uniform_error`] |
//! | Theorem 1 as stated | [`Witness::across_patches`] refutes it |
//! | Theorems 2 and 8 as stated | [`Witness::antipodal`] refutes them |
//! | Theorem 1 with `k = n` is Lemma 5 | [`dense_difference`] |
//! | Theorem 6, Lemma 7 | [`lipschitz_bound`] against [`steepest_slope`] |
//!
//! ```
//! use burn_flex::Flex;
//! use ncnn_core::theory::{FitConfig, Target, Witness};
//! use rand::SeedableRng;
//!
//! let mut rng = rand_pcg::Pcg64::seed_from_u64(0);
//! let config = FitConfig { target: Target::InnerProduct, width: 16, channels: 1, steps: 200 };
//! let network = config.fit::<Flex>(&mut rng, &Default::default())?;
//! // No training helps: the network gives one value where the target gives 1 and -1.
//! assert!(Witness::antipodal(&network)?.proved_error() > 0.999);
//! # Ok::<(), ncnn_core::Error>(())
//! ```

mod continuity;
mod dense;
mod evaluate;
mod fit;
mod target;
mod witness;

pub use continuity::{lipschitz_bound, steepest_slope};
pub use dense::dense_difference;
pub use fit::FitConfig;
pub use target::Target;
pub use witness::Witness;
