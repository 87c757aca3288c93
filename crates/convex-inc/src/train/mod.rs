//! Fitting. Each method (`auto`, `convex`, `linear`) implements the trait in `trainer`, and is
//! listed in `method`. The other modules are what they share.

mod adam;
mod auto;
mod config;
mod convex;
mod examples;
mod fit_scaling;
mod grow;
mod joint;
mod linear;
mod method;
mod neuron;
mod refit;
mod sample;
mod trainer;

pub use auto::AutoConfig;
pub use config::{ConvexConfig, Search, Step};
pub use method::Method;
pub use trainer::{Extras, Fit, Point};
