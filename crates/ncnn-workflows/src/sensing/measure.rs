//! Simulating the readings of images.

use std::path::{Path, PathBuf};

use ncnn_columns::setting;
use ncnn_cs::{ImageSet, Selection, Shape};
use ncnn_datasets::{ArrayFormat, ArrayLayout, Size};
use ncnn_jobs::Control;
use ncnn_report::{Outputs, is_stream, spreadsheet_text};
use rand::SeedableRng;

use super::arrays::{format_of, write_array};
use super::images::{ImageInput, Loaded, Reading, shape_of};
use super::pattern_source::{Opened, PatternSource};
use crate::Error;
use crate::error::{refuse, require, require_going_on};

const LIST_HEADER: [&str; 2] = ["row", "image_file"];

/// Simulates an instrument.
#[derive(Clone, Debug)]
pub struct Measure {
    /// What is measured.
    pub images: ImageInput,
    /// The patterns that measure.
    pub source: PatternSource,
    /// The size that the images must have. With a height of 1, each row of an array is a signal.
    pub shape: Option<Size>,
    /// Whether red, green and blue are measured, each with the same patterns.
    pub colour: bool,
    /// The noise's standard deviation. By default it is the model's, or 0.
    pub noise_std: Option<f32>,
    /// Fixes the noise.
    pub seed: u64,
    /// The (count, measurements) or (count, 3, measurements) readings, as `.npy`, `.mat` or `.csv`.
    pub output: PathBuf,
}

/// What [`Measure`] has written.
#[derive(Clone, Debug)]
pub struct MeasureReport {
    /// One for each image.
    pub rows: usize,
    /// The images' size.
    pub shape: Shape,
    /// The readings of each, or of each of its channels.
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
        let Some(format @ (ArrayFormat::Npy | ArrayFormat::Mat | ArrayFormat::Csv)) =
            format_of(&self.output)?
        else {
            refuse!(
                "cannot write {}: the name must end in .npy, .mat or .csv",
                self.output.display()
            )
        };
        let mut outputs = Outputs::new(self.source.files().into_iter().chain([self.images.file()]));
        outputs.check(&self.output)?;
        let source = self.source.open()?;
        let reading = self.reading(&source)?;
        let first = self.images.first(reading)?;
        let warnings =
            Vec::from_iter(self.check_size(&first, &source)?.into_iter().chain(source.note()));
        let shape = shape_of(first.0.size());
        let origin = if let Opened::Model { origin, .. } = source { Some(origin) } else { None };
        let sensing = source.into_sensing(shape)?;
        let noise_std = self.noise_std.unwrap_or(sensing.noise_std());
        let sensing = sensing.with_noise_std(noise_std)?;
        let images = origin.into_iter().fold(self.images.load(reading)?, Loaded::on_scale);

        let channels = if self.colour { 3 } else { 1 };
        let rows = images.count() / channels;
        let is_complex = sensing.is_complex();
        let measurements = sensing.measurements() / sensing.parts();
        let axes = if self.colour { vec![rows, 3, measurements] } else { vec![rows, measurements] };
        let layout = ArrayLayout { name: "readings", shape: axes, is_complex };
        let indices = Vec::from_iter(0..images.count());
        let rng = &mut rand_pcg::Pcg64::seed_from_u64(self.seed);
        let progress = control.progress("measuring", images.count() as u64);
        write_array(&mut outputs, &self.output, format, layout, |put| {
            let row = channels * sensing.measurements();
            // A batch may end among an image's channels.
            let mut readings = Vec::new();
            for batch in (Selection { set: &images, indices: &indices }).batches() {
                require_going_on(control)?;
                readings.extend(sensing.measure(&batch, rng)?);
                put(readings.drain(..readings.len() / row * row).as_slice())?;
                progress.inc((batch.len() / images.pixels()) as u64);
            }
            Ok(())
        })?;
        let mut report = MeasureReport {
            rows,
            shape,
            measurements,
            noise_std,
            white: images.whole_numbers().map(|whole| whole.white),
            files: images.0.names().to_vec(),
            list: None,
            warnings,
        };
        if !is_stream(&self.output) {
            self.list(&mut report, &mut outputs)?;
        }
        outputs.commit()?;
        Ok(report)
    }

    /// An array of two axes holds signals if the patterns are for one of its rows.
    fn reading(&self, source: &Opened) -> Result<Reading, Error> {
        let mut reading = Reading { is_colour: self.colour, is_signals: false };
        reading.is_signals =
            match (self.shape.map(shape_of).or(source.shape()).or(source.block()), source) {
                (Some(shape), _) => shape.height == 1,
                (None, Opened::Matrix(instrument, _)) if instrument.columns().is_some() => {
                    instrument.columns() == Some(self.images.first(reading)?.0.width())
                }
                (None, _) => false,
            };
        Ok(reading)
    }

    /// Refuses images of another size than the patterns'. It gives any doubt about how they were read,
    /// which cropping or scaling them to that size would hide.
    fn check_size(&self, Loaded(first): &Loaded, source: &Opened) -> Result<Option<String>, Error> {
        let size = self.shape.map(shape_of).or(source.shape()).unwrap_or(shape_of(first.size()));
        let doubt = first.doubt().map(|doubt| doubt.to_string());
        let whose = if let Opened::Model { .. } = source { "model is" } else { "patterns are" };
        require!(
            shape_of(first.size()) == size,
            "{}: the images are {}, but the {whose} for {size}\n  help: bring them to that size with {} or {}{}",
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
