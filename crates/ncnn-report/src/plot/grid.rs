//! Rows of grey images, each row with a label.

use std::path::Path;

use plotters::prelude::*;

use super::canvas::{self, font, text_width, wrap};
use crate::Error;
use crate::file::{has_extension, save};

/// Images are enlarged by a whole factor to at least this many pixels, so that each of theirs stays sharp.
const SIDE: usize = 112;
const GAP: usize = 6;
const FONT: u32 = 26;
const LINE: usize = 28;
const LABEL_WIDTH: u32 = 300;

/// Rows of grey images, such as true ones above their reconstructions.
#[derive(Debug, Clone, Default)]
pub struct ImageGrid {
    /// Rows of one image.
    pub height: usize,
    /// Columns of one image.
    pub width: usize,
    /// Each row's label and images: row-major, one after another, clipped to black at 0 and white at 1.
    pub rows: Vec<(String, Vec<f32>)>,
}

impl ImageGrid {
    /// The grid as a PNG file.
    pub fn png(&self) -> Result<Vec<u8>, Error> {
        self.draw(1)
    }

    /// As [`png`](Self::png), for images whose pixels each have their red, green and blue side by side.
    pub fn colour_png(&self) -> Result<Vec<u8>, Error> {
        self.draw(3)
    }

    fn draw(&self, channels: usize) -> Result<Vec<u8>, Error> {
        let Self { height, width, rows } = self;
        let pixels = height * width;
        if pixels == 0 || rows.iter().any(|(_, images)| images.len() % (channels * pixels) != 0) {
            let cause = format!("a row does not hold whole images of {height}x{width} pixels");
            return Err(Error::Render { what: "an image grid", cause });
        }
        let zoom = SIDE.div_ceil(*height.max(width));
        let labels: Vec<_> = rows.iter().map(|(label, _)| wrap(label, FONT, LABEL_WIDTH)).collect();
        let left =
            labels.iter().flatten().map(|line| text_width(line, FONT) as usize).max().unwrap_or(0)
                + 4 * GAP;
        let lines = labels.iter().map(Vec::len).max().unwrap_or(0);
        let (step_x, step_y) = (zoom * width + GAP, (zoom * height).max(lines * LINE) + GAP);
        let columns =
            rows.iter().map(|(_, images)| images.len() / (channels * pixels)).max().unwrap_or(0);
        let at = |x: usize, y: usize| (x as i32, y as i32);

        canvas::png(
            ((left + columns * step_x) as u32, (GAP + rows.len() * step_y) as u32),
            |area| {
                for (row, ((_, images), label)) in rows.iter().zip(&labels).enumerate() {
                    let top = GAP + row * step_y;
                    for (line, text) in label.iter().enumerate() {
                        let y = top + (step_y + LINE - GAP - label.len() * LINE) / 2 + line * LINE;
                        area.draw_text(text, &font(FONT), at(2 * GAP, y))?;
                    }
                    for (index, pixel) in images.chunks(channels).enumerate() {
                        let [red, green, blue] =
                            [0, 1, 2].map(|at| (pixel[at % channels] * 255.0).round() as u8);
                        let x = left + index / pixels * step_x + index % width * zoom;
                        let y = top + index % pixels / width * zoom;
                        for dot in 0..zoom * zoom {
                            area.draw_pixel(
                                at(x + dot % zoom, y + dot / zoom),
                                &RGBColor(red, green, blue),
                            )?;
                        }
                    }
                }
                Ok(())
            },
        )
    }

    /// Writes the grid atomically to a `.png` file.
    pub fn save(&self, path: &Path) -> Result<(), Error> {
        if !has_extension(path, "png") {
            return Err(Error::Extension { path: path.to_owned(), expected: ".png" });
        }
        save(path, self.png()?)
    }
}
