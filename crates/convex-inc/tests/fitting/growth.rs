use burn::backend::Autodiff;
use burn_flex::Flex;
use convex_inc::{Activation, AutoConfig, ConvexConfig, Extras, Fit, Method, Rows, Search, Step};
use rand::RngExt;

use super::{rmse, rng, sample};

fn fit<B: ncnn_kernels::NeuronOps>(config: ConvexConfig) -> Fit {
    let ((x, y), (x_test, y_test)) = (sample(301, 0), sample(99, 1));
    let extras = Extras {
        groups: None,
        watched: Some((Rows::new(&x_test, 3).unwrap(), &y_test)),
        scaled: true,
    };
    Method::Convex(config)
        .fit::<B, f64>(Rows::new(&x, 3).unwrap(), &y, extras, &mut rng(2), &Default::default())
        .unwrap()
}

#[test]
fn algorithm_2_equals_the_papers_loop() {
    let (x, y) = sample(301, 0);
    for (activation, p) in [(Activation::Sigmoid, -0.5), (Activation::Gaussian, 0.8)] {
        let (mut rng, mut errors) = (rng(2), y.clone());
        for point in
            fit::<Flex>(ConvexConfig { activation, ..ConvexConfig::new(20).with_p(p) }).curve
        {
            let alpha = (point.neurons as f64 - 1.0) / (point.neurons as f64 + p);
            let trial = |_| {
                let draws = if activation == Activation::Sigmoid { 4 } else { 5 };
                let w: Vec<f64> =
                    (0..draws).map(|_| rng.random_range(-1.0..1.0_f32).into()).collect();
                let neuron = |x: &[f64]| match activation {
                    Activation::Sigmoid => {
                        1.0 / (1.0 + (-(0..3).map(|at| w[at] * x[at]).sum::<f64>() - w[3]).exp())
                    }
                    _ => (-(w[3] + 1.0) / 4.0
                        * (0..3).map(|at| (x[at] - w[at]).powi(2)).sum::<f64>())
                    .exp(),
                };
                Vec::from_iter(
                    x.chunks(3)
                        .zip(&y)
                        .zip(&errors)
                        .map(|((x, y), error)| alpha * error + (1.0 - alpha) * (y - neuron(x))),
                )
            };
            let size = |errors: &[f64]| rmse(errors, &[0.0; 301]);
            errors = (0..10).map(trial).min_by(|a, b| size(a).total_cmp(&size(b))).unwrap();
            assert!((size(&errors) - point.train_rmse).abs() < 1e-5, "{activation:?} at {point:?}");
        }
    }
}

