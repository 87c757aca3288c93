//! Which coefficients an instrument reads first.

use serde::{Deserialize, Serialize};

use super::hadamard::Hadamard;
use super::picks::{Draws, check_count};
use crate::{Error, Shape};

/// The bits of an index into an image.
const INDEX_BITS: u32 = 28;

/// An order of the Hadamard patterns. Pattern `(i, j)` changes sign `i` times down and `j` times
/// across. Ties go by `i`, and then by `j`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HadamardOrder {
    /// By `(i + 2) (j + 2)`, which follows the energy of photographs.
    #[default]
    Hyperbolic,
    /// By the number of pieces, `(i + 1) (j + 1)`.
    CakeCutting,
    /// Each coarser set of patterns whole, then the next one's quarters, and by pieces within those.
    RussianDoll,
    /// By `i + j`, back and forth as in JPEG.
    Zigzag,
    /// By the larger of `i` and `j`.
    Square,
    /// By the changes of sign of the pattern as one long row: Walsh's order.
    #[serde(alias = "walsh")]
    Sequency,
    /// As the rows of Sylvester's matrix.
    Natural,
    /// At random, after the flat pattern.
    Random,
}

impl HadamardOrder {
    /// The first `count` patterns, each as `i * width + j`. Only a random order uses the `seed`.
    pub fn indices(self, count: usize, shape: Shape, seed: u64) -> Result<Vec<u32>, Error> {
        check_count(count, shape)?;
        Hadamard::check_shape(shape)?;
        let Shape { height, width } = shape;
        let rank = |index: usize| {
            let (i, j) = (index >> width.ilog2(), index & (width - 1));
            let pieces = (i + 1) * (j + 1);
            match self {
                Self::Hyperbolic => (i + 2) * (j + 2),
                Self::CakeCutting => pieces,
                Self::RussianDoll => {
                    let level = (i | j).checked_ilog2().map_or(0, |top| top as usize + 1);
                    let is_fine = |side: usize| (2 * side) >> level;
                    ((4 * level + 2 * is_fine(i) + is_fine(j)) << (INDEX_BITS + 1)) + pieces
                }
                Self::Zigzag => {
                    let side = height.min(width);
                    let along = if side == height { i } else { side - 1 - j };
                    (i + j) * side + if (i + j) % 2 == 1 { along } else { side - 1 - along }
                }
                Self::Square => i.max(j),
                // A row that ends on the other sign cancels a change between rows, or makes one.
                Self::Sequency => j * height + if j % 2 == 0 { i } else { height - 1 - i },
                Self::Natural | Self::Random => Hadamard::natural(index, shape),
            }
        };
        Ok(match self {
            Self::Random => Draws::new(seed).shuffled(shape.pixels(), 1, count),
            _ => lowest(count, (0..shape.pixels()).map(|index| rank(index) as u64)),
        })
    }
}

/// `count` random frequencies whose density falls with the square of their distance from zero, as
/// rising indices into a spectrum with zero frequency at `[0, 0]`.
pub fn variable_density(count: usize, shape: Shape, seed: u64) -> Result<Vec<u32>, Error> {
    check_count(count, shape)?;
    let Shape { height, width } = shape;
    let frequency = |at: usize, side: usize| at.min(side - at) as f32 / side as f32;
    let mut draws = Draws::new(seed);
    let ranks = (0..shape.pixels()).map(|index| {
        let square =
            frequency(index / width, height).powi(2) + frequency(index % width, width).powi(2);
        // The bits of positive floats sort as they do.
        u64::from((draws.share() * square).to_bits())
    });
    let mut indices = lowest(count, ranks);
    indices.sort_unstable();
    Ok(indices)
}

/// The indices of the `count` lowest `ranks`, from the lowest on.
fn lowest(count: usize, ranks: impl Iterator<Item = u64>) -> Vec<u32> {
    let mut keys = Vec::from_iter(ranks.zip(0..).map(|(rank, index)| rank << INDEX_BITS | index));
    keys.select_nth_unstable(count - 1);
    keys[..count].sort_unstable();
    keys[..count].iter().map(|key| (key & ((1 << INDEX_BITS) - 1)) as u32).collect()
}
