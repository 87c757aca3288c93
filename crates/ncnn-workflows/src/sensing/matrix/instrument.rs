//! Patterns whose files have been read, and which wait for the images' size.

use ncnn_columns::setting;
use ncnn_cs::{HadamardOrder, Method, Sensing, Shape, variable_density};
use rand::Rng;

use super::file::{MatrixFile, checksum};
use super::list::List;
use super::mask::Mask;
use super::options::{BuiltIn, MatrixOptions};
use crate::Error;
use crate::error::{At, refuse, require};
use crate::sensing::images::shape_of;

/// Patterns whose files have been read. Clones copy them.
#[derive(Clone)]
pub struct Instrument {
    options: MatrixOptions,
    source: Source,
}

#[derive(Clone)]
enum Source {
    /// The count and the seed say all.
    Named(BuiltIn),
    File(MatrixFile),
    Mask(Mask),
    List(List),
}

impl Instrument {
    /// Checks the options, and reads their files.
    pub fn open(options: &MatrixOptions) -> Result<Self, Error> {
        if let Some((key, why)) = options.conflict() {
            refuse!("{} {why}", setting!("{key}"));
        }
        let list = options.order.as_ref().filter(|_| options.named_order().is_none());
        let mut source = match (options.built_in(), &options.mask, list) {
            (None, ..) => Source::File(MatrixFile::read(&options.matrix)?),
            (_, Some(mask), _) => {
                Source::Mask(Mask::read(mask, options.pixel_order.unwrap_or_default())?)
            }
            (.., Some(list)) => Source::List(List::read(list)?),
            (Some(kind), None, None) => Source::Named(kind),
        };
        if let (Source::Mask(mask), Some(BuiltIn::Fourier)) = (&mut source, options.built_in()) {
            mask.notice_centre();
        }
        Ok(Self { options: options.clone(), source })
    }

    /// The name and the checksum of each file.
    pub fn checksums(&self) -> Result<Vec<(&'static str, String)>, Error> {
        let mut options = self.options.clone();
        options.paths_mut().into_iter().map(|(name, path)| Ok((name, checksum(path)?))).collect()
    }

    /// The size of a block, if the patterns are for blocks.
    pub fn block(&self) -> Option<Shape> {
        self.options.block.map(shape_of)
    }

    /// The one size of image that the patterns are for, if their files show it.
    pub fn shape(&self) -> Option<Shape> {
        match &self.source {
            _ if self.block().is_some() => None,
            Source::File(file) => file.shape,
            Source::Mask(mask) => Some(mask.shape),
            _ => None,
        }
    }

    /// The readings of a file's matrix.
    pub fn rows(&self) -> Option<usize> {
        if let Source::File(file) = &self.source { Some(file.rows) } else { None }
    }

    /// The pixels in a row of a file's matrix.
    pub(crate) fn columns(&self) -> Option<usize> {
        if let Source::File(file) = &self.source { Some(file.columns) } else { None }
    }

    /// Takes what the options leave open from the first image's `readings`: their number, if they
    /// are surely all of that image's, and where a Fourier mask has zero frequency.
    pub(crate) fn follow(&mut self, readings: &[f32], is_whole: bool) {
        if is_whole && self.options.lacks_count() && self.block().is_none() {
            self.options.measurements = Some(readings.len() / self.parts());
        }
        if let (Source::Mask(mask), Some(BuiltIn::Fourier)) =
            (&mut self.source, self.options.built_in())
        {
            mask.follow(readings);
        }
    }

    /// The coefficients that a mask marks.
    pub(crate) fn marked(&self) -> Option<usize> {
        if let Source::Mask(mask) = &self.source { Some(mask.indices.len()) } else { None }
    }

    /// How a mask was taken, if that was not as it stands.
    pub fn note(&self) -> Option<String> {
        if let Source::Mask(mask) = &self.source { mask.note() } else { None }
    }

    /// The values in one reading.
    fn parts(&self) -> usize {
        let is_complex = matches!(&self.source, Source::File(file) if file.is_complex());
        1 + usize::from(is_complex || self.options.built_in() == Some(BuiltIn::Fourier))
    }

