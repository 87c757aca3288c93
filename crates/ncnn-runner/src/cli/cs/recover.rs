//! `ncnn cs recover`. It reads its input twice, a batch at a time: to check it, and to recover it.

use std::fs;
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use ncnn_cs::{Decoder, Model, Screening, Sensing, Stop};
use ncnn_datasets::{MatrixFormat, MatrixReader, Size, write_png};
use ncnn_kernels::Kernels;
use rand::SeedableRng;
use rayon::prelude::*;

use super::read_model;
use crate::backend::BackendChoice;
use crate::cli::{check_output, write_file};
use crate::keys::parse_set;
use crate::progress::print;
use crate::tasks::sensing::problem::{MatrixSource, image_size, shape_of};
use crate::{Progress, memory};

const PICTURE: &str = "recovered-";

#[derive(clap::Args)]
pub(crate) struct Recover {
    /// The (count, measurements) readings, as .npy or CSV
    #[arg(value_name = "X.npy")]
    readings: PathBuf,
    /// A model from `ncnn cs train` or from an experiment
    #[arg(long, required_unless_present = "matrix", conflicts_with_all = ["matrix", "shape", "method", "set", "noise_std"])]
    model: Option<PathBuf>,
    /// The (measurements, pixels) matrix, for a method that needs no training
    #[arg(long, value_name = "A.npy", requires_all = ["shape", "method"])]
    matrix: Option<String>,
    /// The size of the images
    #[arg(long, value_name = "HxW")]
    shape: Option<Size>,
    /// art, lasso, omp or tv
    #[arg(long)]
    method: Option<String>,
    /// A field of the method, such as lambda=0.04
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_set)]
    set: Vec<(String, toml::Value)>,
    /// The noise's standard deviation, at which omp stops
    #[arg(long, value_name = "S")]
    noise_std: Option<f32>,
    /// Go on with readings that are unlike the model's training readings
    #[arg(long)]
    force: bool,
    /// Where tensors are computed
    #[arg(long, value_enum, default_value_t)]
    pub(super) backend: BackendChoice,
    /// An .npy or .csv file, or a folder for PNG files
    #[arg(short, long, value_name = "OUT.npy|OUT_DIR")]
    output: PathBuf,
}

impl Recover {
    pub(super) fn run<B: Kernels>(&self, device: &B::Device) -> anyhow::Result<()> {
        let matrix = self.matrix.as_deref().unwrap_or_default();
        match MatrixFormat::of(&self.output) {
            Some(_) => check_output(
                &self.output,
                &[&self.readings, self.model.as_deref().unwrap_or(Path::new(matrix))],
            )?,
            None => check_folder(&self.output)?,
        }
        if let Some(path) = &self.model {
            let model = read_model(path, |bytes| Model::<B>::from_bytes(bytes, device))?;
            let mut screening = Screening::default();
            let count =
                self.each_batch(model.sensing(), |batch| Ok(model.screen(batch, &mut screening)?))?;
            match screening.objection() {
                Some(objection) if self.force => tracing::warn!("{objection}"),
                Some(objection) => bail!(
                    "{}: {objection}\n  help: check the readings against the model's matrix; `--force` goes on anyway",
                    self.readings.display()
                ),
                None => {}
            }
            return self.write(&model, model.sensing(), count);
        }
        let method = super::method(self.method.as_deref().unwrap_or_default(), &self.set)?;
        ensure!(
            !method.needs_images(),
            "this needs training images\n  help: use `ncnn cs train` for a learned method, or give `lambda` a number"
        );
        let (shape, matrix) = (
            shape_of(self.shape.context("`--shape` is missing")?),
            MatrixSource::open(matrix, Path::new(""))?,
        );
        let rows = matrix
            .rows()
            .context("`--matrix` must be the file of the matrix that made the readings")?;
        memory::require(method.memory(shape, rows, 0))?;
        let sensing = matrix
            .sensing(rows, shape, &mut rand_pcg::Pcg64::seed_from_u64(0))?
            .with_noise_std(self.noise_std.unwrap_or(0.0))?;
        let count = self.each_batch(&sensing, |_| Ok(()))?;
        self.write(&method.decoder::<B>(&sensing, device)?, &sensing, count)
    }

