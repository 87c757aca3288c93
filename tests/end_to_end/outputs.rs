//! What commands write, and what they must leave alone.

use std::fs::{self, Permissions};
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::time::{Duration, Instant};

use super::regress::field;
use super::{Place, SWEEP, TRAINING, npy_header, phantoms, printed, signal, wait_until};

const FIT: &str = "regress fit field.csv --target crop --method linear";
const PREDICT: &str = "regress predict field.csv --model model";
const TRAIN: &str = "--measurements 30 --method linear";

fn with_table_model() -> Place {
    let place = Place::with(&[("field.csv", &field())]);
    place.succeeds(&format!("{FIT} -o model"));
    place
}

/// With 20 pictures in `images`, a `model` of them and their readings in `x.npy`.
fn with_images() -> Place {
    let place = Place::with(&[]);
    for (index, image) in phantoms(20).chunks(144).enumerate() {
        let mut png = Vec::new();
        ncnn_datasets::write_png(&mut png, image, ncnn_datasets::Size::square(12)).unwrap();
        place.write(&format!("images/f{index}.png"), png);
    }
    place.succeeds(&format!("cs train images {TRAIN} -o model"));
    place.succeeds("cs measure images --model model -o x.npy");
    place
}

fn mode(place: &Place, name: &str) -> u32 {
    place.path(name).metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn a_run_replaces_no_input_and_nothing_that_it_did_not_write() {
    let experiment = "task = 'regression'\n[params]\ndataset = 'x/results.csv'\ntarget = 'crop'\nmethod = 'linear'";
    let place =
        Place::with(&[("x.toml", experiment), ("x/results.csv", &field()), ("y.toml", SWEEP)]);
    place.fails("run x.toml --out .", &["results.csv", "also an input"]);
    assert_eq!(place.read("x/results.csv"), field());
    for name in ["index.html", "scorecard.csv", "y/summary.tex"] {
        place.write(name, "mine");
        place.fails("run y.toml --out .", &[name, "did not write"]);
        assert!(place.read(name) == "mine" && !place.path("jobs").exists());
        fs::remove_file(place.path(name)).unwrap();
    }
    place.write(".lock", "mine");
    place.succeeds("run y.toml --out .");
    place.write("index.html", "edited");
    place.fails("report .", &["index.html", "changed since"]);
    assert_eq!([place.read("index.html"), place.read(".lock")], ["edited", "mine"]);
}

#[test]
fn pictures_never_replace_or_join_the_images() {
    let place = with_images();
    let before = fs::read(place.path("images/f1.png")).unwrap();
    place.write("mine.png", "mine");
    for output in ["images/f1", "images/model", "mine", "model"] {
        let text = place.succeeds(&format!("cs train images {TRAIN} -o {output}"));
        assert!(
            text.contains("20 images") && text.contains("not drawn") == (output != "model"),
            "{text}"
        );
    }
    assert!(
        fs::read(place.path("images/f1.png")).unwrap() == before
            && place.read("mine.png") == "mine"
    );

    let experiment = "task = 'sensing'\n[params]\ndataset = '.'\nmeasurements = 30\nmethod = 'art'\n[[grid]]\nname = 'g'";
    place.write("images/x.toml", experiment);
    place.fails("run images/x.toml --out images", &["among the images"]);
    place.succeeds("run images/x.toml --out images/results");
    assert!(!place.succeeds("run images/x.toml --out images/results").contains("to run"));
}

#[test]
fn modes_stay_links_are_followed_and_streams_are_written_to() {
    let place = with_table_model();
    let expected = place.output(PREDICT);
    place.write("private.csv", "old");
    fs::set_permissions(place.path("private.csv"), Permissions::from_mode(0o600)).unwrap();
    symlink("private.csv", place.path("link.csv")).unwrap();
    symlink("absent.csv", place.path("dangling.csv")).unwrap();
    place.write("twin.csv", "old");
    fs::hard_link(place.path("twin.csv"), place.path("hard.csv")).unwrap();
    for (name, reached) in
        [("link.csv", "private.csv"), ("dangling.csv", "absent.csv"), ("hard.csv", "twin.csv")]
    {
        place.succeeds(&format!("{PREDICT} -o {name}"));
        assert_eq!(place.read(reached), expected);
    }
    assert!(mode(&place, "private.csv") == 0o600 && place.path("link.csv").is_symlink());
    fs::hard_link(place.path("field.csv"), place.path("alias.csv")).unwrap();
    place.fails(&format!("{PREDICT} -o alias.csv"), &["also an input"]);

    printed(
        place.shell(&format!("mkfifo pipe; cat pipe >piped & ncnn {PREDICT} -o pipe; wait")),
        0,
    );
    assert!(
        place.read("piped") == expected
            && place.path("pipe").metadata().unwrap().file_type().is_fifo()
    );
    printed(place.shell(&format!("echo first >log; ncnn {PREDICT} -o /dev/stdout >>log")), 0);
    assert_eq!(place.read("log"), format!("first\n{expected}"));
    printed(place.shell(&format!("ncnn {FIT} -o /dev/stdout | cmp - model")), 0);
}

#[test]
fn a_command_that_fails_leaves_its_old_outputs() {
    let place = with_table_model();
    place.write("model", "old");
    place.write("bad.csv", field().replace("10.5", "ten"));
    let before = place.files(".");
    place
        .fails(&format!("{FIT} --test bad.csv --plots new/charts -o model"), &["bad.csv", "`ten`"]);
    assert!(
        place.read("model") == "old" && place.files(".") == before && !place.path("new").exists()
    );
    place.write("charts/predicted.png", "mine");
    place.fails(&format!("{FIT} --plots charts -o model"), &["predicted.png", "did not write"]);
}

#[test]
fn another_trainings_checkpoint_is_kept() {
    let place = Place::with(&[]);
    let train = "cs train phantoms --resize 12 --limit 200 --measurements 30 -o model";
    let mut child = place.start(&format!("{train} --set steps=100000"));
    wait_until(|| place.path("model.checkpoint").exists());
    signal(&child, "INT");
    assert_eq!(child.wait().unwrap().code(), Some(130));
    let saved = fs::read(place.path("model.checkpoint")).unwrap();
    place.fails(
        &format!("{train} --set steps=5"),
        &["model.checkpoint", "other images or settings"],
    );
    place.succeeds(&format!("{train} --method linear"));
    assert!(fs::read(place.path("model.checkpoint")).unwrap() == saved);
}

#[test]
fn stale_tables_go_and_a_job_whose_model_is_gone_runs_again() {
    let with_table = |name| format!("{SWEEP}[[table]]\nname = '{name}'\nmetrics = ['test_rmse']");
    let place = Place::with(&[("x.toml", &with_table("old"))]);
    place.succeeds("run x.toml");
    place.write("results/x/notes.md", "mine");
    place.write("x.toml", with_table("new"));
    fs::remove_file(&place.job_files("results", "model.bin")[0]).unwrap();
    assert!(place.succeeds("run x.toml").contains("1 of 6 jobs to run"));
    assert_eq!(place.job_files("results", "model.bin").len(), 6);
    assert_eq!(
        place.files("results/x"),
        ["new.csv", "new.md", "new.tex", "notes.md", "results.csv", "results.parquet"]
    );
}

#[test]
fn a_file_has_the_format_that_its_name_says_or_is_refused() {
    let place = with_table_model();
    let expected = place.output(&format!("{PREDICT} --keep soil,rain"));
    for name in ["p.csv.gz", "p.tsv", "p.parquet"] {
        place.succeeds(&format!("{PREDICT} --keep soil,rain,plot -o {name}"));
        let again = place.output(&format!("regress predict {name} --model model --keep soil,rain"));
        assert_eq!(again.lines().nth(2), expected.lines().nth(2), "{name}");
    }
    let start = |name| fs::read(place.path(name)).unwrap()[..5].to_vec();
    assert!(
        start("p.csv.gz").starts_with(&[0x1F, 0x8B])
            && start("p.parquet").starts_with(b"PAR1")
            && start("p.tsv") == b"soil\t"
    );
    place.fails(&format!("{PREDICT} -o p.xlsx"), &["p.xlsx", "not written as"]);
    place.fails(&format!("{FIT} -o model.onnx"), &["not written as"]);
    let place = with_images();
    for name in ["out.jpg", "x.h5", "x.csv.gz", "out.PNG"] {
        place.fails(&format!("cs recover x.npy --model model -o {name}"), &[name]);
        place.fails(&format!("cs measure images --model model -o {name}"), &[name]);
        assert!(!place.path(name).exists());
    }
}

#[test]
fn pictures_go_into_a_folder_that_stays_the_same_folder() {
    let place = with_images();
    place.write("out/.DS_Store", "mine");
    place.write("out/recovered-00099.png", "stale");
    fs::set_permissions(place.path("out"), Permissions::from_mode(0o700)).unwrap();
    let count = place.shell(
        "cd out && ncnn cs recover ../x.npy --model ../model -o . >/dev/null 2>&1 && ls -A | wc -l",
    );
    assert_eq!(printed(count, 0).trim(), "21");
    assert!(mode(&place, "out") == 0o700 && place.read("out/.DS_Store") == "mine");
}

#[test]
fn a_signal_ends_work_that_has_nothing_to_save_and_leaves_no_draft() {
    let place = with_images();
    place.write_array("a.npy", &phantoms(30), &[144]);
    let before = place.files(".");
    let endless = "--matrix a.npy --shape 12x12 --method art --set sweeps=100000000";
    let mut child = place.start(&format!("cs recover x.npy {endless} -o out.npy"));
    wait_until(|| place.files(".").iter().any(|name| name.ends_with(".part")));
    signal(&child, "INT");
    assert!(child.wait().unwrap().code() == Some(130) && place.files(".") == before);

    place.write("x.toml", SWEEP.replace("neurons = 20", "neurons = 100000, trials = 10000"));
    let mut child = place.start("run x.toml");
    wait_until(|| place.path("results/jobs").exists());
    signal(&child, "TERM");
    // The job would take hours.
    let start = Instant::now();
    assert!(child.wait().unwrap().code() == Some(130) && start.elapsed() < Duration::from_secs(60));

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(place.command("run absent.toml").stderr(writer).status().unwrap().code(), Some(1));
}

#[test]
fn what_is_too_large_is_refused_from_its_header() {
    let place = with_images();
    place.write(
        "x.toml",
        TRAINING.replace("phantoms", "large.npy").replace("resize = 12\nlimit = 300\n", ""),
    );
    for (name, shape, values) in [
        ("large.npy", "(2000000, 64, 64)", 2_000_000 * 4096),
        ("square.npy", "(70000, 70000)", 70_000 * 70_000),
        ("fair.npy", "(20000, 40000)", 800_000_000),
    ] {
        place.write(name, npy_header("<f4", shape));
        fs::File::options()
            .write(true)
            .open(place.path(name))
            .unwrap()
            .set_len(128 + 4 * values)
            .unwrap();
    }
    for (args, cause) in [
        ("cs train large.npy --measurements 10 -o new", "GB of memory"),
        ("run x.toml", "GB of memory"),
        ("cs recover x.npy --model large.npy -o new.npy", "GB of memory"),
        (
            "cs recover x.npy --matrix square.npy --shape 280x250 --method art -o new.npy",
            "70000 x 70000",
        ),
        (
            "cs recover x.npy --matrix fair.npy --shape 200x200 --method art -o new.npy",
            "GB of memory",
        ),
        ("run x.toml --jobs 5000", "--jobs"),
    ] {
        let text = printed(place.shell(&format!("ulimit -v 3000000; ncnn {args}")), 1);
        assert!(text.contains(cause), "{args}: {text}");
    }
}

#[test]
fn the_page_holds_no_absolute_path() {
    let place = Place::with(&[
        ("my data/field.csv", &field()),
        ("absent.toml", &SWEEP.replace("friedman1", "boston")),
    ]);
    let root = place.0.path().display().to_string();
    place.write("x.toml", format!("task = 'regression'\n[params]\ndataset = '{root}/my data/field.csv'\ntarget = 'crop'\nmethod = 'linear'"));
    place.succeeds("run x.toml absent.toml");
    place.succeeds(&format!("run x.toml --set dataset={root}/my~data/field.csv"));
    for name in ["results/index.html", "results/scorecard.csv"] {
        let text = place.read(name).replace("&#x2f;", "/");
        assert!(!text.contains(&*place.0.path().file_name().unwrap().to_string_lossy()), "{name}");
    }
    assert!(place.read("results/index.html").contains("housing.arff"));
}
