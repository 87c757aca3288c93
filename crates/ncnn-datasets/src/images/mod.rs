//! Sets of grey images.

mod array;
mod cache;
mod collection;
mod decode;
mod depth;
mod fault;
mod idx;
mod phantom;
mod pixels;
mod png;
mod reshape;
mod set;
mod size;
mod source;
mod tiff;

pub use depth::Depth;
pub use png::write_png;
pub use reshape::ImageOptions;
pub use set::Images;
pub use size::Size;
pub use source::ImageSource;
