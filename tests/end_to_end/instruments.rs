//! `ncnn cs` and experiments with patterns that are no dense matrix, and the files of instruments.

use ncnn_cs::{HadamardOrder, Sensing, Shape, mean_psnr, variable_density};
use ncnn_datasets::{
    ArrayFormat, ArrayLayout, ArrayWriter, MatrixReader, Size, write_colour_png, write_png,
};

use super::{Place, npy_header, number, real_data};

const SHAPE: Shape = Shape::new(16, 32);

/// A disc and a band on grey, in whole levels of 255.
fn scene(Shape { height, width }: Shape, shift: usize) -> Vec<f32> {
    let level = |at: usize| {
        let (row, column) = (at / width, at % width);
        let is_in_disc = row.abs_diff(height / 2).pow(2) + column.abs_diff(8 + shift).pow(2) < 30;
        f32::from(60 + 120 * u8::from(is_in_disc) + 60 * u8::from(column > 2 * width / 3)) / 255.0
    };
    (0..height * width).map(level).collect()
}

impl Place {
    fn with_scene() -> Self {
        let place = Self::with(&[]);
        place.write_scene("scene.png", SHAPE, 0);
        place
    }

    fn write_scene(&self, name: &str, shape: Shape, shift: usize) {
        let mut bytes = Vec::new();
        write_png(
            &mut bytes,
            &scene(shape, shift),
            Size { height: shape.height, width: shape.width },
        )
        .unwrap();
        self.write(name, bytes);
    }

    fn write_shaped(&self, name: &str, values: &[f32], shape: &[usize]) {
        let (mut bytes, format) = (Vec::new(), ArrayFormat::of(name.as_ref()).unwrap());
        let is_complex = values.len() > shape.iter().product();
        let layout = ArrayLayout { name: "values", shape: shape.to_vec(), is_complex };
        let mut writer = ArrayWriter::new(format, layout, &mut bytes).unwrap();
        writer.append(values).and_then(|()| writer.finish()).unwrap();
        self.write(name, bytes);
    }

    fn shape(&self, name: &str) -> Vec<usize> {
        MatrixReader::open(&self.path(name)).unwrap().shape()
    }

    /// Of the scene, as `cs recover` gives it with these arguments.
    #[track_caller]
    fn recovered_psnr(&self, args: &str) -> f64 {
        self.succeeds(&format!("cs recover {args} -o found.npy"));
        mean_psnr(&scene(SHAPE, 0), &self.array("found.npy"), SHAPE.pixels())
    }
}

/// The numbers in the row of a printed table that starts with this `name`.
fn printed_row(text: &str, name: &str) -> Vec<f64> {
    let row = text.lines().find(|line| line.trim_start().starts_with(name)).expect(text);
    row.split_whitespace().skip(1).map(|cell| cell.parse().unwrap()).collect()
}

#[test]
fn every_kind_of_pattern_is_measured_recovered_and_exported() {
    let place = Place::with_scene();
    for (patterns, is_whole) in [
        ("gaussian --seed 3", true),
        ("Scrambled", true),
        ("hadamard --order cake-cutting", true),
        ("fourier", true),
        ("hadamard --block 8x4", false),
        ("bernoulli --block 7", false),
    ] {
        let patterns = format!("--matrix {patterns} --ratio 0.5");
        place.succeeds(&format!("cs measure scene.png {patterns} -o x.mat"));
        let text =
            place.succeeds(&format!("cs recover x.mat {patterns} --truth scene.png -o y.mat"));
        let psnr = mean_psnr(&scene(SHAPE, 0), &place.array("y.mat"), SHAPE.pixels());
        assert!(
            psnr > 28.0 && (printed_row(&text, "scene.png")[0] - psnr).abs() < 0.01,
            "{patterns}: {text}"
        );
        assert!(place.path("y.mat.truth.png").exists() && place.shape("y.mat") == [1, 16, 32]);

        place.succeeds(&format!("cs patterns {patterns} --shape 16x32 -o a.npy"));
        let block = if is_whole { "" } else { &patterns[patterns.find(" --block").unwrap()..] };
        place.succeeds(&format!("cs measure scene.png --matrix a.npy{block} -o again.npy"));
        let (first, again) = (place.array("x.mat"), place.array("again.npy"));
        assert!(
            first.len() == again.len()
                && first.iter().zip(again).all(|(a, b)| (a - b).abs() < 1e-3)
        );
    }
}

