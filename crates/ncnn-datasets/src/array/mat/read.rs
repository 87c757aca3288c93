//! Finding and reading the arrays of numbers in a `.mat` file.

use std::fs::File;
use std::io::{BufReader, Cursor, Read, Seek, SeekFrom};
use std::path::Path;

use flate2::bufread::ZlibDecoder;

use super::element::{
    COMPLEX_FLAG, COMPRESSED, Elements, FILE_HEADER_BYTES, LOGICAL_FLAG, MATRIX, Numbers,
    SPARSE_CLASS, damaged, number_of_class,
};
use crate::array::choice::{Listed, choose};
use crate::array::number::{Number, zeros};
use crate::array::reader::{ArrayReader, Content, Header, Order, shape_text};
use crate::array::sparse::{COMPLEX_REFUSAL, Major, SparseRows, checked_sides};
use crate::array::stored::Stored;
use crate::file::{MAX_INFLATION, read_up_to};
use crate::{Error, array_path};

const MAX_AXES: usize = 64;
const MAX_NAME_BYTES: usize = 4096;

pub(in crate::array) fn open(path: &Path) -> Result<ArrayReader, Error> {
    let (file, name) = array_path::split(path);
    let opened = File::open(file).map_err(Error::io(file))?;
    let open = || {
        let mat = MatFile::new(opened)?;
        let Listed { header, place, .. } = choose(mat.list()?, file, name)?;
        if header.order == Order::Sparse {
            checked_sides(&header.shape)?;
            if header.is_complex {
                return Err(COMPLEX_REFUSAL.to_owned());
            }
        }
        ArrayReader::packed(path, header, move || mat.read(place))
    };
    open().map_err(|cause| Error::invalid(file, cause))
}

struct MatFile {
    file: File,
    bytes: u64,
    is_big_endian: bool,
}

type Body<'a> = Elements<Box<dyn Read + 'a>>;

fn body_of<'a>(source: impl Read + 'a, limit: u64, is_big_endian: bool) -> Body<'a> {
    let source: Box<dyn Read + 'a> = Box::new(source);
    Elements { source: source.take(limit), is_big_endian }
}

/// A variable whose tag has been read.
struct Variable<'a> {
    body: Body<'a>,
    /// The place in the file of the one after it.
    next: u64,
}

impl MatFile {
    fn new(file: File) -> Result<Self, String> {
        let start = read_up_to(&file, FILE_HEADER_BYTES).map_err(|cause| cause.to_string())?;
        let refuse = |what| {
            Err(format!(
                "{what}\n  help: save it with `save('FILE.mat', 'NAME', '-v7')` in MATLAB or Octave"
            ))
        };
        let is_big_endian = match start.get(FILE_HEADER_BYTES - 4..) {
            _ if start.starts_with(&[0x1F, 0x8B]) => {
                return Err("unpack this gzipped .mat file first".to_owned());
            }
            Some([0, 1, b'I', b'M']) => false,
            Some([1, 0, b'M', b'I']) => true,
            Some([0, 2, b'I', b'M'] | [2, 0, b'M', b'I']) => {
                return refuse("this is a MATLAB 7.3 file, which is HDF5 and is not read");
            }
            _ => {
                return refuse(
                    "this is not a level-5 .mat file; level 4, HDF5 and Octave's text are not read",
                );
            }
        };
        let bytes = file.metadata().map_err(|cause| cause.to_string())?.len();
        Ok(Self { file, bytes, is_big_endian })
    }

