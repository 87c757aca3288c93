use ncnn_report::{ImageGrid, Plot, Series, Style};

use crate::{Report, experiment};

#[test]
fn awkward_series_give_a_chart_with_labels() {
    let (nan, inf) = (f64::NAN, f64::INFINITY);
    let cases: [&[(f64, f64)]; 7] = [
        &[],
        &[(1.0, 1.0)],
        &[(1.0, 5.0), (2.0, 5.0)],
        &[(1.0, nan), (nan, 1.0)],
        &[(1.0, inf), (2.0, 3.0), (-inf, 1.0)],
        &[(0.0, 0.0), (1.0, -1.0), (2.0, 1.0)],
        &[(f64::MIN, f64::MAX), (1e-310, 1e299), (1.0, -1e299)],
    ];
    for (points, log) in cases.into_iter().flat_map(|points| [(points, false), (points, true)]) {
        let line = Series::line("curve", points.iter().copied());
        let mut plot = Plot {
            title: "Heading".to_owned(),
            x_label: "across".to_owned(),
            y_label: "figure".to_owned(),
            log_x: log,
            log_y: log,
            series: vec![Series { style: Style::Bars, ..line.clone() }, line],
            ..Plot::default()
        };
        let svg = plot.svg().unwrap();
        assert!(
            ["Heading", "across", "figure", "curve", "</svg>"]
                .iter()
                .all(|text| svg.contains(text)),
            "{points:?}"
        );
        assert!(!svg.contains("NaN"));

        // The heading is the only ink at the top, so the embedded font must have drawn it.
        let png = image::load_from_memory(&plot.png().unwrap()).unwrap().into_luma8();
        assert!(png.rows().take(50).flatten().filter(|pixel| pixel[0] < 128).count() > 200);

        plot.categories = vec!["a".to_owned(), "long ".repeat(500)];
        assert!(plot.svg().unwrap().contains('…'));
    }
}

#[test]
fn points_that_cannot_be_drawn_are_counted() {
    let series = vec![Series::line("", [(1.0, 0.0), (2.0, f64::NAN), (3.0, 1.0)])];
    assert!(
        Plot { series, log_y: true, ..Plot::default() }
            .svg()
            .unwrap()
            .contains("no place on these axes: 2")
    );
}

#[test]
fn a_large_cloud_gives_a_small_file() {
    let cloud = (0..500_000).map(f64::from).map(|x| (x, x + 1e4 * x.sin()));
    assert!(
        Plot { series: vec![Series::scatter("", cloud)], ..Plot::default() }.svg().unwrap().len()
            < 1_000_000
    );
}

#[test]
fn declared_charts_have_one_series_for_each_setting() {
    let report = Report::of(&experiment(
        r#"chart = [
            { name = "curves", x = "neurons", y = "error", panels = "method" },
            { name = "axis", x = "noise", y = "error", at = 2 },
            { name = "bars", x = "method", y = "base", style = "bars" },
        ]"#,
    ));
    for (file, labels) in [
        ("curves.2-net", &["curves: net", "noise = 0.1", "noise = 0.4"][..]),
        ("axis", &["art", "net"]),
        ("bars", &["art", "net", "noise = 0.2"]),
    ] {
        let svg = report.text(&format!("study/{file}.svg"));
        assert!(
            labels.iter().all(|label| svg.lines().filter(|line| line == label).count() == 1),
            "{file}"
        );
        assert!(report.out.path().join(format!("study/{file}.png")).exists());
    }
    assert_eq!(report.text("index.html").matches("data:image/svg+xml").count(), 4);
}

#[test]
fn a_grid_has_the_true_images_above_each_method() {
    let report =
        Report::of(&experiment("[[grid]]\nname = 'g'\nimages = 2\nwhere = { noise = 0.1 }"));
    let grid = image::open(report.out.path().join("study/g.png")).unwrap().into_luma8();
    let mut greys: Vec<_> = (0..grid.height()).map(|y| grid[(grid.width() - 20, y)][0]).collect();
    greys.dedup();
    // ART's 1.5 is clipped to white, like the gaps around it.
    assert_eq!(greys, [255, 51, 255, 128, 255]);
}

#[test]
fn a_grid_keeps_rows_and_columns_apart() {
    let mut grid =
        ImageGrid { height: 1, width: 2, rows: vec![(String::new(), vec![0.0, 0.2, 0.4, 0.6])] };
    let png = image::load_from_memory(&grid.png().unwrap()).unwrap().into_luma8();
    let mut greys: Vec<_> = (0..png.width()).map(|x| png[(x, 20)][0]).collect();
    greys.dedup();
    assert_eq!(greys, [255, 0, 51, 255, 102, 153, 255]);

    grid.width = 3;
    assert!(grid.png().is_err());
}
