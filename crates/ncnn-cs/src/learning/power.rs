//! The variance of images' cosine coefficients, as a function of frequency alone. It holds at any size.

use crate::archive::{Archive, damaged};
use crate::sensing::root_mean_square;
use crate::transform::Analysis;
use crate::{Basis, Error, Selection, Shape};

const BINS_IN_OCTAVE: f32 = 4.0;
/// They run down from the highest frequency. The last takes all that are lower.
const BINS: usize = 64;
/// The training pixels that are looked at.
const MOST_PIXELS: usize = 1 << 24;

/// Of images whose root mean square is 1.
#[derive(Clone)]
pub(crate) struct PowerSpectrum {
    bins: Vec<f32>,
    /// The training images' own root mean square.
    pub(super) usual_size: f32,
}

/// Each coefficient's bin.
fn bins(Shape { height, width }: Shape) -> impl Iterator<Item = usize> {
    (0..height).flat_map(move |down| {
        (0..width).map(move |across| {
            let square =
                (down as f32 / height as f32).powi(2) + (across as f32 / width as f32).powi(2);
            ((0.5 * BINS_IN_OCTAVE * (2.0 / square).log2()) as usize).min(BINS - 1)
        })
    })
}

impl PowerSpectrum {
    pub(crate) fn of(images: Selection, shape: Shape) -> Self {
        let pixels = shape.pixels();
        let indices = &images.indices[..images.indices.len().min(MOST_PIXELS.div_ceil(pixels))];
        let (dct, places) = (Analysis::new(Basis::Dct, shape), Vec::from_iter(bins(shape)));
        let (mut sums, mut counts) = ([0.0_f64; BINS], [0_usize; BINS]);
        let mut energy = 0.0;
        for mut batch in (Selection { indices, ..images }).batches() {
            dct.apply(&mut batch);
            for image in batch.chunks(pixels) {
                energy += root_mean_square(image).powi(2) / indices.len() as f64;
                // The first coefficient is the mean, which is left free.
                for (&bin, &coefficient) in places.iter().zip(image).skip(1) {
                    sums[bin] += f64::from(coefficient).powi(2);
                    counts[bin] += 1;
                }
            }
        }
        let seen = Vec::from_iter((0..BINS).filter(|&bin| counts[bin] > 0));
        let variance = |bin: usize| {
            let nearest = seen.iter().min_by_key(|seen| seen.abs_diff(bin));
            nearest.map_or(1.0, |&bin| (sums[bin] / counts[bin] as f64 / energy) as f32).max(1e-12)
        };
        Self { bins: (0..BINS).map(variance).collect(), usual_size: energy.sqrt() as f32 }
    }

    /// Of each coefficient of an image of this `shape`.
    pub(super) fn variances(&self, shape: Shape) -> Vec<f32> {
        bins(shape).map(|bin| self.bins[bin]).collect()
    }

    pub(crate) fn save(&self, archive: &mut Archive) {
        archive.put_values("spectrum", self.bins.clone(), BINS);
        archive.put_number("usual_size", self.usual_size);
    }

    /// The one that a file holds, if it holds one.
    pub(crate) fn load(archive: &mut Archive) -> Result<Option<Self>, Error> {
        if !archive.has("spectrum") {
            return Ok(None);
        }
        let bins = archive.take_values("spectrum", [1, BINS])?;
        let usual_size = archive.take_number("usual_size")?;
        match usual_size > 0.0 && bins.iter().all(|&variance| variance > 0.0) {
            true => Ok(Some(Self { bins, usual_size })),
            false => Err(damaged("its spectrum is not positive")),
        }
    }
}
