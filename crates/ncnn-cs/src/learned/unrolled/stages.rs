//! The unrolled network's forward and backward passes.

use burn::Tensor;
use ncnn_kernels::{Convolution, Kernels, to_vec};
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::archive::Archive;
use crate::decoder::{in_batches, upload};
use crate::learned::Lesson;
use crate::learned::linear::{Estimator, LinearFit};
use crate::{Decoder, Error, Recovery, Sensing};

/// The stages' dilations, in turn.
const DILATIONS: [usize; 4] = [1, 2, 1, 3];
/// Corrections are small, so they are magnified on their way into the convolutions.
const MAGNIFICATION: f32 = 5.0;
/// A correction that is twice the residual would never settle.
const MOST_TRUST: f32 = 1.9;
const TAPS: usize = 9;
const CENTRE: usize = 4;

#[derive(Clone)]
pub(in crate::learned) struct Stages<B: Kernels> {
    linear: Estimator<B>,
    width: usize,
    /// What brings the images' levels to about 1, where the convolutions work.
    pub(super) scale: f32,
    /// `Q`, and the gain that turns a residual into an early stage's correction.
    rows: Tensor<B, 2>,
    feedback: Tensor<B, 2>,
    /// `[1, rank]`: what weighs the residual in a late stage, whose gain is `Q` itself.
    trust: Tensor<B, 2>,
    /// For each stage, the convolution to the features and the one to the image.
    pub(super) weights: Vec<Tensor<B, 2>>,
}

/// What a stage's backward pass needs: each convolution's input planes and its output.
pub(super) type Trace<B> = [(Vec<Tensor<B, 3>>, Tensor<B, 3>); 2];

impl<B: Kernels> Stages<B> {
    /// Stages that at first only pass their features on and add the correction.
    pub(super) fn new(
        fit: &LinearFit<B>,
        lesson: &Lesson,
        stages: usize,
        channels: usize,
    ) -> Result<Self, Error> {
        let (rng, device) = (&mut lesson.rng(0), fit.rows.device());
        let mut weights = Vec::new();
        for stage in 0..stages {
            let carried = if stage == 0 { 0 } else { channels };
            let columns = TAPS * (carried + 2) + 1;
            let mut body = vec![0.0; channels * columns];
            for (output, row) in body.chunks_mut(columns).enumerate() {
                for (at, weight) in row[..columns - 1].iter_mut().enumerate() {
                    let deviation = match (at / TAPS < carried, stage) {
                        (true, _) => 0.3 / (columns as f32).sqrt(),
                        (false, 0) => 0.3,
                        (false, _) => 0.1,
                    };
                    let passes = output < carried && at == TAPS * output + CENTRE;
                    *weight =
                        deviation * rng.sample::<f32, _>(StandardNormal) + 0.8 * f32::from(passes);
                }
            }
            let mut head = vec![0.0; TAPS * (channels + 2) + 1];
            head[TAPS * channels + CENTRE] = 1.0;
            head[TAPS * (channels + 1) + CENTRE] = MAGNIFICATION.recip();
            weights
                .extend([upload(body, columns, &device), upload(&head[..], head.len(), &device)]);
        }
        // The sample covariance fits its own images too well, unless they far outnumber the readings.
        let share =
            0.75 * (1.0 - 4.0 * fit.noise.len() as f32 / fit.statistics.count as f32).max(0.0);
        let feedback = fit.other_gain(share, 0.3, 4.0)? * MAGNIFICATION;
        // `noise` is in order, so this is its median.
        let typical = fit.noise[fit.noise.len() / 2];
        let relative = |own: f32| if typical > 0.0 { own / typical } else { 1.0 };
        let trust = fit.noise.iter().map(|&own| {
            MAGNIFICATION * (3.0 / (1.0 + 2.0 * relative(own).powi(2))).min(MOST_TRUST)
        });
        let trust = upload(Vec::from_iter(trust), fit.noise.len(), &device);
        let width = lesson.sensing.shape().width;
        Ok(Self {
            linear: fit.estimator.clone(),
            width,
            scale: fit.statistics.largest.recip(),
            rows: fit.rows.clone(),
            feedback,
            trust,
            weights,
        })
    }

    /// The linear decoder's gain gets close quickly, but it amplifies the noise in what it converges
    /// to. So the second half of the stages follows the readings' own likelihood.
    fn is_late(&self, stage: usize) -> bool {
        4 * stage >= self.weights.len()
    }

    fn layers(&self, stage: usize) -> [Convolution; 2] {
        let (width, levels) = (
            self.width,
            self.linear.range.map(|level| (level * self.scale).clamp(f32::MIN, f32::MAX)),
        );
        [
            Convolution {
                width,
                dilation: DILATIONS[stage % DILATIONS.len()],
                bounds: [0.0, f32::INFINITY],
            },
            Convolution { width, dilation: 1, bounds: levels },
        ]
    }

    /// From whitened readings and their linear estimate to images times `scale`.
    pub(super) fn forward(
        &self,
        whitened: Tensor<B, 2>,
        estimate: Tensor<B, 2>,
        mut keep: impl FnMut(Trace<B>),
    ) -> Tensor<B, 2> {
        let whitened = whitened * self.scale;
        let mut images = self.linear.clip(estimate) * self.scale;
        let mut features = None;
        for (stage, [to_features, to_image]) in self.weights.as_chunks().0.iter().enumerate() {
            let residual =
                whitened.clone() - B::product_transposed(images.clone(), self.rows.clone());
            let correction = match self.is_late(stage) {
                true => B::product(residual * self.trust.clone(), self.rows.clone()),
                false => B::product(residual, self.feedback.clone()),
            };
            let own = [images, correction].map(|planes| planes.unsqueeze_dim::<3>(1));
            let [body, head] = self.layers(stage);
            let before: Vec<_> = features.into_iter().chain(own.clone()).collect();
            let new = B::convolve(body, &before, to_features);
            let after: Vec<_> = [new.clone()].into_iter().chain(own).collect();
            let output = B::convolve(head, &after, to_image);
            images = output.clone().squeeze_dim(1);
            features = Some(new.clone());
            keep([(before, new), (after, output)]);
        }
        images
    }

