//! Dense and sparse arrays, as `fixtures/make.py` has NumPy and SciPy write them.

use std::io::{Cursor, Write};
use std::path::Path;

use ncnn_datasets::{MatrixReader, SparseRows, array_file, file_checksum};

use super::{fixture, npy, put, real_data};

const MATRIX: [f32; 6] = [1.0, 0.0, 2.0, 0.0, 3.0, 0.0];
const MASK: [f32; 6] = [1.0, 0.0, 1.0, 0.0, 1.0, 0.0];

fn open(name: &str) -> MatrixReader {
    MatrixReader::open(&fixture(name)).unwrap()
}

#[track_caller]
fn assert_refused(path: &Path, words: &[&str]) {
    let error = MatrixReader::open(path).and_then(MatrixReader::read_all).unwrap_err().to_string();
    let file = array_file(path).to_str().unwrap();
    assert!(error.starts_with(file) && words.iter().all(|word| error.contains(word)), "{error}");
}

#[test]
fn every_class_is_read_row_major() {
    for file in ["many.mat", "many.npz"] {
        for class in "float64 float32 int8 uint8 int16 uint16 int32 uint32 int64 uint64".split(' ')
        {
            let reader = open(&format!("{file}:{class}"));
            assert_eq!((reader.shape(), reader.is_matlab()), (vec![2, 3], file == "many.mat"));
            assert_eq!(reader.read_all().unwrap(), MATRIX, "{file}:{class}");
        }
        assert_eq!(open(&format!("{file}:mask")).read_all().unwrap(), MASK);
        let mut cube = open(&format!("{file}:cube"));
        assert_eq!((cube.shape(), cube.columns()), (vec![2, 3, 4], 12));
        let rows = [cube.next_rows(1).unwrap(), cube.read_all().unwrap()];
        assert_eq!(rows.concat(), Vec::from_iter((0..24_u8).map(f32::from)));
    }
    assert_eq!(open("many.npz:order").shape(), [3]);
    assert_eq!(open("many.mat:order").shape(), [1, 3]);
}

#[test]
fn complex_numbers_are_pairs_of_values() {
    for name in ["many.mat:waves", "many.npz:waves", "waves.mat", "waves.npy"] {
        let reader = open(name);
        assert_eq!((reader.is_complex(), reader.shape(), reader.columns()), (true, vec![2, 3], 6));
        assert_eq!(reader.read_all().unwrap(), MATRIX.map(|it| [it, it + 10.0]).concat(), "{name}");
        let turned = open(name).transposed().unwrap().read_all().unwrap();
        assert_eq!(turned, [1.0, 0.0, 0.0, 3.0, 2.0, 0.0].map(|it| [it, it + 10.0]).concat());
    }
    let folder = tempfile::tempdir().unwrap();
    let data = [0.0, 0.0, 0.0, f32::NAN].map(f32::to_le_bytes).concat();
    let path = put(folder.path(), "a.npy", npy("<c8", false, "(1, 2)", &data));
    assert_refused(&path, &["row 1, column 2 is NaN"]);
}

#[test]
fn only_one_array_among_several_needs_its_name() {
    for name in ["one.mat", "one.mat:A", "one.npz", "one.npz:A"] {
        assert_eq!(open(name).read_all().unwrap(), MATRIX);
    }
    assert_refused(
        &fixture("many.mat"),
        &["`cube` (2, 3, 4)", "`sparse` (2, 3)", "many.mat:float64"],
    );
    assert_refused(&fixture("many.npz"), &["`order` (3,)", "many.npz:float64"]);
    assert_refused(&fixture("one.mat:note"), &["named `note`", "`A` (2, 3)"]);
    assert_refused(&fixture("one.mat:nothing"), &["empty"]);
    assert_refused(&fixture("absent.mat:A"), &[]);

    assert_eq!(array_file(Path::new("a:b/c.MAT:x")), Path::new("a:b/c.MAT"));
    assert_eq!(array_file(Path::new("c.npy:x")), Path::new("c.npy:x"));
    let [whole, one, other] = ["many.mat", "many.mat:cube", "many.mat:mask"]
        .map(|it| file_checksum(&fixture(it)).unwrap());
    assert!(whole != one && one != other);
}

#[test]
fn other_versions_of_mat_say_how_to_save() {
    let folder = tempfile::tempdir().unwrap();
    let hdf5 = format!("{:124}\0\x02IM{:384}", "MATLAB 7.3 MAT-file", "");
    assert_refused(&put(folder.path(), "a.mat", hdf5), &["7.3", "-v7"]);
    assert_refused(&fixture("level4.mat"), &["level 4", "-v7"]);
}

