use burn::Tensor;
use burn_flex::Flex;
use ncnn_cs::{Operator, Sensing, Shape};
use ncnn_kernels::{to_tensor, to_vec};
use rand::RngExt;

use super::{assert_close, method, rng, solve};

const SHAPE: Shape = Shape::new(9, 11);

/// An operator with its rows and its factorisation hidden.
struct MatrixFree(Box<dyn Operator<Flex>>);

impl Operator<Flex> for MatrixFree {
    fn shape(&self) -> Shape {
        self.0.shape()
    }

    fn measurements(&self) -> usize {
        self.0.measurements()
    }

    fn device(&self) -> burn::tensor::Device<Flex> {
        self.0.device()
    }

    fn apply(&self, images: Tensor<Flex, 2>) -> Tensor<Flex, 2> {
        self.0.apply(images)
    }

    fn adjoint(&self, readings: Tensor<Flex, 2>) -> Tensor<Flex, 2> {
        self.0.adjoint(readings)
    }
}

/// One of each kind.
fn kinds() -> [Sensing; 1] {
    [Sensing::gaussian(50, SHAPE, &mut rng(0)).unwrap()]
}

fn matrix_free(sensing: &Sensing) -> Box<dyn Operator<Flex>> {
    Box::new(MatrixFree(sensing.operator(&Default::default())))
}

#[test]
fn every_operator_gives_its_readings_and_has_its_adjoint() {
    for sensing in kinds() {
        let operator = sensing.operator::<Flex>(&Default::default());
        let [images, readings] = [SHAPE.pixels(), operator.measurements()].map(|columns| {
            let values = rng(columns as u64).random_iter().take(3 * columns).collect();
            to_tensor::<Flex, 2>(values, [3, columns], &operator.device())
        });
        let applied = operator.apply(images.clone());
        assert_close(
            &to_vec(applied.clone()),
            &sensing.noiseless(&to_vec(images.clone())).unwrap(),
            1e-5,
        );
        let back = operator.adjoint(readings.clone());
        assert_close(
            &to_vec((applied * readings).sum_dim(1)),
            &to_vec((images * back).sum_dim(1)),
            1e-4,
        );
    }
}

#[test]
fn conjugate_gradients_give_what_the_factorisation_gives() {
    let square = (0..99).map(|at| f32::from(at % 11 > 6 && at / 11 > 4));
    let images = Vec::from_iter(square.chain([0.0; 99]));
    for sensing in kinds() {
        let measured = sensing.noiseless(&images).unwrap();
        for json in [
            r#"{"name": "lasso", "lambda": 0.05, "tolerance": 1e-5}"#,
            r#"{"name": "lasso", "lambda": 0.05, "tolerance": 1e-5, "basis": "dct"}"#,
            r#"{"name": "lasso", "lambda": 0.05, "tolerance": 1e-5, "basis": "haar", "bounds": [0, 1]}"#,
            r#"{"name": "tv", "lambda": 0.05, "tolerance": 1e-5}"#,
        ] {
            let decoder = method(json).decoder_for(matrix_free(&sensing), 0.0).unwrap();
            let found = decoder.recover(&measured).unwrap().images;
            assert_close(&found, &solve(json, &sensing, &measured).images, 2e-3);
        }
    }
}

#[test]
fn a_method_that_needs_rows_says_so() {
    for json in [r#"{"name": "art"}"#, r#"{"name": "omp"}"#] {
        let refusal = method(json).decoder_for(matrix_free(&kinds()[0]), 0.0).err().unwrap();
        assert!(refusal.to_string().contains("needs the rows"), "{refusal}");
    }
}
