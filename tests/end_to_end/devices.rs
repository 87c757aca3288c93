//! Other systems, and GPUs. The tests of a GPU backend run when its feature is on.

use super::{Place, printed, workspace};

/// Git on Windows checks a symbolic link out as a text file.
#[test]
fn the_experiments_are_found_where_a_link_is_a_text_file() {
    let place = Place::with(&[
        ("crates/runner/experiments", "../../experiments"),
        ("experiments/x.toml", ""),
    ]);
    let script = workspace().join("crates/ncnn-runner/build.rs");
    printed(
        std::process::Command::new("rustc")
            .arg(script)
            .arg("-o")
            .arg(place.path("build"))
            .output()
            .unwrap(),
        0,
    );
    let text = printed(place.shell("CARGO_MANIFEST_DIR=crates/runner ./build"), 0);
    let folder = text.split_once("NCNN_STANDARD_EXPERIMENTS=").unwrap().1.trim();
    assert!(place.path(folder).join("x.toml").is_file());
}

/// As one tensor these images take 410 MB, where Vulkan promises a buffer of 134.
#[cfg(feature = "wgpu")]
#[test]
fn images_that_exceed_one_buffer_still_train() {
    Place::with(&[]).succeeds(
        "cs train phantoms --resize 64 --limit 31250 --measurements 8 --method ncnn --set epochs=1 \
         --set widths=[4,4] --backend wgpu -o model",
    );
}

/// NVIDIA's libraries are stood in for. The driver refuses any PTX with error 222, as it does that of a newer toolkit.
#[cfg(feature = "cuda")]
#[test]
fn a_toolkit_that_is_newer_than_the_driver_fails_the_probe() {
    let source = r#"
        #include <string.h>
        int cuInit() { return 0; }
        int cuDeviceGet(int *device) { *device = 0; return 0; }
        int cuDeviceGetName(char *name) { strcpy(name, "Stand-in"); return 0; }
        int cuDeviceGetAttribute(int *value) { *value = 8; return 0; }
        int cuDevicePrimaryCtxRetain(void **context) { *context = context; return 0; }
        int cuDevicePrimaryCtxRelease_v2() { return 0; }
        int cuCtxGetCurrent(void **context) { *context = 0; return 0; }
        int cuCtxSetCurrent() { return 0; }
        int cuModuleLoadData() { return 222; }
        int nvrtcCreateProgram(void **program) { *program = program; return 0; }
        int nvrtcCompileProgram() { return 0; }
        int nvrtcGetPTXSize(void *program, size_t *size) { *size = 1; return 0; }
        int nvrtcGetPTX(void *program, char *text) { *text = 0; return 0; }
        int nvrtcDestroyProgram() { return 0; }"#;
    let place = Place::with(&[
        ("cuda.c", source),
        ("include/cuda_runtime.h", ""),
        ("x.toml", super::SWEEP),
    ]);
    let run = "cc -shared -fPIC cuda.c -o libcuda.so && cp libcuda.so libnvrtc.so && \
               export CUDA_PATH=$PWD LD_LIBRARY_PATH=$PWD && ncnn run x.toml --backend cuda";
    let text = printed(place.shell(run), 1);
    assert!(
        text.contains("UNSUPPORTED_PTX_VERSION") && text.contains("update the driver"),
        "{text}"
    );
    assert!(!place.path("results").exists());
}
