//! Local neurons, which follow detail that smooth ones cannot, such as the prices of neighbourhoods.

use ncnn_kernels::simd::{Lanes, Simd, Vector};
use ncnn_kernels::vector_loop;

/// One of the features that a [`Bump`] looks at.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Axis {
    pub(crate) feature: usize,
    pub(crate) centre: f32,
    /// One over the bump's radius. With 0, the feature does not matter.
    pub(crate) scale: f32,
}

/// `height * max(0, 1 − d²)²`, where `d` is the scaled distance from a centre in up to three features.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Bump {
    pub(crate) axes: [Axis; 3],
    pub(crate) height: f32,
}

impl Bump {
    /// How many numbers a file holds for one.
    pub(crate) const VALUES: usize = 10;

    /// Its own rows of `[width, count]` features.
    pub(crate) fn columns<'a>(&self, features: &'a [f32], count: usize) -> [&'a [f32]; 3] {
        self.axes.map(|axis| &features[axis.feature * count..][..count])
    }

    /// Its values at a height of 1.
    #[inline(always)]
    pub(crate) fn shape<S: Simd>(&self, lanes: Lanes<S>, columns: [&[f32]; 3]) -> Vector<S> {
        let mut room = lanes.splat(1.0);
        for (axis, column) in self.axes.iter().zip(columns) {
            let distance = (lanes.load(column) - axis.centre) * axis.scale;
            room = (-distance).mul_add(distance, room);
        }
        let room = room.max(lanes.splat(0.0));
        room * room
    }

    /// Adds it, times `factor`, to each row's entry of `sums`.
    pub(crate) fn add_to(&self, sums: &mut [f32], features: &[f32], factor: f32) {
        let columns = self.columns(features, sums.len());
        let height = factor * self.height;
        vector_loop!(sums.len(), |lanes| self
            .shape(lanes, columns)
            .mul_add(lanes.splat(height), lanes.load(sums))
            .store_at(lanes, sums));
    }

    pub(crate) fn to_values(self) -> impl Iterator<Item = f32> {
        self.axes
            .into_iter()
            .flat_map(|axis| [axis.feature as f32, axis.centre, axis.scale])
            .chain([self.height])
    }

    pub(crate) fn from_values(values: &[f32; Self::VALUES]) -> Self {
        let axes = [0, 3, 6].map(|at| Axis {
            feature: values[at] as usize,
            centre: values[at + 1],
            scale: values[at + 2],
        });
        Self { axes, height: values[9] }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_match_the_closed_form() {
        // Radii of 2 in feature 2 and of 0.5 in feature 0. Feature 1 does not matter.
        let axes = [
            Axis { feature: 2, centre: 1.0, scale: 0.5 },
            Axis { feature: 0, centre: -1.0, scale: 2.0 },
            Axis { feature: 1, centre: 7.0, scale: 0.0 },
        ];
        let bump = Bump { axes, height: 8.0 };
        // Each row's features, and `8 max(0, 1 − d²)²`, which is exact in `f32`.
        let cases = [
            ([-1.0, 0.0, 1.0], 8.0),  // the centre
            ([-1.0, 99.0, 1.0], 8.0), // the centre
            ([-1.0, 0.0, 2.0], 4.5),  // d² = 1/4
            ([-1.25, 0.0, 1.0], 4.5), // d² = 1/4
            ([-0.75, 0.0, 0.0], 2.0), // d² = 1/2
            ([-1.0, 0.0, 3.0], 0.0),  // the rim
            ([0.0, 0.0, 1.0], 0.0),   // outside
        ];
        // 21 rows fill one vector and part of the next.
        let rows = cases.repeat(3);
        let column = |feature: usize| rows.iter().map(move |(row, _)| row[feature]);
        let features: Vec<f32> = (0..3).flat_map(column).collect();
        let mut sums = vec![1.0; rows.len()];
        bump.add_to(&mut sums, &features, -0.5);
        assert_eq!(sums, Vec::from_iter(rows.iter().map(|(_, value)| 1.0 - 0.5 * value)));
    }
}
