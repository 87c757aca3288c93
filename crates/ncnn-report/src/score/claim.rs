//! Testing a claim in every case that it covers.

use super::verdict::{NO_JOB, Score, Verdict};
use crate::data::lookup;
use crate::stat::figure;
use crate::study::{
    Entry, METHOD, Study, describe, group, is_method_field, series_keys, short, unnamed_keys,
};
use crate::{Bound, Claim, Selection, Value};

/// The claim's quantity for one setup, or for one series of them.
struct Case<'a> {
    /// The first entry that it rests on.
    entry: Entry<'a>,
    /// What tells it from the other cases.
    name: String,
    value: f64,
    spread: Option<f64>,
}

/// A case against one bound.
struct Comparison<'a> {
    case: &'a Case<'a>,
    /// Positive where the claim holds.
    margin: f64,
    against: String,
}

pub(super) fn score(study: &Study, claim: &Claim) -> Score {
    let asked = |word: &str, bound: &Option<Bound>| match bound.as_ref()? {
        Bound::Number(number) => Some(format!("{word} {}", Value::from(*number))),
        Bound::Rivals(rivals) => {
            let names = rivals
                .0
                .iter()
                .flat_map(|(key, values)| values.iter().map(|value| describe(key, value)));
            Some(format!("{word} {}", names.collect::<Vec<_>>().join(", ")))
        }
    };
    let bounds: Vec<_> =
        asked("above", &claim.above).into_iter().chain(asked("below", &claim.below)).collect();
    let blank = Score {
        item: claim
            .source
            .as_ref()
            .map_or_else(|| claim.text.clone(), |source| format!("{source}: {}", claim.text)),
        metric: match (&claim.along, claim.measure) {
            (Some(along), Some(measure)) => {
                format!("{}, {} along {}", claim.metric, measure.name(), short(along))
            }
            _ => claim.metric.clone(),
        },
        paper: bounds.join(" and "),
        ..Score::default()
    };
    judge(study, claim, blank.clone())
        .unwrap_or_else(|excuse| blank.with_verdict(Verdict::NotRun, excuse))
}

fn judge(study: &Study, claim: &Claim, score: Score) -> Result<Score, String> {
    let subjects = cases(study, claim, &claim.selection)?;
    let mut comparisons = Vec::new();
    for (sign, bound) in [(1.0, &claim.above), (-1.0, &claim.below)] {
        let compare = |case, bound: f64, against| Comparison {
            case,
            margin: sign * (case.value - bound),
            against,
        };
        match bound {
            Some(Bound::Number(bound)) => {
                comparisons.extend(subjects.iter().map(|case| compare(case, *bound, String::new())))
            }
            Some(Bound::Rivals(changes)) => {
                let rivals = cases(study, claim, &rival_selection(&claim.selection, changes))?;
                let changed: Vec<_> = changes.0.keys().cloned().collect();
                for (case, rival) in pairs(&subjects, &rivals, claim, &changed)? {
                    let against = format!(
                        "against {} ({})",
                        figure(rival.value, rival.spread, None),
                        rival.entry.describe(&changed)
                    );
                    comparisons.push(compare(case, rival.value, against));
                }
            }
            None => {}
        }
    }

    let tightest = comparisons.iter().min_by(|a, b| a.margin.total_cmp(&b.margin)).ok_or(NO_JOB)?;
    let held = comparisons.iter().filter(|comparison| comparison.margin > 0.0).count();
    let holds = held == comparisons.len();
    let verdict = match (claim.source.is_some(), holds) {
        (true, true) => Verdict::Reproduced,
        (true, false) => Verdict::Refuted,
        (false, true) => Verdict::Holds,
        (false, false) => Verdict::Fails,
    };
    let case = tightest.case;
    let shown = [&*case.name, &*tightest.against].join(" ");
    let detail = match (comparisons.len(), shown.trim()) {
        (1, shown) => shown.to_owned(),
        (count, "") => format!("true in {held} of {count} comparisons"),
        (count, shown) => {
            format!(
                "true in {held} of {count} comparisons; shown is the {}: {shown}",
                if holds { "closest" } else { "worst" }
            )
        }
    };
    Ok(score.with_figure(case.value, case.spread).with_verdict(verdict, detail))
}

