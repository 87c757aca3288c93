//! The coefficients of a transform that are read.

use rand::{Rng, SeedableRng};
use rayon::prelude::*;

use crate::{Error, Shape};

/// Refuses `indices` that are none, repeat, or lie outside an image of this `shape`.
pub(super) fn check(indices: &[u32], shape: Shape) -> Result<(), Error> {
    shape.check()?;
    let mut is_taken = vec![false; shape.pixels()];
    for (place, &index) in (1..).zip(indices) {
        let fault = match is_taken.get_mut(index as usize) {
            Some(is_taken @ false) => {
                *is_taken = true;
                continue;
            }
            Some(true) => "which has been read before".to_owned(),
            None => format!("but images of {shape} have {}", shape.pixels()),
        };
        return Err(Error::Unusable(format!("reading {place} is of coefficient {index}, {fault}")));
    }
    match indices.is_empty() {
        true => Err(Error::Unusable("no coefficient is read".into())),
        false => Ok(()),
    }
}

/// Refuses more readings than the image has pixels.
pub(super) fn check_count(count: usize, shape: Shape) -> Result<(), Error> {
    shape.check()?;
    crate::error::require_count("measurements", count, shape.pixels())
}

/// Each image's coefficients at `indices`.
pub(super) fn gather(coefficients: &[f32], pixels: usize, indices: &[u32]) -> Vec<f32> {
    let mut readings = vec![0.0; coefficients.len() / pixels * indices.len()];
    let images = readings.par_chunks_mut(indices.len()).zip(coefficients.par_chunks(pixels));
    images.for_each(|(readings, image)| {
        readings.iter_mut().zip(indices).for_each(|(to, &at)| *to = image[at as usize]);
    });
    readings
}

/// The transpose of [`gather`].
pub(super) fn scatter(readings: &[f32], pixels: usize, indices: &[u32]) -> Vec<f32> {
    let mut coefficients = vec![0.0; readings.len() / indices.len() * pixels];
    let images = coefficients.par_chunks_mut(pixels).zip(readings.par_chunks(indices.len()));
    images.for_each(|(image, readings)| {
        readings.iter().zip(indices).for_each(|(&from, &at)| image[at as usize] = from);
    });
    coefficients
}

/// Moves the coefficients at `indices` this `share` of the way to their `readings`.
pub(super) fn approach(coefficients: &mut [f32], indices: &[u32], readings: &[f32], share: f32) {
    for (&at, reading) in indices.iter().zip(readings) {
        let own = &mut coefficients[at as usize];
        *own += share * (reading - *own);
    }
}

/// Random draws that patterns are made of. Readings outlive releases, so they use nothing of `rand`
/// but the generator's own words.
pub(super) struct Draws(rand_pcg::Pcg64);

impl Draws {
    pub(super) fn new(seed: u64) -> Self {
        Self(rand_pcg::Pcg64::seed_from_u64(seed))
    }

    /// From 0 up to 1.
    pub(super) fn share(&mut self) -> f32 {
        (self.0.next_u64() >> 40) as f32 / (1 << 24) as f32
    }

    /// `count` of the numbers below `end`, in a random order but for the `fixed` first ones.
    pub(super) fn shuffled(&mut self, end: usize, fixed: usize, count: usize) -> Vec<u32> {
        let mut numbers = Vec::from_iter(0..end as u32);
        for at in fixed..count {
            let ahead = (u128::from(self.0.next_u64()) * (end - at) as u128) >> 64;
            numbers.swap(at, at + ahead as usize);
        }
        numbers.truncate(count);
        numbers.shrink_to_fit();
        numbers
    }
}
