//! Files that each format version wrote, with what they gave then. They must go on giving it.

use super::{Place, printed, workspace};

fn with_stored() -> Place {
    let place = Place::with(&[]);
    printed(place.shell(&format!("cp -R '{}'/. .", workspace().join("tests/stored").display())), 0);
    place
}

#[test]
fn models_of_every_format_version_still_give_their_results() {
    let place = with_stored();
    for name in [
        "linear-1",
        "unrolled-1",
        "ncnn-1",
        "unrolled-2",
        "unrolled-3",
        "ncnn-3",
        "blocks-4",
        "hadamard-4",
        "scrambled-4",
        "sparse-4",
        "regression-1",
        "zoned-1",
        "zoned-2",
    ] {
        place.succeeds(&match name {
            "regression-1" => format!("regress predict table.csv --model {name}.model -o now.csv"),
            "zoned-1" | "zoned-2" => {
                format!("regress predict zoned.parquet --model {name}.model -o now.csv")
            }
            "blocks-4" => {
                format!("cs recover readings.csv --model {name}.safetensors --shape 5x4 -o now.csv")
            }
            _ => format!("cs recover readings.csv --model {name}.safetensors -o now.csv"),
        });
        let (now, then) = (place.array("now.csv"), place.array(&format!("{name}.csv")));
        assert!(
            now.len() == then.len()
                && now.iter().zip(then).all(|(now, then)| (now - then).abs() < 1e-4),
            "{name}"
        );
    }
}

#[test]
fn a_results_folder_of_version_1_is_reused_and_its_report_rewritten() {
    let place = with_stored();
    let then = place.read("results-1/study/results.csv");
    place.write("study.toml", place.read("study.toml").replace("'first'", "'second'"));
    assert!(!place.succeeds("run study.toml --out results-1").contains("to run"));
    assert_eq!(place.read("results-1/study/results.csv"), then);
    assert!(
        place.read("results-1/index.html").contains("second")
            && !place.path("results-1/study/first.csv").exists()
    );
}

#[test]
fn a_checkpoint_of_version_1_resumes() {
    let text = with_stored().succeeds(
        "cs train phantoms --resize 4x5 --limit 40 --measurements 6 --set stages=1 --set channels=1 --set steps=3000 -o resumed-1",
    );
    assert!(text.contains("resuming from step"), "{text}");
}