    /// The gradient of each of the weights, from that of the images.
    pub(super) fn backward(
        &self,
        traces: Vec<Trace<B>>,
        mut of_images: Tensor<B, 2>,
    ) -> Vec<Tensor<B, 2>> {
        let (mut gradients, mut of_features) = (Vec::new(), None::<Tensor<B, 3>>);
        for (stage, [(before, features), (after, output)]) in traces.into_iter().enumerate().rev() {
            let [body, head] = self.layers(stage);
            let (of_head, mut late) = B::convolve_backward(
                head,
                &after,
                &self.weights[2 * stage + 1],
                output,
                of_images.unsqueeze_dim(1),
            );
            let of_new = of_features.into_iter().fold(late.remove(0), Tensor::add);
            let (of_body, mut early) =
                B::convolve_backward(body, &before, &self.weights[2 * stage], features, of_new);
            gradients.extend([of_head, of_body]);
            if stage == 0 {
                break;
            }
            of_features = Some(early.remove(0));
            let mut both =
                early.into_iter().zip(late).map(|(early, late)| (early + late).squeeze_dim::<2>(1));
            let [direct, of_correction] =
                [(); 2].map(|()| both.next().expect("there are two planes"));
            let of_residual = match self.is_late(stage) {
                true => {
                    B::product_transposed(of_correction, self.rows.clone()) * self.trust.clone()
                }
                false => B::product_transposed(of_correction, self.feedback.clone()),
            };
            of_images = B::product_add(direct, of_residual.neg(), self.rows.clone());
        }
        gradients.reverse();
        gradients
    }

    pub(in crate::learned) fn save(&self, archive: &mut Archive) {
        self.linear.save(archive);
        archive.put_values("scale", vec![self.scale], 1);
        archive.put("feedback", &self.feedback);
        archive.put("trust", &self.trust);
        archive.put_list("stages", &self.weights);
    }

    pub(in crate::learned) fn load(
        archive: &mut Archive,
        sensing: &Sensing,
        device: &B::Device,
    ) -> Result<Self, Error> {
        let linear = Estimator::<B>::load(archive, sensing, device)?;
        let feedback = archive.take("feedback", linear.gain.dims(), device)?;
        let trust = archive.take("trust", linear.centre.dims(), device)?;
        let weights = archive.take_list::<B>("stages", device);
        let channels = weights.first().map_or(0, |first| first.dims()[0]);
        let shapes = (0..weights.len().next_multiple_of(2)).map(|at| match at {
            0 => [channels, 2 * TAPS + 1],
            _ => [if at % 2 == 0 { channels } else { 1 }, TAPS * (channels + 2) + 1],
        });
        ncnn_core::Error::require_shapes("the stages' weights", shapes, &weights)?;
        // In version 1 the range was the training images' own.
        let scale = archive
            .take_number("scale")?
            .unwrap_or(linear.range[0].abs().max(linear.range[1].abs()).recip());
        Ok(Self {
            scale,
            rows: linear.rows(sensing),
            width: sensing.shape().width,
            linear,
            feedback,
            trust,
            weights,
        })
    }
}

impl<B: Kernels> Decoder for Stages<B> {
    fn recover(&self, measured: &[f32]) -> Result<Recovery, Error> {
        if self.weights.is_empty() {
            return self.linear.recover(measured);
        }
        in_batches::<B>(measured, self.linear.whitening.dims()[0], 32, |batch| {
            let whitened = self.linear.whiten(batch);
            to_vec(
                self.forward(whitened.clone(), self.linear.estimate(whitened), drop) / self.scale,
            )
            .into()
        })
    }
}

#[cfg(test)]
mod tests {
    use burn::backend::Autodiff;
    use burn_flex::Flex;
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn the_backward_pass_matches_automatic_differentiation() {
        type Plain = Autodiff<Flex>;
        let mut rng = rand_pcg::Pcg64::seed_from_u64(0);
        let mut draw = |rows: usize, columns| {
            let values: Vec<f32> =
                (0..rows * columns).map(|_| rng.random_range(-0.3..0.4)).collect();
            upload::<Plain>(values, columns, &Default::default())
        };
        let linear = Estimator {
            whitening: draw(6, 6),
            mean: draw(1, 35),
            centre: draw(1, 6),
            gain: draw(6, 35),
            range: [-2.0, 2.0],
        };
        let weights = [(3, 19), (1, 46), (3, 46), (1, 46), (3, 46), (1, 46)]
            .map(|(rows, columns)| draw(rows, columns).require_grad());
        let stages = Stages {
            linear,
            width: 7,
            scale: 0.5,
            rows: draw(6, 35),
            feedback: draw(6, 35),
            trust: draw(1, 6),
            weights: weights.to_vec(),
        };
        let (mut traces, slope) = (Vec::new(), draw(2, 35));
        let images = stages.forward(draw(2, 6), draw(2, 35), |trace| traces.push(trace));
        let derived = (images * slope.clone()).sum().backward();
        for (found, leaf) in stages.backward(traces, slope).into_iter().zip(weights) {
            let expected = leaf.grad(&derived).unwrap();
            let scale = expected.clone().abs().max().into_scalar();
            assert!(
                scale > 0.0 && (found.inner() - expected).abs().max().into_scalar() < 1e-4 * scale
            );
        }
    }
}