#[test]
fn a_folder_of_patterns_is_a_matrix_of_zeros_and_ones() {
    let place = Place::with_scene();
    let text =
        place.succeeds("cs patterns --matrix hadamard --measurements 200 --shape 16x32 -o shown");
    assert!(text.contains("black is -1 and white is 1") && place.files("shown").len() == 200);
    place.succeeds("cs measure scene.png --matrix shown -o lit.npy");
    place.succeeds("cs measure scene.png --matrix hadamard --measurements 200 -o signed.npy");
    let (lit, signed) = (place.array("lit.npy"), place.array("signed.npy"));
    assert!(lit.iter().zip(signed).all(|(own, signed)| (2.0 * own - lit[0] - signed).abs() < 1e-3));
    assert!(place.recovered_psnr("lit.npy --matrix shown") > 27.0);
    place.fails("cs recover lit.npy --matrix hadamard --shape 16x32 -o y.npy", &["0 and 1"]);
}

#[test]
fn an_offset_of_all_the_readings_is_noticed() {
    let place = Place::with_scene();
    for patterns in ["hadamard", "hadamard --block 16", "scrambled", "gaussian"] {
        let patterns = format!("--matrix {patterns} --ratio 0.5");
        let recover = format!("cs recover x.npy {patterns} --shape 16x32 -o y.npy");
        place.succeeds(&format!("cs measure scene.png {patterns} -o x.npy"));
        assert!(!place.succeeds(&recover).contains("offset"), "{patterns}");

        let clean = place.array("x.npy");
        let level = (clean.iter().map(|it| it * it).sum::<f32>() / clean.len() as f32).sqrt();
        let shift = |by: f32| {
            let shifted = Vec::from_iter(clean.iter().map(|reading| reading + by * level));
            place.write_shaped("x.npy", &shifted, &[1, clean.len()]);
        };
        shift(1.0);
        place.fails(&recover, &["x.npy", "dark level", "--force"]);
        place.succeeds(&format!("{recover} --force"));
        shift(-0.3);
        assert!(place.succeeds(&recover).contains("offset"), "{patterns}");
    }
    place.write_shaped("flat.npy", &[0.7; 512], &[1, 16, 32]);
    place.succeeds("cs measure flat.npy --matrix gaussian --ratio 0.5 -o x.npy");
    let text = place.succeeds("cs recover x.npy --matrix gaussian --shape 16x32 -o y.npy");
    assert!(!text.contains("offset"), "{text}");
}

#[test]
fn matlabs_order_of_pixels_readings_and_indices_is_understood() {
    let place = Place::with_scene();
    let sensing = Sensing::scrambled(250, SHAPE, 0).unwrap();
    let by_column = |at: usize| at % 16 * 32 + at / 16;
    let matrix = Vec::from_iter(
        sensing.matrix().chunks(512).flat_map(|row| (0..512).map(|at| row[by_column(at)])),
    );
    place.write_shaped("a.mat", &matrix, &[250, 512]);
    place.write_shaped("x.mat", &sensing.noiseless(&scene(SHAPE, 0)).unwrap(), &[250, 1]);
    assert!(
        place.recovered_psnr("x.mat --matrix a.mat:values --shape 16x32 --pixel-order column")
            > 35.0
    );

    let indices = HadamardOrder::Zigzag.indices(250, SHAPE, 0).unwrap();
    let from_one = Vec::from_iter(indices.iter().map(|at| (at % 32 * 16 + at / 32 + 1) as f32));
    place.write_shaped("order.mat", &from_one, &[1, 250]);
    place.write_shaped("order.csv", &from_one, &[250, 1]);
    place.succeeds(
        "cs measure scene.png --matrix hadamard --order zigzag --measurements 250 -o x.npy",
    );
    let listed = "x.npy --matrix hadamard --shape 16x32 --pixel-order column --order";
    let named = place.recovered_psnr("x.npy --matrix hadamard --shape 16x32 --order zigzag");
    assert_eq!(place.recovered_psnr(&format!("{listed} order.mat")), named);
    place.fails(
        &format!("cs recover {listed} order.csv -o y.npy"),
        &["order.csv", "from 0 or from 1"],
    );
}

