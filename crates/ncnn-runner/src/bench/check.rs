//! `ncnn gpu-check`: every operation and method on a backend, beside the CPU's result. It needs no data.

use anyhow::ensure;
use burn::Tensor;
use convex_inc::{Activation, ConvexConfig, Extras, Rows, Search, Step};
use ncnn_cs::{ImageSet, Method, Sensing, Unsupervised};
use ncnn_datasets::{DataFolder, ImageOptions, ImageSource, Size};
use ncnn_kernels::neurons::{Loss, Unit};
use ncnn_kernels::{
    AdamWStep, BlockWeights, Convolution, Kernels, LossWeights, Moments, Split, SplitStep,
    to_tensor, to_vec,
};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::{Session, sensing};
use crate::backend::{BackendChoice, Cpu, with_backend};
use crate::cli::table;
use crate::progress::print;
use crate::tasks::sensing::problem::{Loaded, shape_of};

/// Allowed distances, as shares of the CPU result's length: for what keeps all of `f32`, for what
/// may round to TF32, and for what iterates or trains.
const EXACT: f64 = 1e-4;
const ROUNDED: f64 = 5e-3;
const ITERATED: f64 = 3e-2;

const METHODS: [&str; 9] = [
    "{ name = 'art' }",
    "{ name = 'art', bounds = [0, 1], order = 'symmetric' }",
    "{ name = 'lasso', basis = 'dct' }",
    "{ name = 'lasso', basis = 'haar', bounds = [0, 1] }",
    "{ name = 'tv' }",
    "{ name = 'omp', basis = 'dct', atoms = 8 }",
    "{ name = 'linear' }",
    "{ name = 'unrolled', steps = 20, stages = 3, channels = 4 }",
    "{ name = 'ncnn', epochs = 3, batch_size = 50, widths = [32, 64] }",
];

#[derive(clap::Args)]
pub(crate) struct GpuCheck {
    /// The backend to check
    #[arg(long, value_enum)]
    backend: BackendChoice,
    /// Compare, and time nothing
    #[arg(long)]
    no_timing: bool,
}

/// Each result's name, tolerance and values.
type Results = Vec<(String, f64, Vec<f32>)>;

impl GpuCheck {
    pub(crate) fn run(&self) -> anyhow::Result<()> {
        print(format_args!(
            "Checking {} on {}",
            self.backend,
            self.backend.probe()?.as_deref().unwrap_or("the CPU")
        ));
        let expected = results::<Cpu>(&Default::default())?;
        let found = with_backend!(self.backend, |B, device| results::<B>(&device))?;
        let (mut rows, mut failed) = (Vec::new(), 0);
        for ((name, tolerance, expected), (_, _, found)) in expected.into_iter().zip(found) {
            let length = |values: &mut dyn Iterator<Item = f32>| {
                values.map(|value| f64::from(value).powi(2)).sum::<f64>().sqrt()
            };
            let distance =
                length(&mut found.iter().zip(&expected).map(|(found, expected)| found - expected))
                    / length(&mut expected.iter().copied());
            let holds = distance <= tolerance && found.len() == expected.len();
            failed += usize::from(!holds);
            rows.push(vec![
                name,
                format!("{distance:.1e}"),
                format!("{tolerance:.0e}"),
                if holds { "ok" } else { "DIFFERS" }.to_owned(),
            ]);
        }
        print(table(&["result", "distance", "allowed", ""], rows));
        if !self.no_timing {
            let session = &mut Session { data: no_data(), export: None, figures: Vec::new() };
            with_backend!(self.backend, |B, device| {
                sensing::training::<B>(session, &device)?;
                sensing::solvers::<B>(session, &phantoms(28, 500)?, &device)?;
            });
            session.print();
        }
        ensure!(failed == 0, "{failed} results differ from the CPU's");
        Ok(())
    }
}

fn no_data() -> DataFolder {
    DataFolder::new(None, std::env::temp_dir()).with_offline(true)
}

fn phantoms(side: usize, count: usize) -> anyhow::Result<Loaded> {
    let options = ImageOptions { crop: None, resize: Some(Size::square(side)), limit: Some(count) };
    Ok(Loaded(ImageSource::Phantoms.load(&no_data(), &options)?))
}