fn cases<'a>(
    study: &'a Study,
    claim: &'a Claim,
    selection: &Selection,
) -> Result<Vec<Case<'a>>, String> {
    let entries = study.entries(selection, std::slice::from_ref(&claim.metric), &claim.at);
    let keys = match &claim.along {
        Some(along) => series_keys(&entries, along, &[]),
        None => unnamed_keys(&entries, &[]),
    };
    let case = |series: Vec<Entry<'a>>| {
        let entry = series[0];
        let (value, spread) = match (&claim.along, claim.measure) {
            (Some(along), Some(measure)) => {
                let mut points = Vec::new();
                for entry in series {
                    let x = entry
                        .get(along)
                        .and_then(|x| x.number())
                        .ok_or(format!("a job has no number for `{along}`"))?;
                    points.push((x, entry.complete()?.mean));
                }
                if points.len() < measure.points_needed() {
                    return Err(format!(
                        "it takes {} values of `{along}`",
                        measure.points_needed()
                    ));
                }
                points.sort_by(|a, b| a.0.total_cmp(&b.0));
                (measure.of(&points), None)
            }
            _ => entry.complete().map(|stat| (stat.mean, stat.spread))?,
        };
        if value.is_nan() {
            return Err("the quantity is not a number".to_owned());
        }
        Ok(Case { entry, name: entry.describe(&keys), value, spread })
    };
    group(entries, |entry| entry.values(&keys)).into_values().map(case).collect()
}

/// The claim's selection with the rivals' values put in. Another method does not inherit conditions on this one's fields.
fn rival_selection(selection: &Selection, changes: &Selection) -> Selection {
    let mut rivals = selection.clone();
    if changes.0.contains_key(METHOD) || changes.0.contains_key("method.name") {
        rivals.0.retain(|key, _| key != METHOD && !is_method_field(key));
    }
    rivals.0.extend(changes.0.clone());
    rivals
}

/// Each subject with every rival that agrees with it on the axes that they share, apart from those `changed`.
fn pairs<'s, 'r>(
    subjects: &'s [Case<'s>],
    rivals: &'r [Case<'r>],
    claim: &Claim,
    changed: &[String],
) -> Result<Vec<(&'s Case<'s>, &'r Case<'r>)>, String> {
    let mut free: Vec<&str> = changed.iter().chain(&claim.along).map(String::as_str).collect();
    if free.iter().any(|key| is_method_field(key)) {
        free.push(METHOD);
    }
    // Only a method's fields can be missing from a job, so the other axes can be looked up instead of searched.
    let place = |case: &Case| {
        let columns = case.entry.setup.jobs[0].columns.iter().map(|(key, _)| key.as_str());
        let keys = columns.chain(case.entry.at.map(|(axis, _)| axis));
        keys.filter(|key| !free.contains(key) && !is_method_field(key))
            .map(|key| case.entry.get(key))
            .collect::<Vec<_>>()
    };
    let rivals = group(rivals, |rival| place(rival));

    let mut pairs = Vec::new();
    for case in subjects {
        let agrees = |rival: &&&Case| {
            let [ours, theirs] = [case, rival].map(|case| &case.entry.setup.jobs[0].columns);
            let same = |(key, value): &(String, Value)| {
                free.contains(&&**key) || lookup(theirs, key).is_none_or(|other| other == value)
            };
            ours != theirs && ours.iter().all(same)
        };
        let before = pairs.len();
        pairs.extend(
            rivals
                .get(&place(case))
                .into_iter()
                .flatten()
                .filter(agrees)
                .map(|&rival| (case, rival)),
        );
        if pairs.len() == before {
            return Err("there is no job to compare with".to_owned());
        }
    }
    Ok(pairs)
}
