use std::io::{Cursor, Write};
use std::path::Path;

use image::{DynamicImage, GrayImage, ImageFormat, Rgb, RgbImage};
use ncnn_datasets::{Error, ImageOptions, ImageSource, Images, MatrixFormat, MatrixReader, Size};

use super::{idx, npy, offline, put, real_data};

pub(super) fn encoded(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image.into().write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

pub(super) fn flat(side: u32, level: u8) -> DynamicImage {
    GrayImage::from_pixel(side, side, [level].into()).into()
}

pub(super) fn load(path: &Path, options: ImageOptions) -> Result<Images, Error> {
    ImageSource::Path(path.to_owned()).load(&offline(path), &options)
}

/// Every pixel, from 0 to 255.
pub(super) fn levels(images: &Images) -> Vec<u8> {
    let mut values = vec![0.0; images.count() * images.pixels()];
    values
        .chunks_mut(images.pixels())
        .enumerate()
        .for_each(|(index, out)| images.write_f32(index, out));
    values.iter().map(|value| (255.0 * value).round() as u8).collect()
}

#[test]
fn a_folder_gives_every_image_in_order_and_on_one_scale() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    put(root, "a.JPG", encoded(flat(8, 10), ImageFormat::Jpeg));
    put(root, "b.png", encoded(flat(8, 20).into_rgba8(), ImageFormat::Png));
    put(root, "c/deep.png", encoded(flat(8, 30).into_luma16(), ImageFormat::Png));
    put(root, "d.pgm", [&b"P5 8 8 255\n"[..], &[40; 64]].concat());
    for litter in ["Thumbs.db", "__MACOSX/x.png", "._a.JPG", "notes.txt"] {
        put(root, litter, "no image");
    }
    let found = levels(&load(root, ImageOptions::default()).unwrap());
    assert_eq!(found, [[10; 64], [20; 64], [30; 64], [40; 64]].concat());

    put(root, "e.png", encoded(flat(9, 50), ImageFormat::Png));
    let error = load(root, ImageOptions::default()).unwrap_err().to_string();
    assert!(error.contains("e.png") && error.contains("`\u{2060}resize = \""), "{error}");
    let resize = ImageOptions { resize: Some(Size::square(1)), ..ImageOptions::default() };
    assert_eq!(levels(&load(root, resize).unwrap()), [10, 20, 30, 40, 50]);

    let busy = GrayImage::from_fn(64, 64, |x, y| [(x * y * 37) as u8].into());
    for (name, format) in [("f.jpg", ImageFormat::Jpeg), ("e2.png", ImageFormat::Png)] {
        let whole = encoded(busy.clone(), format);
        put(root, name, &whole[..whole.len() * 2 / 3]);
        assert!(load(root, resize).unwrap_err().to_string().contains(name));
    }
}

#[test]
fn arrays_of_any_type_and_order_give_the_same_images() {
    let (folder, bytes) = (tempfile::tempdir().unwrap(), &idx()[16..]);
    let columns = [0, 6, 3, 9, 1, 7, 4, 10, 2, 8, 5, 11].map(|at| bytes[at]);
    for (fortran, bytes) in [(false, bytes), (true, &columns)] {
        let singles: Vec<_> =
            bytes.iter().flat_map(|&byte| (f32::from(byte) / 255.0).to_le_bytes()).collect();
        let doubles: Vec<_> =
            bytes.iter().flat_map(|&byte| (f64::from(byte) / 255.0).to_be_bytes()).collect();
        for (kind, data) in [("|u1", bytes), ("<f4", &singles), (">f8", &doubles)] {
            let images = load(
                &put(folder.path(), "x.npy", npy(kind, fortran, "(2, 2, 3)", data)),
                ImageOptions::default(),
            )
            .unwrap();
            assert_eq!((levels(&images), images.width()), (idx()[16..].to_vec(), 3), "{kind}");
        }
    }
}

