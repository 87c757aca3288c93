//! The kinds of pixel that files hold, and the levels that they become.

use std::io::Cursor;
use std::path::Path;

use ncnn_datasets::{Error, ImageOptions, ImageSource, Images, Size};
use tiff::encoder::{TiffEncoder, colortype};
use tiff::tags::Tag;

use super::{npy, offline, put, real_data};

fn load(path: &Path) -> Result<Images, Error> {
    ImageSource::Path(path.to_owned()).load(&offline(path), &ImageOptions::default())
}

pub(super) fn values(images: &Images) -> Vec<f32> {
    let mut values = vec![0.0; images.count() * images.pixels()];
    values.chunks_mut(images.pixels()).enumerate().for_each(|(at, out)| images.write_f32(at, out));
    values
}

#[track_caller]
fn assert_levels(name: &str, bytes: &[u8], expected: &[f32]) {
    let folder = tempfile::tempdir().unwrap();
    let found = values(&load(&put(folder.path(), name, bytes)).unwrap());
    let is_close =
        found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 3e-3);
    assert!(found.len() == expected.len() && is_close, "{found:?}");
}

pub(super) fn tiff_of(write: impl FnOnce(&mut TiffEncoder<&mut Cursor<Vec<u8>>>)) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    write(&mut TiffEncoder::new(&mut bytes).unwrap());
    bytes.into_inner()
}

#[test]
fn every_page_and_kind_of_tiff_is_read() {
    let stack = tiff_of(|file| {
        for level in [0, 51, 255] {
            file.write_image::<colortype::Gray8>(2, 1, &[level, 255]).unwrap();
        }
    });
    assert_levels("a.tif", &stack, &[0.0, 1.0, 0.2, 1.0, 1.0, 1.0]);
    let floats =
        tiff_of(|file| file.write_image::<colortype::Gray32Float>(2, 1, &[-3.5, 900.0]).unwrap());
    assert_levels("a.tif", &floats, &[-3.5, 900.0]);
    let signed = tiff_of(|file| file.write_image::<colortype::GrayI16>(2, 1, &[-51, 255]).unwrap());
    assert_levels("a.tif", &signed, &[-0.2, 1.0]);
    let palette = tiff_of(|file| {
        for _ in 0..2 {
            let mut page = file.new_image::<colortype::Gray8>(2, 1).unwrap();
            let colours = Vec::from_iter((0..768).map(|at| 257 * (255 - at % 256_u16)));
            page.encoder().write_tag(Tag::PhotometricInterpretation, 3_u16).unwrap();
            page.encoder().write_tag(Tag::ColorMap, &colours[..]).unwrap();
            page.write_data(&[0, 204]).unwrap();
        }
    });
    assert_levels("a.tif", &palette, &[1.0, 0.2, 1.0, 0.2]);
    let with_alpha = tiff_of(|file| {
        let mut page = file.new_image::<colortype::Gray8>(4, 1).unwrap();
        page.encoder().write_tag(Tag::ImageWidth, 2_u32).unwrap();
        page.encoder().write_tag(Tag::SamplesPerPixel, 2_u16).unwrap();
        page.encoder().write_tag(Tag::BitsPerSample, &[8_u16, 8][..]).unwrap();
        page.encoder().write_tag(Tag::ExtraSamples, 2_u16).unwrap();
        page.write_data(&[51, 255, 0, 0]).unwrap();
    });
    assert_levels("a.tif", &with_alpha, &[0.2, 1.0]);
    let mut big = Cursor::new(Vec::new());
    TiffEncoder::new_big(&mut big)
        .unwrap()
        .write_image::<colortype::Gray16>(2, 1, &[819, 4095])
        .unwrap();
    assert_levels("a.tif", big.get_ref(), &[0.2, 1.0]);

    let folder = tempfile::tempdir().unwrap();
    let error =
        |name, bytes: &[u8]| load(&put(folder.path(), name, bytes)).unwrap_err().to_string();
    assert!(error("cut.tif", &stack[..stack.len() / 2]).contains("damaged"));
    let unread = error("a.gif", b"GIF89a\x01\0\x01\0\0\0\0;");
    assert!(unread.contains("not read") && !unread.contains("damaged"), "{unread}");
}

#[test]
fn ink_on_a_transparent_ground_lies_over_white() {
    let ink = image::RgbaImage::from_fn(3, 1, |x, _| [0, 0, 0, [255, 51, 0][x as usize]].into());
    let mut png = Cursor::new(Vec::new());
    ink.write_to(&mut png, image::ImageFormat::Png).unwrap();
    assert_levels("a.png", png.get_ref(), &[0.0, 0.8, 1.0]);
    assert_levels("a.npy", &npy("|u1", false, "(1, 3, 1, 4)", &ink), &[0.0, 0.8, 1.0]);
}

#[test]
fn whole_numbers_are_on_the_fewest_bits_that_hold_them() {
    for (largest, white) in [
        (1_u16, 1.0),
        (200, 255.0),
        (1023, 1023.0),
        (1024, 4095.0),
        (9000, 16_383.0),
        (20_000, 65_535.0),
    ] {
        let data = [1, largest].map(u16::to_le_bytes).concat();
        assert_levels(
            "a.npy",
            &npy("<u2", false, "(2, 1, 1)", &data),
            &[1.0 / white, f32::from(largest) / white],
        );
    }
    assert_levels(
        "a.npy",
        &npy("<i8", false, "(1, 1, 2)", &[0_i64, 1].map(i64::to_le_bytes).concat()),
        &[0.0, 1.0],
    );
    // 0.5 and -2 as half-precision numbers.
    assert_levels("a.npy", &npy("<f2", false, "(1, 1, 2)", &[0, 0x38, 0, 0xC0]), &[0.5, -2.0]);
}

#[test]
fn scaling_keeps_levels_outside_0_to_1() {
    let folder = tempfile::tempdir().unwrap();
    let data = [-40.0_f32, -40.0, 900.0, 900.0].map(f32::to_le_bytes).concat();
    let path = put(folder.path(), "a.npy", npy("<f4", false, "(2, 1, 2)", &data));
    let options = ImageOptions { resize: Some(Size::square(1)), ..ImageOptions::default() };
    let found = values(&ImageSource::Path(path).load(&offline(folder.path()), &options).unwrap());
    assert!((found[0] + 40.0).abs() < 1e-3 && (found[1] - 900.0).abs() < 1e-3, "{found:?}");
}

#[test]
#[ignore = "needs set11/ in the folder that NCNN_DATA names"]
fn real_data_set11_is_read_whole() {
    let folder = real_data().join("set11");
    let options = ImageOptions { resize: Some(Size::square(8)), ..ImageOptions::default() };
    assert_eq!(
        ImageSource::Path(folder.clone()).load(&offline(&folder), &options).unwrap().count(),
        11
    );
}
