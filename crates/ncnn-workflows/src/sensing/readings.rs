//! A file of readings, a batch of rows at a time.

use std::path::Path;

use ncnn_columns::setting;
use ncnn_cs::Sensing;
use ncnn_datasets::MatrixReader;

use crate::Error;
use crate::error::{refuse, require};

/// A sample of the rows has from this many to twice as many.
const SAMPLE_ROWS: usize = 32;

fn open(path: &Path) -> Result<MatrixReader, Error> {
    require!(
        !ncnn_report::is_stream(path) || path.is_file(),
        "{}: readings are read twice, so they must be in a file",
        path.display()
    );
    Ok(MatrixReader::open(path)?)
}

/// The readings of the first image or channel, as far as the file alone tells.
pub(super) struct FirstReadings {
    pub(super) values: Vec<f32>,
    /// Whether their number is beyond doubt. It is not if the file may be transposed, or if a column may
    /// start with the name `0`.
    pub(super) is_whole: bool,
}

impl FirstReadings {
    /// A `count` of readings that is known tells whether MATLAB's columns are the images.
    pub(super) fn of(path: &Path, colour: bool, count: Option<usize>) -> Result<Self, Error> {
        let mut reader = open(path)?;
        if let [rows, columns] = reader.shape()[..]
            && reader.is_matlab()
            && count == Some(rows)
            && columns != rows
        {
            reader = reader.transposed()?;
        }
        let (shape, parts) = (reader.shape(), 1 + usize::from(reader.is_complex()));
        if reader.columns() == parts {
            let values = reader.read_all()?;
            return Ok(Self { is_whole: values.first() != Some(&0.0) && !colour, values });
        }
        let mut values = reader.next_rows(1)?;
        let has_channels = matches!(shape[..], [_, 3, _]);
        if has_channels {
            values.truncate(values.len() / 3);
        }
        let is_wide = shape.len() == 1 || shape.len() == 2 && shape[0] < shape[1];
        Ok(Self { values, is_whole: has_channels || is_wide && !colour })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Readings<'a> {
    pub(super) path: &'a Path,
    pub(super) sensing: &'a Sensing,
    /// 3 for colour, and else 1.
    pub(super) channels: usize,
}

/// What one pass over the whole file has found.
pub(super) struct Survey {
    pub(super) rows: usize,
    /// Rows that are spread evenly over the file, and the largest row. Only a model of a matrix needs them.
    pub(super) sample: Vec<f32>,
}

impl<'a> Readings<'a> {
    /// They are in colour if the request says so, or the file has an axis of three channels.
    pub(super) fn new(path: &'a Path, sensing: &'a Sensing, colour: bool) -> Result<Self, Error> {
        let (reader, shown) = (open(path)?, path.display());
        match (reader.is_complex(), sensing.is_complex()) {
            (true, false) => {
                refuse!("{shown}: the readings are complex, but these patterns give real ones")
            }
            (false, true) => refuse!(
                "{shown}: the readings are real, but these patterns give complex ones\n  help: save them as complex numbers, in .npy or .mat"
            ),
            _ => {}
        }
        let has_channels = matches!(reader.shape()[..], [_, 3, _, ..])
            && reader.columns() == 3 * sensing.measurements();
        Ok(Self { path, sensing, channels: if colour || has_channels { 3 } else { 1 } })
    }

    /// The values of one image.
    fn length(&self) -> usize {
        self.channels * self.sensing.measurements()
    }

