//! Writing the patterns that an instrument is to show.

use std::ops::Range;
use std::path::PathBuf;

use ncnn_columns::setting;
use ncnn_cs::{Levels, Sensing};
use ncnn_datasets::{ArrayFormat, ArrayLayout, Size, write_png, write_png16};
use ncnn_jobs::Control;
use ncnn_report::Outputs;
use rayon::prelude::*;

use super::arrays::{format_of, write_array};
use super::images::{image_size, shape_of};
use super::pattern_source::PatternSource;
use super::picture_files::PictureFiles;
use crate::Error;
use crate::error::{refuse, require, require_going_on};

/// The most values in an array, which are 17 GB, and in a folder of pictures.
const MOST_IN_ARRAY: u64 = 1 << 32;
const MOST_IN_PICTURES: u64 = 1 << 37;
/// About how many values are made at a time.
const BATCH_VALUES: usize = 1 << 22;

/// Writes the patterns, in the order of their readings. For blocks, they are those of one block.
#[derive(Clone, Debug)]
pub struct Patterns {
    /// Whose they are.
    pub source: PatternSource,
    /// The size of the images, unless the source says it.
    pub shape: Option<Size>,
    /// The (measurements, pixels) matrix as `.npy`, `.csv` or `.mat`; a `.tif` file; or a folder for
    /// PNG files. As pictures, a complex pattern is its real part and then its imaginary part.
    pub output: PathBuf,
}

/// What [`Patterns`] has written.
#[derive(Clone, Debug)]
pub struct PatternsReport {
    /// How many patterns.
    pub count: usize,
    /// Their size.
    pub size: Size,
    /// What is black and what is white, if they are PNG files.
    pub scale: Option<Levels>,
    /// What the user should know.
    pub warnings: Vec<String>,
}

impl Patterns {
    /// Writes the patterns.
    pub fn run(&self, control: &Control) -> Result<PatternsReport, Error> {
        let mut outputs = Outputs::new(self.source.files());
        let format = format_of(&self.output)?;
        let files = PictureFiles { folder: &self.output, prefix: "pattern-" };
        match format {
            Some(_) => outputs.check(&self.output)?,
            None => files.check(&outputs)?,
        }
        let source = self.source.open()?;
        let warnings = Vec::from_iter(source.note());
        let Some(shape) = source.block().or(self.shape.map(shape_of)).or(source.shape()) else {
            refuse!("these patterns need {}", setting!("shape"))
        };
        let sensing = source.into_sensing(shape)?;
        let sensing = sensing.of_block().unwrap_or(sensing);
        let (rows, pixels) = (sensing.measurements(), shape.pixels());
        let (values, most) =
            (rows as u64 * pixels as u64, format.map_or(MOST_IN_PICTURES, |_| MOST_IN_ARRAY));
        require!(
            values <= most,
            "cannot write {}: {rows} patterns of {shape} have {values} values, and the limit is {most}",
            self.output.display()
        );

        let is_complex = sensing.is_complex() && !matches!(format, None | Some(ArrayFormat::Tiff));
        let count = rows / if is_complex { 2 } else { 1 };
        let mut scale = None;
        if let Some(format) = format {
            let axes = match format {
                ArrayFormat::Tiff => vec![count, shape.height, shape.width],
                _ => vec![count, pixels],
            };
            let layout = ArrayLayout { name: "patterns", shape: axes, is_complex };
            write_array(&mut outputs, &self.output, format, layout, |put| {
                each_batch(&sensing, control, |_, patterns| match is_complex {
                    true => put(&interleaved(patterns, pixels)),
                    false => put(patterns),
                })
            })?;
        } else {
            scale = Some(write_pictures(&sensing, files, &mut outputs, control)?);
        }
        outputs.commit()?;
        Ok(PatternsReport { count, size: image_size(&sensing), scale, warnings })
    }
}

fn each_batch(
    sensing: &Sensing,
    control: &Control,
    mut visit: impl FnMut(Range<usize>, &[f32]) -> Result<(), Error>,
) -> Result<(), Error> {
    let rows = sensing.measurements();
    let step = BATCH_VALUES.div_ceil(sensing.shape().pixels()).next_multiple_of(2);
    let progress = control.progress("making patterns", rows as u64);
    for first in (0..rows).step_by(step) {
        require_going_on(control)?;
        let range = first..rows.min(first + step);
        visit(range.clone(), &sensing.patterns(range.clone()))?;
        progress.set(range.end as u64);
    }
    Ok(())
}

/// Complex numbers, from rows of real parts that are each followed by their imaginary parts.
fn interleaved(rows: &[f32], pixels: usize) -> Vec<f32> {
    let pairs = rows.chunks(2 * pixels).flat_map(|pair| pair[..pixels].iter().zip(&pair[pixels..]));
    pairs.flat_map(|(&real, &imaginary)| [real, imaginary]).collect()
}

/// Patterns of two values have 8 bits, and others 16.
fn write_pictures(
    sensing: &Sensing,
    files: PictureFiles,
    outputs: &mut Outputs,
    control: &Control,
) -> Result<Levels, Error> {
    let mut levels = Levels { black: 0.0, white: 0.0 };
    each_batch(sensing, control, |_, patterns| {
        levels.black = patterns.iter().copied().fold(levels.black, f32::min);
        levels.white = patterns.iter().copied().fold(levels.white, f32::max);
        Ok(())
    })?;
    let (count, size) = (sensing.measurements(), image_size(sensing));
    each_batch(sensing, control, |range, patterns| {
        let paths = range.into_par_iter().map(|index| files.path(index, count));
        Ok(outputs.write_many(paths.zip(patterns.par_chunks(size.pixels())), |file, pattern| {
            let shown = levels.shown(pattern);
            match shown.iter().all(|&level| level == 0.0 || level == 1.0) {
                true => write_png(file, &shown, size),
                false => write_png16(file, &shown, size, false),
            }
        })?)
    })?;
    files.remove_stale(count, outputs);
    Ok(levels)
}
