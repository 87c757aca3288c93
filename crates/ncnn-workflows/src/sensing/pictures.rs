//! Recovered images that wait for the one scale that shows them all.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::Path;

use ncnn_cs::Levels;
use ncnn_report::nearest_folder;

use crate::Error;
use crate::error::At;

/// About how many values decide the scale, and how many are made into pictures at a time.
const VALUES: usize = 1 << 20;

/// The images wait in a file with no name until all have been seen.
pub(super) struct Pictures<'a> {
    /// A file that they will become.
    path: &'a Path,
    /// The values in one image.
    length: usize,
    count: usize,
    waiting: File,
    sample: Vec<f32>,
    extremes: [f32; 2],
}

impl<'a> Pictures<'a> {
    pub(super) fn new(path: &'a Path, length: usize, count: usize) -> Result<Self, Error> {
        let waiting = tempfile::tempfile_in(nearest_folder(path));
        let waiting = waiting.at(|| format!("cannot write {}", path.display()))?;
        Ok(Self {
            path,
            length,
            count,
            waiting,
            sample: Vec::new(),
            extremes: [f32::MAX, f32::MIN],
        })
    }

    pub(super) fn append(&mut self, images: &[f32]) -> Result<(), Error> {
        // Such a step stays neither in one column of an even width, nor in one channel.
        let step = (self.count * self.length / VALUES).next_multiple_of(6) + 1;
        self.sample.extend(images.iter().step_by(step));
        self.extremes =
            images.iter().fold(self.extremes, |[low, high], &it| [low.min(it), high.max(it)]);
        let bytes = Vec::from_iter(images.iter().map(|level| level.to_ne_bytes()));
        self.waiting
            .write_all(bytes.as_flattened())
            .at(|| format!("cannot write {}", self.path.display()))
    }

    /// The `usual` levels if the images are on them, and else the images' own range, without the
    /// thousandth of the pixels at each end. A decoder overshoots, so a few pixels may lie outside.
    fn levels(&mut self, usual: Levels) -> Levels {
        self.sample.sort_unstable_by(f32::total_cmp);
        let at = |share: f32| self.sample[(share * (self.sample.len() - 1) as f32) as usize];
        let shown = |level: f32| (level - usual.black) / usual.peak();
        let [least, greatest] = self.extremes;
        let energy = |levels: &mut dyn Iterator<Item = &f32>| {
            levels.map(|&it| f64::from(it).powi(2)).sum::<f64>()
        };
        let is_signed = energy(&mut self.sample.iter().filter(|&&it| it < 0.0))
            > 0.3 * energy(&mut self.sample.iter());
        let fills = match usual.black < 0.0 {
            true => greatest - least >= usual.peak() / 4.0 && shown(at(0.05)) >= -0.1,
            false => shown(greatest) >= 0.25 && !is_signed,
        };
        if fills && shown(at(0.95)) <= 1.1 && shown(at(0.999)) <= 2.0
            || least == greatest && (0.0..=1.0).contains(&shown(least))
        {
            return usual;
        }
        // In a sparse image, that thousandth is all there is to see.
        let [low, high] = if at(0.999) - at(0.001) > 0.1 * (greatest - least) {
            [at(0.001), at(0.999)]
        } else {
            self.extremes
        };
        Levels {
            black: if is_signed || low > high / 2.0 && low < high { low } else { 0.0 },
            white: high,
        }
    }

    /// The scale that shows them all. With `is_negated`, lower levels are brighter.
    pub(super) fn scale(&mut self, usual: Levels, is_negated: bool) -> Levels {
        let sign = if is_negated { -1.0 } else { 1.0 };
        self.sample.iter_mut().for_each(|level| *level *= sign);
        if is_negated {
            self.extremes = [-self.extremes[1], -self.extremes[0]];
        }
        let levels = self.levels(usual);
        Levels { black: sign * levels.black + 0.0, white: sign * levels.white }
    }

    /// Calls `visit` with a few images at a time, and the index of the first.
    pub(super) fn each_batch(
        mut self,
        mut visit: impl FnMut(usize, &[f32]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.waiting.rewind()?;
        let step = VALUES.div_ceil(self.length).max(rayon::current_num_threads());
        for first in (0..self.count).step_by(step) {
            let mut bytes = vec![[0; 4]; step.min(self.count - first) * self.length];
            self.waiting.read_exact(bytes.as_flattened_mut())?;
            visit(first, &Vec::from_iter(bytes.into_iter().map(f32::from_ne_bytes)))?;
        }
        Ok(())
    }
}
