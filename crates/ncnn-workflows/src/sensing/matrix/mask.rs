//! The Hadamard or Fourier coefficients that a mask marks, and where its zero frequency is.

use std::path::{Path, PathBuf};

use ncnn_cs::Shape;
use ncnn_datasets::MatrixReader;

use super::file::{is_pictures, read_pictures};
use super::options::PixelOrder;
use crate::Error;
use crate::error::{At, refuse, require};

/// A coefficient within so many cycles of zero frequency, down and across, is near it.
const NEAR: usize = 2;
/// A centred mask's mean distance from its middle is below this share of that from its corner.
const DENSER: f64 = 0.95;
/// Or it marks so many whole lines through its middle that random lines would with this chance.
const CHANCE: f64 = 1e-3;
/// Readings overrule the mask if the other layout leaves this share of their energy's mean distance.
/// The rule was chosen on CID22's training photographs, a phantom, noise and tones.
const CLEARLY_LOWER: f64 = 0.25;

/// Where a Fourier mask and its readings have zero frequency.
#[derive(Clone, Copy)]
enum Layout {
    AtCorner,
    Centred,
    /// The mask is centred, and the readings are of a spectrum that is not.
    MaskCentred,
}

#[derive(Clone)]
pub(super) struct Mask {
    pub(super) path: PathBuf,
    pub(super) shape: Shape,
    order: PixelOrder,
    layout: Layout,
    /// Row-by-row indices, with zero frequency at 0, in the order of the readings.
    pub(super) indices: Vec<u32>,
}

/// The values of a mask that is an array, and its size. Axes of length 1 do not count.
fn read_array(path: &Path) -> Result<(Vec<f32>, Shape), Error> {
    let (reader, shown) = (MatrixReader::open(path)?, path.display());
    require!(!reader.is_complex(), "{shown}: a mask holds 0 and 1, but this is complex");
    let width = match reader.shape()[..] {
        [width] | [_, width] | [1, _, width] | [_, width, 1] | [1, _, width, 1] => width,
        ref axes => refuse!("{shown}: a mask is one image, but its shape is {axes:?}"),
    };
    Shape::new(reader.expected_rows().max(1), reader.columns()).check().in_file(path)?;
    let values = reader.read_all()?;
    let shape = Shape::new(values.len() / width, width);
    Ok((values, shape))
}

impl Mask {
    pub(super) fn read(path: &Path, order: PixelOrder) -> Result<Self, Error> {
        let shown = path.display();
        let (values, shape) =
            if is_pictures(path) { read_pictures(path)? } else { read_array(path)? };
        require!(
            values.len() == shape.pixels(),
            "{shown}: a mask is one image, but it holds several"
        );
        let Some(&mark) = values.iter().find(|&&value| value != 0.0) else {
            refuse!("{shown}: the mask marks no coefficient")
        };
        if let Some(at) = values.iter().position(|&value| value != 0.0 && value != mark) {
            refuse!(
                "{shown}: a mask holds 0 and one other value, but it has {mark}, and {} in row {}, column {}",
                values[at],
                at / shape.width + 1,
                at % shape.width + 1
            );
        }
        let places = (0..shape.pixels()).map(|index| order.place(index, shape));
        let indices =
            places.filter(|&place| values[place] != 0.0).map(|place| place as u32).collect();
        Ok(Self { path: path.to_owned(), shape, order, layout: Layout::AtCorner, indices })
    }

