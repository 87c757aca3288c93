//! Summing up a series in one number.

use crate::Measure;

impl Measure {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Change => "change",
            Self::Ratio => "last over first",
            Self::LargestRise => "largest rise",
            Self::Linearity => "R² of a line",
            Self::Exponent => "exponent",
        }
    }

    /// The fewest points with which the measure can come out either way.
    pub(super) fn points_needed(self) -> usize {
        if self == Self::Linearity { 3 } else { 2 }
    }

    /// The measure of at least [`Self::points_needed`] points, in order of `x`.
    pub(super) fn of(self, points: &[(f64, f64)]) -> f64 {
        let (first, last) = (points[0].1, points[points.len() - 1].1);
        match self {
            _ if points.iter().any(|(_, y)| y.is_nan()) => f64::NAN,
            Self::Change => last - first,
            Self::Ratio => last / first,
            Self::LargestRise => {
                points.windows(2).map(|pair| pair[1].1 - pair[0].1).fold(f64::NAN, f64::max)
            }
            Self::Linearity => {
                let [xx, xy, yy] = moments(points);
                xy * xy / (xx * yy)
            }
            Self::Exponent => {
                let [xx, xy, _] =
                    moments(&points.iter().map(|(x, y)| (x.ln(), y.ln())).collect::<Vec<_>>());
                xy / xx
            }
        }
    }
}

/// The centred sums of `x²`, `xy` and `y²`.
fn moments(points: &[(f64, f64)]) -> [f64; 3] {
    let count = points.len() as f64;
    let mean = points.iter().fold((0.0, 0.0), |sum, (x, y)| (sum.0 + x / count, sum.1 + y / count));
    let centred = points.iter().map(|(x, y)| (x - mean.0, y - mean.1));
    centred.fold([0.0; 3], |[xx, xy, yy], (x, y)| [xx + x * x, xy + x * y, yy + y * y])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn measures_match_values_worked_out_on_paper() {
        let zigzag = [(1.0, 4.0), (2.0, 1.0), (3.0, 2.0)];
        assert_eq!(Measure::Change.of(&zigzag), -2.0);
        assert_eq!(Measure::Ratio.of(&zigzag), 0.5);
        assert_eq!(Measure::LargestRise.of(&zigzag), 1.0);
        assert!((Measure::Linearity.of(&zigzag) - 3.0 / 7.0).abs() < 1e-12);
        assert!(
            (Measure::Exponent.of(&[(1.0, 3.0), (4.0, 1.5), (16.0, 0.75)]) + 0.5).abs() < 1e-12
        );
    }
}