/// `fftshift` of a place in a spectrum of the usual shape, which is its own inverse.
fn centred(at: u32) -> u32 {
    (at / 32 + 8) % 16 * 32 + (at + 16) % 32
}

impl Place {
    /// Writes a mask of these `indices` and its readings of the scene, as they are and centred.
    fn write_layouts(&self, indices: &[u32]) {
        for (name, moved) in [("plain.npy", false), ("centred.csv", true)] {
            let is_read = |at: u32| indices.contains(&if moved { centred(at) } else { at });
            let mask = Vec::from_iter((0..512).map(|at| f32::from(is_read(at))));
            self.write_shaped(name, &mask, &[16, 32]);
        }
        let mut in_centred_order = indices.to_vec();
        in_centred_order.sort_by_key(|&at| centred(at));
        for (name, order) in [("x.npy", indices.to_vec()), ("shifted.npy", in_centred_order)] {
            let sensing = Sensing::fourier(order, SHAPE).unwrap();
            let readings = sensing.noiseless(&scene(SHAPE, 0)).unwrap();
            self.write_shaped(name, &readings, &[1, indices.len()]);
        }
    }

    /// That these readings give what `x.npy` gives with the plain mask, which is above `least` dB.
    #[track_caller]
    fn assert_centred_mask_suits(&self, readings: &str, least: f64) {
        let plain = self.recovered_psnr("x.npy --matrix fourier --mask plain.npy");
        let psnr = self.recovered_psnr(&format!("{readings} --matrix fourier --mask centred.csv"));
        assert!(plain > least && (psnr - plain).abs() < 0.01, "{psnr} and {plain}");
    }
}

#[test]
fn a_centred_mask_is_noticed_in_either_order_of_its_readings() {
    let place = Place::with_scene();
    let is_on_line = |at: &u32| at.is_multiple_of(2) || [1, 3, 5, 27, 29, 31].contains(&(at % 32));
    let lines = (0..512).filter(is_on_line).collect();
    for (indices, least) in [(variable_density(150, SHAPE, 0).unwrap(), 28.0), (lines, 25.0)] {
        place.write_layouts(&indices);
        place.assert_centred_mask_suits("x.npy", least);
        place.assert_centred_mask_suits("shifted.npy", least);
        let text =
            place.succeeds("cs measure scene.png --matrix fourier --mask centred.csv -o own.npy");
        assert!(
            text.contains("at its centre") && place.array("own.npy") == place.array("shifted.npy")
        );

        let twice = place
            .array("x.npy")
            .as_chunks::<2>()
            .0
            .iter()
            .flat_map(|it| [*it; 2])
            .collect::<Vec<_>>();
        place.write_shaped("columns.mat", twice.as_flattened(), &[indices.len(), 2]);
        let text =
            place.succeeds("cs recover columns.mat --matrix fourier --mask centred.csv -o y.npy");
        assert!(text.contains("ifftshift(mask)") && place.shape("y.npy") == [2, 16, 32], "{text}");
    }
}

#[test]
fn readings_show_that_an_even_mask_is_centred() {
    let place = Place::with_scene();
    let mut scattered = HadamardOrder::Random.indices(400, SHAPE, 0).unwrap();
    scattered.sort_unstable();
    for indices in [(0..512).collect(), scattered] {
        place.write_layouts(&indices);
        place.assert_centred_mask_suits("shifted.npy", 25.0);
    }
}

#[test]
fn a_few_lines_for_calibration_show_that_a_mask_is_centred() {
    let place = Place::with(&[]);
    let is_read = |at: usize| at.is_multiple_of(2) || (122..134).contains(&(at % 256));
    let mask = Vec::from_iter((0..256 * 256).map(|at| f32::from(is_read(at))));
    place.write_shaped("mask.npy", &mask, &[256, 256, 1]);
    place.write_scene("scene.png", Shape::new(256, 256), 0);
    let text = place.succeeds("cs measure scene.png --matrix fourier --mask mask.npy -o x.npy");
    assert!(text.contains("at its centre"), "{text}");
}

