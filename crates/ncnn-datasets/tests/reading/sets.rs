//! Sets of images in colour, of mixed sizes and as signals.

use std::path::Path;

use image::{GrayImage, ImageBuffer, ImageFormat, Luma, RgbImage, RgbaImage};
use ncnn_datasets::{Error, ImageOptions, ImageSource, Images, Size};
use tiff::encoder::colortype;
use tiff::tags::Tag;

use super::images::{encoded, flat, levels, load};
use super::pixels::{tiff_of, values};
use super::{fixture, idx, npy, offline, put};

const ALL: ImageOptions = ImageOptions { crop: None, resize: None, limit: None };

fn colour(path: &Path, options: ImageOptions) -> Images {
    ImageSource::Path(path.to_owned()).load_colour(&offline(path), &options).unwrap()
}

fn mixed(path: &Path, options: ImageOptions) -> Result<Vec<Images>, Error> {
    ImageSource::Path(path.to_owned()).load_mixed(&offline(path), &options)
}

#[test]
fn every_kind_of_file_gives_three_planes() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    let photo = RgbImage::from_pixel(8, 8, [200, 100, 50].into());
    put(root, "a.png", encoded(photo.clone(), ImageFormat::Png));
    put(root, "b.png", encoded(flat(8, 20), ImageFormat::Png));
    let ink = RgbaImage::from_pixel(8, 8, [255, 0, 0, 51].into());
    put(root, "c.png", encoded(ink, ImageFormat::Png));
    let pages = tiff_of(|file| {
        file.write_image::<colortype::RGB16>(8, 8, &[257, 514, 65_535].repeat(64)).unwrap();
        file.write_image::<colortype::YCbCr8>(8, 8, &[124, 86, 182].repeat(64)).unwrap();
    });
    put(root, "d.tif", pages);
    put(root, "e.jpg", encoded(photo, ImageFormat::Jpeg));
    let expected =
        [[200, 100, 50], [20; 3], [255, 204, 204], [1, 2, 255], [200, 100, 50], [200, 100, 50]];
    for (options, count) in [
        (ALL, 6),
        (
            ImageOptions {
                crop: Some(Size::square(4)),
                resize: Some(Size::square(2)),
                limit: Some(4),
            },
            4,
        ),
    ] {
        let images = colour(root, options);
        assert_eq!((images.count(), images.names().len()), (3 * count, count));
        assert_eq!(images.names()[2], "c.png");
        for (plane, &level) in levels(&images).chunks(images.pixels()).zip(expected.as_flattened())
        {
            assert!(plane.iter().all(|found| found.abs_diff(level) <= 1), "{plane:?} for {level}");
        }
    }
}

#[test]
fn planes_keep_their_pixels_in_place() {
    let folder = tempfile::tempdir().unwrap();
    let read = |name, bytes: Vec<u8>| levels(&colour(&put(folder.path(), name, bytes), ALL));
    let pixels = [10, 20, 30, 40, 50, 60];
    let planes = [10, 40, 20, 50, 30, 60];
    assert_eq!(read("a.npy", npy("|u1", false, "(1, 2, 1, 3)", &pixels)), planes);
    assert_eq!(read("a.npy", npy("|u1", false, "(1, 2, 3)", &pixels)), planes);
    let mirrored = tiff_of(|file| {
        let mut page = file.new_image::<colortype::RGB8>(2, 1).unwrap();
        page.encoder().write_tag(Tag::Orientation, 2_u16).unwrap();
        page.write_data(&pixels).unwrap();
    });
    assert_eq!(read("a.tif", mirrored), [40, 10, 50, 20, 60, 30]);
    assert_eq!(read("a", idx()), [idx()[16..22].repeat(3), idx()[22..].repeat(3)].concat());

    let two = ImageOptions { limit: Some(2), ..ALL };
    assert_eq!(
        ImageSource::Phantoms.load_colour(&offline(folder.path()), &two).unwrap().count(),
        6
    );
}

