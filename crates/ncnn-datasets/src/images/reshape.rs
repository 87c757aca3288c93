//! Cropping and resizing.

use image::imageops::{self, FilterType};
use image::{ImageBuffer, Luma, Primitive};
use rayon::prelude::*;

use super::set::Levels;
use super::{Images, Size};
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
        let Images { levels, size, depth, .. } = image;
        let crop = self.crop.unwrap_or(size);
        if crop.height > size.height || crop.width > size.width {
            return Err(format!("the image is {size}, which is smaller than the crop of {crop}"));
        }
        let new = self.resize.unwrap_or(crop);
        let levels = match levels {
            Levels::Bytes(bytes) => Levels::Bytes(scale(centre(bytes, size, crop), crop, new)),
            Levels::Floats(floats) => {
                Levels::Floats(scale_floats(centre(floats, size, crop), crop, new))
            }
        };
        Ok(Images::new(levels, new, depth))
    }

    /// Crops and resizes each image of a set, in parallel.
    pub(super) fn reshape_all(&self, images: Images) -> Result<Images, String> {
        if self.crop.or(self.resize).is_none() {
            return Ok(images);
        }
        let each =
            (0..images.count()).into_par_iter().map(|index| self.reshape(images.pick(index)));
        let mut each = each.collect::<Result<Vec<_>, _>>()?.into_iter();
        let mut all = each.next().unwrap_or(images);
        each.for_each(|image| all.append(image));
        Ok(all)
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

/// `image` cuts floating-point pixels to [0, 1] as it scales them, so they go there and back.
fn scale_floats(pixels: Vec<f32>, size: Size, new: Size) -> Vec<f32> {
    if size == new {
        return pixels;
    }
    let (low, high) =
        pixels.iter().fold((0.0_f32, 1.0_f32), |(low, high), &it| (low.min(it), high.max(it)));
    let unit = pixels.into_iter().map(|value| (value - low) / (high - low)).collect();
    scale::<f32>(unit, size, new).into_iter().map(|value| low + value * (high - low)).collect()
}

/// Joins the images of `count` sources, of which `make` reads one, in parallel and in order. It
/// stops at the `limit`, and refuses images that need more than `memory` bytes.
///
/// Each thread gets its own `state`. `misfit` words the error for an image whose size is not
/// that of the first.
pub(super) fn gather<S>(
    count: usize,
    limit: Option<usize>,
    memory: u64,
    state: impl Fn() -> S + Sync,
    make: impl Fn(&mut S, usize) -> Result<Images, Error> + Sync,
    misfit: impl Fn(usize, Size, Size) -> Error + Sync,
) -> Result<Images, Error> {
    let (limit, mut images) = (limit.unwrap_or(usize::MAX), make(&mut state(), 0)?);
    let (size, each) = (images.size, images.count());
    images.reserve(count.saturating_mul(each).min(limit), memory).map_err(Error::Setting)?;
    let fitting = |state: &mut S, index| match make(state, index)? {
        image if image.size == size => Ok(image),
        image => Err(misfit(index, image.size, size)),
    };
    let mut start = 1;
    while start < count && images.count() < limit {
        let end = count.min(start + BATCH.min(limit - images.count()).div_ceil(each));
        // All results are kept, so that the error is always that of the first bad image.
        for image in (start..end).into_par_iter().map_init(&state, fitting).collect::<Vec<_>>() {
            images.append(image?);
        }
        start = end;
    }
    images.truncate(limit);
    Ok(images)
}
