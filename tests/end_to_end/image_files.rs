//! Images on any scale, in any arrangement.

use super::{Place, npy_header, number, phantoms};

/// The figure in a method's row of what `cs train` printed.
fn psnr(text: &str, method: &str) -> f64 {
    let row = text.lines().find(|line| line.trim_start().starts_with(method)).unwrap();
    row.split_whitespace().nth(1).unwrap().parse().unwrap()
}

fn save_whole(place: &Place, name: &str, levels: &[f32], count_of: impl Fn(f32) -> f32) {
    let counts = levels.iter().flat_map(|&level| (count_of(level).round() as u16).to_le_bytes());
    let header = npy_header("<u2", &format!("({}, 12, 12)", levels.len() / 144));
    place.write(name, Vec::from_iter(header.into_iter().chain(counts)));
}

#[test]
fn figures_and_pictures_do_not_depend_on_the_scale_and_say_it() {
    let (place, levels) = (Place::with(&[]), phantoms(200));
    save_whole(&place, "8.npy", &levels, |level| 255.0 * level);
    save_whole(&place, "12.npy", &levels, |level| 4095.0 * level);
    save_whole(&place, "masks.npy", &levels, |level| f32::from(level > 0.3));
    for (name, scale, offset) in
        [("counts", 3e5, 0.0), ("tiny", 1e-6, 0.0), ("signed", 80.0, -30.0)]
    {
        place.write_array(
            &format!("{name}.npy"),
            &Vec::from_iter(levels.iter().map(|it| scale * it + offset)),
            &[12, 12],
        );
    }
    let train = |name: &str, method: &str| {
        place
            .succeeds(&format!("cs train {name}.npy --measurements 60 --method {method} -o {name}"))
    };
    let usual = psnr(&train("8", "linear"), "linear");
    for (name, scale) in [
        ("12", "12-bit"),
        ("counts", "from 0 to 300000"),
        ("tiny", "from 0 to 0.000001"),
        ("signed", "from -30 to 50"),
    ] {
        let text = train(name, "linear");
        assert!(
            text.contains(scale) && (psnr(&text, "linear") - usual).abs() < 1.5,
            "{usual}\n{text}"
        );
    }
    let network = |name| {
        let text = train(name, "ncnn --set epochs=40 --set batch_size=20 --set widths=[8,32]");
        psnr(&text, "ncnn")
    };
    assert!((network("8") - network("counts")).abs() < 1.5);
    assert!(train("masks", "linear").contains("1-bit"));
    place.succeeds("cs measure masks.npy --limit 1 --model masks -o x.npy");
    place.succeeds("cs recover x.npy --model masks -o pictures");
    let picture = image::open(place.path("pictures/recovered-00000.png")).unwrap().into_luma8();
    assert!(picture.iter().filter(|&&level| level > 200).count() > 10);

    // Darker images from the same camera are measured on the training images' scale.
    save_whole(&place, "dim.npy", &levels, |level| 1000.0 * level);
    assert!(
        place
            .succeeds("cs measure dim.npy --model 12 -o x.npy")
            .contains("4095 is measured as the level 1")
    );
    place.write("x.toml", "task = 'sensing'\n[params]\nmeasurements = 60\nmethod = 'linear'\n[matrix]\ndataset = ['8.npy', '12.npy']");
    place.succeeds("run x.toml");
    let rows = place.results("results/x");
    assert!(
        (number(&rows[0], "psnr") - number(&rows[1], "psnr")).abs() < 0.1
            && rows[1]["scored_on"].contains("12-bit")
    );
}

#[test]
fn nothing_is_cut_to_the_range_that_training_happened_to_hold() {
    let (place, levels) = (Place::with(&[]), phantoms(200));
    let narrow = Vec::from_iter(levels.iter().map(|level| (16.0 + 180.0 * level).round() / 255.0));
    let bytes = narrow.iter().map(|level| (255.0 * level).round() as u8);
    place.write(
        "bytes.npy",
        Vec::from_iter(npy_header("|u1", "(200, 12, 12)").into_iter().chain(bytes)),
    );
    place.write_array("floats.npy", &narrow, &[12, 12]);
    place.write_array("new.npy", &levels[..50 * 144], &[12, 12]);
    for (name, method) in
        [("bytes", "linear"), ("floats", "linear"), ("bytes", "unrolled --set steps=60")]
    {
        place.succeeds(&format!(
            "cs train {name}.npy --measurements 110 --noise-std 0.001 --method {method} -o model"
        ));
        place.succeeds("cs measure new.npy --model model -o x.npy");
        place.succeeds("cs recover x.npy --model model -o out.npy");
        let found = place.array("out.npy");
        assert!(
            ncnn_cs::mean_psnr(&levels[..50 * 144], &found, 144) > 32.0
                && found.iter().any(|&it| it > 0.85),
            "{name}, {method}"
        );
    }
}

#[test]
fn numbers_in_names_sort_as_numbers_and_measure_says_which_row_is_which() {
    let place = Place::with(&[]);
    for number in 0..12_u8 {
        place.write(
            &format!("images/f{number}.pgm"),
            [&b"P5 2 1 255\n"[..], &[20 * number, 255]].concat(),
        );
    }
    place.write_array("identity.npy", &[1.0, 0.0, 0.0, 1.0], &[2]);
    place.succeeds("cs train images --matrix identity.npy --noise-std 0 --method linear -o model");
    assert!(place.succeeds("cs measure images --model model -o x.npy").contains("f10.pgm"));
    assert!(place.array("x.npy").chunks(2).map(|row| row[0]).is_sorted());
    let list = place.rows("x.npy.rows.csv");
    assert_eq!([&list[10]["row"], &list[10]["image_file"]], ["10", "f10.pgm"]);
}

#[test]
fn an_array_that_could_be_meant_otherwise_has_its_shape_named() {
    let place = Place::with(&[]);
    place.write_array("colour.npy", &phantoms(3), &[12, 3]);
    place.write_array("flat.npy", &phantoms(50), &[144]);
    place.fails("cs train colour.npy --measurements 9 -o model", &["(12, 12, 3)"]);
    place.fails("cs train flat.npy --measurements 9 -o model", &["(50, 144)"]);
    place.succeeds(
        "cs train phantoms --resize 12 --limit 50 --measurements 9 --method linear -o model",
    );
    place.fails("cs measure flat.npy --model model -o x.npy", &["(50, 144)"]);
}

#[test]
fn signals_have_every_figure_but_ssim() {
    let experiment = "task = 'sensing'\n[params]\ndataset = 's.npy'\nmeasurements = 60\n[matrix]\nmethod = ['tv', 'linear']\n\
                      [[table]]\nname = 't'\nmetrics = ['psnr', 'ssim']";
    let place = Place::with(&[("x.toml", experiment)]);
    place.write_array("s.npy", &phantoms(60), &[1, 144]);
    place.succeeds("run x.toml");
    let rows = place.results("results/x");
    assert!(
        rows.len() == 2
            && rows
                .iter()
                .all(|row| number(row, "psnr") > 12.0
                    && row.get("ssim").is_none_or(String::is_empty))
    );
    let images = std::fs::read_to_string(&place.job_files("results", "images.csv")[0]).unwrap();
    assert_eq!(images.lines().nth(1).unwrap().split(',').nth(3), Some(""));
}