#[test]
fn a_matrix_is_never_rescaled_and_comes_back_as_it_was_written() {
    let folder = tempfile::tempdir().unwrap();
    let read = |bytes: &[u8]| {
        MatrixReader::open(&put(folder.path(), "a", bytes)).and_then(MatrixReader::read_all)
    };
    for file in [
        &npy("|u1", false, "(2, 2)", &[0, 1, 1, 0])[..],
        &npy("|b1", true, "(2, 2)", &[0, 1, 1, 0]),
        b"0,1\n1,0\n",
        b",a,b\n0,0,1\n1,1,0\n",
        b"0,0;1,0\r\n1,0;0,0",
        b"# saved\n0e0 1e0\n1e0 0e0\n",
    ] {
        assert_eq!(read(file).unwrap(), [0.0, 1.0, 1.0, 0.0], "{}", String::from_utf8_lossy(file));
    }
    for format in [MatrixFormat::Npy, MatrixFormat::Csv] {
        let (mut bytes, values) = (Vec::new(), [1.234, -1e-20, 3e30, 0.1, 5.0, 0.0]);
        format
            .start(&mut bytes, 2, &[3])
            .and_then(|()| format.append(&mut bytes, &values, 3))
            .unwrap();
        assert_eq!(read(&bytes).unwrap(), values);
    }
    assert!(read(b"1,2\n3,nan\n").unwrap_err().to_string().contains("row 2"));
    assert!(read(b"1,nan\n3,4\n").unwrap_err().to_string().contains("row 1"));
}

#[test]
fn mnist_is_found_gzipped_or_not_and_under_its_other_name() {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packed.write_all(&idx()).unwrap();
    for (name, bytes) in [
        ("train-images-idx3-ubyte.gz", packed.finish().unwrap()),
        ("train-images-idx3-ubyte", idx()),
        ("train-images.idx3-ubyte", idx()),
    ] {
        let folder = tempfile::tempdir().unwrap();
        put(&folder.path().join("mnist"), name, bytes);
        assert_eq!(
            levels(
                &ImageSource::Mnist
                    .load(&offline(folder.path()), &ImageOptions::default())
                    .unwrap()
            ),
            idx()[16..]
        );
    }
}

#[test]
fn celeba_is_the_grey_centre_of_the_official_zips_faces() {
    let folder = tempfile::tempdir().unwrap();
    let load = || ImageSource::CelebA.load(&offline(folder.path()), &ImageOptions::default());
    assert!(load().unwrap_err().is_unavailable());
    put(
        folder.path(),
        "celeba/img_align_celeba.zip",
        "<!DOCTYPE html><title>Quota exceeded</title>",
    );
    let error = load().unwrap_err().to_string();
    assert!(error.contains("web page") && error.contains("mmlab.ie.cuhk.edu.hk"), "{error}");

    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (number, colour) in [(2, [0, 200, 0]), (1, [200, 0, 0])] {
        let centre = |x, y| (57..121).contains(&x) && (77..141).contains(&y);
        let face =
            RgbImage::from_fn(178, 218, |x, y| Rgb(if centre(x, y) { colour } else { [255; 3] }));
        zip.start_file(
            format!("img_align_celeba/{number:06}.jpg"),
            zip::write::SimpleFileOptions::default(),
        )
        .unwrap();
        zip.write_all(&encoded(face, ImageFormat::Jpeg)).unwrap();
    }
    put(folder.path(), "celeba/img_align_celeba.zip", zip.finish().unwrap().into_inner());
    let decoded = load().unwrap();
    for (image, grey) in levels(&decoded).chunks(64 * 64).zip([60, 117]) {
        assert!(
            image.iter().all(|level| level.abs_diff(grey) < 40)
                && image[32 * 65].abs_diff(grey) <= 1
        );
    }
    assert_eq!(
        (decoded.count(), folder.path().join("cache/decoded").read_dir().unwrap().count()),
        (2, 1)
    );
    assert_eq!(load().unwrap(), decoded);
}

#[test]
#[ignore = "needs the data sets, in the folder that NCNN_DATA names"]
fn real_data_mnist_has_its_known_mean() {
    let root = real_data();
    let levels =
        levels(&ImageSource::Mnist.load(&offline(&root), &ImageOptions::default()).unwrap());
    assert_eq!(levels.len(), 60_000 * 784);
    assert!(
        (levels.iter().map(|&level| f64::from(level)).sum::<f64>() / 255.0 / levels.len() as f64
            - 0.1307)
            .abs()
            < 1e-4
    );
}
