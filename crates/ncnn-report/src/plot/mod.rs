//! Pictures: charts and image grids. They know nothing of experiments.

mod axis;
mod canvas;
mod content;
mod grid;
mod layout;
mod marks;
mod render;

pub use canvas::is_own_picture;
pub use content::{Plot, Point, Series};
pub use grid::ImageGrid;
