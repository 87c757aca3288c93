//! Simulating the readings of images.

use std::path::{Path, PathBuf};

use ncnn_columns::setting;
use ncnn_cs::{ImageSet, Origin, Selection, Sensing};
use ncnn_datasets::Images;
use ncnn_jobs::Control;
use ncnn_report::{Outputs, is_stream, spreadsheet_text};
use rand::SeedableRng;

use super::images::{ImageInput, Loaded, image_size};
use super::model_file::read_model;
use crate::Error;
use crate::error::{require, require_going_on};
use crate::names::array_format;

const LIST_HEADER: [&str; 2] = ["row", "image_file"];

/// Measures images with a model's matrix.
#[derive(Clone, Debug)]
pub struct Measure {
    /// What is measured.
    pub images: ImageInput,
    /// The model whose matrix measures.
    pub model: PathBuf,
    /// The noise's standard deviation. By default it is the model's.
    pub noise_std: Option<f32>,
    /// Fixes the noise.
    pub seed: u64,
    /// The (count, measurements) readings, as `.npy` or `.csv`.
    pub output: PathBuf,
}

/// What [`Measure`] has written.
#[derive(Clone, Debug, Default)]
pub struct MeasureReport {
    /// One for each image.
    pub rows: usize,
    /// The readings in each row.
    pub measurements: usize,
    /// The standard deviation of their noise.
    pub noise_std: f32,
    /// The whole number that was measured as the level 1, if the images hold whole numbers.
    pub white: Option<f32>,
    /// Each row's image file, if they come from several.
    pub files: Vec<String>,
    /// The file beside the readings that lists those, counting from 0 as NumPy does.
    pub list: Option<PathBuf>,
    /// What the user should know.
    pub warnings: Vec<String>,
}

impl Measure {
    /// Writes the readings.
    pub fn run(&self, control: &Control) -> Result<MeasureReport, Error> {
        let format = array_format(&self.output)?;
        let mut outputs = Outputs::new([&self.images.path, &self.model]);
        outputs.check(&self.output)?;
        let (sensing, origin) =
            read_model(&self.model, |it| Ok((Sensing::of_model(it)?, Origin::of_model(it)?)))?;
        let noise_std = self.noise_std.unwrap_or(sensing.noise_std());
        let sensing = sensing.with_noise_std(noise_std)?;
        let doubt = self.check_size(&sensing)?;
        let images = Loaded(on_scale(self.images.load()?.0, origin));

        let rows = images.count();
        let measurements = sensing.measurements();
        let indices = Vec::from_iter(0..rows);
        let rng = &mut rand_pcg::Pcg64::seed_from_u64(self.seed);
        let progress = control.progress("measuring", rows as u64);
        outputs.write(&self.output, |file| {
            format.start(file, rows, &[measurements])?;
            for batch in (Selection { set: &images, indices: &indices }).batches() {
                require_going_on(control)?;
                format.append(file, &sensing.measure(&batch, rng)?, measurements)?;
                progress.inc((batch.len() / images.pixels()) as u64);
            }
            Ok::<_, Error>(())
        })?;
        let mut report = MeasureReport {
            rows,
            measurements,
            noise_std,
            white: images.whole_numbers().map(|whole| whole.white),
            files: images.0.names().to_vec(),
            list: None,
            warnings: Vec::from_iter(doubt),
        };
        if !is_stream(&self.output) {
            self.list(&mut report, &mut outputs)?;
        }
        outputs.commit()?;
        Ok(report)
    }

    /// Refuses images of another size than the model's. It gives any doubt about how they were read,
    /// which cropping or scaling them to that size would hide.
    fn check_size(&self, sensing: &Sensing) -> Result<Option<String>, Error> {
        let first = self.images.first()?.0;
        let size = image_size(sensing);
        let doubt = first.doubt().map(|doubt| doubt.to_string());
        require!(
            first.size() == size,
            "{}: the images are {}, but the model is for {size}\n  help: give the {} or {} that it was trained with{}",
            self.images.path.display(),
            first.size(),
            setting!("crop"),
            setting!("resize"),
            doubt.map_or_else(String::new, |doubt| format!("\n{doubt}"))
        );
        Ok(doubt.filter(|_| self.images.options.resize.or(self.images.options.crop).is_some()))
    }

    /// Drafts the list of which row is which file, or removes one that no longer holds.
    fn list(&self, report: &mut MeasureReport, outputs: &mut Outputs) -> Result<(), Error> {
        let path = self.output.with_added_extension("rows.csv");
        let is_own = |path: &Path| {
            csv::Reader::from_path(path)
                .is_ok_and(|mut list| list.headers().is_ok_and(|it| *it == LIST_HEADER[..]))
        };
        match outputs.check_unnamed(&path, is_own) {
            Ok(()) if report.files.is_empty() => outputs.remove(&path),
            Ok(()) => {
                outputs.write(&path, |file| {
                    let mut list = csv::Writer::from_writer(file);
                    list.write_record(LIST_HEADER).map_err(Error::foreign)?;
                    for (row, name) in report.files.iter().enumerate() {
                        list.write_record([&row.to_string(), &*spreadsheet_text(name)])
                            .map_err(Error::foreign)?;
                    }
                    Ok::<_, Error>(list.flush()?)
                })?;
                report.list = Some(path);
            }
            Err(_) if report.files.is_empty() => {}
            Err(error) => report.warnings.push(format!("the rows are not listed: {error}")),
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
