//! Readings at any gain, and what `cs recover` makes of them.

use ncnn_cs::mean_psnr;
use rand::{RngExt, SeedableRng};

use super::{Place, phantoms, real_data};

fn times(values: &[f32], gain: f32) -> Vec<f32> {
    values.iter().map(|value| gain * value).collect()
}

fn picture(place: &Place) -> Vec<f32> {
    let picture = image::open(place.path("pictures/recovered-00000.png")).unwrap().into_luma8();
    picture.iter().map(|&byte| f32::from(byte) / 255.0).collect()
}

#[test]
fn readings_at_another_gain_give_the_image_at_that_gain() {
    let (place, truth) = (Place::with(&[]), phantoms(40));
    for method in ["linear", "unrolled --set steps=150"] {
        place.succeeds(&format!(
            "cs train phantoms --resize 12 --limit 500 --measurements 50 --method {method} -o model"
        ));
        place.succeeds("cs measure phantoms --resize 12 --limit 40 --model model -o x.npy");
        assert!(!place.succeeds("cs recover x.npy --model model -o out.npy").contains("gain"));
        let usual = mean_psnr(&truth, &place.array("out.npy"), 144);
        for gain in [-1.0, 0.01, 0.1, 3.0, 4000.0] {
            place.write_array("scaled.npy", &times(&place.array("x.npy"), gain), &[50]);
            assert!(
                place
                    .succeeds("cs recover scaled.npy --model model -o out.npy")
                    .contains("gain of")
            );
            let found = mean_psnr(&truth, &times(&place.array("out.npy"), gain.recip()), 144);
            assert!(found > usual - 1.0, "{method} at {gain}: {found} against {usual}");
            place.succeeds("cs recover scaled.npy --model model -o pictures");
            assert!(mean_psnr(&truth[..144], &picture(&place), 144) > 17.0, "{method} at {gain}");
        }
    }
}

#[test]
fn smooth_dark_and_black_scenes_are_not_refused() {
    let (place, mut rng) = (Place::with(&[]), rand_pcg::Pcg64::seed_from_u64(0));
    let scene =
        |contrast: f32, rng: &mut rand_pcg::Pcg64| {
            let (level, slope) = (rng.random_range(0.1..0.8), rng.random_range(-0.01..0.01));
            Vec::from_iter((0..144).map(|at| {
                level + slope * (at % 12) as f32 + contrast * rng.random_range(-0.5..0.5)
            }))
        };
    place.write_array(
        "busy.npy",
        &Vec::from_iter((0..400).flat_map(|_| scene(0.2, &mut rng))),
        &[12, 12],
    );
    place
        .succeeds("cs train busy.npy --measurements 50 --noise-std 0.002 --method linear -o model");
    let smooth = Vec::from_iter((0..30).flat_map(|_| scene(0.0, &mut rng)));
    for brightness in [1.0, 0.2, 0.0] {
        let truth = times(&smooth, brightness);
        place.write_array("new.npy", &truth, &[12, 12]);
        place.succeeds("cs measure new.npy --model model -o x.npy");
        place.succeeds("cs recover x.npy --model model -o out.npy");
        assert!(mean_psnr(&truth, &place.array("out.npy"), 144) > 35.0, "{brightness}");
    }
}

/// The model learns from half of the photographs, and each photograph is a file of its own.
#[test]
#[ignore = "needs cid22-grey.zip in the folder that NCNN_DATA names"]
fn real_data_photographs_are_never_refused() {
    let zip = real_data().join("cid22-grey.zip");
    let place = Place::with(&[]);
    std::os::unix::fs::symlink(zip, place.path("photos.zip")).unwrap();
    place.succeeds(
        "cs train photos.zip --resize 24 --limit 125 --measurements 144 --method linear -o model",
    );
    place.succeeds("cs measure photos.zip --resize 24 --model model -o all.npy");
    for row in place.array("all.npy").chunks(144) {
        place.write_array("x.npy", row, &[144]);
        place.succeeds("cs recover x.npy --model model -o out.npy");
    }
}

#[test]
fn a_solver_shows_counts_takes_one_column_and_ignores_no_option() {
    let (place, mut rng, truth) =
        (Place::with(&[]), rand_pcg::Pcg64::seed_from_u64(0), phantoms(1));
    let matrix = Vec::from_iter((0..100 * 144).map(|_| rng.random_range(-1.0..1.0)));
    let counts = Vec::from_iter(
        matrix
            .chunks(144)
            .map(|row| 5000.0 * row.iter().zip(&truth).map(|(a, b)| a * b).sum::<f32>()),
    );
    place.write_array("a.npy", &matrix, &[144]);
    let recover = |name: &str| {
        format!("cs recover {name} --matrix a.npy --shape 12x12 --method tv -o pictures")
    };
    let brightest = truth.iter().copied().fold(0.0, f32::max);
    for (name, length) in [("row.npy", 100), ("column.npy", 1), ("column.csv", 1)] {
        place.write_array(name, &counts, &[length]);
        let text = place.succeeds(&recover(name));
        assert!(text.contains("1 images") && text.contains("black is 0 and white is "), "{text}");
        assert!(mean_psnr(&times(&truth, brightest.recip()), &picture(&place), 144) > 22.0);
    }
    place
        .fails(&format!("{} --set bounds=[0,1]", recover("row.npy")), &["unexplained", "`bounds`"]);
    place.fails(
        &format!("{} --noise-std 0.08 --set lambda=1", recover("row.npy")),
        &["does not use `--noise-std`"],
    );
    place.write("x.toml", super::SWEEP);
    place.fails("run x.toml --partition gpu", &["--executor slurm"]);
}