    /// Takes a Fourier mask as centred if it is clearly denser at its middle than at its corner.
    pub(super) fn notice_centre(&mut self) {
        let Shape { height, width } = self.shape;
        let moved = self.uncentred();
        let within = |indices: &[u32], reach| {
            indices.iter().filter(|&&index| self.is_within(index, reach)).count()
        };
        let mean_distance = |indices: &[u32]| self.mean_distance(indices, std::iter::repeat(1.0));
        let is_denser = within(&moved, NEAR) > within(&self.indices, NEAR)
            && mean_distance(&moved) < DENSER * mean_distance(&self.indices);

        // Evenly spaced lines with a few more for calibration are hardly denser on average.
        let density = moved.len() as f64 / self.shape.pixels() as f64;
        let reach = ((CHANCE.log(density) / 2.0) as usize).min(height.max(width));
        let window = height.min(2 * reach + 1) * width.min(2 * reach + 1);
        let is_whole = |indices: &[u32]| within(indices, reach) == window;
        if is_denser || is_whole(&moved) && !is_whole(&self.indices) {
            (self.layout, self.indices) = (Layout::Centred, moved);
        }
    }

    /// Takes the other layout that the mask may have, if that puts the strongest of these complex
    /// `readings` near zero frequency, and their energy clearly lower.
    pub(super) fn follow(&mut self, readings: &[f32]) {
        let mut energies = vec![0.0; self.indices.len()];
        for block in readings.chunks_exact(2 * energies.len()) {
            for (energy, &[real, imaginary]) in energies.iter_mut().zip(block.as_chunks().0) {
                *energy += f64::from(real).powi(2) + f64::from(imaginary).powi(2);
            }
        }
        let (layout, other) = match self.layout {
            Layout::AtCorner => (Layout::Centred, self.uncentred()),
            Layout::Centred | Layout::MaskCentred => (Layout::MaskCentred, self.sorted()),
        };
        let strongest = other.iter().zip(&energies).max_by(|a, b| a.1.total_cmp(b.1));
        let distance = |indices: &[u32]| self.mean_distance(indices, energies.iter().copied());
        if strongest.is_some_and(|(&index, _)| self.is_within(index, NEAR))
            && distance(&other) < CLEARLY_LOWER * distance(&self.indices)
        {
            (self.layout, self.indices) = (layout, other);
        }
    }

    /// How the mask was taken, if that was not as it stands.
    pub(super) fn note(&self) -> Option<String> {
        let readings = match self.layout {
            Layout::AtCorner => return None,
            Layout::Centred => "fftshift(fft2(image))[mask]",
            Layout::MaskCentred => "fft2(image)[ifftshift(mask)]",
        };
        let shown = self.path.display();
        Some(format!("{shown} has zero frequency at its centre, and the readings are {readings}"))
    }

    /// The indices, with the middle moved to `[0, 0]`.
    fn uncentred(&self) -> Vec<u32> {
        let Shape { height, width } = self.shape;
        let moved = |&index: &u32| {
            let row = (index as usize / width + height.div_ceil(2)) % height;
            let column = (index as usize % width + width.div_ceil(2)) % width;
            (row * width + column) as u32
        };
        self.indices.iter().map(moved).collect()
    }

    /// The indices, as a mask of them would list them.
    fn sorted(&self) -> Vec<u32> {
        let mut sorted = self.indices.clone();
        match self.order {
            PixelOrder::Row => sorted.sort_unstable(),
            PixelOrder::Column => sorted.sort_by_key(|&at| (at as usize % self.shape.width, at)),
        }
        sorted
    }

    /// An index's distances from zero frequency, down and across.
    fn frequency(&self, index: u32) -> [usize; 2] {
        let Shape { height, width } = self.shape;
        let (row, column) = (index as usize / width, index as usize % width);
        [row.min(height - row), column.min(width - column)]
    }

    fn is_within(&self, index: u32, reach: usize) -> bool {
        self.frequency(index).iter().all(|&cycles| cycles <= reach)
    }

    /// The weighted mean distance of these coefficients from zero frequency, as a share of the sides.
    fn mean_distance(&self, indices: &[u32], weights: impl Iterator<Item = f64>) -> f64 {
        let (mut sum, mut total) = (0.0, 0.0);
        for (&index, weight) in indices.iter().zip(weights) {
            let [down, across] = self.frequency(index).map(|it| it as f64);
            sum += weight * (down / self.shape.height as f64 + across / self.shape.width as f64);
            total += weight;
        }
        sum / total
    }
}
