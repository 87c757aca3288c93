//! Numbers that lie one after another, in a file or in memory.

use std::io::{self, Cursor, Read, Seek, SeekFrom};

use super::number::{Encoding, Number, Value};

/// How many numbers are converted at a time. Their bytes stay in the cache.
const CHUNK_VALUES: usize = 1 << 15;
/// The least number of columns, and the most rows, that are turned to row-major at a time.
const TILE_COLUMNS: usize = 32;
const TILE_ROWS: usize = 4096;

trait Source: Read + Seek + Send {}

impl<T: Read + Seek + Send> Source for T {}

struct FloatBytes(Vec<f32>);

impl AsRef<[u8]> for FloatBytes {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

pub(super) struct Stored {
    source: Box<dyn Source>,
    /// The byte at which the numbers start.
    start: u64,
    encoding: Encoding,
    buffer: Vec<u8>,
}

impl Stored {
    pub(super) fn new(
        source: impl Read + Seek + Send + 'static,
        start: u64,
        encoding: Encoding,
    ) -> Self {
        Self { source: Box::new(source), start, encoding, buffer: Vec::new() }
    }

    pub(super) fn of_floats(values: Vec<f32>) -> Self {
        Self::new(Cursor::new(FloatBytes(values)), 0, Encoding::native(Number::F32))
    }

    fn seek(&mut self, index: usize) -> io::Result<()> {
        let offset = index as u64 * self.encoding.number.bytes() as u64;
        self.source.seek(SeekFrom::Start(self.start + offset)).map(drop)
    }

    fn read<T: Value>(&mut self, out: &mut [T]) -> io::Result<()> {
        if self.encoding.is_native::<T>() {
            return self.source.read_exact(bytemuck::cast_slice_mut(out));
        }
        for chunk in out.chunks_mut(CHUNK_VALUES) {
            self.buffer.resize(chunk.len() * self.encoding.number.bytes(), 0);
            self.source.read_exact(&mut self.buffer)?;
            self.encoding.decode(&self.buffer, chunk);
        }
        Ok(())
    }

    /// Fills `out` with the numbers from the index `first` on.
    pub(super) fn read_at<T: Value>(&mut self, first: usize, out: &mut [T]) -> io::Result<()> {
        self.seek(first)?;
        self.read(out)
    }

    /// Fills `out` with rows of a column-major array of this `shape`, from `first_row` on, and
    /// makes them row-major. Each element is `PARTS` numbers, which stay side by side.
    pub(super) fn read_column_major<T: Value, const PARTS: usize>(
        &mut self,
        shape: &[usize],
        first_row: usize,
        out: &mut [T],
    ) -> io::Result<()> {
        let columns: usize = shape[1..].iter().product();
        // The first axis varies fastest in a stored column's number, and the last in its place.
        let place_of = |stored: usize| {
            let step = |(place, rest), &axis| (place * axis + rest % axis, rest / axis);
            shape[1..].iter().fold((0, stored), step).0
        };
        let bands = out.as_chunks_mut::<PARTS>().0.chunks_mut(TILE_ROWS.saturating_mul(columns));
        for (band, top) in bands.zip((first_row..).step_by(TILE_ROWS)) {
            let rows = band.len() / columns;
            let width = (CHUNK_VALUES / rows).max(TILE_COLUMNS).min(columns);
            let mut tile = vec![[T::zeroed(); PARTS]; width * rows];
            let gap = (shape[0] - rows) * PARTS * self.encoding.number.bytes();
            self.seek(top * PARTS)?;
            for left in (0..columns).step_by(width) {
                let places = Vec::from_iter((left..columns.min(left + width)).map(place_of));
                let tile = &mut tile[..places.len() * rows];
                for run in tile.chunks_mut(if gap == 0 { usize::MAX } else { rows }) {
                    self.read(run.as_flattened_mut())?;
                    self.source.seek_relative(gap as i64)?;
                }
                for (index, row) in band.chunks_exact_mut(columns).enumerate() {
                    for (&place, column) in places.iter().zip(tile.chunks_exact(rows)) {
                        row[place] = column[index];
                    }
                }
            }
        }
        Ok(())
    }
}
