//! Training images, which are fetched a few at a time.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Error, error};

/// What the type of some images says of their levels, if they were stored as whole numbers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct WholeNumbers {
    /// The whole number that became the level 1.
    pub white: f32,
    /// The least and the greatest level that any image of that type can have.
    pub bounds: Option<[f32; 2]>,
}

/// Images of one size, however they are stored.
pub trait ImageSet: Sync {
    /// The number of images.
    fn count(&self) -> usize;

    /// The number of pixels in each.
    fn pixels(&self) -> usize;

    /// Copies one image to `out`.
    fn write(&self, index: usize, out: &mut [f32]);

    /// What their type says of their levels, if they were stored as whole numbers.
    fn whole_numbers(&self) -> Option<WholeNumbers> {
        None
    }

    /// If they are crops, the larger image that each is from. Those are numbered from 0, with no
    /// gap. Validation then takes whole ones.
    fn sources(&self) -> Option<&[usize]> {
        None
    }

    /// The images at `indices`, one after another.
    fn gather(&self, indices: &[usize]) -> Vec<f32> {
        let mut values = vec![0.0; indices.len() * self.pixels()];
        let rows = values.par_chunks_mut(self.pixels()).zip(indices);
        let rows = rows.with_min_len((1_usize << 16).div_ceil(self.pixels()));
        rows.for_each(|(out, &index)| self.write(index, out));
        values
    }
}

/// Images that lie one after another in a slice.
#[derive(Clone, Copy, Debug)]
pub struct ImageSlice<'a> {
    values: &'a [f32],
    pixels: usize,
}

impl<'a> ImageSlice<'a> {
    /// Checks that `values` are finite and fill whole images.
    pub fn new(values: &'a [f32], pixels: usize) -> Result<Self, Error> {
        error::require(pixels > 0, "pixels", "must be at least 1")?;
        error::rows("pixels", values, pixels).map(|_| Self { values, pixels })
    }
}

impl ImageSet for ImageSlice<'_> {
    fn count(&self) -> usize {
        self.values.len() / self.pixels
    }

    fn pixels(&self) -> usize {
        self.pixels
    }

    fn write(&self, index: usize, out: &mut [f32]) {
        out.copy_from_slice(&self.values[index * self.pixels..][..self.pixels]);
    }
}

/// Some of a set's images, in a new order.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    /// All the images.
    pub set: &'a dyn ImageSet,
    /// The chosen ones.
    pub indices: &'a [usize],
}

impl Selection<'_> {
    /// The images, a few megabytes at a time.
    pub fn batches(&self) -> impl Iterator<Item = Vec<f32>> {
        let least = (1_usize << 24).div_ceil(self.pixels()).min(256);
        let size = ((1 << 21) / self.pixels()).clamp(least, 2048);
        self.indices.chunks(size).map(|indices| self.set.gather(indices))
    }
}

impl ImageSet for Selection<'_> {
    fn count(&self) -> usize {
        self.indices.len()
    }

    fn pixels(&self) -> usize {
        self.set.pixels()
    }

    fn write(&self, index: usize, out: &mut [f32]) {
        self.set.write(self.indices[index], out);
    }

    fn whole_numbers(&self) -> Option<WholeNumbers> {
        self.set.whole_numbers()
    }
}
