//! Matrices and readings in text, of which no row may be lost.

use ncnn_datasets::MatrixReader;

use super::put;

const ROWS: [&str; 3] = ["0.5,1.5,2.5,3.5,4.5", "5.5,6.5,7.5,8.5,9.5", "1.25,2.25,3.25,4.25,5.25"];

fn read(text: &str) -> Result<Vec<f32>, String> {
    let folder = tempfile::tempdir().unwrap();
    let reader = MatrixReader::open(&put(folder.path(), "x.csv", text));
    reader.and_then(MatrixReader::read_all).map_err(|error| error.to_string())
}

#[test]
fn headers_and_row_names_are_passed_over() {
    let plain = ROWS.join("\n");
    let named = |name: &dyn Fn(usize) -> String| {
        String::from_iter((0..3).map(|at| format!("{},{}\n", name(at), ROWS[at])))
    };
    for text in [
        format!("1,2,3,4,5\n{plain}"),
        format!("0,1,2,3,4\n{plain}\n\n"),
        format!("Run 7,2024\n\nm1,m2,m3,m4,m5\n{plain}\nEnd of data\n"),
        format!("# a comment\n{}", plain.replace('\n', ",\r\n")),
        format!(",0,1,2,3,4\n{}", named(&|at| at.to_string())),
        format!("V1,V2,V3,V4,V5\n{}", named(&|at| format!("\"{}\"", at + 1))),
        format!("file,a,b,c,d,e\n{}", named(&|at| format!("f{at}.png"))),
    ] {
        assert_eq!(read(&text), read(&plain), "{text}");
    }
    assert_eq!(read(&plain).unwrap().len(), 15);
}

#[test]
fn a_faulty_row_is_an_error_wherever_it_is() {
    let faults = [
        ",,,,",
        "nan,nan,nan,nan,nan",
        "1.5,inf,1,1,1",
        "inf,1,1,1,1",
        "1.5,2.5",
        "#N/A,1,1,1,1",
        "1,x,1,1,1",
        ",1.5,1,1,1",
    ];
    for (fault, at) in faults.into_iter().flat_map(|fault| (0..4).map(move |at| (fault, at))) {
        let mut rows = ROWS.to_vec();
        rows.insert(at, fault);
        let error = read(&rows.join("\n")).expect_err(&rows.join("\n"));
        assert!(error.contains(&format!("row {}", at + 1)), "{fault} at {at}: {error}");
    }
}
