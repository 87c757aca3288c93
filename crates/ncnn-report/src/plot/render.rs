//! A chart as an SVG or PNG file.

use std::path::Path;

use plotters::prelude::{IntoDrawingArea, SVGBackend};

use super::layout::Layout;
use super::{Plot, canvas};
use crate::Error;
use crate::file::{has_extension, save};

impl Plot {
    /// The chart as an SVG document.
    pub fn svg(&self) -> Result<String, Error> {
        let layout = Layout::new(self);
        let mut svg = String::new();
        // The backend closes the document when it is dropped.
        layout
            .draw(&SVGBackend::with_string(&mut svg, layout.size()).into_drawing_area())
            .map_err(Error::rendering("a chart"))?;
        Ok(svg)
    }

    /// The chart as a PNG file. It needs no font on the system.
    pub fn png(&self) -> Result<Vec<u8>, Error> {
        let layout = Layout::new(self);
        canvas::png(layout.size(), |area| layout.draw(area))
    }

    /// Writes the chart atomically, as SVG or PNG according to the extension.
    pub fn save(&self, path: &Path) -> Result<(), Error> {
        if has_extension(path, "svg") {
            save(path, self.svg()?)
        } else if has_extension(path, "png") {
            save(path, self.png()?)
        } else {
            Err(Error::Extension { path: path.to_owned(), expected: ".svg or .png" })
        }
    }
}
