//! `ncnn cs measure`.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use ncnn_cs::{ImageSet, Selection, Sensing};
use ncnn_datasets::MatrixFormat;
use rand::SeedableRng;

use super::{ImageArgs, read_model};
use crate::cli::{check_output, write_file};
use crate::progress::print;
use crate::tasks::sensing::problem::image_size;

#[derive(clap::Args)]
pub(crate) struct Measure {
    #[command(flatten)]
    images: ImageArgs,
    /// The model whose matrix measures
    #[arg(long)]
    model: PathBuf,
    /// The noise's standard deviation [default: the model's]
    #[arg(long, value_name = "S")]
    noise_std: Option<f32>,
    /// Fixes the noise
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The (count, measurements) readings, as .npy or .csv
    #[arg(short, long, value_name = "X.npy")]
    output: PathBuf,
}

impl Measure {
    pub(super) fn run(&self) -> anyhow::Result<()> {
        let shown = self.output.display();
        let format = MatrixFormat::of(&self.output)
            .with_context(|| format!("cannot write {shown}: the name must end in .npy or .csv"))?;
        check_output(&self.output, &[&self.images.images, &self.model])?;
        let sensing = read_model(&self.model, Sensing::of_model)?;
        let sensing =
            sensing.clone().with_noise_std(self.noise_std.unwrap_or(sensing.noise_std()))?;
        let (images, size) = (self.images.load()?, image_size(&sensing));
        ensure!(
            images.0.size() == size,
            "{}: the images are {}, but the model is for {size}\n  help: give the `--crop` or `--resize` that it was trained with",
            self.images.images.display(),
            images.0.size()
        );
        let (indices, mut rng) =
            (Vec::from_iter(0..images.count()), rand_pcg::Pcg64::seed_from_u64(self.seed));
        write_file(&self.output, |file| {
            format.start(file, images.count(), &[sensing.measurements()])?;
            for batch in (Selection { set: &images, indices: &indices }).batches() {
                format.append(file, &sensing.measure(&batch, &mut rng)?, sensing.measurements())?;
            }
            Ok(())
        })?;
        print(format_args!(
            "Wrote {} rows of {} measurements, with noise of {}, to {shown}",
            images.count(),
            sensing.measurements(),
            sensing.noise_std()
        ));
        Ok(())
    }
}
