//! The paper's convergence claims, as computations that can fail.
//!
//! | Claim | Check |
//! |---|---|
//! | Lemma 2.1 | [`check_bound`] with `p = 0` |
//! | Theorem 3.1 | [`check_bound`]; [`orthonormal_errors`] refutes it for `p < 0` |
//! | Corollary 3.2 | [`check_bound`] with a target from [`Dictionary::mixture`] |
//! | Theorem 4.2, Corollary 4.3 | [`check_sampling`] |
//!
//! ```
//! use convex_inc::theory::{Dictionary, check_bound};
//!
//! let signs = Dictionary::signs(1)?;
//! assert_eq!(check_bound(&signs, &[0.0], 0.5, 100)?.first_violation(), None);
//! assert_eq!(check_bound(&signs, &[0.0], -0.5, 100)?.first_violation(), Some(1));
//! # Ok::<(), convex_inc::Error>(())
//! ```

mod bound;
mod dictionary;
mod sampling;

pub use bound::{BoundCheck, check_bound, fitted_rate, orthonormal_errors};
pub use dictionary::{Dictionary, Distance};
pub use sampling::{SamplingCheck, Target, check_sampling};
