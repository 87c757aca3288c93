//! Recovered images as a folder of PNG files, on one scale that shows them.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};

use ncnn_cs::Levels;
use ncnn_datasets::{Size, write_png};
use ncnn_report::{Outputs, nearest_folder};
use rayon::prelude::*;

use crate::Error;
use crate::error::{At, require};
use crate::names::require_no_format;

const PREFIX: &str = "recovered-";
/// About how many pixels decide the scale, and how many are made into pictures at a time.
const PIXELS: usize = 1 << 20;

/// The images wait in a file with no name until all have been seen.
pub(super) struct Pictures<'a> {
    folder: &'a Path,
    size: Size,
    count: usize,
    waiting: File,
    sample: Vec<f32>,
    extremes: [f32; 2],
}

/// Whether a recovered picture would get this name.
fn is_own(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let number = name.strip_prefix(PREFIX).and_then(|rest| rest.strip_suffix(".png"));
    number.is_some_and(|it| it.len() >= 5 && it.bytes().all(|byte| byte.is_ascii_digit()))
}

impl<'a> Pictures<'a> {
    pub(super) fn check(folder: &Path, outputs: &Outputs) -> Result<(), Error> {
        if !folder.is_dir() && !folder.to_string_lossy().ends_with(std::path::is_separator) {
            require_no_format(folder, "give an .npy or .csv file, or a folder for PNG files")?;
        }
        require!(
            folder.is_dir() || !folder.exists(),
            "cannot write pictures to {}: it is a file",
            folder.display()
        );
        Ok(outputs.check(&folder.join(format!("{PREFIX}00000.png")))?)
    }

    pub(super) fn new(folder: &'a Path, size: Size, count: usize) -> Result<Self, Error> {
        let waiting = tempfile::tempfile_in(nearest_folder(&folder.join(PREFIX)));
        let waiting = waiting.at(|| format!("cannot write to {}", folder.display()))?;
        Ok(Self {
            folder,
            size,
            count,
            waiting,
            sample: Vec::new(),
            extremes: [f32::MAX, f32::MIN],
        })
    }

    pub(super) fn append(&mut self, images: &[f32]) -> Result<(), Error> {
        // An odd step does not stay in one column of an image with an even width.
        self.sample.extend(images.iter().step_by((self.count * self.size.pixels() / PIXELS) | 1));
        self.extremes =
            images.iter().fold(self.extremes, |[low, high], &it| [low.min(it), high.max(it)]);
        let bytes = Vec::from_iter(images.iter().map(|level| level.to_ne_bytes()));
        self.waiting
            .write_all(bytes.as_flattened())
            .at(|| format!("cannot write to {}", self.folder.display()))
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

    /// Drafts the pictures, in place of any earlier ones, and gives their scale. With `is_negated`,
    /// lower levels are brighter.
    pub(super) fn write(
        mut self,
        usual: Levels,
        is_negated: bool,
        outputs: &mut Outputs,
    ) -> Result<Levels, Error> {
        let sign = if is_negated { -1.0 } else { 1.0 };
        self.sample.iter_mut().for_each(|level| *level *= sign);
        if is_negated {
            self.extremes = [-self.extremes[1], -self.extremes[0]];
        }
        let levels = self.levels(usual);
        let levels = Levels { black: sign * levels.black + 0.0, white: sign * levels.white };
        let (pixels, digits) = (self.size.pixels(), (self.count - 1).to_string().len().max(5));
        let path = |index: usize| self.folder.join(format!("{PREFIX}{index:0digits$}.png"));
        self.waiting.rewind()?;
        let step = PIXELS.div_ceil(pixels).max(rayon::current_num_threads());
        for first in (0..self.count).step_by(step) {
            let mut bytes = vec![[0; 4]; step.min(self.count - first) * pixels];
            self.waiting.read_exact(bytes.as_flattened_mut())?;
            let images =
                bytes.par_chunks(pixels).enumerate().map(|(at, image)| (path(first + at), image));
            outputs.write_many(images, |file, image| {
                let image = Vec::from_iter(image.iter().map(|&bytes| f32::from_ne_bytes(bytes)));
                write_png(file, &levels.shown(&image), self.size)
            })?;
        }
        let new: std::collections::HashSet<PathBuf> = (0..self.count).map(path).collect();
        let old = self.folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        old.filter(|it| is_own(it) && !new.contains(it)).for_each(|stale| outputs.remove(&stale));
        Ok(levels)
    }
}
