//! Models that each format version wrote, with what they gave then. They must go on giving it.

use ncnn_datasets::MatrixReader;

use super::{Place, workspace};

#[test]
fn models_of_every_format_version_still_give_their_results() {
    let (place, stored) = (Place::with(&[]), workspace().join("tests/stored"));
    for entry in stored.read_dir().unwrap().map(Result::unwrap) {
        std::fs::copy(entry.path(), place.0.path().join(entry.file_name())).unwrap();
    }
    let read = |name: &str| {
        MatrixReader::open(&place.path(name)).and_then(MatrixReader::read_all).unwrap()
    };
    for name in ["linear-1", "unrolled-1", "ncnn-1", "regression-1"] {
        place.succeeds(&match name {
            "regression-1" => format!("regress predict table.csv --model {name}.model -o now.csv"),
            _ => format!("cs recover readings.csv --model {name}.safetensors -o now.csv"),
        });
        let (now, then) = (read("now.csv"), read(&format!("{name}.csv")));
        assert!(
            now.len() == then.len()
                && now.iter().zip(then).all(|(now, then)| (now - then).abs() < 1e-4),
            "{name}"
        );
    }
}
