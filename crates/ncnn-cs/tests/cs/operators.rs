use std::f64::consts::TAU;
use std::sync::Arc;

use burn_flex::Flex;
use ncnn_cs::{
    Colour, ConjugateGradients, HadamardOrder, Operator, Sensing, Shape, SparseMatrix, Stop,
    Target, variable_density,
};
use proptest::prelude::*;
use rand::RngExt;

use super::{assert_close, method, rng, seeded, solve};

const SHAPE: Shape = Shape::new(15, 17);

/// An operator with all but its product and its adjoint hidden.
struct Bare(Arc<dyn Operator>);

impl Operator for Bare {
    fn shape(&self) -> Shape {
        self.0.shape()
    }

    fn measurements(&self) -> usize {
        self.0.measurements()
    }

    fn apply(&self, images: &[f32]) -> Vec<f32> {
        self.0.apply(images)
    }

    fn adjoint(&self, readings: &[f32]) -> Vec<f32> {
        self.0.adjoint(readings)
    }
}

fn random(count: usize, seed: u64) -> Vec<f32> {
    rng(seed).random_iter::<f32>().take(count).map(|it| it - 0.5).collect()
}

fn dot(left: &[f32], right: &[f32]) -> f64 {
    left.iter().zip(right).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
}

/// A fifth of its entries are 1, and the second row has none.
fn sparse(rows: usize, shape: Shape, seed: u64) -> Sensing {
    let (mut matrix, mut rng) =
        (SparseMatrix { offsets: vec![0], ..Default::default() }, rng(seed));
    for row in 0..rows {
        let columns =
            (0..shape.pixels() as u32).filter(|&at| at == row as u32 || rng.random_bool(0.2));
        matrix.indices.extend(columns.filter(|_| row != 1));
        matrix.offsets.push(matrix.indices.len());
    }
    matrix.values = vec![1.0; matrix.indices.len()];
    Sensing::from_sparse(matrix, shape).unwrap()
}

/// One of each kind, which read about half the pixels. Hadamard's sides are rounded up.
pub(super) fn kinds(shape: Shape, seed: u64) -> Vec<Sensing> {
    let half = shape.pixels().div_ceil(2);
    let even = Shape::new(shape.height.next_power_of_two(), shape.width.next_power_of_two());
    let patterns = HadamardOrder::Hyperbolic.indices(even.pixels().div_ceil(2), even, 0).unwrap();
    let block = Sensing::gaussian(12, Shape::new(4, 6), &mut rng(seed)).unwrap();
    let frequencies = variable_density(shape.pixels().div_ceil(3), shape, seed).unwrap();
    vec![
        Sensing::gaussian(half, shape, &mut rng(seed)).unwrap(),
        sparse(half, shape, seed),
        block.in_blocks(shape).unwrap(),
        Sensing::hadamard(patterns, even).unwrap(),
        Sensing::fourier(frequencies, shape).unwrap(),
        Sensing::scrambled(half, shape, seed).unwrap(),
    ]
}

fn dense_equivalent(sensing: &Sensing) -> Sensing {
    Sensing::from_matrix(sensing.matrix().to_vec(), sensing.shape()).unwrap()
}

