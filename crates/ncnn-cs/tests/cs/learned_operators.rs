//! Learned methods on operators that are not dense matrices.

use burn_flex::Flex;
use ncnn_cs::{
    Decoder, Error, Fitted, ImageSet, ImageSlice, Model, Sensing, Shape, Trained, Unsupervised,
    mean_psnr,
};
use rand::RngExt;

use super::operators::kinds;
use super::{assert_close, method, rng};

const LINEAR: &str = r#"{"name": "linear"}"#;
const UNROLLED: &str =
    r#"{"name": "unrolled", "steps": 150, "stages": 4, "channels": 6, "batch_size": 8}"#;
const NCNN: &str = r#"{"name": "ncnn", "epochs": 1, "widths": [4, 8], "kernels": [1]}"#;

/// Rectangles on grey, as dense at any size.
fn scenes(count: usize, shape: Shape, seed: u64) -> Vec<f32> {
    let (mut rng, mut images) = (rng(seed), vec![0.3; count * shape.pixels()]);
    for image in images.chunks_mut(shape.pixels()) {
        for _ in 0..shape.pixels().div_ceil(100) {
            let [top, left] = [shape.height, shape.width].map(|side| rng.random_range(0..side));
            let level = rng.random_range(0.0..1.0);
            for row in image.chunks_mut(shape.width).skip(top).take(7) {
                row[left..shape.width.min(left + 7)].fill(level);
            }
        }
    }
    images
}

fn train(json: &str, sensing: &Sensing, images: &dyn ImageSet) -> Result<Trained<Flex>, Error> {
    match method(json).fit::<Flex>(
        sensing,
        images,
        &mut rng(1),
        &mut Unsupervised,
        &Default::default(),
    )? {
        Fitted::Learned(trained) => Ok(*trained),
        Fitted::Solver { .. } => unreachable!(),
    }
}

fn model(json: &str, sensing: &Sensing, count: usize) -> Model<Flex> {
    let images = scenes(count, sensing.shape(), 0);
    train(json, sensing, &ImageSlice::new(&images, sensing.shape().pixels()).unwrap())
        .unwrap()
        .model
}

fn psnr(decoder: &dyn Decoder, sensing: &Sensing, gain: f32) -> f64 {
    let truth = scenes(4, sensing.shape(), 9);
    let measured = Vec::from_iter(sensing.noiseless(&truth).unwrap().iter().map(|it| it * gain));
    let found =
        Vec::from_iter(decoder.recover(&measured).unwrap().images.iter().map(|it| it / gain));
    mean_psnr(&truth, &found, sensing.shape().pixels())
}

#[test]
fn a_model_of_any_operator_comes_back_from_its_file() {
    for sensing in kinds(Shape::new(12, 14), 0) {
        let measured = sensing.noiseless(&scenes(2, sensing.shape(), 9)).unwrap();
        let learners = [LINEAR, &UNROLLED.replace("150", "20"), NCNN];
        for json in &learners[..if sensing.of_block().is_some() { 2 } else { 3 }] {
            let model = model(json, &sensing, 60);
            let again = Model::<Flex>::from_bytes(&model.to_bytes(), &Default::default()).unwrap();
            assert_eq!(again.sensing().is_complex(), sensing.is_complex());
            assert_eq!(again.sensing().matrix(), sensing.matrix());
            assert_eq!(again.recover(&measured).unwrap(), model.recover(&measured).unwrap());
        }
    }
}

#[test]
fn a_model_of_blocks_takes_any_size_and_gain_and_leaves_no_seams() {
    let block = Sensing::gaussian(20, Shape::new(8, 8), &mut rng(0)).unwrap();
    let (small, shape) = (block.in_blocks(Shape::new(24, 24)).unwrap(), Shape::new(43, 70));
    let [linear, unrolled] = [LINEAR, UNROLLED]
        .map(|json| model(json, &small, 300).for_shape(shape, &Default::default()).unwrap());
    let sensing = block.in_blocks(shape).unwrap();
    let plain = psnr(&unrolled, &sensing, 1.0);
    assert!(plain > psnr(&linear, &sensing, 1.0) + 1.0, "{plain}");
    for gain in [0.001, -1.0, 4000.0] {
        assert!((psnr(&unrolled, &sensing, gain) - plain).abs() < 0.01, "{gain}");
    }

    let found =
        unrolled.recover(&sensing.noiseless(&scenes(20, shape, 9)).unwrap()).unwrap().images;
    let mean_step = |after: usize| {
        let steps = found.chunks(70).flat_map(|row| row[after..].windows(2).step_by(8).take(8));
        steps.map(|pair| (pair[1] - pair[0]).abs()).sum::<f32>()
    };
    assert!(mean_step(7) < 1.3 * mean_step(3), "{} and {}", mean_step(7), mean_step(3));
    let images = scenes(9, small.shape(), 0);
    let refusal = train(NCNN, &small, &ImageSlice::new(&images, 576).unwrap()).err().unwrap();
    assert!(refusal.to_string().contains("neither blocks"));
}

/// With a flat spectrum, the likeliest image is the one nearest to its own mean.
#[test]
fn without_a_matrix_the_linear_estimate_of_white_noise_is_the_closed_form() {
    let shape = Shape::new(128, 128);
    let sensing = Sensing::scrambled(4000, shape, 0).unwrap();
    assert!(!sensing.has_matrix());
    let images = Vec::from_iter(rng(0).random_iter::<f32>().take(200 * shape.pixels()));
    let model =
        train(LINEAR, &sensing, &ImageSlice::new(&images, shape.pixels()).unwrap()).unwrap().model;
    let measured = sensing.noiseless(&images[..shape.pixels()]).unwrap();
    assert_close(
        &model.recover(&measured).unwrap().images,
        &sensing.operator().adjoint(&measured),
        0.01,
    );
}

/// Each crop is flat, at the number of its source.
struct Crops(Vec<usize>);

impl ImageSet for Crops {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn pixels(&self) -> usize {
        2
    }

    fn write(&self, index: usize, out: &mut [f32]) {
        out.fill(self.0[index] as f32);
    }

    fn sources(&self) -> Option<&[usize]> {
        Some(&self.0)
    }
}

/// Readings of zero give the training images' mean, through so much noise.
#[test]
fn no_crop_of_a_validation_image_is_trained_on() {
    let sensing = Sensing::from_matrix(vec![1.0, 1.0], Shape::new(1, 2))
        .unwrap()
        .with_noise_std(1e6)
        .unwrap();
    let trained =
        train(LINEAR, &sensing, &Crops((0..100).map(|crop| crop % 10).collect())).unwrap();
    let held = trained.truth[0];
    assert_eq!(trained.truth, [held; 20]);
    assert_close(&trained.model.recover(&[0.0]).unwrap().images, &[(45.0 - held) / 9.0; 2], 1e-3);
}
