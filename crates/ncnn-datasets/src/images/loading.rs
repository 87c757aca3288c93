//! Everything that decides how a source's images are loaded.

use super::ImageOptions;
use super::pixels::Planes;

#[derive(Clone, Copy)]
pub(super) struct Loading {
    pub(super) options: ImageOptions,
    pub(super) planes: Planes,
    /// Whether the images may differ in size.
    pub(super) is_mixed: bool,
    /// The most bytes that the images may take.
    pub(super) memory: u64,
}

impl Loading {
    /// Grey images of one size.
    pub(super) fn grey(options: ImageOptions, memory: u64) -> Self {
        Self { options, planes: Planes::Grey, is_mixed: false, memory }
    }
}