/// Two rectangles on a ramp.
fn scene(shape: Shape) -> Vec<f32> {
    let level = |at: usize| {
        let [down, across] = [(at / shape.width, shape.height), (at % shape.width, shape.width)]
            .map(|(at, side)| at as f32 / side as f32);
        0.2 + 0.1 * across
            + 0.5 * f32::from(across > 0.6)
            + 0.2 * f32::from(down > 0.3 && across < 0.3)
    };
    (0..shape.pixels()).map(level).collect()
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn every_operator_has_its_adjoint_and_its_matrix(seed: u64, height in 1..20_usize, width in 1..40_usize) {
        for sensing in kinds(Shape::new(height, width), seed) {
            let operator = sensing.operator();
            let (images, readings) = (random(3 * sensing.shape().pixels(), 1), random(3 * sensing.measurements(), 2));
            let applied = operator.apply(&images);
            let size = (dot(&applied, &applied) * dot(&readings, &readings)).sqrt();
            prop_assert!((dot(&applied, &readings) - dot(&images, &operator.adjoint(&readings))).abs() <= 1e-5 * size);
            assert_close(&applied, &dense_equivalent(&sensing).noiseless(&images).unwrap(), 1e-4);
        }
    }

    /// At the minimum, `Aᵀ (x − A y) = rho (y − c)`.
    #[test]
    fn every_regularised_solve_is_at_its_minimum(seed: u64, height in 1..12_usize, width in 1..24_usize) {
        for sensing in kinds(Shape::new(height, width), seed) {
            let (operator, pixels) = (sensing.operator(), sensing.shape().pixels());
            let (centres, readings, rhos) = (random(2 * pixels, 1), random(2 * sensing.measurements(), 2), [0.3, 20.0]);
            let mut images = centres.clone();
            operator.regularised_solve(&mut images, Target { readings: &readings, rhos: &rhos }, &mut ConjugateGradients::new(150));
            let residuals = Vec::from_iter(readings.iter().zip(operator.apply(&images)).map(|(x, own)| x - own));
            let moves = Vec::from_iter((0..2 * pixels).map(|at| rhos[at / pixels] * (images[at] - centres[at])));
            assert_close(&operator.adjoint(&residuals), &moves, 2e-3);
        }
    }

    #[test]
    fn fourier_readings_are_the_sums_that_define_them(seed: u64, height in 1..9_usize, width in 1..12_usize) {
        let (shape, pixels) = (Shape::new(height, width), height * width);
        let image = random(pixels, seed);
        let coefficient = |index: usize| {
            let angle = |at: usize| -TAU * ((index / width * (at / width)) as f64 / height as f64 + (index % width * (at % width)) as f64 / width as f64);
            [f64::cos, f64::sin].map(|part| ((0..pixels).map(|at| f64::from(image[at]) * part(angle(at))).sum::<f64>() / (pixels as f64).sqrt()) as f32)
        };
        let sensing = Sensing::fourier((0..pixels as u32).rev().collect(), shape).unwrap();
        assert_close(&sensing.noiseless(&image).unwrap(), &Vec::from_iter((0..pixels).rev().flat_map(coefficient)), 1e-5);
    }
}

#[test]
fn a_hadamard_pattern_changes_sign_as_its_index_says() {
    let sensing = Sensing::hadamard((0..32).collect(), Shape::new(4, 8)).unwrap();
    let changes = |line: Vec<f32>| line.windows(2).filter(|pair| pair[0] == -pair[1]).count();
    for (index, pattern) in sensing.matrix().chunks(32).enumerate() {
        assert!(pattern[0] == 1.0 && pattern.iter().all(|sign| sign.abs() == 1.0));
        let down = pattern.iter().step_by(8).copied().collect();
        assert_eq!([changes(down), changes(pattern[..8].to_vec())], [index / 8, index % 8]);
    }
}

#[test]
fn each_hadamard_order_starts_as_it_is_defined() {
    use HadamardOrder::*;
    let shape = Shape::new(4, 4);
    let first = |order: HadamardOrder, count| order.indices(count, shape, 0).unwrap();
    assert_eq!(first(Hyperbolic, 8), [0, 1, 4, 2, 8, 5, 3, 12]);
    assert_eq!(first(CakeCutting, 8), [0, 1, 4, 2, 8, 3, 5, 12]);
    assert_eq!(first(RussianDoll, 10), [0, 1, 4, 5, 2, 3, 6, 7, 8, 12]);
    assert_eq!(first(Zigzag, 10), [0, 1, 4, 8, 5, 2, 3, 6, 9, 12]);
    assert_eq!(first(Square, 9), [0, 1, 4, 5, 2, 6, 8, 9, 10]);
    let rows = |order| Sensing::hadamard(first(order, 16), shape).unwrap().matrix().to_vec();
    let changes = |row: &[f32]| row.windows(2).filter(|pair| pair[0] != pair[1]).count();
    assert!(rows(Sequency).chunks(16).map(changes).eq(0..16));
    let sylvester =
        |at: usize| if ((at / 16) & (at % 16)).count_ones().is_multiple_of(2) { 1.0 } else { -1.0 };
    assert!(rows(Natural).into_iter().eq((0..256).map(sylvester)));
}

#[test]
fn blocks_are_read_in_turn_and_padded_with_zeros() {
    let block =
        Sensing::from_matrix(vec![1.0, 1.0, 1.0, 1.0, 1.0, 0.0, 0.0, 0.0], Shape::new(2, 2));
    let sensing = block.unwrap().in_blocks(Shape::new(3, 3)).unwrap();
    let image = Vec::from_iter((1..=9).map(|level| level as f32));
    assert_eq!(sensing.noiseless(&image).unwrap(), [12.0, 1.0, 9.0, 3.0, 15.0, 7.0, 9.0, 9.0]);
}

/// Readings that users keep were made with these patterns, so they must never change.
#[test]
fn a_seed_gives_the_patterns_that_it_gave() {
    let shape = Shape::new(4, 4);
    let ramp = Vec::from_iter((0..16).map(|level| level as f32));
    let readings = Sensing::scrambled(4, shape, 7).unwrap().noiseless(&ramp).unwrap();
    let found = format!(
        "{readings:.3?} {:?} {:?}",
        HadamardOrder::Random.indices(5, shape, 7).unwrap(),
        variable_density(5, shape, 7).unwrap()
    );
    assert_eq!(found, "[30.000, 1.000, -0.653, -6.096] [0, 1, 5, 14, 3] [0, 1, 6, 14, 15]");
}

