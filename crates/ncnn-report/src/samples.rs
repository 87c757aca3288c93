//! Turning a declared grid into pictures.

use crate::study::{METHOD, Study, group, unnamed_keys};
use crate::text::without_folders;
use crate::{Error, GridSpec, ImageGrid};

/// The most setups that a grid shows.
const ROWS: usize = 48;

/// One grid for each set of true images among the selected jobs.
pub(crate) fn grids(study: &Study, spec: &GridSpec) -> Result<Vec<ImageGrid>, Error> {
    let no_metric = [String::new()];
    let entries = study.entries(&spec.selection, &no_metric, &[]);
    let mut keys = vec![METHOD.to_owned()];
    keys.extend(unnamed_keys(&entries, &keys));

    let mut rows = Vec::new();
    for (entry, job) in
        entries.iter().filter_map(|entry| Some((entry, entry.setup.done().next()?))).take(ROWS)
    {
        if let Some(mut samples) = study.samples(job)? {
            let kept =
                spec.images.unwrap_or(usize::MAX).saturating_mul(samples.height * samples.width);
            samples.truth.truncate(kept);
            samples.recovered.truncate(kept);
            rows.push((entry.describe(&keys), samples));
        }
    }
    let sets = group(rows, |(_, samples)| {
        (samples.width, samples.truth.iter().map(|value| value.to_bits()).collect::<Vec<_>>())
    });
    let grids = sets.into_values().map(|rows| {
        let first = &rows[0].1;
        let mut grid = ImageGrid {
            height: first.height,
            width: first.width,
            rows: vec![(study.experiment.labelled("true"), first.truth.clone())],
        };
        grid.rows.extend(rows.into_iter().map(|(label, samples)| (label, samples.recovered)));
        grid.rows.iter_mut().for_each(|(label, _)| *label = without_folders(label));
        grid
    });
    Ok(grids.collect())
}