    /// Calls `visit` with each batch of readings, and counts the rows.
    fn each_batch(
        &self,
        sensing: &Sensing,
        mut visit: impl FnMut(&[f32]) -> anyhow::Result<()>,
    ) -> anyhow::Result<usize> {
        let (mut reader, shown, expected) =
            (MatrixReader::open(&self.readings)?, self.readings.display(), sensing.measurements());
        ensure!(
            reader.columns() == expected,
            "{shown}: each row has {} values, but the matrix makes {expected} measurements",
            reader.columns()
        );
        let (mut count, rows) =
            (0, ((1 << 21) / sensing.shape().pixels()).clamp(64, 4096).next_multiple_of(64));
        while let batch @ [_, ..] = &reader.next_rows(rows)?[..] {
            visit(batch)?;
            count += batch.len() / expected;
        }
        ensure!(count > 0, "{shown}: it has no readings");
        Ok(count)
    }

    fn write(&self, decoder: &dyn Decoder, sensing: &Sensing, count: usize) -> anyhow::Result<()> {
        let size = image_size(sensing);
        let progress = Progress::standalone("recovering", count as u64);
        let (mut done, mut unconverged) = (0, 0);
        let mut recover_into = |put: &mut dyn FnMut(usize, &[f32]) -> anyhow::Result<()>| {
            let found = self.each_batch(sensing, |batch| {
                let recovery =
                    decoder.recover(batch).with_context(|| self.readings.display().to_string())?;
                put(done, &recovery.images)?;
                unconverged +=
                    recovery.stops.iter().filter(|&&stop| stop == Stop::NotConverged).count();
                done += recovery.images.len() / size.pixels();
                progress.set(done as u64);
                Ok(())
            })?;
            ensure!(found == count, "{} changed while it was read", self.readings.display());
            Ok(())
        };
        match MatrixFormat::of(&self.output) {
            Some(format) => write_file(&self.output, |file| {
                format.start(file, count, &[size.height, size.width])?;
                recover_into(&mut |_, images| Ok(format.append(file, images, size.pixels())?))
            })?,
            None => write_folder(&self.output, |folder| {
                let digits = (count - 1).to_string().len().max(5);
                recover_into(&mut |first, images| {
                    Ok(images.par_chunks(size.pixels()).enumerate().try_for_each(
                        |(at, image)| {
                            let mut file = BufWriter::new(fs::File::create(
                                folder.join(format!("{PICTURE}{:0digits$}.png", first + at)),
                            )?);
                            write_png(&mut file, image, size)
                                .and_then(|()| std::io::Write::flush(&mut file))
                        },
                    )?)
                })
            })?,
        }
        if unconverged > 0 {
            tracing::warn!(
                "{unconverged} of {count} images have not converged; raise `max_iterations` or `sweeps` with `--set`"
            );
        }
        print(format_args!("Wrote {count} images of {size} to {}", self.output.display()));
        Ok(())
    }
}

/// A folder is replaced whole, so it may hold nothing but earlier recovered images.
fn check_folder(path: &Path) -> anyhow::Result<()> {
    let shown = path.display();
    if !path.exists() {
        let is_picture = path.extension().is_some_and(|it| {
            ["png", "jpg", "tif", "npz"].iter().any(|kind| it.eq_ignore_ascii_case(kind))
        });
        ensure!(
            !is_picture,
            "cannot write {shown}: give an .npy or .csv file, or a folder for PNG files"
        );
        return check_output(&path.components().collect::<PathBuf>(), &[]);
    }
    for entry in fs::read_dir(path).with_context(|| format!("cannot write pictures to {shown}"))? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let number = name.strip_prefix(PICTURE).and_then(|rest| rest.strip_suffix(".png"));
        ensure!(
            number.is_some_and(|it| it.parse::<u64>().is_ok()),
            "cannot write to {shown}: it holds other files, such as {name:?}\n  help: give a new or empty folder"
        );
    }
    Ok(())
}

/// Has `fill` write a new folder, which takes the place of the old one once it is whole.
fn write_folder(path: &Path, fill: impl FnOnce(&Path) -> anyhow::Result<()>) -> anyhow::Result<()> {
    let write = || {
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let stage = tempfile::tempdir_in(path.parent().unwrap_or(&path))?;
        let draft = stage.path().join("new");
        fs::create_dir(&draft)?;
        fill(&draft)?;
        if path.exists() {
            check_folder(&path)?;
            fs::rename(&path, stage.path().join("old"))?;
        }
        anyhow::Ok(fs::rename(draft, path)?)
    };
    write().with_context(|| format!("cannot write to {}", path.display()))
}