    /// The readings of an image or a block of this `shape`.
    fn count(&self, shape: Shape) -> Result<usize, Error> {
        let asked = self.options.count(shape.pixels());
        let (path, own, what) = match &self.source {
            Source::Named(_) => match asked {
                Some(count) => return Ok(count),
                None => refuse!(
                    "these patterns need {} or {}",
                    setting!("measurements"),
                    setting!("ratio")
                ),
            },
            Source::File(file) => {
                file.check(shape).map(|()| (&self.options.matrix, file.rows, "rows"))?
            }
            Source::Mask(mask) => {
                require!(
                    mask.shape == shape,
                    "{}: the mask is {}, but what it measures is {shape}",
                    mask.path.display(),
                    mask.shape
                );
                (&mask.path, mask.indices.len(), "coefficients")
            }
            Source::List(list) if asked.is_some_and(|asked| asked < list.len()) => {
                return Ok(asked.unwrap_or_default());
            }
            Source::List(list) => (&list.path, list.len(), "indices"),
        };
        match asked {
            Some(asked) if asked != own => {
                let key = if self.options.ratio.is_some() { "ratio" } else { "measurements" };
                refuse!(
                    "{} asks for {asked} readings, but {} has {own} {what}",
                    setting!("{key}"),
                    path.display()
                )
            }
            _ => Ok(own),
        }
    }

    /// The values in the readings of an image of this `shape`.
    pub fn measurements(&self, shape: Shape) -> Result<usize, Error> {
        let block = self.block().unwrap_or(shape);
        let blocks = shape.height.div_ceil(block.height) * shape.width.div_ceil(block.width);
        Ok(self.count(block)?.saturating_mul(blocks * self.parts()))
    }

    /// Roughly the most bytes that the patterns for this `shape` take, and a `method` with them and
    /// so many training `images`.
    pub fn memory(
        &self,
        shape: Shape,
        method: Option<&Method>,
        images: usize,
    ) -> Result<u64, Error> {
        let measurements = self.measurements(shape)?;
        let is_matrix = self.options.is_drawn()
            || matches!(&self.source, Source::File(file) if file.is_dense());
        let own = match self.block() {
            Some(block) => {
                let rows = self.measurements(block)? as f64;
                16.0 * rows * block.pixels() as f64 + 100.0 * rows * rows
            }
            None if self.options.is_drawn() => 4.0 * measurements as f64 * shape.pixels() as f64,
            None => 0.0,
        };
        let own = (own + 12.0 * shape.pixels() as f64) as u64;
        Ok(match method {
            Some(method) if is_matrix && self.block().is_none() => {
                method.memory(shape, measurements, images)
            }
            Some(method) => {
                own.saturating_add(method.memory_without_matrix(shape, measurements, images))
            }
            None => own,
        })
    }

    /// Refuses patterns for this `shape` that would not fit in [memory](Self::memory).
    pub fn require_memory(
        &self,
        shape: Shape,
        method: Option<&Method>,
        images: usize,
    ) -> Result<(), Error> {
        let count = self.measurements(shape)? / self.parts();
        ncnn_jobs::memory::require(self.memory(shape, method, images)?).map_err(|shortage| {
            let help = match self.options.is_drawn() {
                true => "\n  help: `scrambled` patterns, and blocks, need no large matrix",
                false => "",
            };
            Error::Refused(format!("{count} measurements of {shape} pixels: {shortage}{help}"))
        })
    }

    /// The operator for images of this `shape`, with no noise. A dense matrix is drawn from `rng`, and
    /// other random patterns follow from the `seed`.
    pub fn into_sensing(
        self,
        shape: Shape,
        seed: u64,
        rng: &mut impl Rng,
    ) -> Result<Sensing, Error> {
        let own = self.block().unwrap_or(shape);
        let count = self.count(own)?;
        let Self { options, source } = self;
        let order = options.pixel_order.unwrap_or_default();
        let picked = |indices| match options.built_in() {
            Some(BuiltIn::Fourier) => Sensing::fourier(indices, own),
            _ => Sensing::hadamard(indices, own),
        };
        let sensing = match source {
            Source::Named(BuiltIn::Gaussian) => Sensing::gaussian(count, own, rng)?,
            Source::Named(BuiltIn::Bernoulli) => Sensing::bernoulli(count, own, rng)?,
            Source::Named(BuiltIn::Scrambled) => Sensing::scrambled(count, own, seed)?,
            Source::Named(BuiltIn::Fourier) => picked(variable_density(count, own, seed)?)?,
            Source::Named(BuiltIn::Hadamard) => {
                let order: HadamardOrder = options.named_order().unwrap_or_default();
                picked(order.indices(count, own, seed)?)?
            }
            Source::File(file) => file.into_sensing(own, order)?,
            Source::Mask(mask) => picked(mask.indices).in_file(&mask.path)?,
            Source::List(list) => picked(list.indices(count, own, order)?).in_file(&list.path)?,
        };
        Ok(if options.block.is_some() { sensing.in_blocks(shape)? } else { sensing })
    }
}