#[test]
fn every_variant_ends_where_its_curve_says_on_tuned_and_default_operations() {
    let (x_test, y_test) = sample(99, 1);
    for activation in [Activation::Sigmoid, Activation::Gaussian, Activation::Silu] {
        for step in [Step::Schedule, Step::Convex, Step::Free, Step::Refit] {
            for (search, joint_steps) in [
                (Search::Random, 0),
                (Search::Backprop, 0),
                (Search::Refined, 0),
                (Search::Random, 10),
            ] {
                let config = ConvexConfig {
                    activation,
                    step,
                    search,
                    joint_steps,
                    search_steps: 10,
                    ..ConvexConfig::new(8)
                };
                let Fit { regressor, curve } = fit::<Flex>(config);
                let error =
                    rmse(&regressor.predict(Rows::new(&x_test, 3).unwrap()).unwrap(), &y_test);
                assert!((error - curve[7].held_out_rmse.unwrap()).abs() < 1e-4, "{config:?}");
                // A refit gives up the linear term that joint steps have trained.
                if step != Step::Schedule && (step, joint_steps) != (Step::Refit, 10) {
                    assert!(
                        curve
                            .windows(2)
                            .all(|pair| pair[1].train_rmse <= pair[0].train_rmse + 1e-4),
                        "{config:?}"
                    );
                }
                if search == Search::Random {
                    assert!(
                        (fit::<Autodiff<Flex>>(config).curve[7].train_rmse - curve[7].train_rmse)
                            .abs()
                            < 2e-3,
                        "{config:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn freer_steps_and_trained_neurons_fit_better() {
    for activation in [Activation::Sigmoid, Activation::Gaussian] {
        let error = |search, step| {
            fit::<Flex>(ConvexConfig { activation, search, step, ..ConvexConfig::new(40) }).curve
                [39]
            .train_rmse
        };
        let paper = error(Search::Random, Step::Schedule);
        assert!(error(Search::Backprop, Step::Schedule) < 0.95 * paper);
        assert!(error(Search::Random, Step::Refit) < 0.8 * paper);
        assert!(error(Search::Refined, Step::Refit) < 0.3 * paper);
    }
}

#[test]
fn growth_stops_at_epsilon() {
    let curve = fit::<Flex>(ConvexConfig {
        epsilon: 0.08,
        ..ConvexConfig::new(500).with_step(Step::Refit)
    })
    .curve;
    let [.., before, last] = curve[..] else { panic!("it stopped at once") };
    assert!(before.train_rmse > 0.08 && last.train_rmse <= 0.08);
}

#[test]
fn degenerate_tables_give_finite_predictions() {
    let methods = [Step::Schedule, Step::Convex, Step::Free, Step::Refit]
        .map(|step| Method::Convex(ConvexConfig::new(50).with_step(step)));
    let x = [1.0, 7.0, 1.0, 7.0, 2.0, 7.0, 3.0, 7.0 + 1e-15, 4.0, 7.0];
    for method in
        methods.into_iter().chain([Method::Linear {}, Method::Auto(AutoConfig::default())])
    {
        for (rows, y) in [(5, [1.0, 1.5, 2.0, 3.0, 4.0]), (5, [2.0; 5]), (1, [2.0; 5])] {
            let fit = method.fit::<Flex, f64>(
                Rows::new(&x[..2 * rows], 2).unwrap(),
                &y[..rows],
                Extras::default(),
                &mut rng(0),
                &Default::default(),
            );
            let found = fit
                .unwrap()
                .regressor
                .predict(Rows::new(&[2.0, 7.0, 2.0, 1e9, 1e300, 7.0], 2).unwrap())
                .unwrap();
            assert!(
                found[0] == found[1] && (1.0..4.0).contains(&found[0]) && found[2].abs() < 1e12,
                "{method:?}: {found:?}"
            );
            assert!(y != [2.0; 5] || found == [2.0; 3]);
        }
    }
    assert!(
        ConvexConfig::new(5)
            .with_p(-1.0)
            .fit(Rows::new(&x, 2).unwrap(), &[0.0; 5], &mut rng(0))
            .is_err()
    );
}

#[test]
fn the_linear_model_is_exact_on_a_plane() {
    let x = sample(50, 0).0;
    let y: Vec<_> = x.chunks(3).map(|x| 100.0 + 3.0 * x[0] - 2.0 * x[2]).collect();
    let fit = Method::Linear {}
        .fit::<Flex, f64>(
            Rows::new(&x, 3).unwrap(),
            &y,
            Extras::default(),
            &mut rng(0),
            &Default::default(),
        )
        .unwrap();
    assert!(
        (fit.regressor.predict(Rows::new(&[2.0, 5.0, -1.0], 3).unwrap()).unwrap()[0] - 108.0).abs()
            < 1e-4
    );
}

#[test]
fn auto_copes_with_skew_units_and_outliers_on_any_number_of_threads() {
    let disguise = |x: &[f64]| {
        Vec::from_iter(x.chunks(3).flat_map(|x| [(4.0 * x[0]).exp(), 1e9 + x[1], 1e-9 * x[2]]))
    };
    let ((x, mut y), (x_test, y_test)) = (sample(2000, 0), sample(500, 1));
    let mut x = disguise(&x);
    (x[1], y[7]) = (0.0, 1e9);
    let fit = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            AutoConfig::default().fit(Rows::new(&x, 3).unwrap(), &y, &mut rng(0)).unwrap()
        })
    };
    let error = rmse(&fit(1).predict(Rows::new(&disguise(&x_test), 3).unwrap()).unwrap(), &y_test);
    assert!(error < 0.03, "{error}");
    assert!(fit(1) == fit(3));
}
