//! Images from files, as the decoders take them.

use std::path::{Path, PathBuf};

use ncnn_cs::{ImageSet, Levels, Sensing, Shape, WholeNumbers};
use ncnn_datasets::{DataFolder, ImageOptions, ImageSource, Images, Size};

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
    /// A folder, a zip, an IDX or `.npy` file, or a known set's name. A path that exists wins over a name.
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

    pub(super) fn load(&self) -> Result<Loaded, Error> {
        Ok(Loaded(self.source().load(&self.data, &self.options)?))
    }

    /// The first image, once all that the header says has been checked.
    pub(super) fn first(&self) -> Result<Loaded, Error> {
        let source = self.source();
        source.check_header(&self.data, &self.options)?;
        Ok(Loaded(source.load(&self.data, &ImageOptions { limit: Some(1), ..self.options })?))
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
