//! Drawing one series. Series differ in marker and dashes as well as in colour.

use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;

use super::Series;
use super::canvas::Drawn;
use crate::Style;

/// Okabe and Ito's palette for colour-blind readers, without its yellow, which is faint on white.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
];
/// The corners of a marker: a square, two triangles and a diamond. The first series gets a circle.
const SHAPES: [&[Pixel]; 4] = [
    &[(-7, -7), (7, -7), (7, 7), (-7, 7)],
    &[(0, -10), (9, 7), (-9, 7)],
    &[(0, -10), (10, 0), (0, 10), (-10, 0)],
    &[(0, 10), (9, -7), (-9, -7)],
];
/// A series with more points than this is a curve or a cloud: it gets a band and small dots, not error bars and markers.
const SPARSE: usize = 40;

type Pixel = (i32, i32);

pub(super) struct Look<'a> {
    pub series: &'a Series,
    pub index: usize,
}

impl Look<'_> {
    fn colour(&self) -> RGBColor {
        COLOURS[self.index % COLOURS.len()]
    }

    fn is_dense(&self) -> bool {
        self.series.points.len() > SPARSE
    }

    fn is_curve(&self) -> bool {
        self.is_dense() && self.series.style == Style::Lines
    }

    /// Shades a curve's spread. Bands go under every series' line.
    pub fn draw_band<B: DrawingBackend>(
        &self,
        area: &DrawingArea<B, Shift>,
        place: impl Fn(f64, f64) -> Pixel,
    ) -> Drawn<B> {
        let points = &self.series.points;
        if !self.is_curve() || !points.iter().any(|point| point.spread > 0.0) {
            return Ok(());
        }
        let upper = points.iter().map(|point| place(point.x, point.y + point.spread));
        let lower = points.iter().rev().map(|point| place(point.x, point.y - point.spread));
        area.draw(&Polygon::new(thinned(upper.chain(lower)), self.colour().mix(0.15)))
    }

    /// Draws the series, with bars `slot` wide. `place` turns data into pixels.
    pub fn draw<B: DrawingBackend>(
        &self,
        area: &DrawingArea<B, Shift>,
        slot: f64,
        place: impl Fn(f64, f64) -> Pixel,
    ) -> Drawn<B> {
        let pixels = || self.series.points.iter().map(|point| place(point.x, point.y));
        match self.series.style {
            Style::Lines => self.line(area, thinned(pixels()))?,
            Style::Points if self.is_dense() => {
                // Dots that nearly coincide are drawn once, so the file's size is bounded however many there are.
                let mut seen = std::collections::HashSet::new();
                let mut dots = pixels().filter(|(x, y)| seen.insert((x / 3, y / 3)));
                return dots.try_for_each(|dot| {
                    area.draw(&Circle::new(dot, 4, self.colour().mix(0.5).filled()))
                });
            }
            Style::Points | Style::Bars => {}
        }
        if self.is_curve() {
            return Ok(());
        }
        for point in &self.series.points {
            let mut bar_colour = self.colour();
            if self.series.style == Style::Bars {
                let corners =
                    [place(point.x - 0.45 * slot, 0.0), place(point.x + 0.45 * slot, point.y)];
                area.draw(&Rectangle::new(corners, self.colour().filled()))?;
                bar_colour = RGBColor(80, 80, 80);
            } else {
                self.marker(area, place(point.x, point.y))?;
            }
            if point.spread > 0.0 {
                let ends = [
                    place(point.x, point.y - point.spread),
                    place(point.x, point.y + point.spread),
                ];
                area.draw(&PathElement::new(ends, bar_colour.stroke_width(2)))?;
            }
        }
        Ok(())
    }

    /// Draws the series' sample in the legend.
    pub fn draw_sample<B: DrawingBackend>(
        &self,
        area: &DrawingArea<B, Shift>,
        (x, y): Pixel,
        length: i32,
    ) -> Drawn<B> {
        let middle = (x + length / 2, y);
        match self.series.style {
            Style::Bars => area.draw(&Rectangle::new(
                [(x + length / 3, y - 10), (x + length, y + 10)],
                self.colour().filled(),
            )),
            Style::Points if self.is_dense() => {
                area.draw(&Circle::new(middle, 6, self.colour().filled()))
            }
            Style::Points => self.marker(area, middle),
            Style::Lines => {
                self.line(area, vec![(x, y), (x + length, y)])?;
                if self.is_curve() { Ok(()) } else { self.marker(area, middle) }
            }
        }
    }

    fn line<B: DrawingBackend>(
        &self,
        area: &DrawingArea<B, Shift>,
        pixels: Vec<Pixel>,
    ) -> Drawn<B> {
        let style = self.colour().stroke_width(3);
        match self.index / COLOURS.len() % 3 {
            _ if pixels.len() < 2 => Ok(()),
            0 => area.draw(&PathElement::new(pixels, style)),
            1 => area.draw(&DashedPathElement::new(pixels, 16, 8, style)),
            _ => area.draw(&DashedPathElement::new(pixels, 5, 6, style)),
        }
    }

    fn marker<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>, (x, y): Pixel) -> Drawn<B> {
        let style = self.colour().filled();
        match self.index % (SHAPES.len() + 1) {
            0 => area.draw(&Circle::new((x, y), 8, style)),
            shape => {
                let corners: Vec<_> =
                    SHAPES[shape - 1].iter().map(|(dx, dy)| (x + dx, y + dy)).collect();
                area.draw(&Polygon::new(corners, style))
            }
        }
    }
}

/// A path without the points that lie within a few pixels of the one before: whole-pixel steps would make it ragged.
fn thinned(pixels: impl Iterator<Item = Pixel>) -> Vec<Pixel> {
    let mut pixels: Vec<_> = pixels.collect();
    pixels.dedup_by(|next, kept| (next.0 - kept.0).abs().max((next.1 - kept.1).abs()) < 4);
    pixels
}
