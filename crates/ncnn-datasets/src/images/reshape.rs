//! Cropping and resizing.

use image::imageops::{self, FilterType};
use image::{ImageBuffer, Luma, Primitive};
use rayon::prelude::*;

use super::set::Levels;
use super::size::MAX_PIXELS;
use super::{Images, Size};
use crate::Error;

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
    fn reshape(&self, image: Images) -> Result<Images, String> {
        let Images { levels, size, depth, .. } = image;
        let crop = self.crop.unwrap_or(size);
        if crop.height > size.height || crop.width > size.width {
            return Err(format!("the image is {size}, which is smaller than the crop of {crop}"));
        }
        let new = self.resize.unwrap_or(crop);
        // The filter scales the height first, and holds that image at the old width.
        if crop.width.saturating_mul(new.height) > MAX_PIXELS {
            return Err(format!("an image of {crop} is too wide to be scaled to {new}"));
        }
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
        if images.count() == 1 {
            return self.reshape(images);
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
