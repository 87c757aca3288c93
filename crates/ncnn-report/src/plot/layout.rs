//! Where a chart's heading, axes, legend and small print go. Sizes are pixels, at twice the size that the page shows.

use plotters::coord::Shift;
use plotters::prelude::*;

use super::axis::{Axis, drawable};
use super::canvas::{Drawn, INK, fit, font, text_width, wrap};
use super::marks::Look;
use super::{Plot, Point, Series};
use crate::Style;

const WIDTH: u32 = 1200;
const MARGIN: u32 = 24;
const INNER: u32 = WIDTH - 2 * MARGIN;
/// Font sizes.
const TITLE: u32 = 34;
const LABEL: u32 = 28;
const SMALL: u32 = 23;
/// The height of a line of text.
const LINE: u32 = 40;
/// The room for a legend's sample, before its label.
const SAMPLE: u32 = 76;

pub(super) struct Layout {
    title: Vec<String>,
    /// The horizontal axis and the vertical one, each with its label.
    across: (Axis, String),
    up: (Axis, String),
    body_height: u32,
    /// The plot's series without the points that cannot be drawn.
    series: Vec<Series>,
    by_category: bool,
    /// Each label, with the index of its series.
    legend: Vec<(usize, String)>,
    legend_columns: u32,
    notes: Vec<String>,
}

impl Layout {
    pub fn new(plot: &Plot) -> Self {
        let by_category = !plot.categories.is_empty();
        let log_x = plot.log_x && !by_category;
        let mut series = plot.series.clone();
        let mut left_out = 0;
        for series in &mut series {
            left_out += series
                .points
                .extract_if(.., |point| !drawable(point.x, log_x) || !drawable(point.y, plot.log_y))
                .count();
            if series.style == Style::Bars && !by_category {
                series.style = Style::Points;
            }
        }

        let points = || series.iter().flat_map(|series| &series.points);
        let foot = series.iter().any(|series| series.style == Style::Bars).then_some(0.0);
        let reach = |point: &Point| [point.y - point.spread, point.y, point.y + point.spread];
        let figures = Axis::covering(points().flat_map(reach).chain(foot), plot.log_y);
        let (across, up, body_height) = if by_category {
            let names = Axis::of_categories(
                plot.categories.iter().map(|name| fit(name, LABEL, WIDTH / 3)).collect(),
            );
            let height = plot.categories.len() * (30 + 16 * series.len());
            ((figures, &*plot.y_label), (names, ""), 3 * LINE + height.clamp(200, 4000) as u32)
        } else {
            (
                (Axis::covering(points().map(|point| point.x), log_x), &*plot.x_label),
                (figures, &*plot.y_label),
                640,
            )
        };

        let labelled = series.iter().enumerate().filter(|(_, series)| !series.label.is_empty());
        let legend: Vec<_> = labelled
            .map(|(index, series)| (index, fit(&series.label, LABEL, INNER - SAMPLE)))
            .collect();
        let widest = legend.iter().map(|(_, label)| text_width(label, LABEL)).max().unwrap_or(0);

        let mut notes = plot.notes.clone();
        if left_out > 0 {
            notes.push(format!("points that have no place on these axes: {left_out}"));
        } else if points().next().is_none() {
            notes.push("no data".to_owned());
        }
        Self {
            title: wrap(&plot.title, TITLE, INNER),
            across: (across.0, fit(across.1, LABEL, INNER)),
            up: (up.0, fit(up.1, LABEL, body_height - LINE)),
            body_height,
            by_category,
            legend,
            legend_columns: (INNER / (SAMPLE + widest + MARGIN)).clamp(1, 5),
            notes: wrap(&notes.join("; "), SMALL, INNER),
            series,
        }
    }

    fn head_height(&self) -> u32 {
        MARGIN + LINE * self.title.len() as u32
    }

    fn legend_height(&self) -> u32 {
        LINE * (self.legend.len() as u32).div_ceil(self.legend_columns)
    }

    pub fn size(&self) -> (u32, u32) {
        (
            WIDTH,
            self.head_height()
                + self.body_height
                + self.legend_height()
                + LINE * self.notes.len() as u32
                + MARGIN,
        )
    }

    pub fn draw<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>) -> Drawn<B> {
        area.fill(&WHITE)?;
        let (head, rest) = area.split_vertically(self.head_height());
        let (body, rest) = rest.split_vertically(self.body_height);
        let (legend, notes) = rest.split_vertically(self.legend_height());
        let line_start = |line: usize| (MARGIN as i32, (LINE * line as u32 + LINE / 2) as i32);

        for (line, text) in self.title.iter().enumerate() {
            head.margin(MARGIN / 2, 0, 0, 0).draw_text(text, &font(TITLE), line_start(line))?;
        }
        self.draw_body(&body)?;
        for (place, (index, label)) in self.legend.iter().enumerate() {
            let columns = self.legend_columns as usize;
            let (left, y) = line_start(place / columns);
            let x = left + (place % columns * INNER as usize / columns) as i32;
            self.look(*index).draw_sample(&legend, (x, y), SAMPLE as i32 - 14)?;
            legend.draw_text(label, &font(LABEL), (x + SAMPLE as i32, y))?;
        }
        for (line, text) in self.notes.iter().enumerate() {
            notes.draw_text(text, &font(SMALL).color(&RGBColor(90, 90, 90)), line_start(line))?;
        }
        Ok(())
    }

    fn draw_body<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>) -> Drawn<B> {
        let widest =
            self.up.0.ticks.iter().map(|(_, label)| text_width(label, LABEL)).max().unwrap_or(0);
        let mut chart = ChartBuilder::on(area)
            .margin(MARGIN / 2)
            .margin_left(MARGIN)
            .margin_right(2 * MARGIN)
            .x_label_area_size(2 * LINE)
            .y_label_area_size(widest + MARGIN + if self.up.1.is_empty() { 0 } else { LINE })
            .build_cartesian_2d(self.across.0.clone(), self.up.0.clone())?;
        let mut mesh = chart.configure_mesh();
        if self.by_category {
            mesh.disable_y_mesh();
        }
        mesh.bold_line_style(RGBColor(226, 226, 226).stroke_width(1))
            .axis_style(INK.stroke_width(1))
            .label_style(font(LABEL))
            .axis_desc_style(font(LABEL))
            .set_all_tick_mark_size(6)
            .x_desc(&self.across.1)
            .y_desc(&self.up.1)
            .draw()?;

        // Series share a category's slot, side by side.
        let slot = 0.8 / self.series.len() as f64;
        let place = |index: usize| {
            let chart = &chart;
            move |x: f64, y: f64| {
                let point = if self.by_category {
                    (y, x + slot * (index as f64 + 0.5) - 0.4)
                } else {
                    (x, y)
                };
                let ((x, y), (left, top)) = (chart.backend_coord(&point), area.get_base_pixel());
                (x - left, y - top)
            }
        };
        for index in 0..self.series.len() {
            self.look(index).draw_band(area, place(index))?;
        }
        (0..self.series.len()).try_for_each(|index| self.look(index).draw(area, slot, place(index)))
    }

    fn look(&self, index: usize) -> Look<'_> {
        Look { series: &self.series[index], index }
    }
}
