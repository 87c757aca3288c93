//! What every learned method trains from.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64;

use super::moments::Moments;
use crate::{Error, ImageSet, Levels, Selection, Sensing};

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

impl<'a> TrainingData<'a> {
    /// Holds out a fifth of the images at most. Their shuffled indices go in `order`.
    pub(crate) fn new(
        sensing: &'a Sensing,
        images: &'a dyn ImageSet,
        seed: u64,
        order: &'a mut Vec<usize>,
    ) -> Result<Self, Error> {
        let count = images.count();
        if count < LEAST_IMAGES {
            return Err(Error::Unusable(format!(
                "training needs at least {LEAST_IMAGES} images, but there are {count}"
            )));
        }
        let mut rng = Pcg64::seed_from_u64(!seed);
        *order = (0..count).collect();
        order.shuffle(&mut rng);
        let held = (count / 5).min((800_000 / images.pixels()).max(64));
        let (train, validation) = order.split_at(count - held);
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

    /// A random stream that depends on the seed and on `place` alone.
    pub(crate) fn rng(&self, place: usize) -> Pcg64 {
        Pcg64::seed_from_u64(self.seed.wrapping_add(place as u64))
    }

    /// The mean PSNR of the validation images as they were `recovered`.
    pub(crate) fn psnr(&self, recovered: &[f32]) -> f64 {
        self.levels.psnr(&self.truth, recovered, self.all.pixels())
    }
}
