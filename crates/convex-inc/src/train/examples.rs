//! Training rows on the host, and small batches of them.

use std::ops::Range;

use rand::seq::SliceRandom;
use rand::{Rng, RngExt};

/// Rows that lie together in a batch.
const RUN: usize = 8;

/// Rows of features in a random order, so that any run of them is a fair batch.
pub(super) struct Examples {
    /// `[rows, width]`.
    pub(super) features: Vec<f32>,
    pub(super) targets: Vec<f32>,
    /// What is added to the network's output on each row.
    pub(super) offsets: Vec<f32>,
    /// A target at one of these limits stands for any value beyond it.
    pub(super) limits: [f32; 2],
}

impl Examples {
    /// The features of these `rows`, as `[width, rows]`.
    pub(super) fn columns(&self, rows: Range<usize>) -> Vec<f32> {
        let width = self.features.len() / self.targets.len();
        transposed(&self.features[rows.start * width..rows.end * width], width)
    }

    pub(super) fn shuffled(features: &[f32], targets: &[f32], rng: &mut impl Rng) -> Self {
        let width = features.len() / targets.len();
        let mut order = Vec::from_iter(0..targets.len());
        order.shuffle(rng);
        Self {
            features: order
                .iter()
                .flat_map(|row| &features[row * width..][..width])
                .copied()
                .collect(),
            targets: order.iter().map(|&row| targets[row]).collect(),
            offsets: vec![0.0; order.len()],
            limits: [f32::MIN, f32::MAX],
        }
    }
}

/// Draws batches from all examples but those held out. Each epoch takes runs of rows in a new
/// order, and from a new first row.
pub(super) struct Batches<'a> {
    examples: &'a Examples,
    held: Range<usize>,
    width: usize,
    /// The number of rows that are not held out, and of those in a batch.
    count: usize,
    size: usize,
    /// Where each run starts among the rows that are not held out, before the epoch's `shift`.
    runs: Vec<usize>,
    next_run: usize,
    shift: usize,
    /// The last batch, as `[size, width]`.
    pub(super) features: Vec<f32>,
    labels: Vec<Label>,
}

/// One row's entries of [`Examples::targets`] and [`Examples::offsets`].
#[derive(Clone, Copy)]
struct Label {
    target: f32,
    offset: f32,
}

impl<'a> Batches<'a> {
    pub(super) fn new(examples: &'a Examples, held: Range<usize>, largest: usize) -> Self {
        let count = examples.targets.len() - held.len();
        let runs = Vec::from_iter((0..count).step_by(RUN));
        Self {
            examples,
            held,
            width: examples.features.len() / examples.targets.len(),
            count,
            size: largest.min(count),
            next_run: runs.len(),
            runs,
            shift: 0,
            features: Vec::new(),
            labels: Vec::new(),
        }
    }

    pub(super) fn size(&self) -> usize {
        self.size
    }

    pub(super) fn draw(&mut self, rng: &mut impl Rng) {
        let Self { examples, width, count, size, .. } = *self;
        self.features.clear();
        self.labels.clear();
        while self.labels.len() < size {
            if self.next_run == self.runs.len() {
                self.runs.shuffle(rng);
                self.shift = rng.random_range(0..count);
                self.next_run = 0;
            }
            let start = self.runs[self.next_run];
            let end = count.min(start + RUN.min(size - self.labels.len()));
            for shifted in start + self.shift..end + self.shift {
                let at = if shifted < count { shifted } else { shifted - count };
                let row = if at < self.held.start { at } else { at + self.held.len() };
                self.features.extend_from_slice(&examples.features[row * width..][..width]);
                self.labels
                    .push(Label { target: examples.targets[row], offset: examples.offsets[row] });
            }
            self.next_run += 1;
        }
    }

    /// Replaces a network's `outputs` on the last batch by the gradient of half its mean squared error.
    pub(super) fn loss_gradient(&self, outputs: &mut [f32]) {
        let [low, high] = self.examples.limits;
        for (value, &Label { target, offset }) in outputs.iter_mut().zip(&self.labels) {
            let output = *value + offset;
            let is_censored = (target >= high && output > high) | (target <= low && output < low);
            *value = if is_censored { 0.0 } else { (output - target) / self.size as f32 };
        }
    }
}

/// `[columns, rows]` from `[rows, columns]`, or back.
pub(super) fn transposed(values: &[f32], columns: usize) -> Vec<f32> {
    let mut turned = Vec::with_capacity(values.len());
    (0..columns).for_each(|column| turned.extend(values.iter().skip(column).step_by(columns)));
    turned
}
