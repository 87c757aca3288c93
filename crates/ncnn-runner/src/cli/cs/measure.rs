//! `ncnn cs measure`.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use ncnn_cs::{ImageSet, Origin, Selection, Sensing};
use ncnn_datasets::Images;
use ncnn_report::{is_stream, spreadsheet_text};
use rand::SeedableRng;

use super::{ImageArgs, read_model};
use crate::cli::table;
use crate::output::{Outputs, array_format};
use crate::progress::print;
use crate::tasks::sensing::problem::{Loaded, image_size};

/// How many rows' files are printed. The list beside the readings has all.
const PRINTED_ROWS: usize = 20;
const LIST_HEADER: [&str; 2] = ["row", "image_file"];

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
    /// The (count, measurements) readings, as .npy or .csv. X.npy.rows.csv says which row is which file
    #[arg(short, long, value_name = "X.npy")]
    output: PathBuf,
}

impl Measure {
    pub(super) fn run(&self) -> anyhow::Result<()> {
        let shown = self.output.display();
        let (format, mut outputs) =
            (array_format(&self.output)?, Outputs::new([&self.images.images, &self.model]));
        outputs.check(&self.output)?;
        let (sensing, origin) =
            read_model(&self.model, |it| Ok((Sensing::of_model(it)?, Origin::of_model(it)?)))?;
        let sensing =
            sensing.clone().with_noise_std(self.noise_std.unwrap_or(sensing.noise_std()))?;
        let (first, size) = (self.images.first()?.0, image_size(&sensing));
        ensure!(
            first.size() == size,
            "{}: the images are {}, but the model is for {size}\n  help: give the `--crop` or `--resize` that it was trained with{}",
            self.images.images.display(),
            first.size(),
            first.doubt().map_or_else(String::new, |doubt| format!("\n{doubt}"))
        );
        if let Some(doubt) =
            first.doubt().filter(|_| self.images.resize.or(self.images.crop).is_some())
        {
            tracing::warn!("{doubt}");
        }
        let images = Loaded(on_scale(self.images.load()?.0, origin));
        let (indices, mut rng) =
            (Vec::from_iter(0..images.count()), rand_pcg::Pcg64::seed_from_u64(self.seed));
        outputs.write(&self.output, |file| {
            format.start(file, images.count(), &[sensing.measurements()])?;
            for batch in (Selection { set: &images, indices: &indices }).batches() {
                format.append(file, &sensing.measure(&batch, &mut rng)?, sensing.measurements())?;
            }
            Ok(())
        })?;
        self.list(images.0.names(), &mut outputs)?;
        outputs.commit()?;
        if let Some(white) =
            images.whole_numbers().map(|whole| whole.white).filter(|&white| white != 255.0)
        {
            print(format_args!("The whole number {white} is measured as the level 1."));
        }
        print(format_args!(
            "Wrote {} rows of {} measurements, with noise of {}, to {shown}",
            images.count(),
            sensing.measurements(),
            sensing.noise_std()
        ));
        Ok(())
    }

    /// Says which row is which file, counting from 0 as NumPy and the recovered pictures do.
    fn list(&self, names: &[String], outputs: &mut Outputs) -> anyhow::Result<()> {
        let rows = || {
            names
                .iter()
                .enumerate()
                .map(|(row, name)| vec![row.to_string(), spreadsheet_text(name).into()])
        };
        if !names.is_empty() {
            print(table(&LIST_HEADER, rows().take(PRINTED_ROWS).collect()));
        }
        let path = self.output.with_added_extension("rows.csv");
        let is_own = |path: &Path| {
            csv::Reader::from_path(path)
                .is_ok_and(|mut list| list.headers().is_ok_and(|it| *it == LIST_HEADER[..]))
        };
        match outputs.check_unnamed(&path, is_own) {
            _ if is_stream(&self.output) => {}
            Ok(()) if names.is_empty() => outputs.remove(&path),
            Ok(()) => {
                outputs.write(&path, |file| {
                    let mut list = csv::Writer::from_writer(file);
                    list.write_record(LIST_HEADER)?;
                    rows().try_for_each(|row| list.write_record(row))?;
                    Ok(list.flush()?)
                })?;
                print(format_args!("{} lists all {} rows.", path.display(), names.len()));
            }
            Err(error) if !names.is_empty() => tracing::warn!("the rows are not listed: {error:#}"),
            Err(_) => {}
        }
        Ok(())
    }
}

/// Puts whole numbers on the scale of the model's training images, if they could be from the same
/// source. A model of format version 1 was trained on the scale of their type.
fn on_scale(images: Images, origin: Option<Origin>) -> Images {
    let Some(depth) = images.depth() else { return images };
    let white =
        origin.map_or(Some(depth.white_of_type()), |it| it.whole_numbers.map(|whole| whole.white));
    match white.filter(|&white| depth.suits(white)) {
        Some(white) => images.with_white(white),
        None => images,
    }
}
