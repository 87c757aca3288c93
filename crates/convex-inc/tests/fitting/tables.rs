use burn_flex::Flex;
use convex_inc::{
    Activation, AutoConfig, Cell, ConvexConfig, Method, Model, Notices, TrainingData,
};
use ncnn_columns::{Cells, RawTable, Typing};
use rand::RngExt;

use super::{rmse, rng};

/// The price is ten times the size, plus 5 in town, plus the shop's number.
fn shops(rows: usize) -> RawTable {
    let mut rng = rng(0);
    let draws: Vec<(f64, usize, usize)> = (0..rows)
        .map(|_| (rng.random_range(1.0..3.0), rng.random_range(0..2), rng.random_range(0..60)))
        .collect();
    let column = |name: &str, cell: &dyn Fn(usize, (f64, usize, usize)) -> String| {
        (
            name.to_owned(),
            Cells::texts(draws.iter().enumerate().map(|(row, &draw)| cell(row, draw))),
        )
    };
    RawTable::from_columns(vec![
        column("id", &|row, _| (1000 + 3 * row).to_string()),
        column("size", &|row, (size, ..)| {
            if row % 50 == 7 { "NA".into() } else { format!("{size:.2}").replace('.', ",") }
        }),
        column("place", &|_, (_, place, _)| ["town", "country"][place].into()),
        column("shop", &|_, (.., shop)| format!("shop {shop}")),
        column("remark", &|row, _| format!("sold to buyer {row}")),
        column("day", &|row, _| format!("2024-01-{:02}", 1 + row % 28)),
        column("price", &|_, (size, place, shop)| {
            (10.0 * size + 5.0 * (1 - place) as f64 + shop as f64).to_string()
        }),
    ])
    .unwrap()
}

fn model(raw: &RawTable) -> Model {
    let (table, rows) = (
        raw.clone().into_table(&Typing::default()).unwrap(),
        Vec::from_iter(0..raw.rows() * 4 / 5),
    );
    let data = TrainingData { table: &table, target: 6, rows: &rows, groups: None, watched: &[] };
    Model::fit::<Flex>(data, &Method::Auto(AutoConfig::default()), &mut rng(1), &Default::default())
        .unwrap()
        .0
}

#[test]
fn each_kind_of_column_is_used_as_it_should_be() {
    let raw = shops(2000);
    let model = model(&raw);
    assert_eq!(Vec::from_iter(model.inputs()), ["day", "place", "shop", "size"]);
    let mut notices = Notices::default();
    let found = model.predict_table(&raw, &mut Vec::new(), &mut notices).unwrap();
    let prices: Vec<f64> = raw.column(6).iter().map(|cell| cell.text().parse().unwrap()).collect();
    let error = rmse(&found[1600..], &prices[1600..]);
    assert!(error < 2.5, "{error}");
    assert_eq!((notices.missing, notices.unseen), (40, 0));
}

#[test]
fn a_loaded_model_predicts_named_values_as_it_does_a_table() {
    fn shareable(model: impl Send + Sync) -> impl Send + Sync {
        model
    }
    let raw = shops(200);
    let model = Model::from_bytes(&model(&raw).to_bytes()).unwrap();
    let whole = model.predict_table(&raw, &mut Vec::new(), &mut Notices::default()).unwrap();
    for row in [0, 7, 199] {
        let named = ["price", "DAY", "Shop", "place", "size"]
            .into_iter()
            .zip([6, 5, 3, 2, 1].map(|column| raw.column(column).get(row)));
        assert_eq!(model.predict_row(&Vec::from_iter(named)).unwrap(), whole[row]);
    }
    let with = |size| {
        model.predict_row(&[
            ("size", size),
            ("place", "moon".into()),
            ("shop", Cell::Missing),
            ("day", "2024-01-09".into()),
        ])
    };
    assert_eq!(with("1,234".into()), with(1.234.into()));
    assert!(with("12..5".into()).unwrap_err().to_string().contains("`size`: `12..5`"));
    assert!(
        model
            .predict_row(&[("size", 1.0.into())])
            .unwrap_err()
            .to_string()
            .contains("no column `day`")
    );
    shareable(model);
}

#[test]
fn damaged_models_are_errors_or_still_finite() {
    let (raw, mut rng) = (shops(100), rng(0));
    let bytes = model(&raw).to_bytes();
    assert!((0..bytes.len()).step_by(13).all(|cut| Model::from_bytes(&bytes[..cut]).is_err()));
    assert!(
        Model::from_bytes(&[&bytes[..16], &[9], &bytes[17..]].concat())
            .unwrap_err()
            .to_string()
            .contains("version 9")
    );
    for _ in 0..2000 {
        let mut damaged = bytes.clone();
        damaged[rng.random_range(0..bytes.len())] = rng.random_range(b'+'..=b'9');
        if let Ok(Ok(found)) = Model::from_bytes(&damaged)
            .map(|model| model.predict_table(&raw, &mut Vec::new(), &mut Notices::default()))
        {
            assert!(found.iter().all(|value| value.is_finite()));
        }
    }
}

/// A column of numbers of any size, of quantities, of dates or of categories, with some gaps.
fn any_column(rows: usize, rng: &mut impl rand::Rng) -> Cells {
    let (kind, scale) = (rng.random_range(0..4), 10_f64.powi(rng.random_range(-12..12)));
    let (levels, gaps) = (rng.random_range(1..50), rng.random_range(-0.2..0.2));
    Cells::texts((0..rows).map(|_| match (rng.random::<f64>() < gaps, kind) {
        (true, _) => String::new(),
        (_, 0) => format!("{:e}", scale * rng.random::<f64>().powi(5)),
        (_, 1) => format!("{} kg", rng.random_range(0..1000)),
        (_, 2) => format!("202{}-0{}-17", rng.random_range(0..6), rng.random_range(1..10)),
        _ => format!("\"kind\" é{}", rng.random_range(0..levels)),
    }))
}

#[test]
fn any_model_comes_back_from_its_bytes() {
    for seed in 0..60 {
        let rng = &mut rng(seed);
        let (count, inputs) = (rng.random_range(5..300), rng.random_range(0..6));
        let targets = Cells::numbers(rng.random_iter().take(count).collect());
        let columns = (0..inputs).map(|at| (format!("input {at}"), any_column(count, rng)));
        let raw = RawTable::from_columns(columns.chain([("y".into(), targets)]).collect()).unwrap();
        let activation = [Activation::Sigmoid, Activation::Gaussian][rng.random_range(0..2)];
        let method = match seed % 3 {
            0 => Method::Auto(AutoConfig { networks: 2, effort: 0.05 }),
            1 => Method::Convex(ConvexConfig { activation, ..ConvexConfig::new(7) }),
            _ => Method::Linear {},
        };
        let table = &raw.clone().into_table(&Typing::default()).unwrap();
        let rows = &Vec::from_iter(0..count);
        let data = TrainingData { table, target: inputs, rows, groups: None, watched: &[] };
        let (model, _) = Model::fit::<Flex>(data, &method, rng, &Default::default()).unwrap();
        let loaded = Model::from_bytes(&model.to_bytes()).unwrap();
        assert_eq!(loaded, model, "seed {seed}");
        let found = loaded.predict_table(&raw, &mut Vec::new(), &mut Notices::default());
        assert_eq!(found, model.predict_rows(table, rows), "seed {seed}");
    }
}