    /// The variable that starts at the byte `place`.
    fn variable(&self, place: u64) -> Result<Variable<'_>, String> {
        let is_big_endian = self.is_big_endian;
        (&self.file).seek(SeekFrom::Start(place)).map_err(damaged)?;
        let mut tag = Elements { source: (&self.file).take(8), is_big_endian };
        let (kind, length) = (tag.word()?, u64::from(tag.word()?));
        let next = place + 8 + length;
        if next > self.bytes {
            return Err(damaged(format_args!("it lacks {} bytes", next - self.bytes)));
        }
        let stored = BufReader::with_capacity(1 << 16, (&self.file).take(length));
        let body = match kind {
            MATRIX => body_of(stored, length, is_big_endian),
            COMPRESSED => {
                let mut body =
                    body_of(ZlibDecoder::new(stored), length * MAX_INFLATION, is_big_endian);
                if body.word()? != MATRIX {
                    return Err(damaged("a compressed element is not an array"));
                }
                let limit = u64::from(body.word()?);
                body.source.set_limit(limit.min(body.source.limit()));
                body
            }
            _ => return Err(damaged(format_args!("an element of type {kind} is not an array"))),
        };
        Ok(Variable { body, next })
    }

    /// The arrays of numbers, each with the byte at which it starts.
    fn list(&self) -> Result<Vec<Listed<u64>>, String> {
        let mut arrays = Vec::new();
        let mut place = FILE_HEADER_BYTES as u64;
        while place < self.bytes {
            let located = |cause| format!("the variable at byte {place}: {cause}");
            let Variable { mut body, next } = self.variable(place).map_err(located)?;
            // The array with no name is MATLAB's own store for the file's objects.
            if let Some((name, header)) = describe(&mut body).map_err(located)?
                && !name.is_empty()
            {
                arrays.push(Listed { name, header, place });
            }
            place = next;
        }
        Ok(arrays)
    }

    fn read(&self, place: u64) -> Result<Content, String> {
        let mut body = self.variable(place)?.body;
        let (name, header) = describe(&mut body)?.ok_or("the file changed while it was read")?;
        let content = match header.order {
            Order::Sparse => read_sparse(&mut body, &header).map(Content::Sparse),
            _ => read_dense(&mut body, &header).map(Content::Dense),
        };
        content
            .and_then(|content| body.finish().map(|()| content))
            .map_err(|cause| format!("array `{}`: {cause}", name.escape_debug()))
    }
}

/// The name and the header of a variable, if it is an array of numbers.
fn describe(body: &mut Body) -> Result<Option<(String, Header)>, String> {
    let flags = *body.numbers(2)?.values::<u32>()?.first().ok_or_else(|| damaged("no flags"))?;
    let class = flags & 0xFF;
    let Some(number) = number_of_class(class) else { return Ok(None) };
    let axes = body.numbers(MAX_AXES)?.values::<u32>()?;
    let name = String::from_utf8_lossy(&body.numbers(MAX_NAME_BYTES)?.bytes).into_owned();
    let header = Header {
        shape: axes.into_iter().map(|length| length as usize).collect(),
        number: if flags & LOGICAL_FLAG == 0 { number } else { Number::Bool },
        is_complex: flags & COMPLEX_FLAG != 0,
        order: if class == SPARSE_CLASS { Order::Sparse } else { Order::ColumnMajor },
    };
    // Each number takes at least one byte.
    let least_bytes = header.bytes() / header.number.bytes() as u64;
    if header.order != Order::Sparse && least_bytes > body.source.limit() {
        let shape = shape_text(&header.shape);
        return Err(damaged(format_args!("it is too short for an array of shape {shape}")));
    }
    Ok(Some((name, header)))
}

fn read_dense(body: &mut Body, header: &Header) -> Result<Stored, String> {
    let count = header.shape.iter().product();
    let mut part = || {
        let part = body.numbers(count)?;
        match part.bytes.len() / part.encoding.number.bytes() {
            found if found == count => Ok(part),
            found => Err(damaged(format_args!("it has {found} values, not {count}"))),
        }
    };
    if !header.is_complex {
        let Numbers { encoding, bytes } = part()?;
        return Ok(Stored::new(Cursor::new(bytes), 0, encoding));
    }
    let real = part()?.values::<f32>()?;
    let imaginary = part()?.values::<f32>()?;
    let mut pairs = zeros::<[f32; 2]>(count)?;
    for (pair, parts) in pairs.iter_mut().zip(real.into_iter().zip(imaginary)) {
        *pair = parts.into();
    }
    Ok(Stored::of_floats(pairs.into_flattened()))
}

fn read_sparse(body: &mut Body, header: &Header) -> Result<SparseRows, String> {
    let sides @ [_, columns] = checked_sides(&header.shape)?;
    let rows = body.numbers(usize::MAX)?.values::<u32>()?;
    let offsets = body.numbers(columns + 1)?.values::<u32>()?;
    let mut values = body.numbers(usize::MAX)?;
    // MATLAB writes one byte for each entry of a logical matrix, but tags them as doubles.
    if header.number == Number::Bool && values.bytes.len() <= rows.len() {
        values.encoding.number = Number::Bool;
    }
    SparseRows::of_compressed(sides, Major::Columns, &offsets, rows, values.values()?)
}
