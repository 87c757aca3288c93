//! Cropping and resizing.

use image::imageops::{self, FilterType};
use image::{ImageBuffer, Luma, Primitive};
use rayon::prelude::*;

use super::{Images, Levels, Size};
use crate::Error;

/// How many images are worked on side by side before they join the set.
const BATCH: usize = 1024;

/// Which images to load, and how to bring them to one size.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct ImageOptions {
    /// Keeps the centre of each image.
    pub crop: Option<Size>,
    /// Scales each image, after the crop, with an antialiased bilinear filter.
    pub resize: Option<Size>,
    /// Loads only this many images, the first ones.
    pub limit: Option<usize>,
}

impl ImageOptions {
    pub(super) fn check(&self) -> Result<(), Error> {
        for size in self.crop.into_iter().chain(self.resize) {
            size.checked()?;
        }
        match self.limit {
            Some(0) => Err(Error::Setting("the limit must be at least 1 image".to_owned())),
            _ => Ok(()),
        }
    }

    /// How many of `count` images are loaded.
    pub(super) fn taken(&self, count: usize) -> usize {
        self.limit.map_or(count, |limit| limit.min(count))
    }

    /// Crops and resizes a set of one image.
    pub(super) fn reshape(&self, image: Images) -> Result<Images, String> {
        let Images { levels, size } = image;
        let crop = self.crop.unwrap_or(size);
        if crop.height > size.height || crop.width > size.width {
            return Err(format!("the image is {size}, which is smaller than the crop of {crop}"));
        }
        let new = self.resize.unwrap_or(crop);
        let levels = match levels {
            Levels::Bytes(bytes) => Levels::Bytes(scale(centre(bytes, size, crop), crop, new)),
            Levels::Floats(floats) => Levels::Floats(scale(centre(floats, size, crop), crop, new)),
        };
        Ok(Images { levels, size: new })
    }
}

fn centre<T: Copy>(pixels: Vec<T>, size: Size, crop: Size) -> Vec<T> {
    if size == crop {
        return pixels;
    }
    let (top, left) = ((size.height - crop.height) / 2, (size.width - crop.width) / 2);
    let rows = pixels.chunks_exact(size.width).skip(top).take(crop.height);
    rows.map(|row| &row[left..left + crop.width]).collect::<Vec<_>>().concat()
}

fn scale<T: Primitive + 'static>(pixels: Vec<T>, size: Size, new: Size) -> Vec<T> {
    if size == new {
        return pixels;
    }
    let image = ImageBuffer::<Luma<T>, _>::from_raw(size.width as u32, size.height as u32, pixels)
        .expect("the pixels fill their size");
    imageops::resize(&image, new.width as u32, new.height as u32, FilterType::Triangle).into_raw()
}

/// Joins `count` images, of which `make` gives one, in parallel and in order.
///
/// Each thread gets its own `state`. `misfit` words the error for an image whose size is not
/// that of the first.
pub(super) fn gather<S>(
    count: usize,
    state: impl Fn() -> S + Sync,
    make: impl Fn(&mut S, usize) -> Result<Images, Error> + Sync,
    misfit: impl Fn(usize, Size, Size) -> Error + Sync,
) -> Result<Images, Error> {
    let mut images = make(&mut state(), 0)?;
    images.reserve(count)?;
    let size = images.size;
    let fitting = |state: &mut S, index| match make(state, index)? {
        image if image.size == size => Ok(image),
        image => Err(misfit(index, image.size, size)),
    };
    for start in (1..count).step_by(BATCH) {
        let indices = (start..count.min(start + BATCH)).into_par_iter();
        // All results are kept, so that the error is always that of the first bad image.
        for image in indices.map_init(&state, fitting).collect::<Vec<_>>() {
            images.append(image?);
        }
    }
    Ok(images)
}

/// [`gather`] for images that come from one array or formula, and so have one size.
pub(super) fn gather_alike(
    count: usize,
    make: impl Fn(usize) -> Result<Images, Error> + Sync,
) -> Result<Images, Error> {
    let misfit = |_, found, size| Error::Setting(format!("the sizes {found} and {size} differ"));
    gather(count, || (), |(), index| make(index), misfit)
}
