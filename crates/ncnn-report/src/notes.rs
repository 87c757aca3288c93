//! Summing up text that many jobs carry.

use indexmap::{IndexMap, IndexSet};

use crate::Job;
use crate::study::{Entry, METHOD};

/// The most alternatives that a line spells out.
const LISTED: usize = 12;

/// For each note's name, each text and the methods that have it.
fn gather<'a>(entries: &[Entry<'a>]) -> IndexMap<&'a str, IndexMap<&'a str, IndexSet<String>>> {
    let mut notes: IndexMap<_, IndexMap<_, IndexSet<_>>> = IndexMap::new();
    let setups: IndexMap<_, _> =
        entries.iter().map(|entry| (entry.setup.index, entry.setup)).collect();
    for job in setups.values().flat_map(|setup| setup.done()) {
        for (name, text) in &job.notes {
            let methods = notes.entry(name.as_str()).or_default().entry(text.as_str()).or_default();
            methods.extend(job.get(METHOD).map(ToString::to_string));
        }
    }
    notes
}

/// One line for each note. Where the jobs disagree, it says which methods have which text.
pub(crate) fn all(entries: &[Entry]) -> Vec<String> {
    let line = |(name, texts): (&str, IndexMap<&str, IndexSet<String>>)| {
        let texts =
            texts.iter().map(|(text, methods)| match texts.len() > 1 && !methods.is_empty() {
                true => format!("{text} ({})", list(methods.iter().cloned(), ", ")),
                false => (*text).to_owned(),
            });
        format!("{name}: {}", list(texts, "; "))
    };
    gather(entries).into_iter().map(line).collect()
}

/// The notes on which the jobs agree.
pub(crate) fn shared(entries: &[Entry]) -> Vec<String> {
    let agreed = gather(entries).into_iter().filter(|(_, texts)| texts.len() == 1);
    agreed.map(|(name, texts)| format!("{name}: {}", texts.keys()[0])).collect()
}

/// For each name among the jobs' `pairs`, its distinct values.
pub(crate) fn distinct_values<'a, T: ToString + 'a>(
    jobs: &'a [Job],
    pairs: impl Fn(&'a Job) -> &'a [(String, T)],
) -> Vec<(String, String)> {
    let mut values: IndexMap<&str, IndexSet<String>> = IndexMap::new();
    for (name, value) in jobs.iter().flat_map(pairs) {
        values.entry(name).or_default().insert(value.to_string());
    }
    values
        .into_iter()
        .map(|(name, values)| (name.to_owned(), list(values.into_iter(), "; ")))
        .collect()
}

fn list(items: impl ExactSizeIterator<Item = String>, separator: &str) -> String {
    let hidden = items.len().saturating_sub(LISTED);
    let rest = (hidden > 0).then(|| format!("and {hidden} more"));
    items.take(LISTED).chain(rest).collect::<Vec<_>>().join(separator)
}
