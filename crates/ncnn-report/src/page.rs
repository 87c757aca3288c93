//! The page and the scorecard over all experiments.

use std::path::Path;

use minijinja::value::Serde;
use minijinja::{Environment, context};

use crate::file::save;
use crate::{Error, Section, score};

/// Writes `index.html`, which needs no other file, and `scorecard.csv`. Plain runs come before variants.
pub fn write_index(out: &Path, sections: &[Section]) -> Result<(), Error> {
    let mut sections: Vec<_> = sections.iter().collect();
    sections.sort_by_key(|section| section.variant.is_some());

    let rows = sections
        .iter()
        .flat_map(|section| section.scores.iter().map(|score| (&*section.label, score)));
    save(&out.join("scorecard.csv"), score::csv(&rows.collect::<Vec<_>>())?)?;

    // The template's extension is what turns escaping on.
    let page = Environment::new()
        .render_named_str(
            "page.html",
            include_str!("page.html"),
            context! { sections => Serde(&sections) },
        )
        .map_err(Error::rendering("the page"))?;
    save(&out.join("index.html"), page)
}
