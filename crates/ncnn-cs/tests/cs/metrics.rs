use ncnn_cs::{Quality, Shape, Window};

#[test]
fn psnr_is_the_mean_over_images() {
    let recovered = [[0.5_f32.sqrt(); 49], [0.1_f32.sqrt(); 49]].concat();
    let each = Quality::of_each(&[0.0; 98], &recovered, Shape::new(7, 7), Window::Uniform).unwrap();
    assert!((Quality::mean(&each).psnr - 6.505).abs() < 1e-3);
}

#[test]
fn a_black_image_that_is_recovered_exactly_has_finite_figures() {
    let each = Quality::of_each(&[0.0; 49], &[0.0; 49], Shape::new(7, 7), Window::Uniform).unwrap();
    assert_eq!(each, [Quality { rre: 0.0, psnr: 100.0, ssim: 1.0 }]);
}

/// scikit-image gives these:
///
/// ```python
/// at = np.arange(h * w).reshape(h, w)
/// a, b = at * 7 % 32 / 32, (at * 7 % 32 + at % 5) / 64
/// structural_similarity(a, b, data_range=1)
/// structural_similarity(a, b, data_range=1, gaussian_weights=True, use_sample_covariance=False)
/// ```
#[test]
fn ssim_equals_scikit_images() {
    for (shape, expected) in [
        (Shape::new(28, 28), [0.683129244907, 0.683456273100]),
        (Shape::new(11, 37), [0.683438289019, 0.683310484558]),
    ] {
        let truth: Vec<_> = (0..shape.pixels()).map(|at| (at * 7 % 32) as f32 / 32.0).collect();
        let recovered: Vec<_> =
            (0..shape.pixels()).map(|at| (at * 7 % 32 + at % 5) as f32 / 64.0).collect();
        for (window, expected) in [Window::Uniform, Window::Gaussian].into_iter().zip(expected) {
            let found = Quality::of_each(&truth, &recovered, shape, window).unwrap()[0].ssim;
            assert!((found - expected).abs() < 1e-9, "{found}");
        }
    }
}

#[test]
fn images_below_the_window_have_no_ssim_and_the_other_figures() {
    let found =
        Quality::of_each(&[0.5; 25], &[0.6; 25], Shape::new(5, 5), Window::Uniform).unwrap()[0];
    assert!(
        found.ssim.is_nan() && (found.psnr - 20.0).abs() < 1e-4 && (found.rre - 0.2).abs() < 1e-6
    );
}
