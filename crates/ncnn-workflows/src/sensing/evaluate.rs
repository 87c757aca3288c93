//! A decoder's figures on test images.

use std::time::Instant;

use ncnn_cs::{Decoder, ImageSet, Levels, Quality, Selection, Sensing, Shape, Stop, Window};
use ncnn_datasets::MatrixFormat;
use ncnn_jobs::Control;
use ncnn_report::Samples;
use rand::Rng;

use crate::Error;

/// The most images, and pixels, that are kept to be shown.
const SAMPLES: usize = 10;
const SAMPLE_PIXELS: usize = 1 << 20;

/// How images are measured and scored.
#[derive(Clone, Copy)]
pub struct Scoring<'a> {
    /// It makes the readings, with its noise.
    pub sensing: &'a Sensing,
    /// Black and white.
    pub levels: Levels,
    /// SSIM's window.
    pub window: Window,
    /// Whether the matrix, the measurements and the true images are among the files.
    pub export: bool,
}

/// How a decoder did.
#[derive(Default)]
pub struct Evaluation {
    /// Of each image.
    pub qualities: Vec<Quality>,
    /// Why an iterative method stopped, for each image.
    pub stops: Vec<Stop>,
    /// The iterations that each of those took.
    pub iterations: Vec<usize>,
    /// The time in the decoder.
    pub seconds: f64,
    /// The first images, and what was recovered of them.
    pub samples: Option<Samples>,
    /// The name and the bytes of each file that is exported.
    pub files: Vec<(&'static str, Vec<u8>)>,
}

impl Scoring<'_> {
    /// Measures the `test` images with noise from `rng`, recovers them, and adds to what was `found`.
    pub fn evaluate(
        self,
        decoder: &dyn Decoder,
        test: &dyn ImageSet,
        found: &mut Evaluation,
        rng: &mut impl Rng,
        control: &Control,
    ) -> Result<(), Error> {
        let Self { sensing, levels, window, export } = self;
        let shape @ Shape { height, width } = sensing.shape();
        let progress = control.progress("recovering", test.count() as u64);
        let indices = Vec::from_iter(0..test.count());
        let shown = SAMPLES.min(SAMPLE_PIXELS.div_ceil(shape.pixels())) * shape.pixels();
        let mut all_measured = Vec::new();
        let mut all_true = Vec::new();
        for truth in (Selection { set: test, indices: &indices }).batches() {
            crate::error::require_going_on(control)?;
            let measured = sensing.measure(&truth, rng)?;
            let start = Instant::now();
            let recovery = decoder.recover(&measured)?;
            found.seconds += start.elapsed().as_secs_f64();
            let [true_levels, recovered] =
                [&truth, &recovery.images].map(|it| levels.over_peak(it));
            found.qualities.extend(Quality::of_each(&true_levels, &recovered, shape, window)?);
            let first = |images: &[f32]| levels.shown(&images[..images.len().min(shown)]);
            found.samples.get_or_insert_with(|| Samples {
                height,
                width,
                truth: first(&truth),
                recovered: first(&recovery.images),
            });
            found.stops.extend(recovery.stops);
            found.iterations.extend(recovery.iterations);
            progress.inc((truth.len() / shape.pixels()) as u64);
            if export {
                all_measured.extend(measured);
                all_true.extend(truth);
            }
        }

        if export && sensing.has_matrix() {
            found.files.push(("matrix.npy", npy(sensing.matrix(), &[shape.pixels()])?));
        }
        if export {
            found.files.extend([
                ("measurements.npy", npy(&all_measured, &[sensing.measurements()])?),
                ("images.npy", npy(&all_true, &[height, width])?),
            ]);
        }
        Ok(())
    }
}

fn npy(values: &[f32], row_shape: &[usize]) -> Result<Vec<u8>, Error> {
    let columns = row_shape.iter().product::<usize>();
    let mut bytes = Vec::new();
    MatrixFormat::Npy.start(&mut bytes, values.len() / columns, row_shape)?;
    MatrixFormat::Npy.append(&mut bytes, values, columns)?;
    Ok(bytes)
}

impl Evaluation {
    /// The figures of each of these `images`, as CSV.
    pub fn table(&self, images: &[usize]) -> String {
        let mut table = "image,rre,psnr,ssim,stop\n".to_owned();
        for (at, (Quality { rre, psnr, ssim }, image)) in
            self.qualities.iter().zip(images).enumerate()
        {
            let ssim = if ssim.is_nan() { String::new() } else { ssim.to_string() };
            let stop = self.stops.get(at).map_or_else(String::new, ToString::to_string);
            table += &format!("{image},{rre},{psnr},{ssim},{stop}\n");
        }
        table
    }

    /// Why an iterative method stopped: its worst reason, with a count unless all images share it.
    pub fn describe_stops(&self) -> Option<String> {
        let worst = self.stops.iter().max()?;
        Some(match self.stops.iter().filter(|stop| *stop == worst).count() {
            all if all == self.stops.len() => worst.to_string(),
            some => format!("{worst} on {some} of {} images", self.stops.len()),
        })
    }
}
