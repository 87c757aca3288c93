use ncnn_cs::{Sensing, Shape, Stop};
use proptest::prelude::*;
use rand::RngExt;

use super::{assert_close, method, rng, seeded, solve};

const SOLVERS: [&str; 7] = [
    r#"{"name": "art", "sweeps": 300}"#,
    r#"{"name": "art", "sweeps": 3000, "bounds": "non-negative", "tolerance": 1e-6}"#,
    r#"{"name": "lasso"}"#,
    r#"{"name": "lasso", "basis": "dct", "bounds": [0, 1]}"#,
    r#"{"name": "lasso", "basis": "haar", "bounds": "non-negative"}"#,
    r#"{"name": "tv"}"#,
    r#"{"name": "omp"}"#,
];

fn row_of(matrix: &[f32], pixels: usize) -> Sensing {
    Sensing::from_matrix(matrix.to_vec(), Shape::new(1, pixels)).unwrap()
}

fn identity(size: usize) -> Vec<f32> {
    (0..size * size).map(|at| f32::from(at % (size + 1) == 0)).collect()
}

#[test]
fn lasso_on_the_identity_is_soft_thresholding_at_any_scale() {
    for scale in [1.0, 1e6, 1e-6] {
        let json = format!(r#"{{"name": "lasso", "lambda": {scale}}}"#);
        let found = solve(&json, &row_of(&identity(3), 3), &[3.0, -0.5, 1.0].map(|x| x * scale));
        assert_close(&found.images, &[2.0 * scale, 0.0, 0.0], 1e-5 * scale);
        assert_eq!(found.stops, [Stop::Converged]);
    }
    let boxed = solve(
        r#"{"name": "lasso", "lambda": 1, "bounds": [0, 1.5]}"#,
        &row_of(&identity(3), 3),
        &[3.0, -4.0, 1.5],
    );
    assert_close(&boxed.images, &[1.5, 0.0, 0.5], 1e-5);
}

#[test]
fn a_zero_column_stays_zero() {
    let found = solve(
        r#"{"name": "lasso", "lambda": 1}"#,
        &row_of(&[1.0, 0.0, 0.0, 0.0, 0.0, 1.0], 3),
        &[3.0, -2.0],
    );
    assert_close(&found.images, &[2.0, 0.0, -1.0], 1e-5);
    assert_eq!(found.images[1], 0.0);
}

#[test]
fn total_variation_shrinks_a_step_by_lambda_over_its_length() {
    let found = solve(
        r#"{"name": "tv", "lambda": 0.3}"#,
        &row_of(&identity(5), 5),
        &[0.0, 0.0, 1.0, 1.0, 1.0],
    );
    assert_close(&found.images, &[0.15, 0.15, 0.9, 0.9, 0.9], 1e-4);
}

#[test]
fn too_few_iterations_are_marked() {
    let sensing = Sensing::gaussian(40, Shape::new(10, 10), &mut rng(0)).unwrap();
    let found = solve(
        r#"{"name": "lasso", "lambda": 1e-8, "max_iterations": 5}"#,
        &sensing,
        &sensing.matrix()[..40],
    );
    assert_eq!((found.stops, found.iterations), (vec![Stop::NotConverged], vec![5]));
}

#[test]
fn art_passes_over_a_zero_row() {
    let found =
        solve(r#"{"name": "art"}"#, &row_of(&[1.0, 0.0, 0.0, 0.0, 0.0, 1.0], 2), &[1.0, 5.0, 2.0]);
    assert_close(&found.images, &[1.0, 2.0], 1e-6);
}

#[test]
fn zero_readings_give_a_zero_image_and_a_stop() {
    let sensing = Sensing::gaussian(20, Shape::new(6, 7), &mut rng(0)).unwrap();
    for json in SOLVERS {
        let found = solve(json, &sensing, &[0.0; 20]);
        assert_close(&found.images, &[0.0; 42], 0.0);
        assert_ne!(found.stops, [Stop::NotConverged], "{json}");
    }
}

#[test]
fn sparse_images_come_back_through_awkward_matrices() {
    let (rng, shape) = (&mut rng(1), Shape::new(9, 11));
    let mut matrix: Vec<f32> =
        (0..50 * 99).map(|_| 1000.0 * f32::from(rng.random::<bool>())).collect();
    matrix.extend_from_within(..198);
    matrix.extend([0.0; 99]);
    let sensing = Sensing::from_matrix(matrix, shape).unwrap();
    let mut image = [0.0; 99];
    (image[5], image[40], image[77]) = (1.0, 0.6, 0.3);
    let measured = sensing.measure(&image, rng).unwrap();
    for json in [SOLVERS[1], SOLVERS[2], SOLVERS[6]] {
        assert_close(&solve(json, &sensing, &measured).images, &image, 0.02);
    }
}

#[test]
fn bad_settings_and_readings_are_errors() {
    for json in [
        r#"{"name": "art", "relaxation": 2}"#,
        r#"{"name": "lasso", "lambda": 0}"#,
        r#"{"name": "tv", "bounds": [1, 0]}"#,
    ] {
        assert!(method(json).check(None).is_err(), "{json}");
    }
    let decoder = method(SOLVERS[0])
        .decoder::<burn_flex::Flex>(&row_of(&identity(2), 2), &Default::default())
        .unwrap();
    assert_eq!(
        decoder.recover(&[0.0, 1.0, f32::NAN, 0.0]).unwrap_err().to_string(),
        "row 2, column 1 of the measurements is not a finite number"
    );
    assert!(decoder.recover(&[0.0; 3]).is_err());
    assert!(Sensing::from_matrix(vec![0.0; 4], Shape::new(1, 2)).is_err());
}

fn residual(sensing: &Sensing, image: &[f32], measured: &[f32]) -> Vec<f32> {
    let fitted = sensing.measure(image, &mut rng(0)).unwrap();
    measured.iter().zip(fitted).map(|(measured, fitted)| measured - fitted).collect()
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn art_equals_kaczmarz_row_by_row(seed: u64, rows in 1..30_usize, pixels in 2..40_usize, relaxation in 0.2..1.8_f32, symmetric: bool, bounded: bool) {
        let sensing = Sensing::gaussian(rows, Shape::new(1, pixels), &mut rng(seed)).unwrap();
        let measured = sensing.measure(&vec![0.5; pixels], &mut rng(0)).unwrap();
        let mut expected = vec![0.0_f32; pixels];
        for _ in 0..3 {
            for at in (0..rows).chain((0..rows).rev().filter(|_| symmetric)) {
                let row = &sensing.matrix()[at * pixels..][..pixels];
                let dot = |other: &[f32]| row.iter().zip(other).map(|(a, b)| a * b).sum::<f32>();
                let step = relaxation * (measured[at] - dot(&expected)) / dot(row);
                expected.iter_mut().zip(row).for_each(|(pixel, entry)| *pixel += step * entry);
            }
            expected.iter_mut().filter(|_| bounded).for_each(|pixel| *pixel = pixel.clamp(0.0, 0.6));
        }
        let (order, bounds) = (if symmetric { "symmetric" } else { "cyclic" }, if bounded { "[0, 0.6]" } else { "null" });
        let json = format!(r#"{{"name": "art", "sweeps": 3, "relaxation": {relaxation}, "order": "{order}", "bounds": {bounds}}}"#);
        assert_close(&solve(&json, &sensing, &measured).images, &expected, 1e-3);
    }

    /// The residual's correlation is `lambda` with each active column's sign, and no more with any other.
    #[test]
    fn lasso_meets_its_optimality_conditions(seed: u64, rows in 2..30_usize, pixels in 2..40_usize, lambda in 0.02..0.5_f32) {
        let sensing = Sensing::gaussian(rows, Shape::new(1, pixels), &mut rng(seed)).unwrap();
        let measured: Vec<f32> = rng(!seed).random_iter().take(rows).collect();
        let found = solve(&format!(r#"{{"name": "lasso", "lambda": {lambda}, "tolerance": 1e-5}}"#), &sensing, &measured).images;
        let residual = residual(&sensing, &found, &measured);
        for (column, &pixel) in found.iter().enumerate() {
            let along: f32 = residual.iter().zip(sensing.matrix()[column..].iter().step_by(pixels)).map(|(r, a)| r * a).sum();
            let miss = if pixel == 0.0 { along.abs() - lambda } else { (along - lambda * pixel.signum()).abs() };
            prop_assert!(miss < 0.01 * lambda, "{miss}");
        }
    }

    #[test]
    fn the_gap_bounds_the_distance_from_the_minimum(seed: u64, bounded: bool) {
        let sensing = Sensing::gaussian(300, Shape::new(20, 25), &mut rng(seed)).unwrap();
        let image: Vec<f32> = (0..500).map(|at| f32::from(at % 25 > 9 && at / 25 > 6) * 0.8 + 0.1 * (at as f32).sin().abs()).collect();
        let measured = sensing.measure(&image, &mut rng(0)).unwrap();
        let objective = |tolerance: f32| {
            let bounds = if bounded { "[0, 0.7]" } else { "null" };
            let found = solve(&format!(r#"{{"name": "tv", "lambda": 0.02, "tolerance": {tolerance}, "bounds": {bounds}}}"#), &sensing, &measured).images;
            let step = |at: usize, next: Option<usize>| next.map_or(0.0, |next| found[next] - found[at]);
            let variation: f32 = (0..500).map(|at| step(at, (at % 25 < 24).then_some(at + 1)).hypot(step(at, (at < 475).then_some(at + 25)))).sum();
            0.5 * residual(&sensing, &found, &measured).iter().map(|r| r * r).sum::<f32>() + 0.02 * variation
        };
        let (loose, tight) = (objective(0.02), objective(1e-4));
        prop_assert!(tight <= loose * 1.0001 && loose <= tight * 1.021, "{loose} and {tight}");
    }
}