fn results<B: Kernels>(device: &B::Device) -> anyhow::Result<Results> {
    let (mut results, images) = (operations::<B>(device), phantoms(12, 300)?);
    let sensing = Sensing::gaussian(60, shape_of(images.0.size()), &mut Pcg64::seed_from_u64(0))?
        .with_noise_std(0.01)?;
    let measured =
        sensing.measure(&images.gather(&Vec::from_iter(0..20)), &mut Pcg64::seed_from_u64(1))?;
    for text in METHODS {
        let method: Method = text.parse::<toml::Value>()?.try_into()?;
        let fitted = method.fit::<B>(
            &sensing,
            &images,
            &mut Pcg64::seed_from_u64(2),
            &mut Unsupervised,
            device,
        )?;
        results.push((text.to_owned(), ITERATED, fitted.decoder().recover(&measured)?.images));
    }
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

fn operations<B: Kernels>(device: &B::Device) -> Results {
    let rng = std::cell::RefCell::new(Pcg64::seed_from_u64(0));
    let values =
        |count: usize| Vec::from_iter((0..count).map(|_| rng.borrow_mut().random_range(-1.0..1.0)));
    let matrix = |rows, columns| to_tensor::<B, 2>(values(rows * columns), [rows, columns], device);
    let planes = |channels| to_tensor::<B, 3>(values(5 * channels * 63), [5, channels, 63], device);
    let mut results = Results::new();
    let mut keep = |name: &str, tolerance, tensors: Vec<Tensor<B, 2>>| {
        results.push((name.to_owned(), tolerance, tensors.into_iter().flat_map(to_vec).collect()))
    };
    let flat = |planes: Tensor<B, 3>| planes.flatten::<2>(1, 2);

    let products = [
        B::product(matrix(37, 130), matrix(130, 65)),
        B::product_transposed(matrix(37, 130), matrix(65, 130)),
    ];
    keep("products", EXACT, products.into());
    keep(
        "product_add, row_dots",
        EXACT,
        vec![
            B::product_add(matrix(9, 7), matrix(9, 33), matrix(33, 7)),
            B::row_dots(matrix(9, 70), matrix(9, 70)),
        ],
    );
    keep("product_each", EXACT, vec![flat(B::product_each(matrix(4, 6), planes(6)))]);
    for (patch, width, outputs) in [(1, 70, 1), (2, 256, 1), (4, 33, 3), (50, 40, 30)] {
        let weights = BlockWeights {
            filters: matrix(patch, width),
            bias: matrix(1, width),
            mix: matrix(width, outputs),
        };
        let patches = matrix(3001, patch);
        let (output, kept) = B::block(patches.clone(), &weights);
        let (found, of_patches) =
            B::block_backward(patches, &weights, kept, matrix(3001, outputs), true);
        let named = [
            ("", output),
            (", filters' gradient", found.filters),
            (", bias's gradient", found.bias),
            (", mix's gradient", found.mix),
        ];
        for (part, tensor) in
            named.into_iter().chain(of_patches.map(|tensor| (", patches' gradient", tensor)))
        {
            keep(&format!("block {patch}x{width}x{outputs}{part}"), ROUNDED, vec![tensor]);
        }
    }
    let (loss, gradient) =
        B::mixed_loss(matrix(9, 70), matrix(9, 70), LossWeights { squared: 0.9, absolute: 0.1 });
    keep("mixed_loss", EXACT, vec![loss.unsqueeze(), gradient * 100.0]);
    let moments = Moments { first: matrix(9, 70), second: matrix(9, 70).abs() };
    let (weights, moments) =
        B::adamw(matrix(9, 70), matrix(9, 70), moments, AdamWStep::new(30, 0.1, 0.1));
    keep("adamw", EXACT, vec![weights, moments.first, moments.second]);
    let step = SplitStep { relaxation: 1.8, bounds: [-0.5, f32::INFINITY] };
    let split = B::split_step(
        Split { copy: planes(2), anchor: planes(2) },
        planes(2),
        matrix(5, 1).abs(),
        step,
    );
    keep("split_step", EXACT, vec![flat(split.copy), flat(split.anchor)]);
    let (layer, inputs, weights) = (
        Convolution { width: 9, dilation: 2, bounds: [0.0, f32::INFINITY] },
        [planes(3), planes(1)],
        matrix(6, 37),
    );
    keep("convolve", ROUNDED, vec![flat(B::convolve(layer, &inputs, &weights))]);
    let (of_weights, of_planes) =
        B::convolve_backward(layer, &inputs, &weights, planes(6), planes(6));
    keep(
        "convolve_backward",
        ROUNDED,
        of_planes.into_iter().map(flat).chain([of_weights]).collect(),
    );
    for unit in [Unit::Sigmoid, Unit::Exp, Unit::Silu] {
        let tensors = vec![
            B::neuron_mix(unit, matrix(7, 4), matrix(4, 99), matrix(1, 7)),
            B::neuron_moments(unit, matrix(7, 4), matrix(4, 99), [matrix(1, 99), matrix(1, 99)]),
            B::neuron_gradient(
                unit,
                matrix(1, 4),
                matrix(4, 99),
                matrix(1, 99),
                0.7,
                Loss::Squared,
            ),
        ];
        let (fitted, moments) = B::neuron_advance(
            unit,
            matrix(7, 4),
            matrix(4, 99),
            [matrix(1, 99), matrix(1, 99)],
            [0.8, 0.3],
        );
        tensors
            .into_iter()
            .chain([fitted, moments])
            .zip(["mix", "moments", "gradient", "advance", "advance's moments"])
            .for_each(|(tensor, name)| {
                keep(&format!("neuron_{name}, {unit:?}"), ROUNDED, vec![tensor])
            });
    }
    results
}
