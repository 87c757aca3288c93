//! A GPU's failure lasts as long as the process, so this test has a process of its own.

use burn::Tensor;
use ncnn_bench::suite::Part;
use ncnn_kernels::gpu::Wgpu;
use ncnn_kernels::{Linalg, checked, to_vec};
use ncnn_workflows::Backend;

#[test]
fn a_tensor_that_the_gpu_cannot_hold_is_an_error_and_so_is_all_later_work() {
    Backend::Wgpu.probe().unwrap();
    let device = &Default::default();
    let corner_of_outer_product = |side: usize| {
        checked::<Wgpu, _>(device, || {
            let column = Tensor::<Wgpu, 2>::ones([side, 1], device);
            let product = Wgpu::product(column.clone(), column.transpose());
            to_vec(product.slice([0..1, 0..1]))
        })
    };
    assert_eq!(corner_of_outer_product(100), Ok(vec![1.0]));
    // A terabyte.
    assert!(corner_of_outer_product(500_000).is_err());
    for part in Part::ALL {
        let error = part.run(Backend::Wgpu).unwrap_err().to_string();
        assert!(error.contains("the GPU failed"), "{part:?}: {error}");
    }
}
