//! `ncnn status` and `ncnn report`.

use std::path::Path;

use ncnn_jobs::{Failure, Tally};
use ncnn_report::Section;

use crate::console::{print, print_table};

pub(super) fn status(out: &Path) -> anyhow::Result<()> {
    let tallies = ncnn_jobs::status(out)?;
    let row = |tally: &Tally| {
        let counts = [tally.done, tally.failures.len(), tally.pending, tally.skipped];
        [tally.experiment.clone()]
            .into_iter()
            .chain(counts.map(|count| count.to_string()))
            .collect()
    };
    print_table(&["experiment", "done", "failed", "pending", "skipped"], tallies.iter().map(row));
    tallies.iter().flat_map(|tally| &tally.failures).for_each(print_failure);
    Ok(())
}

pub(super) fn report(out: &Path) -> anyhow::Result<()> {
    ncnn_jobs::report(out)?.iter().for_each(print_section);
    print_place(out);
    Ok(())
}

pub(super) fn print_section(section: &Section) {
    let summary = section.terminal();
    if !summary.is_empty() {
        print(summary);
    }
}

pub(super) fn print_failure(Failure { title, cause }: &Failure) {
    print(format_args!("Failed: {title}: {cause}"));
}

pub(super) fn print_place(out: &Path) {
    print(format_args!("The report is {}", out.join("index.html").display()));
}
