//! The crate from outside, against closed forms and plain reference loops.

mod learned;
mod learned_operators;
mod metrics;
mod operators;
mod solvers;

use burn_flex::Flex;
use ncnn_cs::{Method, Recovery, Sensing};
use proptest::test_runner::{Config, RngSeed};
use rand::SeedableRng;
use rand_pcg::Pcg64;

fn rng(seed: u64) -> Pcg64 {
    Pcg64::seed_from_u64(seed)
}

/// The same cases on every run.
fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn method(json: &str) -> Method {
    serde_json::from_str(json).unwrap()
}

fn solve(json: &str, sensing: &Sensing, measured: &[f32]) -> Recovery {
    let decoder = method(json).decoder::<Flex>(sensing, &Default::default()).unwrap();
    decoder.recover(measured).unwrap()
}

#[track_caller]
fn assert_close(found: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(found.len(), expected.len());
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance, "{found} is not {expected}, at {at}");
    }
}
