//! Sets of images, grey or as planes of colour.

mod array;
mod cache;
mod collection;
mod decode;
mod depth;
mod fault;
mod gather;
mod idx;
mod loading;
mod phantom;
mod pixels;
mod png;
mod reshape;
mod set;
mod size;
mod source;
mod tiff;

pub use depth::Depth;
pub use png::{write_colour_png, write_png, write_png16};
pub use reshape::ImageOptions;
pub use set::Images;
pub(crate) use set::sixteen_bits;
pub use size::Size;
pub use source::ImageSource;
