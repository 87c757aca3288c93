//! Seeded fuzzing: a damaged file is an error or a value, never a panic or a huge allocation.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::path::Path;

use ncnn_columns::Typing;
use ncnn_datasets::{ImageOptions, ImageSource, MatrixReader, SparseRows, TableReader, array_file};
use rand::{RngExt, SeedableRng};

use super::{fixture, idx, npy, offline, put};

thread_local!(static LARGEST: Cell<usize> = const { Cell::new(0) });

/// Notes each thread's largest request.
struct Watched;

// SAFETY: an allocator must give blocks that fit their layouts, and must not unwind. Each block
// comes from `System` and goes back to it. `LARGEST` has a constant start and no destructor, so
// using it neither allocates nor panics.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST.set(LARGEST.get().max(layout.size()));
        // SAFETY: the size must not be zero. `GlobalAlloc::alloc` demands that of its own caller,
        // and `layout` is passed on unchanged.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: `memory` must come from `System`, with this layout. `GlobalAlloc::dealloc` demands
        // that it came from `alloc` above, which takes every block from `System`.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watched = Watched;

#[test]
fn damaged_files_never_panic_or_take_more_memory_than_they_hold() {
    // With one thread, the readers' parallel work is watched too.
    rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(fuzz);
}

fn fuzz() {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), rand_pcg::Pcg64::seed_from_u64(0));
    let samples = [
        idx(),
        npy("<f4", true, "(2, 2, 3)", &[0; 48]),
        npy("|u1", false, "(     1,     2,     3)", &[0; 6]),
        npy("<c8", true, "(2, 3)", &[0; 48]),
        npy("<f8", false, "(99999, 9999, 999)", &[0; 48]),
        b"Title\n\n\"a b\";c;d\n\"x\"\"y\";1,5;2024-01-31\nz;(2);31/01/24 6:00 PM\n".to_vec(),
        "# a b\n1e3 −2\n$4 5%\n".into(),
        b"@relation r\n@attribute 'a b' {x,'y\\''}\n@attribute c real\n@data\nx,1 % note\n'y\\'' ?\n".to_vec(),
    ];
    for round in 0..10_000 {
        let mut bytes = samples[round % samples.len()].clone();
        for _ in 0..rng.random_range(1..5) {
            let (at, marks) = (rng.random_range(0..bytes.len()), b"\0\xFF\n\r\t \"',;#%{}()9e-.");
            let mark = marks[rng.random_range(0..marks.len())];
            match rng.random_range(0..8) {
                0 => bytes.truncate(at + 1),
                1 => bytes[at..].iter_mut().take(4).for_each(|byte| *byte = mark),
                2..4 => bytes.insert(at, mark),
                _ => bytes[at] = mark,
            }
        }
        let path = put(folder.path(), "damaged", &bytes);
        let images =
            ImageSource::Path(path.clone()).load(&offline(folder.path()), &ImageOptions::default());
        let sizes = [
            images.map(|images| images.count() * images.pixels()),
            MatrixReader::open(&path).and_then(MatrixReader::read_all).map(|values| values.len()),
            TableReader::open(&path, None)
                .and_then(|reader| reader.read_all(&Typing::default()))
                .map(|table| table.rows()),
        ];
        assert!(sizes.into_iter().flatten().all(|size| size <= bytes.len()));
        assert!(LARGEST.get() < 1 << 20, "{} bytes for {}", LARGEST.get(), bytes.escape_ascii());
    }
}

#[test]
fn damaged_mat_and_npz_files_never_panic_or_take_much_memory() {
    rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(fuzz_containers);
}

fn fuzz_containers() {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), rand_pcg::Pcg64::seed_from_u64(0));
    let names = [
        "one.mat",
        "sparse.mat",
        "waves.mat",
        "many.mat:cube",
        "many.mat:sparse",
        "one.npz",
        "many.npz:waves",
        "csr.npz",
        "csc.npz",
        "coo.npz",
    ];
    for name in names.iter().cycle().take(6000) {
        let file = array_file(Path::new(name)).to_str().unwrap();
        let mut bytes = std::fs::read(fixture(file)).unwrap();
        for _ in 0..rng.random_range(1..4) {
            let at = rng.random_range(0..bytes.len());
            match rng.random_range(0..16) {
                0 => bytes.truncate(at + 1),
                1..4 => bytes[at..].iter_mut().take(4).for_each(|byte| *byte = 0xFF),
                4..10 => bytes[at] = rng.random_range(0..16),
                _ => bytes[at] = rng.random(),
            }
        }
        put(folder.path(), file, &bytes);
        let path = folder.path().join(name);
        if let Ok(Some(matrix)) = SparseRows::read(&path) {
            assert_eq!(matrix.offsets.last(), Some(&matrix.values.len()));
            assert!(matrix.indices.iter().all(|&column| (column as usize) < matrix.columns));
        }
        // A sparse matrix may rightly have any shape, which its caller checks before it is made dense.
        let data = offline(folder.path()).with_memory(1 << 20);
        drop(ImageSource::Path(path.clone()).load(&data, &ImageOptions::default()));
        if let Ok(reader) = MatrixReader::open(&path)
            && reader.expected_rows() * reader.columns() < 1 << 18
        {
            drop(reader.transposed().and_then(MatrixReader::read_all));
        }
        // The offsets of 2²⁰ empty rows take 8 MiB.
        assert!(LARGEST.get() < 9 << 20, "{} bytes for {}", LARGEST.get(), bytes.escape_ascii());
    }
}
