//! A decoder's figures on the test images.

use std::fmt::Write;
use std::time::Instant;

use ncnn_cs::{Decoder, ImageSet, Levels, Quality, Selection, Sensing, Shape, Window};
use ncnn_datasets::MatrixFormat;

use crate::{Context, Outcome, Samples, TaskError};

const SAMPLES: usize = 10;

pub(super) struct Scoring {
    pub(super) levels: Levels,
    pub(super) window: Window,
    /// Whether the matrix, the measurements and the true images are saved too.
    pub(super) export: bool,
}

/// Adds the figures to `outcome`, and writes each image's to `images.csv`.
pub(super) fn evaluate(
    decoder: &dyn Decoder,
    sensing: &Sensing,
    test: Selection,
    Scoring { levels, window, export }: Scoring,
    context: &Context<'_>,
    mut outcome: Outcome,
) -> Result<Outcome, TaskError> {
    let (shape @ Shape { height, width }, count) = (sensing.shape(), test.count());
    let (rng, progress) = (&mut context.rng("noise"), context.progress("recovering", count as u64));
    let (mut qualities, mut stops, mut iterations, mut seconds) =
        (Vec::new(), Vec::new(), Vec::new(), 0.0);
    let (mut all_measured, mut all_true) = (Vec::new(), Vec::new());
    for truth in test.batches() {
        let measured = sensing.measure(&truth, rng)?;
        let start = Instant::now();
        let recovery = decoder.recover(&measured)?;
        seconds += start.elapsed().as_secs_f64();
        let [true_levels, recovered] = [&truth, &recovery.images].map(|it| levels.over_peak(it));
        qualities.extend(Quality::of_each(&true_levels, &recovered, shape, window)?);
        let first =
            |images: &[f32]| levels.shown(&images[..images.len().min(SAMPLES * shape.pixels())]);
        outcome.samples.get_or_insert_with(|| Samples {
            height,
            width,
            truth: first(&truth),
            recovered: first(&recovery.images),
        });
        stops.extend(recovery.stops);
        iterations.extend(recovery.iterations);
        if export {
            all_measured.extend(measured);
            all_true.extend(truth);
        }
        progress.set(qualities.len() as u64);
    }

    let mut table = "image,rre,psnr,ssim,stop\n".to_owned();
    for (at, (Quality { rre, psnr, ssim }, image)) in qualities.iter().zip(test.indices).enumerate()
    {
        let ssim = if ssim.is_nan() { String::new() } else { ssim.to_string() };
        writeln!(
            table,
            "{image},{rre},{psnr},{ssim},{}",
            stops.get(at).map_or_else(String::new, ToString::to_string)
        )?;
    }
    context.save("images.csv", table.as_bytes())?;
    let arrays = [
        ("matrix.npy", sensing.matrix(), vec![shape.pixels()]),
        ("measurements.npy", &all_measured, vec![sensing.measurements()]),
        ("images.npy", &all_true, vec![height, width]),
    ];
    for (name, values, row_shape) in arrays.into_iter().filter(|_| export) {
        let (mut bytes, columns) = (Vec::new(), row_shape.iter().product::<usize>());
        MatrixFormat::Npy.start(&mut bytes, values.len() / columns, &row_shape)?;
        MatrixFormat::Npy.append(&mut bytes, values, columns)?;
        context.save(name, &bytes)?;
    }

    let Quality { rre, psnr, ssim } = Quality::mean(&qualities);
    outcome.metrics.splice(
        ..0,
        [("rre", rre), ("psnr", psnr), ("ssim", ssim)]
            .map(|(name, value)| (name.to_owned(), value)),
    );
    outcome.metrics.splice(
        4..4,
        [("recover_seconds", seconds), ("ms_per_image", 1e3 * seconds / count as f64)]
            .map(|(name, value)| (name.to_owned(), value)),
    );
    if let Some(stop) = super::problem::describe_stops(&stops) {
        let mean = iterations.iter().sum::<usize>() as f64 / count as f64;
        outcome = outcome.with_metric("iterations", mean).with_note("stop", stop);
    }
    if let Err(cause) = window.check(shape) {
        outcome.metrics.retain(|(name, _)| name != "ssim");
        return Ok(outcome.with_note("ssim_window", cause.to_string()));
    }
    Ok(outcome.with_note(
        "ssim_window",
        if window == Window::Uniform { "7x7 uniform" } else { "11x11 Gaussian" },
    ))
}