#[test]
fn a_wrong_checksum_is_noticed() {
    let folder = tempfile::tempdir().unwrap();
    let mut bytes = std::fs::read(fixture("many.mat")).unwrap();
    // The first variable follows the header and its tag, and ends with its checksum.
    let end = 136 + usize::from(bytes[132]);
    bytes[end - 1] ^= 1;
    put(folder.path(), "a.mat", bytes);
    assert_refused(&folder.path().join("a.mat:float64"), &["damaged"]);
}

/// A big-endian file of one variable, `A`, whose elements of data are each a type and its bytes.
fn big_endian_mat(flags: u32, shape: [u32; 2], data: &[(u32, &[u8])]) -> Vec<u8> {
    let element = |&(kind, bytes): &(u32, &[u8])| {
        let mut element = [&words(&[kind, bytes.len() as u32]), bytes].concat();
        element.resize(element.len().next_multiple_of(8), 0);
        element
    };
    let start: [(u32, &[u8]); 3] = [(6, &words(&[flags, 0])), (5, &words(&shape)), (1, b"A")];
    let body = Vec::from_iter(start.iter().chain(data).flat_map(element));
    [format!("{:124}\x01\0MI", "MATLAB 5.0").into_bytes(), element(&(14, &body))].concat()
}

fn words(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_be_bytes()).collect()
}

#[test]
fn what_only_matlab_itself_writes_is_read() {
    let folder = tempfile::tempdir().unwrap();
    let read = |bytes| MatrixReader::open(&put(folder.path(), "a.mat", bytes))?.read_all();
    // Doubles that are small whole numbers are stored as bytes.
    assert_eq!(read(big_endian_mat(6, [2, 3], &[(2, &[1, 0, 0, 3, 2, 0])])).unwrap(), MATRIX);
    // A logical sparse matrix has spare room, and bytes that are tagged as doubles.
    let (rows, offsets) = (words(&[0, 1, 0, 0]), words(&[0, 1, 2, 3]));
    let mask = big_endian_mat(0x205, [2, 3], &[(5, &rows), (5, &offsets), (9, &[1, 1, 1, 0])]);
    assert_eq!(read(mask).unwrap(), MASK);
    let huge = read(big_endian_mat(6, [1 << 30, 1 << 30], &[(2, &[1])])).unwrap_err();
    assert!(huge.to_string().contains("too short for an array of shape"), "{huge}");
}

#[test]
fn any_matrix_can_be_transposed() {
    let folder = tempfile::tempdir().unwrap();
    let text = put(folder.path(), "a.csv", "1,0,2\n0,3,0\n");
    for path in
        ["one.mat", "one.npz", "many.npz:int8", "csr.npz"].map(fixture).iter().chain([&text])
    {
        let reader = MatrixReader::open(path).unwrap().transposed().unwrap();
        assert_eq!((reader.shape(), reader.columns()), (vec![3, 2], 2));
        assert_eq!(reader.read_all().unwrap(), [1.0, 0.0, 0.0, 3.0, 2.0, 0.0]);
    }
    assert!(open("many.mat:cube").transposed().is_err());

    // It has several tiles each way, and is read in two parts.
    let (rows, columns) = (70, 5000);
    let data = Vec::from_iter((0..rows * columns).flat_map(u32::to_le_bytes));
    let path = put(folder.path(), "a.npy", npy("<u4", false, "(70, 5000)", &data));
    let mut reader = MatrixReader::open(&path).unwrap().transposed().unwrap();
    let found = [reader.next_rows(3).unwrap(), reader.read_all().unwrap()].concat();
    let expected = (0..rows * columns).map(|at| (at % rows * columns + at / rows) as f32);
    assert!(found.into_iter().eq(expected));
}

#[test]
fn indices_are_exact_and_whole() {
    let folder = tempfile::tempdir().unwrap();
    let read = |text: &str| MatrixReader::open(&put(folder.path(), "a.csv", text))?.read_indices();
    let expected = [0, (1 << 24) + 1, 1 << 32];
    assert_eq!(open("many.mat:order").read_indices().unwrap(), expected);
    assert_eq!(open("many.npz:order").read_indices().unwrap(), expected);
    assert_eq!(read("0\n16777217\n4294967296\n").unwrap(), expected);
    for bad in ["-1", "2.5", "4294967297"] {
        let error = read(&format!("7\n5\n{bad}\n")).unwrap_err().to_string();
        assert!(error.contains(&format!("row 3, column 1 is {bad}")), "{error}");
    }
    assert!(open("waves.npy").read_indices().is_err());
}