#[test]
fn solvers_give_what_they_give_with_the_dense_matrix() {
    for sensing in [SHAPE, Shape::new(1, 100)].into_iter().flat_map(|shape| kinds(shape, 0)) {
        let image = scene(sensing.shape());
        let measured = sensing.noiseless(&[vec![0.0; image.len()], image].concat()).unwrap();
        let matrix = sensing.matrix();
        let lambda = 0.01 * dot(matrix, matrix) / sensing.measurements() as f64;
        let objective = |images: &[f32]| {
            let residual = Vec::from_iter(
                sensing.noiseless(images).unwrap().iter().zip(&measured).map(|(a, b)| a - b),
            );
            dot(&residual, &residual)
        };
        for settings in [
            r#""name": "lasso", "basis": "pixel", "bounds": [0.1, 2]"#,
            r#""name": "lasso", "basis": "dct""#,
            r#""name": "lasso", "basis": "wavelet""#,
            r#""name": "lasso", "basis": "haar", "bounds": "non-negative""#,
            r#""name": "tv""#,
            r#""name": "tv", "bounds": [0.25, 0.7]"#,
        ] {
            let json = format!(
                r#"{{{settings}, "lambda": {lambda}, "tolerance": 1e-5, "max_iterations": 3000}}"#
            );
            let expected = solve(&json, &dense_equivalent(&sensing), &measured).images;
            let bare = method(&json).decoder_for::<Flex>(
                Arc::new(Bare(sensing.operator())),
                0.0,
                &Default::default(),
            );
            for found in
                [solve(&json, &sensing, &measured), bare.unwrap().recover(&measured).unwrap()]
            {
                // The minimum's residual is unique, even where its image is not.
                let ratio = objective(&found.images) / objective(&expected);
                assert!((ratio - 1.0).abs() < 0.02, "{sensing:?} {json}: {ratio}");
                if settings.contains("tv") && sensing.shape().height > 1 {
                    assert_close(&found.images, &expected, 0.02);
                }
            }
        }
    }
}

