//! Whole methods, on small generated problems.

use convex_inc::{Activation, ConvexConfig, Extras, Rows, Search, Step};
use ncnn_cs::{ImageSet, Method, Sensing, Unsupervised};
use ncnn_datasets::{ImageOptions, ImageSource, Size};
use ncnn_jobs::DataSettings;
use ncnn_kernels::Kernels;
use ncnn_workflows::sensing::{Loaded, shape_of};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::results::{Results, Tolerance};

const SOLVERS: [&str; 7] = [
    "{ name = 'art' }",
    "{ name = 'art', bounds = [0, 1], order = 'symmetric' }",
    "{ name = 'lasso', basis = 'dct' }",
    "{ name = 'lasso', basis = 'haar', bounds = [0, 1] }",
    "{ name = 'tv' }",
    "{ name = 'omp', basis = 'dct', atoms = 8 }",
    "{ name = 'linear' }",
];
const LEARNERS: [&str; 2] = [
    "{ name = 'ncnn', epochs = 3, batch_size = 50, widths = [32, 64] }",
    "{ name = 'unrolled', steps = 20, stages = 3, channels = 4 }",
];

pub(super) fn solvers<B: Kernels>(device: &B::Device) -> anyhow::Result<Results> {
    recoveries::<B>(&SOLVERS, device)
}

pub(super) fn learners<B: Kernels>(device: &B::Device) -> anyhow::Result<Results> {
    recoveries::<B>(&LEARNERS, device)
}

fn recoveries<B: Kernels>(methods: &[&str], device: &B::Device) -> anyhow::Result<Results> {
    let size = Size::square(12);
    let options = ImageOptions { crop: None, resize: Some(size), limit: Some(300) };
    let images = Loaded(ImageSource::Phantoms.load(&DataSettings::default().folder(), &options)?);
    let mut results = Results::default();
    for &text in methods {
        let rng = &mut Pcg64::seed_from_u64(0);
        let sensing = Sensing::gaussian(60, shape_of(size), rng)?.with_noise_std(0.01)?;
        let measured = sensing.measure(&images.gather(&Vec::from_iter(0..20)), rng)?;
        let method: Method = text.parse::<toml::Value>()?.try_into()?;
        let fitted = method.fit::<B>(&sensing, &images, rng, &mut Unsupervised, device)?;
        results.keep_values(text, Tolerance::ITERATED, fitted.decoder().recover(&measured)?.images);
    }
    Ok(results)
}

pub(super) fn regression<B: Kernels>(device: &B::Device) -> anyhow::Result<Results> {
    let inputs: Vec<f64> = Pcg64::seed_from_u64(3).random_iter().take(900).collect();
    let targets = Vec::from_iter(inputs.chunks(3).map(|row| row[0] * row[1] + row[2]));
    let rows = Rows::new(&inputs, 3)?;
    let mut results = Results::default();
    for (activation, search, step) in [
        (Activation::Sigmoid, Search::Random, Step::Schedule),
        (Activation::Gaussian, Search::Refined, Step::Refit),
    ] {
        let config =
            ConvexConfig { activation, search, step, search_steps: 5, ..ConvexConfig::new(20) };
        let rng = &mut Pcg64::seed_from_u64(4);
        let fit = convex_inc::Method::Convex(config).fit::<B, f64>(
            rows,
            &targets,
            Extras::default(),
            rng,
            device,
        )?;
        let predictions = fit.regressor.predict(rows)?.into_iter().map(|value| value as f32);
        results.keep_values(
            format!("convex: {activation:?}, {search:?}, {step:?}"),
            Tolerance::ITERATED,
            predictions.collect(),
        );
    }
    Ok(results)
}
