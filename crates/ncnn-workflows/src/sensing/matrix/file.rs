//! A matrix in a file, or in a folder of pattern images.

use std::path::{Path, PathBuf};

use ncnn_columns::setting;
use ncnn_cs::{ImageSet, Sensing, Shape, SparseMatrix};
use ncnn_datasets::{DataFolder, ImageOptions, ImageSource, MatrixReader, SparseRows};
use ncnn_jobs::memory;

use super::options::PixelOrder;
use crate::Error;
use crate::error::{At, require};
use crate::names::extension;
use crate::sensing::images::{Loaded, shape_of};

#[derive(Clone)]
pub(super) struct MatrixFile {
    path: PathBuf,
    /// The number of readings, of which a complex one is one.
    pub(super) rows: usize,
    pub(super) columns: usize,
    /// Of the patterns, if the file shows it.
    pub(super) shape: Option<Shape>,
    entries: Entries,
}

#[derive(Clone)]
enum Entries {
    Real(Vec<f32>),
    /// A row of real parts, and then one of imaginary parts.
    Complex(Vec<f32>),
    Sparse(SparseMatrix),
}

/// Whether a path is of images, and not of an array.
pub(super) fn is_pictures(path: &Path) -> bool {
    let formats = ["bmp", "jpeg", "jpg", "pbm", "pgm", "png", "tif", "tiff", "zip"];
    path.is_dir() || formats.contains(&&*extension(path))
}

fn local_data() -> DataFolder {
    DataFolder::new(None, PathBuf::new()).with_offline(true).with_memory(memory::available())
}

/// The images' levels, one image after another, and their size.
pub(super) fn read_pictures(path: &Path) -> Result<(Vec<f32>, Shape), Error> {
    let images =
        Loaded(ImageSource::Path(path.to_owned()).load(&local_data(), &ImageOptions::default())?);
    memory::require(12 * (images.count() * images.pixels()) as u64).in_file(path)?;
    Ok((images.gather(&Vec::from_iter(0..images.count())), shape_of(images.0.size())))
}

pub(super) fn checksum(path: &Path) -> Result<String, Error> {
    Ok(ImageSource::Path(path.to_owned()).checksum(&local_data())?)
}

impl MatrixFile {
    /// A matrix that is too large is refused before it is read.
    pub(super) fn read(path: &Path) -> Result<Self, Error> {
        let file = |rows, columns, shape, entries| Self {
            path: path.to_owned(),
            rows,
            columns,
            shape,
            entries,
        };
        require!(
            path.extension().is_some() || path.exists(),
            "{} is neither a file nor a kind of patterns\n  help: the kinds are gaussian, bernoulli, scrambled, hadamard and fourier",
            path.display()
        );
        if is_pictures(path) {
            let (levels, shape) = read_pictures(path)?;
            let rows = levels.len() / shape.pixels();
            return Ok(file(rows, shape.pixels(), Some(shape), Entries::Real(levels)));
        }
        if let Some(SparseRows { rows, columns, offsets, indices, values }) =
            SparseRows::read(path)?
        {
            return Ok(file(
                rows,
                columns,
                None,
                Entries::Sparse(SparseMatrix { offsets, indices, values }),
            ));
        }
        let reader = MatrixReader::open(path)?;
        let (rows, length) = (reader.expected_rows().max(1), reader.columns());
        let place = || format!("{}: a matrix of {rows} x {length}", path.display());
        Sensing::check_size(rows, Shape::new(1, 1)).at(place)?;
        // Every method needs room for three copies at least.
        memory::require((12 * rows as u64).saturating_mul(length as u64)).at(place)?;
        let shape = if let [_, height, width] = reader.shape()[..] {
            Some(Shape::new(height, width))
        } else {
            None
        };
        let is_complex = reader.is_complex();
        let mut values = reader.read_all()?;
        let rows = values.len() / length;
        if !is_complex {
            return Ok(file(rows, length, shape, Entries::Real(values)));
        }
        reorder(&mut values, length, |at| at % 2 * (length / 2) + at / 2);
        Ok(file(rows, length / 2, shape, Entries::Complex(values)))
    }

    pub(super) fn is_dense(&self) -> bool {
        !matches!(self.entries, Entries::Sparse(_))
    }

    pub(super) fn is_complex(&self) -> bool {
        matches!(self.entries, Entries::Complex(_))
    }

    /// Refuses images, or blocks, of a size that the matrix is not for.
    pub(super) fn check(&self, shape: Shape) -> Result<(), Error> {
        let Self { rows, columns, .. } = *self;
        let pixels = shape.pixels();
        let help = match () {
            () if rows == pixels => {
                "\n  help: it looks transposed; save one row for each measurement".to_owned()
            }
            () if columns < pixels && columns.isqrt().pow(2) == columns => {
                format!(
                    "\n  help: if it measures blocks, give {}",
                    setting!("block = {}", columns.isqrt())
                )
            }
            () => String::new(),
        };
        require!(
            columns == pixels,
            "{}: the matrix has {rows} rows of {columns} columns, but images of {shape} have {pixels} pixels{help}",
            self.path.display()
        );
        Ok(())
    }

    pub(super) fn into_sensing(self, shape: Shape, order: PixelOrder) -> Result<Sensing, Error> {
        self.check(shape)?;
        let is_turned = order == PixelOrder::Column;
        require!(
            !is_turned || self.shape.is_none(),
            "{}: its patterns are images, which have no {}",
            self.path.display(),
            setting!("pixel_order")
        );
        let dense = |mut values: Vec<f32>| {
            if is_turned {
                reorder(&mut values, shape.pixels(), |at| order.place(at, shape));
            }
            Sensing::from_matrix(values, shape)
        };
        let sensing = match self.entries {
            Entries::Real(values) => dense(values),
            Entries::Complex(values) => dense(values).and_then(Sensing::with_complex_readings),
            Entries::Sparse(mut matrix) => {
                for ends in matrix.offsets.windows(2).filter(|_| is_turned) {
                    let (indices, values) = (
                        &mut matrix.indices[ends[0]..ends[1]],
                        &mut matrix.values[ends[0]..ends[1]],
                    );
                    let places = indices.iter().map(|&at| order.place(at as usize, shape) as u32);
                    let mut row = Vec::from_iter(places.zip(values.iter().copied()));
                    row.sort_unstable_by_key(|&(place, _)| place);
                    indices
                        .iter_mut()
                        .zip(values)
                        .zip(row)
                        .for_each(|((index, value), new)| (*index, *value) = new);
                }
                Sensing::from_sparse(matrix, shape)
            }
        };
        sensing.in_file(&self.path)
    }
}

/// Moves each value of each row to its new `place`.
fn reorder(values: &mut [f32], length: usize, place: impl Fn(usize) -> usize) {
    let places = Vec::from_iter((0..length).map(place));
    let mut old = vec![0.0; length];
    for row in values.chunks_mut(length) {
        old.copy_from_slice(row);
        old.iter().zip(&places).for_each(|(&value, &place)| row[place] = value);
    }
}
