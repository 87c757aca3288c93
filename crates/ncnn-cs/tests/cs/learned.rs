use burn_flex::Flex;
use ncnn_cs::{
    Decoder, Error, Fitted, ImageSlice, Model, Next, Screening, Sensing, Shape, Supervisor,
    Trained, Unsupervised, mean_psnr,
};
use proptest::prelude::*;
use rand::RngExt;

use super::{assert_close, method, rng, seeded};

const SHAPE: Shape = Shape::new(9, 12);
const LINEAR: &str = r#"{"name": "linear"}"#;
const UNROLLED: &str = r#"{"name": "unrolled", "steps": 80, "stages": 4, "channels": 6}"#;
const NCNN: &str =
    r#"{"name": "ncnn", "epochs": 16, "batch_size": 64, "widths": [8, 32], "learning_rate": 0.01}"#;

/// Bright rectangles on black.
fn rectangles(count: usize, seed: u64) -> Vec<f32> {
    let mut rng = rng(seed);
    let image = |_| {
        let ([top, left, height, width], level) = (
            [0..5, 0..7, 2..5, 2..6].map(|range| rng.random_range(range)),
            rng.random_range(0.5..1.0),
        );
        (0..108).map(move |at| {
            level
                * f32::from(
                    (top..top + height).contains(&(at / 12))
                        && (left..left + width).contains(&(at % 12)),
                )
        })
    };
    (0..count).flat_map(image).collect()
}

fn gaussian() -> Sensing {
    Sensing::gaussian(40, SHAPE, &mut rng(0)).unwrap().with_noise_std(0.01).unwrap()
}

fn train(
    json: &str,
    sensing: &Sensing,
    images: &[f32],
    supervisor: &mut dyn Supervisor,
) -> Result<Trained<Flex>, Error> {
    let images = ImageSlice::new(images, sensing.shape().pixels())?;
    match method(json).fit::<Flex>(
        sensing,
        &images,
        &mut rng(1),
        supervisor,
        &Default::default(),
    )? {
        Fitted::Learned(trained) => Ok(*trained),
        Fitted::Solver { .. } => unreachable!(),
    }
}

fn trained(json: &str, sensing: &Sensing, count: usize) -> Trained<Flex> {
    train(json, sensing, &rectangles(count, 2), &mut Unsupervised).unwrap()
}

fn held_out_psnr(model: &Model<Flex>) -> f64 {
    let truth = rectangles(200, 3);
    mean_psnr(
        &truth,
        &model.recover(&model.sensing().measure(&truth, &mut rng(4)).unwrap()).unwrap().images,
        108,
    )
}

/// Two independent pixels of variance 1/12, seen as their sum with noise of the same variance.
#[test]
fn the_linear_decoder_is_the_closed_form() {
    let sensing = Sensing::from_matrix(vec![1.0, 1.0], Shape::new(1, 2))
        .unwrap()
        .with_noise_std(12f32.sqrt().recip())
        .unwrap();
    let images: Vec<f32> = rng(0).random_iter().take(100_000).collect();
    let model = train(LINEAR, &sensing, &images, &mut Unsupervised).unwrap().model;
    assert_close(&model.recover(&[1.0, 1.6]).unwrap().images, &[0.5, 0.5, 0.7, 0.7], 0.01);
}

#[test]
fn the_matrixs_scale_and_repeated_or_zero_rows_do_not_matter() {
    let mut matrix: Vec<_> = gaussian().matrix().iter().map(|entry| 1e4 * entry).collect();
    matrix.extend_from_within(..108);
    matrix.extend([0.0; 108]);
    let awkward = Sensing::from_matrix(matrix, SHAPE).unwrap().with_noise_std(100.0).unwrap();
    for (json, slack) in [(LINEAR, 0.2), (UNROLLED, 1.0), (NCNN, 1.5)] {
        let [plain, awkward] = [&gaussian(), &awkward]
            .map(|sensing| held_out_psnr(&trained(json, sensing, 500).model));
        assert!(plain > 11.5 && awkward > plain - slack, "{json}: {plain} and {awkward}");
    }
}

