//! How fast a network's outputs can change with its inputs, in Euclidean lengths.

use ncnn_kernels::{BlockOps, to_vec};
use rand::{Rng, RngExt};

use super::evaluate::{evaluate, largest};
use crate::Network;

/// A Lipschitz constant from the weights alone.
///
/// The sigmoid's slope is at most 1/4, so on one patch a block's constant is at most
/// `sum_i |w_i| |beta_i| / 4`. Patches that do not overlap keep it (Theorem 6); an input that lies
/// in `r` patches multiplies it by `sqrt(r)`. The blocks' constants multiply (Lemma 7).
pub fn lipschitz_bound<B: BlockOps>(network: &Network<B>) -> f64 {
    let blocks = network.architecture().layers.iter().zip(network.blocks());
    let constants = blocks.map(|(layer, block)| {
        let squares = block.filters.square().sum_dim(0) * block.mix.square().sum_dim(1).transpose();
        let patch: f64 = to_vec(squares).into_iter().map(|square| f64::from(square).sqrt()).sum();
        let shared = layer.shape.kernel.div_ceil(layer.shape.stride).min(layer.patches);
        patch / 4.0 * (shared as f64).sqrt()
    });
    constants.product()
}

/// The largest `|G(x) - G(y)| / |x - y|` among random `pairs` of the cube `[-1, 1]^n`.
///
/// Each `y` lies from 1/100 to all of the way from `x` to another random point, so the pairs see
/// both local slopes and distant ones. Pairs so close that rounding would matter are left out.
pub fn steepest_slope<B: BlockOps>(network: &Network<B>, pairs: usize, rng: &mut impl Rng) -> f64 {
    let (inputs, outputs) = (network.architecture().inputs(), network.architecture().outputs());
    let mut points = Vec::with_capacity(2 * pairs * inputs);
    for _ in 0..pairs {
        let share = 0.01f32.powf(rng.random());
        let first: Vec<f32> = (0..inputs).map(|_| rng.random_range(-1.0..1.0)).collect();
        points.extend(&first);
        points.extend(first.iter().map(|x| x + share * (rng.random_range(-1.0f32..1.0) - x)));
    }
    let values: Vec<f32> =
        points.chunks(inputs << 13).flat_map(|piece| evaluate(network, piece)).collect();
    let distance = |pair: &[f32]| {
        let (first, second) = pair.split_at(pair.len() / 2);
        first.iter().zip(second).map(|(a, b)| f64::from(a - b).powi(2)).sum::<f64>().sqrt()
    };
    let sides =
        points.chunks(2 * inputs).map(distance).zip(values.chunks(2 * outputs).map(distance));
    largest(sides.filter(|(run, _)| *run > 0.005).map(|(run, rise)| rise / run))
}

#[cfg(test)]
mod tests {
    use burn::Tensor;
    use burn_flex::Flex;
    use rand::SeedableRng;
    use rand_pcg::Pcg64;

    use super::*;
    use crate::{Architecture, BlockShape, NetworkConfig};

    /// With one filter and no bias, the steepest slope is at zero and is known.
    #[test]
    fn the_bound_is_nearly_reached_by_one_filter() {
        for (inputs, stride, bound, slope) in
            [(2, 2, 0.5f64.sqrt(), 0.5f64.sqrt()), (3, 1, 1.0, 0.75f64.sqrt())]
        {
            let shape = BlockShape { kernel: 2, stride, width: 1, channels: 1 };
            let weights = [([2, 1], 0.5), ([1, 1], 0.0), ([1, 1], 4.0)]
                .map(|(shape, value)| Tensor::<Flex, 2>::full(shape, value, &Default::default()));
            let network =
                Architecture::new(inputs, [shape]).unwrap().with_weights(weights.into()).unwrap();
            assert!((lipschitz_bound(&network) - bound).abs() < 1e-6);
            let found = steepest_slope(&network, 20_000, &mut Pcg64::seed_from_u64(0));
            assert!((0.98..1.001).contains(&(found / slope)), "{found} for {slope}");
        }
    }

    #[test]
    fn the_bound_holds_for_random_networks() {
        let mut rng = Pcg64::seed_from_u64(1);
        for width in 1..12 {
            let config = NetworkConfig::new(7, 2, [3, 2], [width; 3]).with_strides([2, 1]);
            let architecture = config.with_channels([2, 1]).check().unwrap();
            let network = architecture.init::<Flex>(&mut rng, &Default::default());
            let slope = steepest_slope(&network, 2000, &mut rng);
            assert!(0.0 < slope && slope < lipschitz_bound(&network));
        }
    }
}
