//! Models of tables with named columns.

mod file;
#[cfg(feature = "train")]
mod fit;
mod input;

use ncnn_columns::{Cell, Convention, Format, Header, RawTable};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Error, Regressor, Rows};
#[cfg(feature = "train")]
pub use fit::Lesson;
use input::{Input, Notice};

/// A regressor, with how to read its columns. It is `Send + Sync`, and needs no feature.
///
/// ```no_run
/// use convex_inc::{Cell, Model};
///
/// let model = Model::from_bytes(&std::fs::read("yield.model")?)?;
/// let row = [("soil", Cell::Text("loam")), ("rain", Cell::Number(86.5)), ("temperature", Cell::Missing)];
/// println!("{}", model.predict_row(&row)?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    schema: Schema,
    regressor: Regressor,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Schema {
    target: String,
    /// The columns that are read.
    inputs: Vec<Input>,
    /// Each other column, and why it is not.
    unused: Vec<(String, String)>,
    /// The user's own marks for a missing value.
    missing: Vec<String>,
}

/// Counts of what a user of predictions should hear of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Notices {
    /// Rows with a number beyond the training rows' range.
    pub outside: usize,
    /// Rows with a category that training did not have.
    pub unseen: usize,
    /// Rows with a missing value.
    pub missing: usize,
}

impl Schema {
    /// With no inputs there is one constant column, and the model predicts the mean.
    fn width(&self) -> usize {
        self.inputs.iter().map(Input::width).sum::<usize>().max(1)
    }

    /// Writes one row from its `cell` for each input, and gives a bit for each kind of [`Notice`].
    fn encode<'a>(
        &self,
        formats: &[Format],
        cell: impl Fn(usize) -> Cell<'a>,
        mut out: &mut [f64],
    ) -> Result<u8, (usize, ncnn_columns::Fault)> {
        let mut notices = 0;
        for (index, (input, format)) in self.inputs.iter().zip(formats).enumerate() {
            let own = out.split_off_mut(..input.width()).expect("a row has room for its inputs");
            let notice = input
                .encode(cell(index).unless(&self.missing), format, own)
                .map_err(|fault| (index, fault))?;
            notices |= notice.map_or(0, |notice| 1 << notice as u8);
        }
        Ok(notices)
    }

    /// Each input's place in `header`, by its name.
    fn places(&self, header: &Header) -> Result<Vec<usize>, Error> {
        Ok(self.inputs.iter().map(|input| header.find(&input.name)).collect::<Result<_, _>>()?)
    }

    /// Each input's stored format, unless the user or the cells say that this file has another.
    fn formats<'a, I: IntoIterator<Item = Cell<'a>>>(
        &self,
        stated: &[Convention],
        cells: impl Fn(usize) -> I,
    ) -> Vec<Format> {
        let judge = |(index, input): (usize, &Input)| match input.format() {
            Some(format) => (format.clone(), format.evidence(cells(index))),
            None => (Format::number(None), None),
        };
        let mut formats: Vec<_> = self.inputs.iter().enumerate().map(judge).collect();
        Format::settle(&mut formats, stated);
        formats.into_iter().map(|(format, _)| format).collect()
    }
}

impl Model {
    /// The name of the column that it predicts.
    pub fn target(&self) -> &str {
        &self.schema.target
    }

    /// The names of the columns that it reads, in the order in which the regressor takes them.
    pub fn inputs(&self) -> impl Iterator<Item = &str> {
        self.schema.inputs.iter().map(|input| input.name.as_str())
    }

    /// The regressor inside.
    pub fn regressor(&self) -> &Regressor {
        &self.regressor
    }

    /// Each column of the training table but the target, and how it is used, in words.
    pub fn columns(&self) -> Vec<(&str, String)> {
        let used = self.schema.inputs.iter().map(|input| (input.name.as_str(), input.describe()));
        used.chain(
            self.schema
                .unused
                .iter()
                .map(|(name, why)| (name.as_str(), format!("not used: {why}"))),
        )
        .collect()
    }

    /// The marks beside the usual ones that stand for a missing value.
    pub fn missing_marks(&self) -> &[String] {
        &self.schema.missing
    }

    /// Predicts from one row of named raw values, in any order. Other names are passed over.
    pub fn predict_row(&self, row: &[(&str, Cell)]) -> Result<f64, Error> {
        let exact = |input: &Input| row.iter().position(|(name, _)| *name == input.name);
        let places = match self.schema.inputs.iter().map(exact).collect() {
            Some(places) => places,
            None => self.schema.places(&Header::new(row.iter().map(|(name, _)| name)))?,
        };
        let cell = |input: usize| row[places[input]].1;
        let (formats, mut values) =
            (self.schema.formats(&[], |input| [cell(input)]), vec![0.0; self.schema.width()]);
        self.schema.encode(&formats, cell, &mut values).map_err(|(input, fault)| Error::Value {
            column: self.schema.inputs[input].name.clone(),
            fault,
        })?;
        Ok(self.regressor.predict(Rows::new(&values, values.len())?)?[0])
    }

    /// Predicts each row of a table or of one batch of it, and adds to `notices`.
    ///
    /// `conventions` starts with what the user has said of the file's numbers and dates. Text with
    /// two meanings, such as `1,234`, is otherwise read as in training, unless the cells show that
    /// this file differs; that is then added to `conventions`, for the batches to come.
    pub fn predict_table(
        &self,
        table: &RawTable,
        conventions: &mut Vec<Convention>,
        notices: &mut Notices,
    ) -> Result<Vec<f64>, Error> {
        let (places, width) = (self.schema.places(table.header())?, self.schema.width());
        let formats = self.schema.formats(conventions, |input| table.column(places[input]).iter());
        for (input, format) in self.schema.inputs.iter().zip(&formats) {
            let changed = input
                .format()
                .is_some_and(|stored| stored.convention.is_some() && stored != format);
            conventions
                .extend(format.convention.filter(|found| changed && !conventions.contains(found)));
        }
        let mut values = vec![0.0; table.rows() * width];
        let encode = |(row, out)| {
            let found =
                self.schema.encode(&formats, |input| table.column(places[input]).get(row), out);
            found.map_err(|(input, fault)| Box::new(table.error(row, places[input], fault)))
        };
        // All results are kept, so that the error is always that of the first bad row.
        for found in values.par_chunks_mut(width).enumerate().map(encode).collect::<Vec<_>>() {
            let found = found.map_err(|error| *error)?;
            let has = |notice: Notice| usize::from(found >> notice as u8 & 1);
            notices.outside += has(Notice::Outside);
            notices.unseen += has(Notice::Unseen);
            notices.missing += has(Notice::Missing);
        }
        self.regressor.predict(Rows::new(&values, width)?)
    }
}
