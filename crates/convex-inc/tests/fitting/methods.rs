use burn_flex::Flex;
use convex_inc::{AutoConfig, ConvexConfig, Extras, Method, Rows};
use rand::RngExt;

use super::{rmse, rng};

#[test]
fn a_methods_name_is_the_one_in_its_file() {
    let auto = Method::Auto(AutoConfig::default());
    let convex = Method::Convex(ConvexConfig::default());
    for method in [auto, convex, Method::Linear {}] {
        assert_eq!(serde_json::to_value(&method).unwrap()["name"], method.name());
    }
    assert_eq!(serde_json::to_string(&Method::Linear {}).unwrap(), r#"{"name":"linear"}"#);
}

#[test]
fn least_squares_does_not_depend_on_the_number_of_threads() {
    // Enough columns for faer to share a factorisation among threads. There are fewer rows, so the
    // equations are badly conditioned, and any change in rounding reaches the `f32` weights.
    const COLUMNS: usize = 900;
    const ROWS: usize = 300;
    let mut random = rng(0);
    let x: Vec<f64> = (0..ROWS * COLUMNS).map(|_| random.random_range(-1.0..1.0)).collect();
    let y: Vec<f64> = (0..ROWS).map(|_| random.random_range(0.0..1.0)).collect();
    let rows = Rows::new(&x, COLUMNS).unwrap();
    let fit = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let device = Default::default();
        pool.install(|| {
            Method::Linear {}.fit::<Flex, f64>(rows, &y, Extras::default(), &mut rng(0), &device)
        })
        .unwrap()
    };
    let alone = fit(1);
    assert!(rmse(&alone.regressor.predict(rows).unwrap(), &y) < 1e-4);
    for threads in [2, 3, 8] {
        assert!(fit(threads) == alone, "{threads} threads");
    }
}
