//! Which whole number stands for white.

/// The numbers of bits that cameras and files have.
const BITS: [i32; 9] = [1, 8, 10, 12, 14, 16, 24, 32, 64];

/// The type of the whole numbers that images were stored as, and what they hold of it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Depth {
    /// The type's greatest value, if it is unsigned and has at most 16 bits.
    pub(super) ceiling: Option<f32>,
    /// The greatest magnitude in the files, before any crop or scaling.
    pub(super) largest: f32,
    /// The value that becomes the level 1, if it is not the one that the data calls for.
    pub(super) chosen_white: Option<f32>,
}

impl Depth {
    /// The value that becomes the level 1. Unless another is chosen, it is the greatest value of
    /// the fewest bits that hold the data: 255 for 8 bits, 4,095 for 12.
    pub fn white(self) -> f32 {
        let mut whites = BITS.iter().map(|&bits| (2_f64.powi(bits) - 1.0) as f32);
        self.chosen_white.or_else(|| whites.find(|&white| white >= self.largest)).unwrap_or(1.0)
    }

    /// The white that the type alone suggests: 65,535 for `uint16`, and else 255, or 1 for a Boolean.
    pub fn white_of_type(self) -> f32 {
        self.ceiling.unwrap_or(255.0)
    }

    /// Whether these images could have come from a source with this `white`.
    pub fn suits(self, white: f32) -> bool {
        self.largest <= white && self.ceiling.is_none_or(|ceiling| white <= ceiling)
    }

    /// The least and the greatest level that any image of this type can have, if it has such limits.
    pub fn bounds(self) -> Option<[f32; 2]> {
        self.ceiling.map(|ceiling| [0.0, ceiling / self.white()])
    }
}
