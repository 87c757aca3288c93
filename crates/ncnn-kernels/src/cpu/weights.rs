//! A block's weights and their gradients, as slices.

use faer::MatRef;

pub struct Block<'a> {
    pub filters: MatRef<'a, f32>,
    pub bias: &'a [f32],
    pub mix: MatRef<'a, f32>,
}

pub struct Gradients {
    pub filters: Vec<f32>,
    pub bias: Vec<f32>,
    pub mix: Vec<f32>,
}

impl Block<'_> {
    pub fn inputs(&self) -> usize {
        self.filters.nrows()
    }

    pub fn width(&self) -> usize {
        self.bias.len()
    }

    pub fn outputs(&self) -> usize {
        self.mix.ncols()
    }
}

pub fn add(total: &mut [f32], part: &[f32]) {
    total.iter_mut().zip(part).for_each(|(total, part)| *total += part);
}