#[test]
fn art_and_omp_give_what_they_give_with_the_dense_matrix() {
    for sensing in kinds(SHAPE, 0) {
        let measured = sensing.noiseless(&scene(sensing.shape())).unwrap();
        // A block's rows are taken at once, so only the limit is the same.
        let sweeps = if sensing.of_block().is_some() { 3000 } else { 3 };
        for json in [
            format!(r#"{{"name": "art", "sweeps": {sweeps}, "order": "symmetric"}}"#),
            r#"{"name": "omp", "basis": "dct", "atoms": 9}"#.into(),
        ] {
            let expected = solve(&json, &dense_equivalent(&sensing), &measured).images;
            assert_close(&solve(&json, &sensing, &measured).images, &expected, 2e-3);
        }
    }
}

#[test]
fn the_defaults_recover_a_scene_at_any_gain() {
    for sensing in kinds(Shape::new(30, 32), 0) {
        let (image, pixels) = (scene(sensing.shape()), sensing.shape().pixels());
        let row_length =
            (dot(sensing.matrix(), sensing.matrix()) / sensing.measurements() as f64).sqrt() as f32;
        let noisy = sensing.clone().with_noise_std(0.02 * row_length).unwrap();
        let measured = noisy.measure(&image, &mut rng(0)).unwrap();
        for (json, least) in [(r#"{"name": "tv"}"#, 33.0), (r#"{"name": "lasso"}"#, 24.0)] {
            let psnrs = [1.0, -1e-4, 4000.0_f32].map(|gain| {
                let sensing =
                    sensing.clone().with_noise_std(gain.abs() * noisy.noise_std()).unwrap();
                let found =
                    solve(json, &sensing, &Vec::from_iter(measured.iter().map(|it| it * gain)));
                assert_eq!(found.stops, [Stop::Converged]);
                ncnn_cs::mean_psnr(
                    &image,
                    &Vec::from_iter(found.images.iter().map(|it| it / gain)),
                    pixels,
                )
            });
            assert!(
                psnrs.iter().all(|it| *it > least && (it - psnrs[0]).abs() < 0.05),
                "{sensing:?} {json}: {psnrs:?}"
            );
        }
    }
}

#[test]
fn few_readings_of_large_flat_regions_converge() {
    for shape in [Shape::new(1, 4000), Shape::new(180, 200)] {
        let image = Vec::from_iter(scene(shape).iter().map(|level| (4.0 * level).floor()));
        let sensing = Sensing::scrambled(shape.pixels() / 50, shape, 0).unwrap();
        let found = solve(r#"{"name": "tv"}"#, &sensing, &sensing.noiseless(&image).unwrap());
        let psnr = ncnn_cs::mean_psnr(&image, &found.images, shape.pixels());
        assert!(found.stops == [Stop::Converged] && psnr > 35.0, "{shape}: {psnr}");
    }
}

#[test]
fn each_signal_gets_the_basis_that_it_is_sparse_in() {
    let sensing = Sensing::scrambled(100, Shape::new(1, 300), 0).unwrap();
    let spikes = (0..300).map(|at| f32::from(at % 47 == 5));
    let wave = (0..300).map(|at| (std::f32::consts::PI * 41.0 * (at as f32 + 0.5) / 300.0).cos());
    let signals = Vec::from_iter(spikes.chain(wave));
    for json in [r#"{"name": "lasso"}"#, r#"{"name": "omp"}"#] {
        assert_close(
            &solve(json, &sensing, &sensing.noiseless(&signals).unwrap()).images,
            &signals,
            0.02,
        );
    }
}

#[test]
fn results_do_not_depend_on_the_number_of_threads() {
    let shape = Shape::new(150, 256);
    let frequencies = variable_density(4000, shape, 0).unwrap();
    for sensing in [Sensing::scrambled(4000, shape, 0), Sensing::fourier(frequencies, shape)]
        .map(Result::unwrap)
    {
        let measured = sensing.noiseless(&scene(shape)).unwrap();
        for json in [r#"{"name": "tv"}"#, r#"{"name": "lasso", "basis": "wavelet"}"#] {
            let [one, three] = [1, 3].map(|threads| {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
                pool.install(|| solve(json, &sensing, &measured))
            });
            assert!(one == three, "{json}");
        }
    }
}

/// One image of so many rows is solved without the factorisation, and forty with it.
#[test]
fn a_large_matrix_gives_one_image_what_it_gives_many() {
    let shape = Shape::new(64, 66);
    let sensing = Sensing::gaussian(1030, shape, &mut rng(0)).unwrap();
    let measured = sensing.noiseless(&scene(shape)).unwrap();
    let json = r#"{"name": "lasso", "basis": "haar", "lambda": 0.05}"#;
    let (one, many) =
        (solve(json, &sensing, &measured), solve(json, &sensing, &measured.repeat(40)));
    assert_ne!(one.iterations[0], many.iterations[0]);
    assert_close(&one.images, &many.images[..shape.pixels()], 0.01);
}

#[test]
fn colour_comes_back_from_its_luminance_and_chrominance() {
    let sensing = Sensing::scrambled(6, Shape::new(2, 3), 0).unwrap();
    let planes = random(2 * 3 * 6, 0);
    let plain = Colour::split(&sensing, &sensing.noiseless(&planes).unwrap()).unwrap();
    let luminance = sensing.operator().adjoint(&plain.luminance);
    assert_close(&luminance[..1], &[(planes[0] + planes[6] + planes[12]) / 3.0], 1e-6);
    for colour in [plain.clone(), plain.with_greys(&sensing, &luminance).unwrap()] {
        let chrominance = sensing.operator().adjoint(&colour.chrominance);
        let expected =
            Vec::from_iter((0..36).map(|at| planes[at / 18 * 18 + at % 3 * 6 + at % 18 / 3]));
        assert_close(
            &colour.join(luminance.clone().into(), &chrominance.into()).images,
            &expected,
            1e-5,
        );
    }
}

#[test]
fn what_cannot_be_done_is_refused_with_its_cause() {
    let large = Sensing::scrambled(5000, Shape::new(200, 200), 0).unwrap();
    let omp = method(r#"{"name": "omp"}"#).decoder::<Flex>(&large, &Default::default());
    let unsorted = SparseMatrix { offsets: vec![0, 2], indices: vec![1, 0], values: vec![1.0; 2] };
    for (refusal, cause) in [
        (omp.err(), "needs the rows"),
        (Sensing::hadamard(vec![0], SHAPE).err(), "powers of two"),
        (Sensing::fourier(vec![3, 3], SHAPE).err(), "read before"),
        (Sensing::fourier(vec![255], SHAPE).err(), "15x17 have 255"),
        (Sensing::scrambled(256, SHAPE, 0).err(), "from 1 to 255"),
        (Sensing::scrambled(1, Shape::new(1 << 15, 1 << 14), 0).err(), "268435456 pixels"),
        (Sensing::from_sparse(unsorted, SHAPE).err(), "columns rise"),
        (large.for_shape(SHAPE).err(), "200x200, not 15x17"),
    ] {
        assert!(refusal.unwrap().to_string().contains(cause), "{cause}");
    }
}
