//! `ncnn cs`.

use ncnn_datasets::{DataFolder, ImageOptions, ImageSource, Size};
use rand::{RngExt, SeedableRng};

use super::{Place, signal, wait_until};

const IMAGES: &str = "phantoms --resize 10x14 --limit";

fn write_csv(place: &Place, name: &str, values: impl IntoIterator<Item = f32>, columns: usize) {
    place.write_array(name, &Vec::from_iter(values), &[columns]);
}

/// The PSNR of the first 30 phantoms, as they were recovered.
fn psnr(place: &Place, name: &str) -> f64 {
    let options =
        ImageOptions { crop: None, resize: Some(Size { height: 10, width: 14 }), limit: Some(30) };
    let images =
        ImageSource::Phantoms.load(&DataFolder::new(None, place.path("")), &options).unwrap();
    let mut truth = vec![0.0; 30 * 140];
    truth.chunks_mut(140).enumerate().for_each(|(index, out)| images.write_f32(index, out));
    ncnn_cs::mean_psnr(&truth, &place.array(name), 140)
}

#[test]
fn a_users_own_matrix_goes_through_all_three_commands() {
    let (place, mut rng) = (Place::with(&[]), rand_pcg::Pcg64::seed_from_u64(0));
    write_csv(&place, "a.csv", (0..60 * 140).map(|_| f32::from(rng.random::<bool>())), 140);
    let train = format!("cs train {IMAGES} 400 --matrix a.csv --set steps=40 -o model");
    place.fails(&train, &["--noise-std"]);
    let text = place.succeeds(&format!("{train} --noise-std 0.02"));
    assert!(
        ["signal-to-noise", "linear", "unrolled"].iter().all(|part| text.contains(part))
            && place.path("model.png").exists()
    );
    place.succeeds(&format!("cs measure {IMAGES} 30 --model model -o x.npy"));
    place.succeeds("cs recover x.npy --model model -o learned.npy");
    place.succeeds(
        "cs recover x.npy --matrix a.csv --shape 10x14 --method tv --set bounds=[0,1] -o tv.csv",
    );
    let (learned, tv) = (psnr(&place, "learned.npy"), psnr(&place, "tv.csv"));
    assert!(learned > 28.0 && tv > 22.0, "{learned} and {tv}");
    for _ in 0..2 {
        place.succeeds("cs recover x.npy --model model -o pictures");
        assert_eq!(place.path("pictures").read_dir().unwrap().count(), 30);
    }
    place.succeeds("cs measure pictures --model model -o again.csv");

    let x = place.array("x.npy");
    let wrong: [&dyn Fn(usize) -> f32; 2] =
        [&|at| x[at] + 30.0, &|at| x[at / 60 * 60 + at * 7 % 60]];
    for change in wrong {
        write_csv(&place, "wrong.csv", (0..x.len()).map(change), 60);
        place.fails("cs recover wrong.csv --model model -o out.npy", &["wrong.csv", "--force"]);
    }
    write_csv(&place, "short.csv", x.iter().copied(), 50);
    place.fails("cs recover short.csv --model model -o out.npy", &["50 values", "60 measurements"]);
    write_csv(&place, "nan.csv", x.iter().copied().chain([f32::NAN; 60]), 60);
    place.fails("cs recover nan.csv --model model -o out.npy --force", &["row 31"]);
    assert!(!place.path("out.npy").exists());
    place.succeeds("cs recover wrong.csv --model model -o out.npy --force");

    place.fails("cs recover x.npy --model model -o x.npy", &["also an input"]);
    place.fails("cs recover x.npy --model x.npy -o out.npy", &["x.npy", "another kind"]);
    place.fails(
        "cs recover x.npy --matrix a.csv --shape 10x10 --method art -o out.npy",
        &["a.csv", "100 pixels"],
    );
}

#[test]
fn a_problem_too_large_for_memory_is_refused_with_its_size() {
    Place::with(&[])
        .fails("cs train phantoms --resize 4000 --measurements 60000 -o model", &["GB of memory"]);
}

#[test]
fn interrupted_training_resumes_to_the_same_model() {
    let place = Place::with(&[]);
    let train = |name| {
        format!(
            "cs train {IMAGES} 300 --measurements 30 --set steps=1000 --set stages=2 --set batch_size=8 -o {name}"
        )
    };
    let mut child = place.start(&train("broken"));
    wait_until(|| place.path("broken.checkpoint").exists());
    signal(&child, "TERM");
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(place.succeeds(&train("broken")).contains("resuming"));
    place.succeeds(&train("whole"));
    assert!(
        std::fs::read(place.path("broken")).unwrap() == std::fs::read(place.path("whole")).unwrap()
    );
}
