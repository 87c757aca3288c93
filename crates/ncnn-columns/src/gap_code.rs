//! Numbers such as -999, which instruments and surveys write where they have no value.

/// Fewer other values than this are a rating scale, on which one value may well lie apart.
const LEAST_OTHERS: usize = 8;

/// A negative whole number or a customary code, at one end of a column, which many rows share and no other value comes near.
pub(crate) struct GapCode {
    pub(crate) value: f64,
    pub(crate) count: usize,
}

/// Whether a value is all nines, or an end of the 16-bit numbers.
fn is_customary(value: f64) -> bool {
    let digits = value.abs().to_string().replace('.', "");
    digits.len() > 1 && digits.bytes().all(|digit| digit == b'9')
        || [-32_768.0, 32_767.0, 65_535.0].contains(&value)
}

impl GapCode {
    pub(crate) fn find(values: &[f64]) -> Option<Self> {
        let present = || values.iter().copied().filter(|value| !value.is_nan());
        let ends = [present().reduce(f64::min)?, present().reduce(f64::max)?];
        ends.into_iter().find_map(|value| {
            let is_customary = is_customary(value);
            let count = present().filter(|&other| other == value).count();
            let least = if is_customary { 1 } else { (values.len() / 200).max(3) };
            if count < least || !is_customary && (value >= 0.0 || value.fract() != 0.0) {
                return None;
            }
            // The other values, from the nearest to the farthest.
            let mut others = Vec::from_iter(present().filter(|&other| other != value));
            others.sort_unstable_by(|a, b| (a - value).abs().total_cmp(&(b - value).abs()));
            let middle = *others.get(others.len() / 2)?;
            others.dedup();
            let (nearest, farthest) = (others[0], others[others.len() - 1]);
            let (gap, range) = ((nearest - value).abs(), (farthest - nearest).abs());
            let lies_apart = match others.get(LEAST_OTHERS - 1) {
                None => is_customary && others.len() > 1 && gap > 3.0 * range,
                // A quantity that is never negative needs less of a gap to show it.
                Some(next) if value < 0.0 && nearest >= 0.0 => gap > next - nearest,
                Some(_) if is_customary && count > 1 => gap > (middle - nearest).abs(),
                Some(_) => gap > range,
            };
            lies_apart.then_some(Self { value, count })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn code(others: impl Iterator<Item = f64>, repeated: f64) -> Option<f64> {
        GapCode::find(&Vec::from_iter(others.chain([repeated; 25]))).map(|code| code.value)
    }

    #[test]
    fn codes_lie_apart_and_caps_and_zeros_do_not() {
        let ramp = |low: f64, step: f64| (0..100).map(move |at| low + step * f64::from(at));
        assert_eq!(code(ramp(2.0, 15.0), -200.0), Some(-200.0));
        assert_eq!(code(ramp(0.0, 0.01), -1.0), Some(-1.0));
        assert_eq!(code(ramp(-20.0, 0.5), -99.9), Some(-99.9));
        assert_eq!(code(ramp(0.0, 1.0), 9999.0), Some(9999.0));
        assert_eq!(code(ramp(0.0, 1.0), 500.0), None);
        assert_eq!(code(ramp(0.0, 1.0), -1.0), None);
        assert_eq!(code(ramp(500.0, 1.0), 0.0), None);
        assert_eq!(code([1.0; 50].into_iter(), -1.0), None);
    }
}
