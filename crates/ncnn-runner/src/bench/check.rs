//! `ncnn gpu-check`: every operation and method on a backend, beside the CPU's result. It needs no data.

use anyhow::ensure;
use convex_inc::{Activation, ConvexConfig, Extras, Rows, Search, Step};
use ncnn_cs::{ImageSet, Method, Sensing, Unsupervised};
use ncnn_datasets::{DataFolder, ImageOptions, ImageSource, Size};
use ncnn_kernels::Kernels;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::operations::operations;
use super::{Session, sensing};
use crate::backend::{BackendChoice, Cpu, with_backend};
use crate::progress::print;
use crate::tasks::sensing::problem::{Loaded, shape_of};

/// Allowed distances, as shares of the CPU result's length: for what keeps all of `f32`, for what
/// may round to TF32, and for what iterates or trains.
pub(super) const EXACT: f64 = 1e-4;
pub(super) const ROUNDED: f64 = 5e-3;
const ITERATED: f64 = 3e-2;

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

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    Operations,
    Solvers,
    Training,
    Regression,
    Timing,
}

#[derive(clap::Args)]
pub(crate) struct GpuCheck {
    /// What to check [default: all]
    parts: Vec<Part>,
    /// The backend to check
    #[arg(long, value_enum)]
    backend: BackendChoice,
}

/// Each result's name, tolerance and values.
pub(super) type Results = Vec<(String, f64, Vec<f32>)>;

impl GpuCheck {
    pub(crate) fn run(&self) -> anyhow::Result<()> {
        print(format_args!(
            "Checking {} on {}",
            self.backend,
            self.backend.probe()?.as_deref().unwrap_or("the CPU")
        ));
        let failed = with_backend!(self.backend, |B, device| self.check::<B>(&device))?;
        ensure!(failed == 0, "{failed} results differ from the CPU's");
        Ok(())
    }

    /// Prints each comparison as it is made, and counts those that fail.
    fn check<B: Kernels>(&self, device: &B::Device) -> anyhow::Result<usize> {
        let (wanted, host) =
            (|part| self.parts.is_empty() || self.parts.contains(&part), &Default::default());
        let mut failed = 0;
        if wanted(Part::Operations) {
            failed += compare(operations::<B>(device), operations::<Cpu>(host));
        }
        for (part, methods) in [(Part::Solvers, &SOLVERS[..]), (Part::Training, &LEARNERS)] {
            for method in methods.iter().filter(|_| wanted(part)) {
                failed += compare(recovery::<B>(method, device)?, recovery::<Cpu>(method, host)?);
            }
        }
        if wanted(Part::Regression) {
            failed += compare(regression::<B>(device)?, regression::<Cpu>(host)?);
        }
        if wanted(Part::Timing) {
            let session = &mut Session {
                data: no_data(),
                export: None,
                outputs: Default::default(),
                figures: Vec::new(),
            };
            sensing::training::<B>(session, device)?;
            sensing::solvers::<B>(session, &phantoms(28, 500)?, device)?;
            session.print();
        }
        Ok(failed)
    }
}

fn compare(found: Results, expected: Results) -> usize {
    let length = |values: &mut dyn Iterator<Item = f32>| {
        values.map(|value| f64::from(value).powi(2)).sum::<f64>().sqrt()
    };
    let mut failed = 0;
    for ((name, tolerance, expected), (_, _, found)) in expected.into_iter().zip(found) {
        let distance =
            length(&mut found.iter().zip(&expected).map(|(found, expected)| found - expected))
                / length(&mut expected.iter().copied());
        let holds = distance <= tolerance && found.len() == expected.len();
        failed += usize::from(!holds);
        print(format_args!(
            "{:8}{distance:8.1e} of {tolerance:.0e} allowed  {name}",
            if holds { "ok" } else { "DIFFERS" }
        ));
    }
    failed
}

fn no_data() -> DataFolder {
    DataFolder::new(None, std::env::temp_dir()).with_offline(true)
}

fn phantoms(side: usize, count: usize) -> anyhow::Result<Loaded> {
    let options = ImageOptions { crop: None, resize: Some(Size::square(side)), limit: Some(count) };
    Ok(Loaded(ImageSource::Phantoms.load(&no_data(), &options)?))
}

fn recovery<B: Kernels>(text: &str, device: &B::Device) -> anyhow::Result<Results> {
    let (images, rng) = (phantoms(12, 300)?, &mut Pcg64::seed_from_u64(0));
    let sensing = Sensing::gaussian(60, shape_of(images.0.size()), rng)?.with_noise_std(0.01)?;
    let measured = sensing.measure(&images.gather(&Vec::from_iter(0..20)), rng)?;
    let method: Method = text.parse::<toml::Value>()?.try_into()?;
    let fitted = method.fit::<B>(&sensing, &images, rng, &mut Unsupervised, device)?;
    Ok(vec![(text.to_owned(), ITERATED, fitted.decoder().recover(&measured)?.images)])
}

fn regression<B: Kernels>(device: &B::Device) -> anyhow::Result<Results> {
    let mut results = Results::new();
    let x: Vec<f64> = Pcg64::seed_from_u64(3).random_iter().take(900).collect();
    let (rows, y) =
        (Rows::new(&x, 3)?, Vec::from_iter(x.chunks(3).map(|row| row[0] * row[1] + row[2])));
    for (activation, search, step) in [
        (Activation::Sigmoid, Search::Random, Step::Schedule),
        (Activation::Gaussian, Search::Refined, Step::Refit),
    ] {
        let method = convex_inc::Method::Convex(ConvexConfig {
            activation,
            search,
            step,
            search_steps: 5,
            ..ConvexConfig::new(20)
        });
        let fit = method.fit::<B, f64>(
            rows,
            &y,
            Extras::default(),
            &mut Pcg64::seed_from_u64(4),
            device,
        )?;
        let predictions =
            fit.regressor.predict(rows)?.into_iter().map(|value| value as f32).collect();
        results.push((
            format!("convex: {activation:?}, {search:?}, {step:?}"),
            ITERATED,
            predictions,
        ));
    }
    Ok(results)
}