#[test]
fn readings_of_a_flat_spectrum_keep_the_layout_that_measured_them() {
    let place = Place::with_scene();
    place.write_layouts(&variable_density(150, SHAPE, 0).unwrap());
    for star in (0..512).step_by(61) {
        let sky =
            (0..512).map(|at| f32::from(at == star) - f32::from(at == (7 * star + 100) % 512));
        place.write_shaped("sky.npy", &Vec::from_iter(sky), &[1, 16, 32]);
        for (mask, is_centred) in [("plain.npy", false), ("centred.csv", true)] {
            let patterns = format!("--matrix fourier --mask {mask}");
            place.succeeds(&format!("cs measure sky.npy {patterns} -o x.npy"));
            let text = place.succeeds(&format!("cs recover x.npy {patterns} -o y.npy"));
            assert!(
                text.contains("at its centre") == is_centred && !text.contains("ifftshift"),
                "{text}"
            );
        }
    }
}

#[test]
fn colour_goes_through_solvers_and_models_to_every_format() {
    let place = with_mixed_sizes();
    let planes = [scene(SHAPE, 0), scene(SHAPE, 0), scene(SHAPE, 3)];
    let truth = Vec::from_iter((0..3 * 512).map(|at| planes[at % 3][at / 3]));
    let mut bytes = Vec::new();
    write_colour_png(&mut bytes, &truth, Size { height: 16, width: 32 }).unwrap();
    place.write("colour.png", bytes);
    let patterns = "--matrix hadamard --ratio 0.5";
    place.succeeds(&format!("cs train photos --shape 16x32 {patterns} --method linear -o model"));
    place.succeeds(&format!("cs measure colour.png {patterns} --colour -o x.npy"));
    assert_eq!(place.shape("x.npy"), [1, 3, 256]);
    for decoder in [&format!("{patterns} --set bounds=[0,1]"), "--model model"] {
        let text =
            place.succeeds(&format!("cs recover x.npy {decoder} --truth colour.png -o y.npy"));
        let psnr = mean_psnr(&truth, &place.array("y.npy"), truth.len());
        assert!(psnr > 22.0 && (printed_row(&text, "colour.png")[0] - psnr).abs() < 0.01, "{text}");
        assert_eq!(place.shape("y.npy"), [1, 16, 32, 3]);
    }
    // A full set of orthogonal patterns gives the files' levels back.
    let every = "--matrix scrambled --ratio 1";
    place.succeeds(&format!("cs measure colour.png {every} --colour -o x.csv"));
    let recover = format!("cs recover x.csv {every} --shape 16x32 --method art");
    place.fails(&format!("{recover} -o y.npy"), &["1536 values", "--colour"]);
    for output in ["y.tif", "deep.tif --bits 16", "y.png", "folder --bits 16"] {
        place.succeeds(&format!("{recover} --colour -o {output}"));
        let name = output.split(' ').next().unwrap();
        let text = place.succeeds(&format!("{recover} --colour --truth {name} -o again.npy"));
        let row =
            text.lines().find(|line| line.contains(".png ") || line.contains(".tif ")).unwrap();
        assert!(row.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() > 80.0, "{text}");
    }
}

#[test]
fn signals_are_rows_of_an_array() {
    let place = Place::with(&[]);
    let step = |at: usize| f32::from(at % 20_000 > 1000 * (at / 20_000 + 3));
    let signals = Vec::from_iter((0..6 * 20_000).map(step));
    place.write_array("signals.npy", &signals, &[20_000]);
    let patterns = "--matrix gaussian --block 1x50 --ratio 0.3";
    place.succeeds(&format!(
        "cs train signals.npy {patterns} --method linear --noise-std 0 -o model"
    ));
    place.succeeds("cs measure signals.npy --model model -o x.npy");
    for decoder in [patterns, "--model model"] {
        let text = place.succeeds(&format!(
            "cs recover x.npy {decoder} --shape 1x20000 --truth signals.npy -o y.npy"
        ));
        assert!(printed_row(&text, "mean")[0] > 35.0, "{text}");
    }
}