#[test]
fn sparse_matrices_are_sorted_and_summed() {
    let expected = SparseRows {
        rows: 2,
        columns: 3,
        offsets: vec![0, 2, 3],
        indices: vec![0, 2, 1],
        values: vec![1.0, 2.0, 3.0],
    };
    for name in ["csr.npz", "csc.npz", "coo.npz", "sparse.mat", "many.mat:sparse"] {
        assert_eq!(SparseRows::read(&fixture(name)).unwrap().as_ref(), Some(&expected), "{name}");
        let mut dense = open(name);
        assert_eq!([dense.next_rows(1).unwrap(), dense.read_all().unwrap()].concat(), MATRIX);
    }
    assert_eq!(open("many.mat:sparse_mask").read_all().unwrap(), MASK);
    for name in ["one.mat", "one.npz", "many.mat:cube", "waves.npy", "make.py", "."] {
        assert_eq!(SparseRows::read(&fixture(name)).unwrap(), None, "{name}");
    }
    assert_refused(&fixture("dia.npz"), &["`dia`", ".tocsr()"]);
    assert_refused(&fixture("csr_waves.npz"), &["complex"]);
    assert_refused(&fixture("many.mat:sparse_waves"), &["complex"]);
}

/// A file of `save_npz` with two entries, of which the first is 1.
fn sparse_npz(format: &str, shape: [i64; 2], places: [(&str, &[i64]); 2], second: f32) -> Vec<u8> {
    let whole = |values: &[i64]| {
        let data = Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes()));
        npy("<i8", false, &format!("({},)", values.len()), &data)
    };
    let entries = [
        ("format", npy("|S3", false, "()", format.as_bytes())),
        ("shape", whole(&shape)),
        ("data", npy("<f4", false, "(2,)", &[1.0, second].map(f32::to_le_bytes).concat())),
    ];
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries.into_iter().chain(places.map(|(name, it)| (name, whole(it)))) {
        zip.start_file(format!("{name}.npy"), zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(&bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn a_faulty_sparse_matrix_is_refused_with_the_place() {
    let folder = tempfile::tempdir().unwrap();
    let csr = |offsets: &[i64], indices: &[i64], second| {
        sparse_npz("csr", [2, 3], [("indptr", offsets), ("indices", indices)], second)
    };
    let coo = |shape| sparse_npz("coo", shape, [("row", &[0, 1]), ("col", &[0, 1])], 1.0);
    for (bytes, cause) in [
        (csr(&[0, 1, 2], &[0, 3], 1.0), "entry 2 lies outside its 3 columns"),
        (csr(&[0, 1, 2], &[-1, 0], 1.0), "entry 1 lies outside"),
        (csr(&[0, 2, 1], &[0, 1], 1.0), "offsets do not rise"),
        (csr(&[0, 1, 3], &[0, 1], 1.0), "offsets do not rise"),
        (csr(&[0, 2], &[0, 1], 1.0), "2 offsets, not 3"),
        (csr(&[0, 1, 2], &[0, 2], f32::INFINITY), "row 2, column 3 is inf"),
        (coo([1, 2]), "outside its 1 rows"),
        (coo([2, 1 << 40]), "at most 268435456"),
        (coo([1 << 27, 2]), "only 2 entries"),
    ] {
        assert_refused(&put(folder.path(), "a.npz", bytes), &[cause]);
    }
}

#[test]
#[ignore = "needs patterns/ and instruments/ in the folder that NCNN_DATA names"]
fn real_data_patterns_and_scans_have_their_shapes() {
    for (name, shape) in [
        ("patterns/phi_0_10_1089.mat", [109, 1089]),
        ("patterns/mask_20.mat", [256, 256]),
        ("instruments/house_cs_meas_0_10.mat", [404, 109]),
        ("instruments/x_blk_ind.mat", [1, 404]),
    ] {
        let reader = MatrixReader::open(&real_data().join(name)).unwrap();
        assert_eq!(reader.shape(), shape);
        let values = reader.read_all().unwrap();
        if name.contains("phi") {
            // Its rows are orthonormal, and its columns are not.
            let energy = |row: &[f32]| row.iter().map(|value| value * value).sum::<f32>();
            assert!(values.chunks(1089).all(|row| (energy(row) - 1.0).abs() < 1e-4));
        }
    }
    let scan =
        SparseRows::read(&real_data().join("instruments/tooth-matrix.npz")).unwrap().unwrap();
    assert_eq!((scan.rows, scan.columns, scan.values.len()), (2560, 128 * 128, 819_306));
}
