//! Arrays and images come back as they were written.

use std::io::{self, Cursor};
use std::path::Path;

use ncnn_datasets::{
    ArrayFormat, ArrayLayout, ArrayWriter, MatrixReader, Size, write_colour_png, write_png16,
};
use tiff::decoder::{Decoder, DecodingResult};

use super::put;

fn layout(shape: &[usize], is_complex: bool) -> ArrayLayout {
    ArrayLayout { name: "images", shape: shape.to_vec(), is_complex }
}

/// Writes one row at a time.
fn written(format: ArrayFormat, layout: ArrayLayout, values: &[f32]) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let row_length = values.len() / layout.shape[0];
    let mut writer = ArrayWriter::new(format, layout, &mut bytes)?;
    values.chunks(row_length).try_for_each(|row| writer.append(row))?;
    writer.finish()?;
    Ok(bytes)
}

#[test]
fn arrays_keep_their_shape_and_values() {
    let folder = tempfile::tempdir().unwrap();
    for shape in [&[3, 5][..], &[1, 1], &[2, 3, 4], &[2, 5, 4, 3], &[40, 1, 37]] {
        for (name, is_complex) in
            [("a.npy", false), ("a.npy", true), ("a.MAT", false), ("a.MAT", true), ("a.csv", false)]
        {
            let count = shape.iter().product::<usize>() * if is_complex { 2 } else { 1 };
            let values = Vec::from_iter((0..count).map(|at| at as f32 / 7.0 - 1.5));
            let format = ArrayFormat::of(Path::new(name)).unwrap();
            let bytes = written(format, layout(shape, is_complex), &values).unwrap();
            let reader = MatrixReader::open(&put(folder.path(), name, bytes)).unwrap();
            assert!(format == ArrayFormat::Csv || reader.shape() == shape);
            assert_eq!(reader.is_complex(), is_complex);
            assert_eq!(reader.read_all().unwrap(), values, "{name} {shape:?}");
        }
    }
}

#[test]
fn a_tiff_has_a_page_for_each_image() {
    let levels = [-3.0, -1.0, 0.0, 1.0, 3.0, 9.0];
    let whole = [0, 0, 16_384, 32_768, 65_535, 65_535];
    for shape in [&[2, 1, 3][..], &[2, 1, 1, 3]] {
        for format in [ArrayFormat::Tiff, ArrayFormat::Tiff16 { black: -1.0, white: 3.0 }] {
            let bytes = written(format, layout(shape, false), &levels).unwrap();
            let mut file = Decoder::new(Cursor::new(bytes)).unwrap();
            for page in 0..2 {
                file.seek_to_image(page).unwrap();
                assert_eq!(file.dimensions().unwrap(), (shape[2] as u32, 1));
                match (file.read_image().unwrap(), format) {
                    (DecodingResult::F32(found), ArrayFormat::Tiff) => {
                        assert_eq!(found, levels[3 * page..][..3]);
                    }
                    (DecodingResult::U16(found), ArrayFormat::Tiff16 { .. }) => {
                        assert_eq!(found, whole[3 * page..][..3]);
                    }
                    (other, _) => panic!("{other:?}"),
                }
            }
            assert!(!file.more_images());
        }
    }
}

#[test]
fn what_a_format_cannot_hold_is_refused_before_any_byte() {
    for (format, layout, cause) in [
        (ArrayFormat::Csv, layout(&[2, 2], true), "complex"),
        (ArrayFormat::Tiff, layout(&[2, 2, 2], true), "complex"),
        (ArrayFormat::Tiff, layout(&[2, 2], false), "(2, 2)"),
        (ArrayFormat::Mat, layout(&[2, 16_384, 16_384], false), "2 GB"),
        (ArrayFormat::Mat, layout(&[1, 16_384, 16_384], true), "2 GB"),
        (ArrayFormat::Npy, layout(&[], false), "shape"),
    ] {
        let mut bytes = Vec::new();
        let error = ArrayWriter::new(format, layout, &mut bytes).err().unwrap().to_string();
        assert!(error.contains(cause) && bytes.is_empty(), "{error}");
    }
    let mut sink = io::sink();
    let mut writer = ArrayWriter::new(ArrayFormat::Npy, layout(&[2, 2], false), &mut sink).unwrap();
    assert!(writer.append(&[0.0; 3]).is_err() && writer.append(&[0.0; 6]).is_err());
    writer.append(&[0.0; 2]).unwrap();
    assert!(writer.finish().is_err());
}

#[test]
fn a_png_may_have_colour_and_16_bits() {
    let levels = [-1.0, 0.2, 2.0];
    let decoded = |write: &dyn Fn(&mut Vec<u8>) -> io::Result<()>| {
        let mut bytes = Vec::new();
        write(&mut bytes).unwrap();
        image::load_from_memory(&bytes).unwrap()
    };
    let (one, three) = (Size::square(1), Size { height: 1, width: 3 });
    let colour = decoded(&|out| write_colour_png(out, &levels, one));
    assert_eq!(**colour.as_rgb8().unwrap(), [0, 51, 255]);
    let deep_colour = decoded(&|out| write_png16(out, &levels, one, true));
    assert_eq!(**deep_colour.as_rgb16().unwrap(), [0, 13_107, 65_535]);
    let deep_grey = decoded(&|out| write_png16(out, &levels, three, false));
    assert_eq!(**deep_grey.as_luma16().unwrap(), [0, 13_107, 65_535]);
    assert!(write_colour_png(&mut io::sink(), &levels, three).is_err());
}
