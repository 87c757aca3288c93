//! The suite, on each backend whose feature is on. A GPU's tests fail where there is no GPU.

use ncnn_bench::suite::Part;
use ncnn_workflows::Backend;

fn passes(backend: Backend, parts: &[Part]) {
    for part in parts {
        let comparisons = part.run(backend).unwrap();
        assert!(!comparisons.is_empty());
        let differing = comparisons.iter().filter(|comparison| !comparison.holds());
        let lines = Vec::from_iter(differing.map(ToString::to_string));
        assert!(lines.is_empty(), "{}", lines.join("\n"));
    }
}

/// The other parts take this backend's results for the expected ones.
#[test]
fn the_default_backend_computes_each_operation_and_gradient_as_it_is_defined() {
    passes(Backend::default(), &[Part::Operations]);
}

#[cfg(all(feature = "ndarray", feature = "flex"))]
#[test]
fn ndarray_passes_the_suite() {
    passes(Backend::Ndarray, &Part::ALL);
}

#[cfg(feature = "wgpu")]
#[test]
fn wgpu_passes_the_suite() {
    passes(Backend::Wgpu, &Part::ALL);
}

#[cfg(feature = "cuda")]
#[test]
fn cuda_passes_the_suite() {
    passes(Backend::Cuda, &Part::ALL);
}