fn with_mixed_sizes() -> Place {
    let place = Place::with_scene();
    for index in 0..12 {
        let shape = Shape::new(20 + 4 * (index % 2), 40 + index % 3);
        place.write_scene(&format!("photos/{index}.png"), shape, index);
    }
    place
}

#[test]
fn training_takes_crops_of_images_of_mixed_sizes() {
    let place = with_mixed_sizes();
    let train = "cs train photos --ratio 0.4 --set steps=30 --set stages=2 -o model";
    place.fails(train, &["1.png is 24x41", "--shape", "--resize"]);
    place.fails(&format!("{train} --shape 22x22"), &["0.png is 20x40", "too small"]);
    assert!(
        place.succeeds(&format!("{train} --matrix hadamard --shape 16")).contains("crops of 16x16")
    );
    place.fails("cs measure scene.png --model model -o x.npy", &["16x32", "16x16"]);

    place.succeeds(&format!("{train} --block 8"));
    place.succeeds("cs measure scene.png --model model -o x.npy");
    place.fails("cs recover x.npy --model model -o y.npy", &["--shape"]);
    place.fails("cs recover x.npy --model model --shape 16x48 -o y.npy", &["8 blocks", "gives 12"]);
    let psnr = place.recovered_psnr("x.npy --model model --shape 16x32");
    place.write_array("blocks.csv", &place.array("x.npy"), &[26]);
    assert!(
        psnr > 23.0 && place.recovered_psnr("blocks.csv --model model --shape 16x32") == psnr,
        "{psnr}"
    );
}

#[test]
fn a_model_of_blocks_recovers_a_large_image() {
    let place = with_mixed_sizes();
    place.write_scene("large.png", Shape::new(2000, 2000), 0);
    place.succeeds("cs train photos --block 8 --ratio 0.2 --method linear --noise-std 0 -o model");
    place.succeeds("cs measure large.png --model model -o x.npy");
    let text = place.succeeds("cs recover x.npy --model model --truth large.png -o y.npy");
    assert!(printed_row(&text, "large.png")[0] > 35.0, "{text}");
}

#[test]
fn an_experiment_scores_blocks_on_images_of_mixed_sizes() {
    let place = with_mixed_sizes();
    let study = "task = 'sensing'\n[params]\ndataset = 'photos'\ntest = 6\nnoise_std = 0\nratio = 0.5\nblock = 8\n\
        [matrix]\nsensing_matrix = ['gaussian', 'hadamard']\nmethod = ['tv', 'linear']";
    place.write("study.toml", study);
    place.succeeds("run study.toml --out out");
    let rows = place.results("out/study");
    assert!(rows.len() == 4 && rows.iter().all(|row| number(row, "psnr") > 24.0), "{rows:?}");
    let scored = std::fs::read_to_string(&place.job_files("out", "images.csv")[0]).unwrap();
    assert_eq!(scored.lines().count(), 7);
    place.write("study.toml", study.replace("block = 8", "order = 'zigzag'"));
    let text = String::from_utf8(place.command("run study.toml").output().unwrap().stderr).unwrap();
    assert!(text.contains("`order` is for `hadamard`"), "{text}");
}

