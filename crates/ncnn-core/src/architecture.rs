//! The sizes of a network's blocks, and the conditions that they must meet.

use crate::{BlockShape, Error};

/// More weights than this are refused: training them would take 64 GB.
const MOST_WEIGHTS: usize = 1 << 32;

/// A network whose last block covers all that is left, and emits the outputs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NetworkConfig {
    inputs: usize,
    outputs: usize,
    kernels: Vec<usize>,
    widths: Vec<usize>,
    strides: Option<Vec<usize>>,
    channels: Option<Vec<usize>>,
}

impl NetworkConfig {
    /// One block for each of `widths`. The last of `kernels` may be left out, and is then chosen.
    pub fn new(
        inputs: usize,
        outputs: usize,
        kernels: impl Into<Vec<usize>>,
        widths: impl Into<Vec<usize>>,
    ) -> Self {
        Self {
            inputs,
            outputs,
            kernels: kernels.into(),
            widths: widths.into(),
            strides: None,
            channels: None,
        }
    }

    /// The stride of each block but the last (the paper's Definition 9). By default, its kernel.
    pub fn with_strides(self, strides: impl Into<Vec<usize>>) -> Self {
        Self { strides: Some(strides.into()), ..self }
    }

    /// The channels that each block but the last emits. By default, one.
    pub fn with_channels(self, channels: impl Into<Vec<usize>>) -> Self {
        Self { channels: Some(channels.into()), ..self }
    }

    /// Checks the size condition: each block's patches tile its input, and the last has one patch.
    /// Without overlap, that is `inputs = k_1 k_2 ... k_M`.
    pub fn check(&self) -> Result<Architecture, Error> {
        let Self { inputs, kernels, widths, .. } = self;
        Error::require(!widths.is_empty(), "widths", "is empty; give one width for each block")?;
        let inner = widths.len() - 1;
        Error::require(
            kernels.len() == inner || kernels.len() == inner + 1,
            "kernels",
            format_args!(
                "has {} entries for {} widths; give one for each block, or leave out the last",
                kernels.len(),
                widths.len()
            ),
        )?;
        let strides = self.strides.as_deref().unwrap_or(&kernels[..inner]);
        let channels = self.channels.clone().unwrap_or_else(|| vec![1; inner]);
        for (key, given) in [("strides", strides.len()), ("channels", channels.len())] {
            Error::require(
                given == inner,
                key,
                format_args!("has {given} entries; give {inner}, one for each block but the last"),
            )?;
        }
        if self.strides.is_none() && kernels.len() > inner {
            let covered =
                kernels.iter().fold(1, |covered: usize, &kernel| covered.saturating_mul(kernel));
            Error::require(
                covered == *inputs,
                "kernels",
                format_args!(
                    "{kernels:?} cover {covered} inputs, but there are {inputs}; leave out the last kernel to have it chosen"
                ),
            )?;
        }
        let mut blocks: Vec<_> = (0..inner)
            .map(|at| BlockShape {
                kernel: kernels[at],
                stride: strides[at],
                width: widths[at],
                channels: channels[at],
            })
            .collect();
        let left = blocks.iter().try_fold(*inputs, |positions, block| block.patches(positions))?;
        let kernel = kernels.get(inner).copied().unwrap_or(left);
        Error::require(
            kernel == left,
            "kernels",
            format_args!(
                "ends in {kernel}, but {left} positions are left; leave out the last kernel to have it chosen"
            ),
        )?;
        blocks.push(BlockShape {
            kernel,
            stride: kernel,
            width: widths[inner],
            channels: self.outputs,
        });
        Architecture::new(*inputs, blocks)
    }
}

/// A block's shape, and the size of its input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layer {
    pub shape: BlockShape,
    pub positions: usize,
    pub depth: usize,
    pub patches: usize,
}

/// Block sizes that fit together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Architecture {
    pub(crate) layers: Vec<Layer>,
}

