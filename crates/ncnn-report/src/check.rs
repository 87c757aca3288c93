//! Checking declarations against what the jobs will produce, before any of them runs.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::study::METRIC;
use crate::{
    Bound, ChartSpec, Claim, Declarations, GridSpec, Published, Selection, TableSpec, Tolerance,
};

/// The names that an experiment's declarations may use.
#[derive(Debug, Clone, Default)]
pub struct Names {
    /// Each column and dotted parameter. Any value of one is accepted, so that a declaration
    /// outlives a value that leaves the experiment.
    pub columns: BTreeSet<String>,
    /// The metrics.
    pub metrics: Vec<String>,
    /// The curves, each with the name of its horizontal axis.
    pub curves: BTreeMap<String, String>,
}

/// A declaration that cannot be met, and where it stands in the file.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{key}` of [[{section}]] {}: {message}", index + 1)]
pub struct DeclarationError {
    /// `table`, `chart`, `grid`, `published` or `claim`.
    pub section: &'static str,
    /// Which of them, from 0.
    pub index: usize,
    /// The key at fault.
    pub key: &'static str,
    /// What is wrong with it.
    pub message: String,
}

/// On failure, the key at fault and what is wrong with it.
type Checked = Result<(), (&'static str, String)>;

impl Declarations {
    /// Checks that every name exists and that every declaration can be computed.
    pub fn check(&self, names: &Names) -> Result<(), DeclarationError> {
        let mut stems = HashSet::from(["results".to_owned()]);
        let mut stem = |name: &str| {
            let plain = |letter: char| letter.is_alphanumeric() || "-_".contains(letter);
            let usable = (1..=100).contains(&name.len()) && name.chars().all(plain);
            require(
                usable,
                "name",
                "it names a file, so it must be 1 to 100 letters, digits, `-` or `_`",
            )?;
            require(
                stems.insert(name.to_lowercase()),
                "name",
                format!("another output is already called `{name}`"),
            )
        };
        each("table", &self.table, |table| stem(&table.name).and_then(|()| names.table(table)))?;
        each("chart", &self.chart, |chart| stem(&chart.name).and_then(|()| names.chart(chart)))?;
        each("grid", &self.grid, |grid| stem(&grid.name).and_then(|()| names.grid(grid)))?;
        each("published", &self.published, |published| names.published(published))?;
        each("claim", &self.claim, |claim| names.claim(claim))
    }
}

impl Names {
    fn table(&self, table: &TableSpec) -> Checked {
        self.selection("where", &table.selection)?;
        self.quantities("metrics", &table.metrics, &table.at)?;
        self.keys("rows", &table.rows, &table.metrics, &table.at)?;
        self.keys("columns", &table.columns, &table.metrics, &table.at)
    }

    fn chart(&self, chart: &ChartSpec) -> Checked {
        self.selection("where", &chart.selection)?;
        let axes = chart.y.iter().filter_map(|name| self.curves.get(name));
        known("x", &chart.x, self.columns.iter().chain(&self.metrics).chain(self.curves.values()))?;
        if chart.draws_curves(&self.curves) {
            require(
                chart.at.is_empty(),
                "at",
                format!("the whole curve is drawn along `{}`", chart.x),
            )?;
        } else {
            self.quantities("y", &chart.y, &chart.at)?;
            let is_metric = self.metrics.contains(&chart.x) && chart.at.is_empty();
            let message = match axes.into_iter().next() {
                Some(axis) => {
                    format!("it must be a column, or `{axis}` with only that axis's curves in `y`")
                }
                None => "it is the axis of curves, and `y` names none".to_owned(),
            };
            require(is_metric || self.columns.contains(&chart.x), "x", message)?;
        }
        self.keys("series", &chart.series, &chart.y, &chart.at)?;
        self.keys("panels", &chart.panels, &chart.y, &chart.at)
    }

    fn grid(&self, grid: &GridSpec) -> Checked {
        self.selection("where", &grid.selection)?;
        require(grid.images != Some(0), "images", "it must be at least 1")
    }

    fn published(&self, published: &Published) -> Checked {
        self.selection("where", &published.selection)?;
        self.quantities("metric", std::slice::from_ref(&published.metric), &published.at)?;
        known("by", &published.by, self.columns.iter())?;
        let (Tolerance::Absolute(tolerance) | Tolerance::Relative(tolerance)) = published.tolerance;
        require(
            tolerance.is_finite() && tolerance >= 0.0,
            "tolerance",
            "it must be finite and at least 0",
        )?;
        let expected = published.at.len().max(1);
        for (name, figures) in &published.values {
            let message =
                format!("`{name}` has {} figures where {expected} are needed", figures.len());
            require(figures.len() == expected, "values", message)?;
            require(
                figures.iter().all(|figure| figure.is_finite()),
                "values",
                format!("`{name}` is not finite"),
            )?;
        }
        Ok(())
    }

    fn claim(&self, claim: &Claim) -> Checked {
        let metric = std::slice::from_ref(&claim.metric);
        self.selection("where", &claim.selection)?;
        self.quantities("metric", metric, &claim.at)?;
        require(
            claim.along.is_some() == claim.measure.is_some(),
            "along",
            "`along` and `measure` go together",
        )?;
        if let Some(along) = &claim.along {
            self.keys("along", std::slice::from_ref(along), metric, &claim.at)?;
            require(along != METRIC, "along", format!("the values of `{along}` are not numbers"))?;
        }
        require(
            claim.above.is_some() || claim.below.is_some(),
            "text",
            "a claim needs `above` or `below`",
        )?;
        for (key, bound) in [("above", &claim.above), ("below", &claim.below)] {
            match bound {
                Some(Bound::Number(number)) => {
                    require(number.is_finite(), key, "it must be finite")?
                }
                Some(Bound::Rivals(rivals)) => {
                    require(
                        !rivals.0.is_empty(),
                        key,
                        "it must say how the jobs to compare with differ",
                    )?;
                    self.selection(key, rivals)?;
                }
                None => {}
            }
        }
        Ok(())
    }

    fn selection(&self, key: &'static str, selection: &Selection) -> Checked {
        for (column, wanted) in &selection.0 {
            known(key, column, self.columns.iter())?;
            require(!wanted.is_empty(), key, format!("the list for `{column}` is empty"))?;
        }
        Ok(())
    }

    /// Checks the names of metrics, or of curves if they are read `at` some positions.
    fn quantities(&self, key: &'static str, names: &[String], at: &[f64]) -> Checked {
        require(!names.is_empty(), key, "the list is empty")?;
        let rising = at.iter().all(|x| x.is_finite()) && at.is_sorted_by(|a, b| a < b);
        require(rising, "at", "the positions must be finite and rising")?;
        for name in names {
            known(key, name, self.metrics.iter().chain(self.curves.keys()))?;
            if at.is_empty() {
                require(
                    self.metrics.contains(name),
                    key,
                    format!("`{name}` is a curve: say where to read it with `at`"),
                )?;
            } else {
                require(self.curves.contains_key(name), "at", format!("`{name}` is not a curve"))?;
            }
        }
        Ok(())
    }

    fn keys(
        &self,
        key: &'static str,
        keys: &[String],
        quantities: &[String],
        at: &[f64],
    ) -> Checked {
        let metric = [METRIC.to_owned()];
        let axes =
            quantities.iter().filter(|_| !at.is_empty()).filter_map(|name| self.curves.get(name));
        let valid = self.columns.iter().chain(&metric).chain(axes);
        keys.iter().try_for_each(|name| known(key, name, valid.clone()))
    }
}

fn each<T>(
    section: &'static str,
    items: &[T],
    mut check: impl FnMut(&T) -> Checked,
) -> Result<(), DeclarationError> {
    items.iter().enumerate().try_for_each(|(index, item)| {
        check(item).map_err(|(key, message)| DeclarationError { section, index, key, message })
    })
}

fn require(condition: bool, key: &'static str, message: impl Into<String>) -> Checked {
    if condition { Ok(()) } else { Err((key, message.into())) }
}

fn known<'a>(key: &'static str, name: &str, valid: impl Iterator<Item = &'a String>) -> Checked {
    let valid: Vec<String> = valid.cloned().collect();
    if valid.iter().any(|valid| valid == name) {
        return Ok(());
    }
    Err((key, format!("`{name}` is unknown{}", advice(name, &valid))))
}

fn advice(typed: &str, valid: &[String]) -> String {
    let closeness = |name: &&String| strsim::jaro_winkler(typed, name);
    let nearest = valid.iter().max_by(|a, b| closeness(a).total_cmp(&closeness(b)));
    nearest.map_or_else(String::new, |name| format!("; the nearest is `{name}`"))
}
