//! Reading new rows as the training rows were read, and predicting them.

use ncnn_columns::{Cell, Convention, Fault, Format, Header, Kind, RawTable};
use rayon::prelude::*;

use super::Model;
use super::input::{Input, Notice};
use super::schema::Schema;
use crate::{Error, Rows};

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

/// What one file's cells have shown of its decimal mark and its order of dates, input by input.
#[derive(Clone, Debug, Default)]
pub struct Evidence(Vec<Option<Convention>>);

impl Schema {
    /// Writes one row from its `cell` for each input, and gives a bit for each kind of [`Notice`].
    fn encode<'a>(
        &self,
        formats: &[Format],
        cell: impl Fn(usize) -> Cell<'a>,
        mut out: &mut [f64],
    ) -> Result<u8, (usize, Fault)> {
        let mut notices = 0;
        for (index, (input, format)) in self.inputs.iter().zip(formats).enumerate() {
            let own = out.split_off_mut(..input.width()).expect("a row has room for its inputs");
            let notice = input
                .encode(cell(index), format, &self.missing, own)
                .map_err(|fault| (index, fault))?;
            notices |= notice.map_or(0, |notice| 1 << notice as u8);
        }
        Ok(notices)
    }

    fn gather<'a, I: IntoIterator<Item = Cell<'a>>>(
        &self,
        evidence: &mut Evidence,
        cells: impl Fn(usize) -> I,
    ) {
        evidence.0.resize(self.inputs.len(), None);
        for (index, (input, shown)) in self.inputs.iter().zip(&mut evidence.0).enumerate() {
            *shown = shown.or_else(|| input.format()?.evidence(cells(index)));
        }
    }

    /// Each input's stored format, unless the user or the cells say that this file has another.
    fn formats(&self, stated: &[Convention], evidence: &Evidence) -> Vec<Format> {
        let stored = |input: &Input| input.format().cloned().unwrap_or(Format::number(None));
        let shown = evidence.0.iter().copied().chain(std::iter::repeat(None));
        let mut formats: Vec<_> = self.inputs.iter().map(stored).zip(shown).collect();
        Format::settle(&mut formats, stated);
        formats.into_iter().map(|(format, _)| format).collect()
    }

    /// The first bad cell of each column that has one.
    fn faults(
        &self,
        table: &RawTable,
        places: &[usize],
        formats: &[Format],
    ) -> Vec<ncnn_columns::Error> {
        let first = |((input, &place), format): ((&Input, &usize), &Format)| {
            input.format()?;
            table.column(place).iter().enumerate().find_map(|(row, cell)| {
                Some(table.error(row, place, format.parse_unless(cell, &self.missing).err()?))
            })
        };
        self.inputs.iter().zip(places).zip(formats).filter_map(first).collect()
    }
}

impl Model {
    /// Predicts from one row of named raw values, in any order. Other names are passed over.
    /// A [`Cell::Number`] is in its column's unit.
    pub fn predict_row(&self, row: &[(&str, Cell)]) -> Result<f64, Error> {
        let exact = |input: &Input| row.iter().position(|(name, _)| *name == input.name);
        let places = match self.schema.inputs.iter().map(exact).collect() {
            Some(places) => places,
            None => self.schema.places(&Header::new(row.iter().map(|(name, _)| name)))?,
        };
        let cell = |input: usize| row[places[input]].1;
        let mut evidence = Evidence::default();
        self.schema.gather(&mut evidence, |input| [cell(input)]);
        let mut formats = self.schema.formats(&[], &evidence);
        for (input, format) in formats.iter_mut().enumerate() {
            if let (Cell::Number(_), Kind::Unit(_)) = (cell(input), &format.kind) {
                format.kind = Kind::Number;
            }
        }
        let mut values = vec![0.0; self.schema.width()];
        self.schema.encode(&formats, cell, &mut values).map_err(|(input, fault)| Error::Value {
            column: self.schema.inputs[input].name.clone(),
            fault,
        })?;
        Ok(self.regressor.predict(Rows::new(&values, values.len())?)?[0])
    }

    /// Predicts each row of a table, and adds to `notices`.
    ///
    /// `conventions` starts with what the user has said of the file's numbers and dates. Text with
    /// two meanings, such as `1,234`, is otherwise read as in training, unless the cells show that
    /// this file differs; that is then added to `conventions`. For a file that is read in batches,
    /// [`predict_batch`](Self::predict_batch) lets later cells decide too.
    pub fn predict_table(
        &self,
        table: &RawTable,
        conventions: &mut Vec<Convention>,
        notices: &mut Notices,
    ) -> Result<Vec<f64>, Error> {
        let mut evidence = Evidence::default();
        self.gather_evidence(table, &mut evidence)?;
        for (input, format) in
            self.schema.inputs.iter().zip(self.schema.formats(conventions, &evidence))
        {
            let changed = input
                .format()
                .is_some_and(|stored| stored.convention.is_some() && *stored != format);
            conventions
                .extend(format.convention.filter(|found| changed && !conventions.contains(found)));
        }
        self.predict_batch(table, conventions, &evidence, notices)
    }

    /// Adds what a batch of a file's rows shows to `evidence`.
    pub fn gather_evidence(&self, batch: &RawTable, evidence: &mut Evidence) -> Result<(), Error> {
        let places = self.schema.places(batch.header())?;
        self.schema.gather(evidence, |input| batch.column(places[input]).iter());
        Ok(())
    }

    /// Whether a cell of this batch has two meanings, which its column has not yet decided between.
    /// The rest of the file's evidence must then be gathered before the batch is predicted.
    pub fn is_undecided(&self, batch: &RawTable, evidence: &Evidence) -> Result<bool, Error> {
        let inputs = self.schema.inputs.iter().zip(self.schema.places(batch.header())?);
        Ok(inputs.zip(&evidence.0).any(|((input, place), shown)| {
            let format = input.format().filter(|_| shown.is_none());
            format.is_some_and(|it| batch.column(place).iter().any(|cell| it.is_ambiguous(cell)))
        }))
    }

    /// Predicts a batch of a file's rows, as the user has `stated` or else as the `evidence` shows,
    /// and adds to `notices`.
    pub fn predict_batch(
        &self,
        batch: &RawTable,
        stated: &[Convention],
        evidence: &Evidence,
        notices: &mut Notices,
    ) -> Result<Vec<f64>, Error> {
        let (places, width) = (self.schema.places(batch.header())?, self.schema.width());
        places.iter().try_for_each(|&place| batch.require_read(place))?;
        let formats = self.schema.formats(stated, evidence);
        let mut values = vec![0.0; batch.rows() * width];
        let encode = |(row, out)| {
            self.schema.encode(&formats, |input| batch.column(places[input]).get(row), out).ok()
        };
        let found: Option<Vec<u8>> = values.par_chunks_mut(width).enumerate().map(encode).collect();
        if found.is_none() {
            ncnn_columns::Error::of_columns(self.schema.faults(batch, &places, &formats))?;
        }
        for found in found.into_iter().flatten() {
            let has = |notice: Notice| usize::from(found >> notice as u8 & 1);
            notices.outside += has(Notice::Outside);
            notices.unseen += has(Notice::Unseen);
            notices.missing += has(Notice::Missing);
        }
        self.regressor.predict(Rows::new(&values, width)?)
    }
}
