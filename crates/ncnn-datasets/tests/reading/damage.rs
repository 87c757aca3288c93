//! Seeded fuzzing: a damaged file is an error or a value, never a panic or a huge allocation.

use ncnn_columns::Typing;
use ncnn_datasets::{ImageOptions, ImageSource, MatrixReader, TableReader};
use rand::{RngExt, SeedableRng};

use super::{idx, npy, offline, put};

#[test]
fn damaged_files_never_panic_or_yield_more_than_they_hold() {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), rand_pcg::Pcg64::seed_from_u64(0));
    let samples = [
        idx(),
        npy("<f4", true, "(2, 2, 3)", &[0; 48]),
        b"Title\n\n\"a b\";c;d\n\"x\"\"y\";1,5;2024-01-31\nz;(2);31/01/24 6:00 PM\n".to_vec(),
        "# a b\n1e3 −2\n$4 5%\n".into(),
        b"@relation r\n@attribute 'a b' {x,'y\\''}\n@attribute c real\n@data\nx,1 % note\n'y\\'' ?\n".to_vec(),
    ];
    for round in 0..6000 {
        let mut bytes = samples[round % samples.len()].clone();
        for _ in 0..rng.random_range(1..5) {
            let (at, marks) = (rng.random_range(0..bytes.len()), b"\0\xFF\n\r\t \"',;#%{}()9e-.");
            let mark = marks[rng.random_range(0..marks.len())];
            match rng.random_range(0..8) {
                0 => bytes.truncate(at + 1),
                1..4 => bytes.insert(at, mark),
                _ => bytes[at] = mark,
            }
        }
        let path = put(folder.path(), "damaged", &bytes);
        let images =
            ImageSource::Path(path.clone()).load(&offline(folder.path()), &ImageOptions::default());
        let sizes = [
            images.map(|images| images.count() * images.pixels()),
            MatrixReader::open(&path).and_then(MatrixReader::read_all).map(|values| values.len()),
            TableReader::open(&path, None)
                .and_then(|reader| reader.read_all(&Typing::default()))
                .map(|table| table.rows()),
        ];
        assert!(sizes.into_iter().flatten().all(|size| size <= bytes.len()));
    }
}