impl Architecture {
    /// Any `blocks` whose patches tile their inputs. If the last has several patches, the outputs
    /// are each patch's channels in turn, as in the paper's Theorem 1.
    pub fn new(inputs: usize, blocks: impl IntoIterator<Item = BlockShape>) -> Result<Self, Error> {
        let (mut positions, mut depth, mut weights) = (inputs, 1, 0.0);
        let mut layers = Vec::new();
        for shape in blocks {
            let patches = shape.patches(positions)?;
            weights += shape.width as f64
                * (shape.kernel as f64 * depth as f64 + 1.0 + shape.channels as f64);
            layers.push(Layer { shape, positions, depth, patches });
            (positions, depth) = (patches, shape.channels);
        }
        Error::require(!layers.is_empty(), "widths", "is empty; a network needs a block")?;
        Error::require(
            weights <= MOST_WEIGHTS as f64,
            "widths",
            format_args!("give {weights:.2e} weights; the limit is {MOST_WEIGHTS}"),
        )?;
        Ok(Self { layers })
    }

    /// Values in one input.
    pub fn inputs(&self) -> usize {
        self.layers[0].positions
    }

    /// Values in one output.
    pub fn outputs(&self) -> usize {
        let last = self.layers[self.layers.len() - 1];
        last.patches * last.shape.channels
    }

    /// The blocks, first to last.
    pub fn blocks(&self) -> impl Iterator<Item = BlockShape> {
        self.layers.iter().map(|layer| layer.shape)
    }

    /// The number of weights.
    pub fn weights(&self) -> usize {
        self.layers
            .iter()
            .flat_map(|layer| layer.shape.weight_shapes(layer.depth))
            .map(|[rows, columns]| rows * columns)
            .sum()
    }

    /// The number of sigmoids that one input passes through.
    pub fn sigmoids(&self) -> usize {
        self.layers.iter().map(|layer| layer.patches * layer.shape.width).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_kernel_covers_the_rest() {
        let paper = NetworkConfig::new(400, 784, [2, 200], [256, 768]).check().unwrap();
        assert_eq!(NetworkConfig::new(400, 784, [2], [256, 768]).check().unwrap(), paper);
        assert_eq!(paper.weights(), 256 * (2 + 1 + 1) + 768 * (200 + 1 + 784));
    }

    /// Definition 9: `n - sum_i (k_i s_0..s_(i-1) - s_1..s_i) = s_1..s_M`, with `s_0 = 1`.
    #[test]
    fn overlapping_networks_are_accepted_exactly_under_the_papers_condition() {
        let mut accepted = 0;
        for n in 1..40 {
            for at in 0..4usize.pow(5) {
                let [k1, k2, k3, s1, s2] =
                    [0, 1, 2, 3, 4].map(|digit| at / 4usize.pow(digit) % 4 + 1);
                let holds = s1 <= k1 && s2 <= k2 && n == (k1 - s1) + s1 * (k2 - s2) + s1 * s2 * k3;
                let config = NetworkConfig::new(n, 1, [k1, k2, k3], [1; 3]).with_strides([s1, s2]);
                assert_eq!(config.check().is_ok(), holds, "{config:?}");
                accepted += usize::from(holds);
            }
        }
        assert!(accepted > 300);
    }

    #[test]
    fn refusals_name_the_setting_and_the_cause() {
        let config =
            |kernels: &[usize], widths: &[usize]| NetworkConfig::new(400, 784, kernels, widths);
        for (config, expected) in [
            (config(&[3, 200], &[4, 4]), "`kernels` [3, 200] cover 600 inputs, but there are 400"),
            (config(&[3], &[4, 4]), "`kernels` has 3, which at stride 3 does not tile the 400"),
            (config(&[0], &[4, 4]), "`kernels` must all be at least 1"),
            (config(&[2], &[4, 0]), "`widths` must all be at least 1"),
            (config(&[], &[]), "`widths` is empty"),
            (config(&[2], &[4, usize::MAX]), "`widths` give"),
            (config(&[2], &[4, 4]).with_strides([3]), "`strides` has 3 for a kernel of 2"),
            (config(&[2], &[4, 4]).with_channels([2, 2]), "`channels` has 2 entries; give 1"),
        ] {
            let message = config.check().unwrap_err().to_string();
            assert!(message.starts_with(expected), "{message}");
        }
    }
}
