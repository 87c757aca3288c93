//! What several `cs` commands print alike.

use ncnn_cs::{Levels, Quality};
use ncnn_report::spreadsheet_text;

use crate::console::print_table;

/// The end of a sentence about pictures.
pub(super) fn on_scale(scale: Option<Levels>) -> String {
    scale.map_or_else(String::new, |Levels { black, white }| {
        format!(", on a scale where black is {black} and white is {white}")
    })
}

/// A table of qualities, whose rows are each one of `what`.
pub(super) fn print_qualities<'a>(what: &str, rows: impl Iterator<Item = (&'a str, Quality)>) {
    let row = |(name, Quality { psnr, ssim, rre }): (&str, Quality)| {
        let ssim = if ssim.is_nan() { String::new() } else { format!("{ssim:.4}") };
        vec![spreadsheet_text(name).into(), format!("{psnr:.2}"), ssim, format!("{rre:.4}")]
    };
    print_table(&[what, "PSNR (dB)", "SSIM", "RRE"], rows.map(row));
}