    /// The file, with one image, one channel or one block in each row.
    fn open(&self) -> Result<MatrixReader, Error> {
        let reader = open(self.path)?;
        let (shown, columns) = (self.path.display(), reader.columns());
        let (length, plane) = (self.length(), self.sensing.measurements());
        let block = self.sensing.of_block().map_or(plane, |block| block.measurements());
        let parts = self.sensing.parts();
        if [length, plane, block, parts].contains(&columns) {
            return Ok(reader);
        }
        let is_turned = [length, block].contains(&(reader.expected_rows() * parts));
        if is_turned && reader.is_matlab() {
            return Ok(reader.transposed()?);
        }
        let help = match () {
            () if is_turned => {
                "\n  help: it looks transposed; save one row for each image".to_owned()
            }
            () if columns == 3 * plane => {
                format!("\n  help: if they are in colour, give {}", setting!("colour"))
            }
            () if parts == 2 && reader.shape().last() == Some(&self.sensing.shape().width) => {
                "\n  help: of a whole spectrum, save what the mask marks: `spectrum[..., mask != 0]`".to_owned()
            }
            () if reader.shape().iter().product::<usize>() * parts == plane => {
                "\n  help: if it is all of one image, as a sinogram is, save it as one row, in the order of the measurements".to_owned()
            }
            () if block < plane && columns.is_multiple_of(block) => {
                format!(
                    "\n  help: they are for {} blocks, and {} gives {}",
                    columns / block,
                    setting!("shape"),
                    plane / block
                )
            }
            () => String::new(),
        };
        refuse!(
            "{shown}: each row has {} values, but the matrix makes {} measurements{help}",
            columns / parts,
            plane / parts
        )
    }

    /// Calls `visit` with each batch, and counts the images.
    pub(super) fn each_batch(
        &self,
        mut visit: impl FnMut(&[f32]) -> Result<(), Error>,
    ) -> Result<usize, Error> {
        let (shown, length) = (self.path.display(), self.length());
        let mut reader = self.open()?;
        let parts = self.sensing.parts();
        if reader.columns() == parts && length > parts {
            let column = reader.next_rows(length / parts + 2)?;
            return match &column[..] {
                // pandas writes the name `0` above a series that has none.
                [0.0, readings @ ..] | readings if readings.len() == length => {
                    visit(readings).map(|()| 1)
                }
                _ => refuse!(
                    "{shown}: it is one column, which is one image, but it does not have the matrix's {} measurements\n  help: save one row for each image",
                    length / parts
                ),
            };
        }
        let pixels = self.sensing.shape().pixels();
        let images = match pixels <= 1 << 16 {
            true => ((1 << 21) / pixels).clamp(64, 4096).next_multiple_of(64),
            false => (1_usize << 22).div_ceil(pixels),
        };
        let rows_in_image = length / reader.columns();
        let mut count = 0;
        while let batch @ [_, ..] = &reader.next_rows(images * rows_in_image)?[..] {
            require!(
                batch.len().is_multiple_of(length),
                "{shown}: an image takes {rows_in_image} of its rows, and {} are left over\n  help: check {}",
                batch.len() % length / reader.columns(),
                setting!("shape")
            );
            visit(batch)?;
            count += batch.len() / length;
        }
        require!(count > 0, "{shown}: it has no readings");
        Ok(count)
    }

    /// Reads every row, so that a bad one is found before any work is done.
    pub(super) fn survey(&self) -> Result<Survey, Error> {
        let length = self.length();
        let mut sample = Vec::new();
        let mut stride = 1;
        let mut index = 0_usize;
        let mut largest_row = Vec::new();
        let mut largest_energy = 0.0;
        let rows = self.each_batch(|batch| {
            for row in batch.chunks(length).filter(|_| self.sensing.has_matrix()) {
                if index.is_multiple_of(stride) {
                    sample.extend(row);
                }
                if sample.len() == 2 * SAMPLE_ROWS * length {
                    sample = sample.chunks(length).step_by(2).flatten().copied().collect();
                    stride *= 2;
                }
                let energy = ncnn_kernels::linalg::dot(row, row);
                if energy > largest_energy {
                    largest_energy = energy;
                    largest_row = row.to_vec();
                }
                index += 1;
            }
            Ok(())
        })?;
        sample.extend(largest_row.into_iter().filter(|_| stride > 1));
        Ok(Survey { rows, sample })
    }
}
