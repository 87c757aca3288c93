//! What every learned method trains from.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64;

use super::guard::Guard;
use super::moments::Moments;
use super::power::PowerSpectrum;
use super::stationary::Stationary;
use crate::{Decoder, Error, ImageSet, Levels, Selection, Sensing};

const LEAST_IMAGES: usize = 5;

pub(crate) struct TrainingData<'a> {
    pub(crate) sensing: &'a Sensing,
    /// All images, with the validation images last.
    pub(crate) all: Selection<'a>,
    pub(crate) train: Selection<'a>,
    /// Of the images in `train`.
    pub(crate) moments: Moments,
    /// The validation images and their readings.
    pub(crate) truth: Vec<f32>,
    pub(crate) measured: Vec<f32>,
    pub(crate) levels: Levels,
    pub(crate) seed: u64,
}

/// What a model's results and readings are held against.
pub(crate) struct Yardstick {
    /// What the linear decoder recovers of the validation images.
    pub(crate) recovered: Vec<f32>,
    /// It needs a matrix.
    pub(crate) guard: Option<Guard>,
}

/// A model of blocks is for any size of image, which one of a matrix is not.
fn learns_from_matrix(sensing: &Sensing) -> bool {
    sensing.has_matrix() && sensing.of_block().is_none()
}

/// Leaves at most `held` crops of a tenth of the `sources` at the end of the shuffled `order`, and no
/// other crop of those. It gives how many they are.
fn hold_out_sources(
    order: &mut Vec<usize>,
    sources: &[usize],
    held: usize,
    rng: &mut Pcg64,
) -> usize {
    let mut ranks = Vec::from_iter(0..source_count(sources));
    ranks.shuffle(rng);
    let is_held = |crop: &usize| ranks[sources[*crop]] < ranks.len().div_ceil(10);
    let validation = Vec::from_iter(order.iter().copied().filter(is_held).take(held));
    order.retain(|crop| !is_held(crop));
    order.extend(&validation);
    validation.len()
}

fn source_count(sources: &[usize]) -> usize {
    sources.iter().max().map_or(0, |last| last + 1)
}

impl<'a> TrainingData<'a> {
    /// Holds out a fifth of the images at most. Their shuffled indices go in `order`.
    pub(crate) fn new(
        sensing: &'a Sensing,
        images: &'a dyn ImageSet,
        seed: u64,
        order: &'a mut Vec<usize>,
    ) -> Result<Self, Error> {
        let count = images.sources().map_or(images.count(), source_count);
        if count < LEAST_IMAGES {
            return Err(Error::Unusable(format!(
                "training needs at least {LEAST_IMAGES} images, but there are {count}"
            )));
        }
        let mut rng = Pcg64::seed_from_u64(!seed);
        *order = (0..images.count()).collect();
        order.shuffle(&mut rng);
        let least = if learns_from_matrix(sensing) { 64 } else { 4 };
        let mut held = (images.count() / 5).min((800_000 / images.pixels()).max(least));
        if let Some(sources) = images.sources() {
            held = hold_out_sources(order, sources, held, &mut rng);
        }
        let (train, validation) = order.split_at(order.len() - held);
        let truth = images.gather(validation);
        let train = Selection { set: images, indices: train };
        Ok(Self {
            sensing,
            all: Selection { set: images, indices: order },
            train,
            measured: sensing.measure(&truth, &mut rng)?,
            moments: Moments::new(train)?,
            truth,
            levels: Levels::of(images),
            seed,
        })
    }

    /// Whether a method may work with the operator's matrix.
    pub(crate) fn has_matrix(&self) -> bool {
        learns_from_matrix(self.sensing)
    }

    /// The linear decoder that needs no matrix.
    pub(crate) fn fit_stationary(&self) -> Result<(Stationary, Yardstick), Error> {
        let spectrum = PowerSpectrum::of(self.train, self.sensing.shape());
        let stationary = Stationary::new(spectrum, self.sensing.measurement())?;
        let recovered = stationary.recover(&self.measured)?.images;
        Ok((stationary, Yardstick { recovered, guard: None }))
    }

    /// A random stream that depends on the seed and on `place` alone.
    pub(crate) fn rng(&self, place: usize) -> Pcg64 {
        Pcg64::seed_from_u64(self.seed.wrapping_add(place as u64))
    }

    /// The mean PSNR of the validation images as they were `recovered`.
    pub(crate) fn psnr(&self, recovered: &[f32]) -> f64 {
        self.levels.psnr(&self.truth, recovered, self.all.pixels())
    }
}
