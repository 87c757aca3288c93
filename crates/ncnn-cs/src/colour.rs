//! Colour images, whose three channels are measured with the same patterns.

use crate::error::rows;
use crate::{Error, Recovery, Sensing};

/// Luminance and the two chrominances, from red, green and blue. The rows are orthogonal, and each has
/// a squared length of a third.
const OPPONENT: [[f32; 3]; 3] = [
    [1.0 / 3.0, 1.0 / 3.0, 1.0 / 3.0],
    [0.408_248_3, 0.0, -0.408_248_3],
    [0.235_702_26, -0.471_404_52, 0.235_702_26],
];

/// The readings of colour images, as those of their luminance and chrominance. Nearly all detail is
/// in the luminance, so noise in the other two can be smoothed away.
#[derive(Clone, Debug)]
pub struct Colour {
    /// `[images, measurements]`: the readings of the channels' mean.
    pub luminance: Vec<f32>,
    /// `[images, 2, measurements]`: those of the two differences.
    pub chrominance: Vec<f32>,
    /// What has been added to each image's differences.
    greys: Vec<f32>,
    pixels: usize,
}

impl Colour {
    /// The noise of luminance and of chrominance, over that of a channel.
    pub const NOISE_SHARE: f32 = 0.577_350_26;

    /// Takes `[images, 3, measurements]`.
    pub fn split(sensing: &Sensing, measured: &[f32]) -> Result<Self, Error> {
        let (length, pixels) = (sensing.measurements(), sensing.shape().pixels());
        let count = rows("measurements of three channels", measured, 3 * length)?;
        let (mut luminance, mut chrominance) = (Vec::new(), Vec::new());
        for image in measured.chunks(3 * length) {
            let [mean, first, second] = OPPONENT.map(|[red, green, blue]| {
                (0..length).map(move |at| {
                    red * image[at] + green * image[length + at] + blue * image[2 * length + at]
                })
            });
            luminance.extend(mean);
            chrominance.extend(first.chain(second));
        }
        Ok(Self { luminance, chrominance, greys: vec![0.0; count], pixels })
    }

    /// Lays each image's chrominance over a flat grey, the mean of its recovered `luminance`. That
    /// brings it to the levels that a learned decoder knows, at any gain.
    pub fn with_greys(mut self, sensing: &Sensing, luminance: &[f32]) -> Result<Self, Error> {
        let flat = sensing.noiseless(&vec![1.0; self.pixels])?;
        let images = self.chrominance.chunks_mut(2 * flat.len()).zip(luminance.chunks(self.pixels));
        for ((readings, luminance), grey) in images.zip(&mut self.greys) {
            let mean = (luminance.iter().map(|&it| f64::from(it)).sum::<f64>() / self.pixels as f64)
                as f32;
            readings
                .iter_mut()
                .zip(flat.iter().cycle())
                .for_each(|(own, flat)| *own += mean * flat);
            *grey += mean;
        }
        Ok(self)
    }

    /// `[images, pixels, 3]`, from what was recovered of each. An image's stop is its planes' worst.
    pub fn join(&self, mut luminance: Recovery, chrominance: &Recovery) -> Recovery {
        let planes =
            luminance.images.chunks(self.pixels).zip(chrominance.images.chunks(2 * self.pixels));
        let mut images = Vec::with_capacity(3 * luminance.images.len());
        for ((means, differences), grey) in planes.zip(&self.greys) {
            let (first, second) = differences.split_at(self.pixels);
            for ((mean, first), second) in means.iter().zip(first).zip(second) {
                let [_, along_first, along_second] = OPPONENT;
                images.extend((0..3).map(|channel| {
                    mean + 3.0
                        * (along_first[channel] * (first - grey)
                            + along_second[channel] * (second - grey))
                }));
            }
        }
        for (own, others) in luminance.stops.iter_mut().zip(chrominance.stops.chunks(2)) {
            *own = others.iter().copied().fold(*own, Ord::max);
        }
        Recovery { images, ..luminance }
    }
}
