//! Holding recovered images against the true ones.

use std::path::{Path, PathBuf};

use ncnn_cs::{ImageSet, Levels, Quality, Shape, Window};
use ncnn_report::{ImageGrid, Outputs, is_stream};

use super::images::{Loaded, shape_of};
use crate::Error;

/// The picture has at most this many images, each shrunk to at most this side.
const DRAWN_IMAGES: usize = 16;
const DRAWN_SIDE: usize = 512;
/// A signal is drawn as a band of this height.
const BAND: usize = 32;

/// How recovered images stand to the true ones.
#[derive(Clone, Debug)]
pub struct Comparison {
    /// Each image's file or number, and its quality. A colour image's SSIM is its channels' mean.
    pub scores: Vec<(String, Quality)>,
    /// What those take for black and white, in words.
    pub scale: String,
    /// The picture of the first images below their true ones, if it was written.
    pub picture: Option<PathBuf>,
}

pub(super) struct Truth {
    images: Loaded,
    channels: usize,
    levels: Levels,
    qualities: Vec<Quality>,
    /// The true images and the recovered ones.
    drawn: [Vec<f32>; 2],
}

impl Truth {
    pub(super) fn new(images: Loaded, channels: usize) -> Self {
        Self {
            levels: Levels::of(&images),
            images,
            channels,
            qualities: Vec::new(),
            drawn: Default::default(),
        }
    }

    pub(super) fn count(&self) -> usize {
        self.images.count() / self.channels
    }

    pub(super) fn shape(&self) -> Shape {
        shape_of(self.images.0.size())
    }

    /// Takes the next recovered images, whose pixels have their channels side by side.
    pub(super) fn compare(&mut self, recovered: &[f32]) -> Result<(), Error> {
        let (shape, channels) = (self.shape(), self.channels);
        for image in recovered.chunks(channels * shape.pixels()) {
            let first = channels * self.qualities.len();
            let truth = self.images.gather(&Vec::from_iter(first..first + channels));
            let planes =
                (0..channels).flat_map(|channel| image[channel..].iter().step_by(channels));
            let both = [truth, planes.copied().collect()];
            if self.qualities.len() < DRAWN_IMAGES {
                let shrunk = both.each_ref().map(|planes| self.shrunk(&self.levels.shown(planes)));
                self.drawn.iter_mut().zip(shrunk).for_each(|(drawn, image)| drawn.extend(image));
            }
            let [truth, found] = both.map(|planes| self.levels.over_peak(&planes));
            let mut quality =
                Quality::mean(&Quality::of_each(&truth, &found, shape, Window::Uniform)?);
            if channels > 1 {
                let whole =
                    Quality::of_each(&truth, &found, Shape::new(1, truth.len()), Window::Uniform)?;
                quality = Quality { ssim: quality.ssim, ..whole[0] };
            }
            self.qualities.push(quality);
        }
        Ok(())
    }

    /// How many pixels a side become one in the picture, and the size there.
    fn drawn_size(&self) -> (usize, Shape) {
        let Shape { height, width } = self.shape();
        let step = height.max(width).div_ceil(DRAWN_SIDE);
        (
            step,
            Shape::new(
                if height == 1 { BAND } else { height.div_ceil(step) },
                width.div_ceil(step),
            ),
        )
    }

    /// An image for the picture, from its `planes`.
    fn shrunk(&self, planes: &[f32]) -> Vec<f32> {
        let (shape, (step, drawn)) = (self.shape(), self.drawn_size());
        let mut image = Vec::new();
        for at in 0..drawn.pixels() {
            let (top, left) =
                ((at / drawn.width * step).min(shape.height - 1), at % drawn.width * step);
            for plane in planes.chunks(shape.pixels()) {
                let rows = plane[top * shape.width..].chunks(shape.width).take(step);
                let square = rows.flat_map(|row| row[left..].iter().take(step));
                image.push(square.clone().sum::<f32>() / square.count() as f32);
            }
        }
        image
    }

    /// Drafts the picture beside the `output`, or adds to the `warnings` why not.
    pub(super) fn finish(
        self,
        output: &Path,
        outputs: &mut Outputs,
        warnings: &mut Vec<String>,
    ) -> Result<Comparison, Error> {
        let Shape { height, width } = self.drawn_size().1;
        let rows = ["true", "recovered"].map(str::to_owned).into_iter().zip(self.drawn).collect();
        let grid = ImageGrid { height, width, rows };
        let mut picture = (!is_stream(output)).then(|| match output.file_name() {
            Some(_) => output.with_added_extension("truth.png"),
            None => output.join("truth.png"),
        });
        if let Some(Err(error)) = picture.as_ref().map(|path| outputs.check_picture(path)) {
            warnings.push(format!("the images are not drawn beside the true ones: {error}"));
            picture = None;
        }
        if let Some(path) = &picture {
            outputs.write_bytes(
                path,
                &if self.channels > 1 { grid.colour_png() } else { grid.png() }?,
            )?;
        }
        let name =
            |at: usize| self.images.0.names().get(at).cloned().unwrap_or_else(|| at.to_string());
        Ok(Comparison {
            scores: self.qualities.into_iter().enumerate().map(|(at, it)| (name(at), it)).collect(),
            scale: self.images.describe(self.levels),
            picture,
        })
    }
}