#[test]
fn the_unrolled_decoder_beats_the_linear_one_and_never_loses_on_validation() {
    let [linear, unrolled] =
        [LINEAR, UNROLLED].map(|json| held_out_psnr(&trained(json, &gaussian(), 100).model));
    assert!(unrolled > linear + 3.0, "{linear} and {unrolled}");
    let ruined = trained(
        r#"{"name": "unrolled", "steps": 5, "stages": 2, "learning_rate": 1000}"#,
        &gaussian(),
        100,
    );
    assert_eq!(ruined.recovered, ruined.linear);
}

#[test]
fn a_diverging_network_is_an_error() {
    let error = train(
        r#"{"name": "ncnn", "widths": [8, 8], "learning_rate": 1e6}"#,
        &gaussian(),
        &rectangles(50, 0),
        &mut Unsupervised,
    );
    assert!(matches!(error, Err(Error::Diverged(_))));
}

#[test]
fn a_model_follows_the_constants_in_its_file() {
    let bytes = trained(UNROLLED, &gaussian(), 100).model.to_bytes();
    let measured = gaussian().measure(&rectangles(3, 5), &mut rng(0)).unwrap();
    let recover =
        |bytes: &[u8]| Model::<Flex>::from_bytes(bytes, &Default::default())?.recover(&measured);
    for (old, new) in [("[1,2,1,3]", "[1,1,1,3]"), (r#"early_stages\":2"#, r#"early_stages\":3"#)] {
        assert_ne!(recover(&edit(&bytes, old, new)).unwrap(), recover(&bytes).unwrap());
    }
    assert!(recover(&edit(&bytes, "[1,2,1,3]", "[1,0,1,3]")).is_err());
}

/// `new` must be as long as `old`.
fn edit(bytes: &[u8], old: &str, new: &str) -> Vec<u8> {
    let at = bytes.windows(old.len()).position(|window| window == old.as_bytes()).unwrap();
    [&bytes[..at], new.as_bytes(), &bytes[at + old.len()..]].concat()
}

#[test]
fn models_come_back_from_their_bytes_and_damage_is_an_error() {
    let load = |bytes: &[u8]| Model::<Flex>::from_bytes(bytes, &Default::default());
    let measured = gaussian().measure(&rectangles(3, 5), &mut rng(0)).unwrap();
    for json in [LINEAR, UNROLLED, NCNN] {
        let model = trained(json, &gaussian(), 100).model;
        let bytes = model.to_bytes();
        let loaded = load(&bytes).unwrap();
        assert_eq!(loaded.recover(&measured).unwrap(), model.recover(&measured).unwrap());
        assert_eq!(loaded.to_bytes(), bytes);
        for cut in [0, 7, 100, bytes.len() - 1] {
            assert!(load(&bytes[..cut]).is_err());
        }
        let edited = |old, new| load(&edit(&bytes, old, new)).err().unwrap().to_string();
        assert!(edited(r#"version\":4"#, r#"version\":9"#).contains("upgrade"));
        assert!(edited(r#"height\":9"#, r#"height\":8"#).contains("shape"));
        let (mut rng, header) = (rng(6), 8 + usize::from(u16::from_le_bytes([bytes[0], bytes[1]])));
        for _ in 0..300 {
            let mut damaged = bytes.clone();
            damaged[rng.random_range(0..header)] = rng.random_range(b'0'..=b'9');
            if let Ok(Ok(recovery)) = load(&damaged).map(|model| model.recover(&measured)) {
                assert!(recovery.images.iter().all(|pixel| pixel.is_finite()));
            }
        }
    }
}

/// Stops after every 37 steps.
#[derive(Default)]
struct Fitful(Option<Vec<u8>>);

impl Supervisor for Fitful {
    fn stepped(&mut self, done: usize, _: usize) -> Next {
        if done.is_multiple_of(37) { Next::SaveAndStop } else { Next::Continue }
    }

    fn save(&mut self, checkpoint: &[u8]) -> std::io::Result<()> {
        self.0 = Some(checkpoint.to_vec());
        Ok(())
    }

    fn checkpoint(&mut self) -> Option<Vec<u8>> {
        self.0.clone()
    }
}

#[test]
fn resuming_or_another_number_of_threads_gives_the_same_model() {
    // The second method starts with the first one's checkpoint, which it must pass over.
    let (mut supervisor, images) = (Fitful::default(), rectangles(400, 2));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    for json in [UNROLLED, NCNN] {
        let attempts = (0..4).map(|_| train(json, &gaussian(), &images, &mut supervisor));
        let (stops, resumed) = attempts.enumerate().find(|(_, attempt)| attempt.is_ok()).unwrap();
        assert!(stops >= 2);
        assert!(
            resumed.unwrap().model.to_bytes()
                == pool.install(|| trained(json, &gaussian(), 400).model.to_bytes()),
            "{json}"
        );
    }
}

#[test]
fn trainings_that_share_a_pool_finish_and_agree() {
    use rayon::prelude::*;

    let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
    for json in [UNROLLED, NCNN] {
        let train = |_| trained(json, &gaussian(), 200).model.to_bytes();
        let models: Vec<_> = pool.install(|| (0..8).into_par_iter().map(train).collect());
        assert!(models.iter().all(|model| *model == models[0]), "{json}");
    }
}

#[test]
fn readings_unlike_the_training_readings_are_told_apart() {
    let model = trained(LINEAR, &gaussian(), 1000).model;
    let measured = gaussian().measure(&rectangles(50, 7), &mut rng(8)).unwrap();
    let objection = |change: &dyn Fn(usize) -> f32, rows: usize| {
        let mut screening = Screening::default();
        model.screen(&Vec::from_iter((0..40 * rows).map(change)), &mut screening).unwrap();
        screening.objection()
    };
    for rows in [1, 5, 50] {
        assert_eq!(objection(&|at| measured[at], rows), None);
        assert!(objection(&|at| 10.0 * measured[at], rows).is_some());
        assert!(objection(&|at| measured[at] + 0.5, rows).is_some());
    }
    assert!(objection(&|at| measured[at / 40 * 40 + (at * 7 + 3) % 40], 50).is_some());
    assert!(objection(&|at| 0.1 * measured[at], 50).is_some());
    assert!(
        objection(&|at| measured[at] * if at / 40 == 8 { 30.0 } else { 1.0 }, 50)
            .unwrap()
            .contains("row 9")
    );
}

#[test]
fn an_automatic_lambda_rises_with_the_noise() {
    let images = rectangles(100, 0);
    let [quiet, loud] = [0.01, 0.2].map(|noise| {
        let (sensing, images) =
            (gaussian().with_noise_std(noise).unwrap(), ImageSlice::new(&images, 108).unwrap());
        match method(r#"{"name": "tv", "lambda": "auto"}"#).fit::<Flex>(
            &sensing,
            &images,
            &mut rng(0),
            &mut Unsupervised,
            &Default::default(),
        ) {
            Ok(Fitted::Solver { lambda: Some(lambda), .. }) => lambda,
            _ => panic!("it chose no lambda"),
        }
    });
    assert!(loud > 4.0 * quiet, "{quiet} and {loud}");
}

fn any_method() -> impl Strategy<Value = String> {
    let linear = any::<bool>().prop_map(|clip| format!(r#"{{"name": "linear", "clip": {clip}}}"#));
    let unrolled = (1..4, 1..6).prop_map(|(stages, channels)| {
        format!(r#"{{"name": "unrolled", "steps": 6, "stages": {stages}, "channels": {channels}}}"#)
    });
    let ncnn = (1..3, 1..3, 1..9).prop_map(|(kernel, channels, width)| {
        let sizes =
            format!(r#""kernels": [{kernel}], "channels": [{channels}], "widths": [{width}, 5]"#);
        format!(r#"{{"name": "ncnn", "epochs": 1, {sizes}}}"#)
    });
    prop_oneof![linear, unrolled, ncnn]
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn any_model_comes_back_from_its_bytes(
        json in any_method(),
        (height, width, pairs) in (1..9_usize, 1..9_usize, 1..12_usize),
        seed: u64,
    ) {
        let rng = &mut rng(seed);
        let sensing = Sensing::gaussian(2 * pairs, Shape::new(height, width), rng).unwrap();
        let sensing = sensing.with_noise_std(rng.random_range(0.0..0.1)).unwrap();
        let images: Vec<f32> = rng.random_iter().take(30 * height * width).collect();
        let model = train(&json, &sensing, &images, &mut Unsupervised).unwrap().model;
        let loaded = Model::<Flex>::from_bytes(&model.to_bytes(), &Default::default()).unwrap();
        prop_assert_eq!(loaded.to_bytes(), model.to_bytes());
        let measured = sensing.measure(&images, rng).unwrap();
        prop_assert_eq!(loaded.recover(&measured).unwrap(), model.recover(&measured).unwrap());
    }
}
