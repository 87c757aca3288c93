//! The first paper's work.

use ncnn_core::{NetworkConfig, Trainer, TrainingConfig};
use ncnn_cs::{
    Art, Decoder, ImageSet, Lasso, Method, Quality, Sensing, Unrolled, Unsupervised, Window,
};
use ncnn_kernels::{Kernels, to_tensor};
use ncnn_workflows::sensing::{Loaded, NOISE_STD, shape_of};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

use super::session::{Session, seconds};

const IMAGES: usize = 500;
const MEASUREMENTS: usize = 400;
const LAMBDA: f32 = 0.04;

/// A name, the batch, inputs and outputs, and the inner kernels, strides, channels and all widths.
type Shape = (&'static str, [usize; 3], [&'static [usize]; 4]);

/// The paper's two networks, and others that nothing was tuned to.
const SHAPES: [Shape; 11] = [
    ("mnist", [500, 400, 784], [&[2], &[2], &[1], &[256, 768]]),
    ("celeba", [300, 500, 4096], [&[1], &[1], &[1], &[512, 3072]]),
    ("kernel 5", [333, 405, 777], [&[5], &[5], &[1], &[100, 500]]),
    ("overlapping", [250, 400, 784], [&[4], &[2], &[2], &[128, 512]]),
    ("deep", [127, 360, 900], [&[3, 2, 2], &[3, 2, 2], &[4, 3, 2], &[64, 96, 128, 300]]),
    ("16 channels", [101, 600, 400], [&[25, 2], &[25, 2], &[16, 16], &[200, 150, 256]]),
    ("64 channels", [67, 1024, 300], [&[8, 4], &[8, 4], &[64, 32], &[96, 256, 200]]),
    ("stride 1", [97, 211, 333], [&[7, 5], &[1, 1], &[4, 2], &[32, 48, 128]]),
    ("batch 1", [1, 400, 784], [&[2], &[2], &[1], &[256, 768]]),
    ("batch 5000", [5000, 400, 784], [&[4], &[4], &[1], &[256, 768]]),
    ("tiny", [16, 24, 10], [&[3], &[3], &[1], &[8, 16]]),
];

pub(super) fn training<B: Kernels>(
    session: &mut Session,
    device: &B::Device,
) -> anyhow::Result<()> {
    let rng = &mut Pcg64::seed_from_u64(0);
    let per_epoch = if B::ON_HOST { 8 } else { 100 };
    for (name, [batch, inputs, outputs], [kernels, strides, channels, widths]) in SHAPES {
        let architecture = NetworkConfig::new(inputs, outputs, kernels, widths)
            .with_strides(strides)
            .with_channels(channels)
            .check()?;
        let count = per_epoch * batch;
        let x = rng.sample_iter(StandardNormal).take(count * inputs).collect();
        let y = rng.random_iter().take(count * outputs).collect();
        let examples =
            (to_tensor(x, [count, inputs], device), to_tensor(y, [count, outputs], device));
        let config = TrainingConfig { batch_size: batch, ..TrainingConfig::default() };
        let mut trainer = Trainer::new(architecture.init::<B>(rng, device), config, rng)?;
        let mut steps = |count| {
            (0..count).try_for_each(|_| trainer.step(&examples))?;
            anyhow::Ok(B::sync(device)?)
        };
        steps(3)?;
        session.report(format!("training step, {name}"), 1e3 * seconds(11, || steps(1))?, "ms");
        // Training itself waits for a GPU only once an epoch.
        if !B::ON_HOST {
            let each = 1e3 * seconds(5, || steps(per_epoch))? / per_epoch as f64;
            session.report(format!("step in a run, {name}"), each, "ms");
        }
    }
    Ok(())
}

struct Problem {
    sensing: Sensing,
    /// The first images.
    truth: Vec<f32>,
    measured: Vec<f32>,
}

fn problem(images: &Loaded) -> anyhow::Result<Problem> {
    let rng = &mut Pcg64::seed_from_u64(0);
    let sensing = Sensing::gaussian(MEASUREMENTS, shape_of(images.0.size()), rng)?
        .with_noise_std(NOISE_STD)?;
    let truth = images.gather(&Vec::from_iter(0..IMAGES));
    let measured = sensing.measure(&truth, rng)?;
    Ok(Problem { sensing, truth, measured })
}

/// The solvers' times include their factorisations.
pub(super) fn solvers<B: Kernels>(
    session: &mut Session,
    images: &Loaded,
    device: &B::Device,
) -> anyhow::Result<()> {
    let Problem { sensing, truth, measured } = problem(images)?;
    let per_image = 1e3 / IMAGES as f64;
    session.export("matrix", sensing.matrix(), images.pixels())?;
    session.export("images", &truth, images.pixels())?;
    session.export("measured", &measured, MEASUREMENTS)?;

    let lasso = || Lasso::new(LAMBDA).decoder::<B>(&sensing, device)?.recover(&measured);
    session.report("lasso", per_image * seconds(7, lasso)?, "ms/image");
    let found = lasso()?.images;
    let fitted = sensing.noiseless(&found)?;
    let squared_residual: f64 = fitted
        .iter()
        .zip(&measured)
        .map(|(fitted, measured)| f64::from(fitted - measured).powi(2))
        .sum();
    let penalty: f64 = found.iter().map(|pixel| f64::from(LAMBDA * pixel.abs())).sum();
    session.report("lasso objective", (0.5 * squared_residual + penalty) / IMAGES as f64, "mean");

    session.report(
        "art",
        per_image
            * seconds(15, || Art::default().decoder::<B>(&sensing, device)?.recover(&measured))?,
        "ms/image",
    );
    session.report(
        "ssim",
        per_image
            * seconds(15, || Quality::of_each(&truth, &found, sensing.shape(), Window::Uniform))?,
        "ms/image",
    );
    Ok(())
}

/// The default decoder's speed, which a few steps of training give it.
pub(super) fn unrolled<B: Kernels>(
    session: &mut Session,
    images: &Loaded,
    device: &B::Device,
) -> anyhow::Result<()> {
    let Problem { sensing, measured, .. } = problem(images)?;
    let method = Method::Unrolled(Unrolled { steps: Some(50), ..Unrolled::default() });
    let fitted = method.fit::<B>(
        &sensing,
        images,
        &mut Pcg64::seed_from_u64(0),
        &mut Unsupervised,
        device,
    )?;
    session.report(
        "unrolled recovery",
        1e3 / IMAGES as f64 * seconds(7, || fitted.decoder().recover(&measured))?,
        "ms/image",
    );
    Ok(())
}