#[test]
fn what_does_not_fit_together_is_refused_with_its_cause() {
    let place = Place::with_scene();
    place.succeeds("cs measure scene.png --matrix fourier --ratio 0.2 -o complex.npy");
    place.succeeds("cs measure scene.png --matrix hadamard --ratio 0.2 -o x.npy");
    place.write_shaped("weights.npy", &[0.0, 1.0, 0.5, 1.0], &[2, 2]);
    place.write_shaped("columns.npy", &[1.0; 200], &[100, 2]);
    place.write_shaped("masks.npy", &[1.0; 512], &[2, 8, 32]);
    place.write("huge.npy", npy_header("<f4", "(1, 20000, 20000)"));
    std::fs::File::options()
        .append(true)
        .open(place.path("huge.npy"))
        .unwrap()
        .set_len(128 + 1_600_000_000)
        .unwrap();
    place.write(
        "new.mat",
        [&format!("{:124}", "MATLAB 7.3 MAT-file").into_bytes()[..], b"\0\x02IM"].concat(),
    );
    let measure = "cs measure scene.png -o out.npy --matrix";
    let recover = "cs recover -o out.npy --shape 16x32";
    for (args, causes) in [
        (format!("{measure} hadamard"), &["--measurements", "--ratio"][..]),
        (format!("{measure} hadamard --ratio 10"), &["--ratio", "0.1 is for 10%"]),
        (format!("{measure} hadamard --ratio 0.1 --crop 15"), &["powers of two", "15x15"]),
        (format!("{measure} hadamard --ratio 0.1 --order zigzig"), &["zigzig", "zigzag"]),
        (format!("{measure} scrambled --mask x.npy"), &["--mask", "hadamard"]),
        (format!("{measure} fourier --mask weights.npy"), &["weights.npy", "row 2, column 1"]),
        (format!("{measure} fourier --mask masks.npy"), &["masks.npy", "one image", "[2, 8, 32]"]),
        (format!("{recover} columns.npy --matrix hadamard --measurements 200"), &["as one row"]),
        (format!("{measure} hadamrd --ratio 0.1"), &["hadamrd", "hadamard"]),
        (format!("{measure} hadamard --ratio 0.1 --block 256"), &["256x256", "smaller blocks"]),
        (format!("{recover} columns.npy --matrix hadamard"), &["--measurements"]),
        (format!("{measure} weights.npy"), &["2 columns", "512 pixels"]),
        (format!("{measure} new.mat"), &["new.mat", "-v7"]),
        (format!("{recover} x.npy --matrix fourier"), &["x.npy", "complex"]),
        (format!("{recover} complex.npy --matrix hadamard"), &["complex.npy", "real"]),
        (
            format!("{recover} x.npy --matrix hadamard --ratio 0.3"),
            &["102 values", "154 measurements"],
        ),
        (format!("{recover} x.npy --matrix hadamard --bits 16"), &["--bits"]),
        (
            format!("{recover} x.npy --matrix hadamard --truth scene.png --crop 8"),
            &["8x8", "16x32"],
        ),
        (
            "cs measure huge.npy --matrix scrambled --ratio 0.1 -o out.npy".into(),
            &["huge.npy", "20000x20000"],
        ),
        (
            "cs measure scene.png --matrix fourier --ratio 0.1 -o out.csv".into(),
            &["complex", ".npy"],
        ),
        (
            "cs patterns --matrix hadamard --ratio 0.1 --shape 1024 -o out.npy".into(),
            &["the limit"],
        ),
        ("cs measure scene.png --matrix fourier --mask x.npy -o x.npy".into(), &["also an input"]),
    ] {
        place.fails(&args, causes);
    }
    assert!(!place.path("out.npy").exists() && !place.path("out.csv").exists());
}

#[test]
#[ignore = "it needs NCNN_DATA"]
fn real_data_total_variation_reaches_the_benchmark_and_the_tooth() {
    let (place, data) = (Place::with(&[]), real_data());
    let data = data.display();
    for (patterns, least) in [
        (format!("'{data}/patterns/phi_0_10_1089.mat'\nblock = 33"), 24.2),
        (format!("'{data}/patterns/phi_0_25_1089.mat'\nblock = 33"), 28.6),
        ("'hadamard'\nratio = 0.1".into(), 26.2),
    ] {
        let params = format!("dataset = '{data}/set11'\ntest = 11\nnoise_std = 0\nmethod = 'tv'");
        place.write(
            "study.toml",
            format!("task = 'sensing'\n[params]\n{params}\nsensing_matrix = {patterns}"),
        );
        place.succeeds("run study.toml --out out");
        let psnr = number(&place.results("out/study")[0], "psnr");
        assert!(psnr > least, "{patterns}: {psnr}");
    }
    let tooth = format!("{data}/instruments/tooth");
    let text = place.succeeds(&format!(
        "cs recover {tooth}-readings.npy --matrix {tooth}-matrix.npz --truth {tooth}-reference.npy -o y.tif"
    ));
    assert!(printed_row(&text, "0 ")[2] < 0.145, "{text}");
}
