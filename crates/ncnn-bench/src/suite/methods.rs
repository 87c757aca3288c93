//! Whole methods, on small generated problems.

use convex_inc::{Activation, ConvexConfig, Extras, Rows, Search, Step};
use ncnn_cs::{
    HadamardOrder, ImageSet, Method, Sensing, Shape, SparseMatrix, Unsupervised, variable_density,
};
use ncnn_datasets::{ImageOptions, ImageSource, Size};
use ncnn_jobs::DataSettings;
use ncnn_kernels::Kernels;
use ncnn_workflows::sensing::Loaded;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::results::{Results, Tolerance};

const SOLVERS: [&str; 8] = [
    "{ name = 'art' }",
    "{ name = 'art', bounds = [0, 1], order = 'symmetric' }",
    "{ name = 'lasso', basis = 'dct' }",
    "{ name = 'lasso', basis = 'haar', bounds = [0, 1] }",
    "{ name = 'lasso', basis = 'wavelet' }",
    "{ name = 'tv' }",
    "{ name = 'omp', basis = 'dct', atoms = 8 }",
    "{ name = 'linear' }",
];
const LEARNERS: [&str; 2] = [
    "{ name = 'ncnn', epochs = 3, batch_size = 50, widths = [32, 64] }",
    "{ name = 'unrolled', steps = 20, stages = 3, channels = 4 }",
];
/// What every operator but the dense one is tried with.
const ON_OPERATORS: [&str; 3] =
    ["{ name = 'tv' }", "{ name = 'lasso', basis = 'wavelet' }", "{ name = 'linear' }"];

pub(super) fn solvers<B: Kernels>(device: &B::Device) -> anyhow::Result<Results> {
    let mut results = Results::default();
    recover::<B>("dense", &dense()?, &SOLVERS, &mut results, device)?;
    for (name, sensing) in operators()? {
        recover::<B>(name, &sensing, &ON_OPERATORS, &mut results, device)?;
    }
    Ok(results)
}

pub(super) fn learners<B: Kernels>(device: &B::Device) -> anyhow::Result<Results> {
    let mut results = Results::default();
    recover::<B>("dense", &dense()?, &LEARNERS, &mut results, device)?;
    recover::<B>("blocks", &blocks()?, &LEARNERS[1..], &mut results, device)?;
    Ok(results)
}

fn dense() -> Result<Sensing, ncnn_cs::Error> {
    Sensing::gaussian(60, Shape::new(12, 12), &mut Pcg64::seed_from_u64(0))
}

fn blocks() -> Result<Sensing, ncnn_cs::Error> {
    Sensing::gaussian(12, Shape::new(5, 5), &mut Pcg64::seed_from_u64(0))?
        .in_blocks(Shape::new(12, 12))
}

fn operators() -> Result<[(&'static str, Sensing); 5], ncnn_cs::Error> {
    let shape = Shape::new(16, 16);
    // The sums of the rows, and then those of the columns.
    let columns = (0..256).map(|at| at % 16 * 16 + at / 16);
    let sums = SparseMatrix {
        offsets: (0..=512).step_by(16).collect(),
        indices: (0..256).chain(columns).collect(),
        values: vec![1.0; 512],
    };
    Ok([
        ("blocks", blocks()?),
        ("hadamard", Sensing::hadamard(HadamardOrder::default().indices(100, shape, 0)?, shape)?),
        ("fourier", Sensing::fourier(variable_density(50, shape, 0)?, shape)?),
        ("scrambled", Sensing::scrambled(100, shape, 0)?),
        ("sparse", Sensing::from_sparse(sums, shape)?),
    ])
}

/// Adds what each of the `methods` recovers of some phantoms.
fn recover<B: Kernels>(
    name: &str,
    sensing: &Sensing,
    methods: &[&str],
    results: &mut Results,
    device: &B::Device,
) -> anyhow::Result<()> {
    let size = Size::square(sensing.shape().width);
    let options = ImageOptions { crop: None, resize: Some(size), limit: Some(300) };
    let images = Loaded(ImageSource::Phantoms.load(&DataSettings::default().folder(), &options)?);
    let sensing = sensing.clone().with_noise_std(0.01)?;
    for &text in methods {
        let rng = &mut Pcg64::seed_from_u64(1);
        let measured = sensing.measure(&images.gather(&Vec::from_iter(0..20)), rng)?;
        let method: Method = text.parse::<toml::Value>()?.try_into()?;
        let fitted = method.fit::<B>(&sensing, &images, rng, &mut Unsupervised, device)?;
        let found = fitted.decoder().recover(&measured)?.images;
        results.keep_values(format!("{name}: {text}"), Tolerance::ITERATED, found);
    }
    Ok(())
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
