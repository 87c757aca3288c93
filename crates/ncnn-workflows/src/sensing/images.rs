//! Images from files, as the decoders take them.

use std::path::{Path, PathBuf};

use ncnn_cs::{ImageSet, Levels, Origin, Sensing, Shape, WholeNumbers};
use ncnn_datasets::{DataFolder, ImageOptions, ImageSource, Images, Size, array_file};

use crate::Error;

/// A size of `ncnn-datasets` as one of `ncnn-cs`.
pub fn shape_of(size: Size) -> Shape {
    Shape::new(size.height, size.width)
}

pub(crate) fn image_size(sensing: &Sensing) -> Size {
    let Shape { height, width } = sensing.shape();
    Size { height, width }
}

/// Where a request's images are.
#[derive(Clone, Debug)]
pub struct ImageInput {
    /// A folder, a zip, an IDX file, an array, or a known set's name. A path that exists wins over a name.
    pub path: PathBuf,
    /// Which of them are taken, and at which size.
    pub options: ImageOptions,
    /// Where known sets are found.
    pub data: DataFolder,
}

impl ImageInput {
    fn source(&self) -> ImageSource {
        match self.path.to_str().filter(|_| !self.path.exists()) {
            Some(text) => ImageSource::parse(text, Path::new("")),
            None => ImageSource::Path(self.path.clone()),
        }
    }

    /// The file or the folder that is read.
    pub(super) fn file(&self) -> PathBuf {
        array_file(&self.path).to_owned()
    }

    /// Images of one size.
    pub(super) fn load(&self, reading: Reading) -> Result<Loaded, Error> {
        Ok(Loaded(match reading.is_colour {
            true => self.source().load_colour(&self.data, &self.options)?,
            false => reading.shaped(self.source().load(&self.data, &self.options)?),
        }))
    }

    /// Grey images of any sizes.
    pub(super) fn load_mixed(&self, reading: Reading) -> Result<Vec<Images>, Error> {
        let runs = self.source().load_mixed(&self.data, &self.options)?;
        Ok(runs.into_iter().map(|run| reading.shaped(run)).collect())
    }

    /// The first image, once all that the header says has been checked.
    pub(super) fn first(&self, reading: Reading) -> Result<Loaded, Error> {
        if !reading.is_colour {
            self.source().check_header(&self.data, &self.options)?;
        }
        let options = ImageOptions { limit: Some(1), ..self.options };
        Self { options, ..self.clone() }.load(reading)
    }
}

/// How a request takes its images.
#[derive(Clone, Copy, Default)]
pub(super) struct Reading {
    /// Each image is then three planes.
    pub(super) is_colour: bool,
    /// Whether the patterns are for signals, so that an array of two axes holds one in each row.
    pub(super) is_signals: bool,
}

impl Reading {
    fn shaped(self, images: Images) -> Images {
        if self.is_signals && images.doubt().is_some() { images.into_signals() } else { images }
    }
}

/// Images in memory, as an [`ImageSet`].
pub struct Loaded(pub Images);

impl ImageSet for Loaded {
    fn count(&self) -> usize {
        self.0.count()
    }

    fn pixels(&self) -> usize {
        self.0.pixels()
    }

    fn write(&self, index: usize, out: &mut [f32]) {
        self.0.write_f32(index, out);
    }

    fn whole_numbers(&self) -> Option<WholeNumbers> {
        self.0.depth().map(|depth| WholeNumbers { white: depth.white(), bounds: depth.bounds() })
    }
}

impl Loaded {
    /// Puts whole numbers on the scale of a model's training images, if they could be from the same
    /// source. A model of format version 1, which has no `origin`, was trained on the scale of their type.
    pub(super) fn on_scale(self, origin: Option<Origin>) -> Self {
        let Some(depth) = self.0.depth() else { return self };
        let white = origin
            .map_or(Some(depth.white_of_type()), |it| it.whole_numbers.map(|whole| whole.white));
        match white.filter(|&white| depth.suits(white)) {
            Some(white) => Self(self.0.with_white(white)),
            None => self,
        }
    }

    /// What PSNR, SSIM and pictures take for black and white, in words.
    pub fn describe(&self, levels: Levels) -> String {
        let white = self.0.depth().map_or(1.0, |depth| depth.white());
        let (black, white) = (levels.black * white, levels.white * white);
        let bits = (f64::from(white) + 1.0).log2();
        match (self.0.depth(), black == 0.0 && (bits - bits.round()).abs() < 1e-6) {
            (Some(_), true) => format!("{bits:.0}-bit levels, from 0 to {white}"),
            _ => format!("levels from {black} to {white}"),
        }
    }

    /// Refuses an array that was read as one image, where a set of them is needed.
    pub fn require_set(&self) -> Result<(), Error> {
        self.0.doubt().map_or(Ok(()), |doubt| Err(Error::foreign(doubt)))
    }
}
