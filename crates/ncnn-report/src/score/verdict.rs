//! One line of the scorecard, and its verdict.

use serde::{Deserialize, Serialize};

use crate::stat::figure;

/// Why a declaration that selects no job has no verdict.
pub(super) const NO_JOB: &str = "no job of this run has that setting";

/// What came of a comparison.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verdict {
    Reproduced,
    Better,
    Worse,
    Refuted,
    Holds,
    Fails,
    #[serde(rename = "not run")]
    NotRun,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Reproduced => "reproduced",
            Self::Better => "better",
            Self::Worse => "worse",
            Self::Refuted => "refuted",
            Self::Holds => "holds",
            Self::Fails => "fails",
            Self::NotRun => "not run",
        }
    }
}

/// One line of the scorecard.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Score {
    pub item: String,
    pub metric: String,
    /// The published figure, or what a claim asks for.
    pub paper: String,
    /// Always finite, as are the spreads, so that it survives JSON.
    pub ours: Option<f64>,
    pub spread: Option<f64>,
    /// `ours` and `spread` as the page prints them.
    pub shown: String,
    /// None for a variant.
    pub verdict: Option<Verdict>,
    /// The evidence for the verdict, or why there is none.
    pub detail: String,
}

impl Score {
    pub(super) fn with_figure(self, ours: f64, spread: Option<f64>) -> Self {
        Self {
            ours: Some(ours).filter(|ours| ours.is_finite()),
            spread,
            shown: figure(ours, spread, None),
            ..self
        }
    }

    pub(super) fn with_verdict(self, verdict: Verdict, detail: String) -> Self {
        Self { verdict: Some(verdict), detail, ..self }
    }
}
