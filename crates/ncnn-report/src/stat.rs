//! Mean and spread over repeats, and how they are printed.

/// A figure averaged over repeats.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Stat {
    pub mean: f64,
    /// The sample standard deviation, where there are two repeats or more.
    pub spread: Option<f64>,
    pub count: usize,
}

impl Stat {
    pub fn of(values: &[f64]) -> Option<Self> {
        let count = values.len();
        let mean = (count > 0).then(|| values.iter().sum::<f64>() / count as f64)?;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        let spread =
            Some((squares / (count - 1) as f64).sqrt()).filter(|spread| spread.is_finite());
        Some(Self { mean, spread, count })
    }
}

/// `mean ± spread`, both to `decimals` places or else to four significant digits of the mean.
pub(crate) fn figure(mean: f64, spread: Option<f64>, decimals: Option<usize>) -> String {
    let whole = mean.fract() == 0.0 && spread.is_none_or(|spread| spread == 0.0);
    let print = |number: f64| match decimals {
        Some(decimals) => format!("{number:.decimals$}"),
        None if !mean.is_finite() || (whole && mean.abs() < 1e9) => number.to_string(),
        None if !(1e-3..1e6).contains(&mean.abs()) => format!("{number:.2e}"),
        None => format!("{number:.*}", (3.0 - mean.abs().log10().floor()) as usize),
    };
    match spread {
        Some(spread) => format!("{} ± {}", print(mean), print(spread)),
        None => print(mean),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spread_is_the_sample_standard_deviation() {
        assert_eq!(
            Stat::of(&[1.0, 3.0, 5.0]),
            Some(Stat { mean: 3.0, spread: Some(2.0), count: 3 })
        );
        assert_eq!(Stat::of(&[1.0]).unwrap().spread, None);
        assert_eq!(
            Stat::of(&[f64::INFINITY, 1.0]),
            Some(Stat { mean: f64::INFINITY, spread: None, count: 2 })
        );
        assert_eq!(Stat::of(&[]), None);
    }

    #[test]
    fn figures_keep_four_digits() {
        assert_eq!(figure(21.6834, Some(0.123), None), "21.68 ± 0.12");
        assert_eq!(figure(0.092_14, None, None), "0.09214");
        assert_eq!(figure(0.092_14, None, Some(4)), "0.0921");
        assert_eq!(figure(1000.0, None, None), "1000");
        assert_eq!(figure(12_345.6, None, None), "12346");
        assert_eq!(figure(1.234e-7, None, None), "1.23e-7");
        assert_eq!(figure(f64::INFINITY, None, None), "inf");
    }
}
