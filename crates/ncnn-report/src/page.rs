//! The page and the scorecard over all experiments.

use std::path::Path;

use minijinja::value::Serde;
use minijinja::{Environment, context};

use crate::file::save_all;
use crate::text::without_folders;
use crate::{Error, Files, Section, score};

/// Writes the files of [`render_index`] into `out`.
pub fn write_index(out: &Path, sections: &[Section]) -> Result<(), Error> {
    save_all(out, render_index(sections)?)
}

/// Makes `index.html`, which needs no other file, and `scorecard.csv`. Plain runs come before variants.
/// People pass both on, so an absolute path in them is cut down to its end.
pub fn render_index(sections: &[Section]) -> Result<Files, Error> {
    let mut shared = serde_json::to_value(sections).map_err(Error::rendering("the page"))?;
    hide_folders(&mut shared);
    let sections: Vec<Section> =
        serde_json::from_value(shared).map_err(Error::rendering("the page"))?;
    let mut sections: Vec<_> = sections.iter().collect();
    sections.sort_by_key(|section| section.variant.is_some());

    let rows = sections
        .iter()
        .flat_map(|section| section.scores.iter().map(|score| (&*section.label, score)));
    let scorecard = score::csv(&rows.collect::<Vec<_>>())?;

    // The template's extension is what turns escaping on.
    let page = Environment::new()
        .render_named_str(
            "page.html",
            include_str!("page.html"),
            context! { sections => Serde(&sections) },
        )
        .map_err(Error::rendering("the page"))?;
    Ok(vec![("scorecard.csv".into(), scorecard), ("index.html".into(), page.into())])
}

fn hide_folders(value: &mut serde_json::Value) {
    match value {
        serde_json::Value::String(text) => *text = without_folders(text),
        serde_json::Value::Array(items) => items.iter_mut().for_each(hide_folders),
        serde_json::Value::Object(fields) => {
            fields
                .iter_mut()
                .filter(|(key, _)| *key != "base64")
                .for_each(|(_, it)| hide_folders(it));
        }
        _ => {}
    }
}