#[test]
fn mixed_sizes_keep_their_order_and_share_one_white() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    let deep = |side, level: u16| {
        encoded(ImageBuffer::from_pixel(side, side, Luma([level])), ImageFormat::Png)
    };
    put(root, "1.png", deep(2, 200));
    put(root, "2.png", deep(2, 100));
    assert_eq!(mixed(root, ALL).unwrap(), [load(root, ALL).unwrap()]);

    put(root, "3.png", deep(3, 1));
    let pages = tiff_of(|file| {
        file.write_image::<colortype::Gray16>(3, 3, &[7; 9]).unwrap();
        file.write_image::<colortype::Gray16>(1, 1, &[4095]).unwrap();
    });
    put(root, "4.tif", pages);
    let runs = mixed(root, ALL).unwrap();
    let describe = |run: &Images| (run.count(), run.width(), run.depth().unwrap().white());
    assert_eq!(
        Vec::from_iter(runs.iter().map(describe)),
        [(2, 2, 4095.0), (2, 3, 4095.0), (1, 1, 4095.0)]
    );
    assert_eq!(runs[1].names(), ["3.png", "4.tif, page 1"]);
    assert_eq!(mixed(root, ImageOptions { limit: Some(4), ..ALL }).unwrap().len(), 2);

    put(root, "0.png", encoded(GrayImage::from_pixel(5, 1, [51].into()), ImageFormat::Png));
    let runs = mixed(root, ALL).unwrap();
    assert!(runs.iter().all(|run| run.depth() == runs[0].depth()));
    assert_eq!((values(&runs[0])[0], values(&runs[3])[0]), (0.2, 4095.0 / 65_535.0));

    for index in 5..20 {
        put(root, &format!("{index}.png"), encoded(flat(10 + index, 0), ImageFormat::Png));
    }
    let small = offline(root).with_memory(10_000);
    let error = ImageSource::Path(root.to_owned()).load_mixed(&small, &ALL).unwrap_err();
    assert!(error.to_string().contains("GB of memory"), "{error}");
}

#[test]
fn a_window_is_a_part_of_one_image() {
    let images = load(&fixture("many.mat:cube"), ALL).unwrap();
    let mut window = [0.0; 4];
    images.write_window(1, 1, 2, Size::square(2), &mut window);
    assert_eq!(window, [18.0, 19.0, 22.0, 23.0].map(|level| level / 255.0));
}

#[test]
fn arrays_of_every_format_are_images_or_signals() {
    let folder = tempfile::tempdir().unwrap();
    let cube = load(&fixture("many.npz:cube"), ALL).unwrap();
    assert_eq!(levels(&cube), Vec::from_iter(0..24));
    assert_eq!(load(&fixture("many.mat:cube"), ALL).unwrap(), cube);
    for path in
        [fixture("one.mat"), fixture("sparse.mat"), put(folder.path(), "a.csv", "1,0,2\n0,3,0")]
    {
        let image = load(&path, ALL).unwrap();
        assert!(image.count() == 1 && image.doubt().is_some());
        let signals = image.into_signals();
        assert_eq!((signals.count(), signals.width(), signals.doubt()), (2, 3, None));
        assert_eq!(values(&signals), [1.0, 0.0, 2.0, 0.0, 3.0, 0.0]);
    }
    for name in ["waves.mat", "waves.npy", "many.npz:waves"] {
        let source = ImageSource::Path(fixture(name));
        let error = source.check_header(&offline(folder.path()), &ALL).unwrap_err().to_string();
        assert!(error.contains("complex"), "{error}");
    }
}

#[test]
fn the_limit_of_size_is_on_the_pixels() {
    let folder = tempfile::tempdir().unwrap();
    let path = put(folder.path(), "a.npy", npy("|u1", false, "(1000000,)", &vec![9; 1_000_000]));
    let signal = load(&path, ALL).unwrap();
    assert_eq!((signal.size(), signal.doubt()), ("1x1000000".parse().unwrap(), None));
    let tall = ImageOptions { resize: Some(Size { height: 100_000, width: 1 }), ..ALL };
    assert!(load(&path, tall).unwrap_err().to_string().contains("too wide"));

    assert!("16384".parse::<Size>().is_ok());
    for text in ["16384x16385", "0x5", "99999999999x99999999999"] {
        assert!(text.parse::<Size>().is_err());
    }
    let error = load(&put(folder.path(), "a.pgm", "P5 20000 20000 255\n"), ALL).unwrap_err();
    assert!(error.to_string().contains("20000x20000"), "{error}");
}
