//! The scorecard: each published figure and claim, ours, and the verdict.

mod claim;
mod published;
mod trend;
mod verdict;

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

pub(crate) use verdict::{Score, Verdict};

use crate::Error;
use crate::frame::Frame;
use crate::study::{Entry, Study};

/// An experiment's part of the scorecard.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Scores {
    pub claims: Vec<Score>,
    pub figures: Vec<Score>,
    /// For a setup, metric and position, its place in `figures`.
    #[serde(skip)]
    cells: HashMap<CellKey, usize>,
}

type CellKey = (usize, String, Option<u64>);

fn cell_key(entry: &Entry) -> CellKey {
    (entry.setup.index, entry.metric.to_owned(), entry.at.map(|(_, x)| x.to_bits()))
}

impl Scores {
    pub fn new(study: &Study) -> Self {
        let declared = &study.experiment.declarations;
        let claims = declared.claim.iter().map(|declared| claim::score(study, declared)).collect();
        let mut scores = Self { claims, ..Self::default() };
        for (entry, score) in
            declared.published.iter().flat_map(|declared| published::score(study, declared))
        {
            scores.cells.extend(entry.map(|entry| (cell_key(&entry), scores.figures.len())));
            scores.figures.push(score);
        }
        if let Some(variant) = &study.experiment.variant {
            for score in scores.claims.iter_mut().chain(&mut scores.figures) {
                score.verdict = None;
                score.detail = format!("no verdict: {variant}");
            }
        }
        scores
    }

    /// The published figure that a table's cell stands beside.
    pub fn beside(&self, entry: &Entry) -> Option<&Score> {
        self.cells.get(&cell_key(entry)).map(|&index| &self.figures[index])
    }

    pub fn iter(&self) -> impl Iterator<Item = &Score> {
        self.claims.iter().chain(&self.figures)
    }

    /// How often each verdict was given.
    pub fn tally(&self) -> Vec<(Verdict, usize)> {
        let mut verdicts: Vec<_> = self.iter().filter_map(|score| score.verdict).collect();
        verdicts.sort();
        verdicts.chunk_by(PartialEq::eq).map(|same| (same[0], same.len())).collect()
    }
}

/// `scorecard.csv`, from each score and the name of its experiment.
pub(crate) fn csv(rows: &[(&str, &Score)]) -> Result<Vec<u8>, Error> {
    let scores = || rows.iter().map(|&(_, score)| score);
    let mut frame = Frame::default();
    frame.push("experiment", rows.iter().map(|&(experiment, _)| Some(experiment)));
    frame.push("item", scores().map(|score| Some(&*score.item)));
    frame.push("metric", scores().map(|score| Some(&*score.metric)));
    frame.push("paper", scores().map(|score| Some(&*score.paper)));
    frame.push("ours", scores().map(|score| score.ours));
    frame.push("verdict", scores().map(|score| score.verdict.map(Verdict::name)));
    frame.push("spread", scores().map(|score| score.spread));
    frame.push("detail", scores().map(|score| Some(&*score.detail)));
    frame.csv()
}
