//! Our figures against published ones.

use super::verdict::{NO_JOB, Score, Verdict};
use crate::study::{Entry, Study, describe, unnamed_keys};
use crate::{Better, Published, Tolerance, Value, notes};

/// One score for each published figure and each setup that matches it.
pub(super) fn score<'a>(
    study: &'a Study,
    published: &'a Published,
) -> Vec<(Option<Entry<'a>>, Score)> {
    let entries =
        study.entries(&published.selection, std::slice::from_ref(&published.metric), &published.at);
    let axis = study.experiment.curves.get(&published.metric).map_or("at", String::as_str);
    let fixed = published.selection.0.iter().filter(|(_, values)| values.len() == 1);
    let setting: Vec<_> = fixed.map(|(key, values)| describe(key, &values[0])).collect();

    let mut scores = Vec::new();
    for (name, figures) in &published.values {
        for (position, &paper) in figures.iter().enumerate() {
            let at = published.at.get(position).copied();
            let matches = |entry: &Entry| {
                entry.at.map(|(_, x)| x) == at
                    && entry.get(&published.by).is_some_and(|value| value.is_spelt(name))
            };
            let matching: Vec<_> = entries.iter().copied().filter(matches).collect();
            let blank = |case: String| {
                let mut parts = vec![describe(&published.by, &name.as_str().into())];
                parts.extend(setting.iter().cloned().chain(at.map(|x| describe(axis, &x.into()))));
                parts.extend(Some(case).filter(|case| !case.is_empty()));
                Score {
                    item: format!("{}: {}", published.source, parts.join(", ")),
                    metric: published.metric.clone(),
                    paper: Value::from(paper).to_string(),
                    ..Score::default()
                }
            };
            if matching.is_empty() {
                scores.push((
                    None,
                    blank(String::new()).with_verdict(Verdict::NotRun, NO_JOB.to_owned()),
                ));
            }
            let keys = unnamed_keys(&matching, &[]);
            for entry in matching {
                scores.push((
                    Some(entry),
                    judge(blank(entry.describe(&keys)), entry, paper, published),
                ));
            }
        }
    }
    scores
}

fn judge(score: Score, entry: Entry, paper: f64, published: &Published) -> Score {
    let ours = match entry.complete() {
        Ok(stat) => stat,
        Err(excuse) => return score.with_verdict(Verdict::NotRun, excuse),
    };
    let gap = ours.mean - paper;
    let (allowed, evidence) = match published.tolerance {
        Tolerance::Absolute(most) => (most, format!("{gap:+.4}, tolerance {most}")),
        Tolerance::Relative(share) => {
            let percent = 100.0 * gap / paper.abs();
            (share * paper.abs(), format!("{percent:+.1}%, tolerance {}%", (100.0 * share) as f32))
        }
    };
    let verdict = match published.better {
        _ if gap.abs() <= allowed => Verdict::Reproduced,
        Better::Lower if gap < 0.0 => Verdict::Better,
        Better::Higher if gap > 0.0 => Verdict::Better,
        _ => Verdict::Worse,
    };
    let detail = [vec![evidence], notes::all(&[entry])].concat().join("; ");
    score.with_figure(ours.mean, ours.spread).with_verdict(verdict, detail)
}
