use crate::error::{Error, require};

/// The paper's fixed steps: `f_n = (1 - s_n) f_(n-1) + s_n g_n` with `s_n = (p + 1) / (n + p)`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Schedule {
    p: f64,
}

impl Schedule {
    pub(crate) fn new(p: f64) -> Result<Self, Error> {
        require(p > -1.0 && p.is_finite(), "p", "above -1", p)?;
        Ok(Self { p })
    }

    /// The share `s_n` of neuron `n`, counting from 1.
    pub(crate) fn share(self, n: usize) -> f64 {
        (self.p + 1.0) / (n as f64 + self.p)
    }
}
