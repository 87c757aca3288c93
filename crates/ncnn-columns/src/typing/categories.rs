//! Reading a column as categories.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use super::draft::Draft;
use crate::cell::apart;
use crate::{Cell, Column, Declared, NO_CATEGORY, fold, quoted};

impl Draft<'_> {
    /// Whether gaps are written in more than one way. Then a mark such as `NA` may be a name, and
    /// is a category of its own. Where it is the only mark, the gaps are one category anyway.
    fn has_several_marks(&self) -> bool {
        let marks = self.cells().filter(|cell| cell.is_doubtful_mark());
        let marks: HashSet<_> = marks.map(Cell::text).collect();
        let marks: HashSet<_> = marks.iter().map(|mark| fold(mark)).collect();
        let others = || self.cells().filter(|cell| cell.is_missing() && !cell.is_doubtful_mark());
        marks.len() > 1 || marks.len() == 1 && others().count() > self.empty_rows
    }

    /// The column, and a note if it spells a category in two ways.
    pub(super) fn categories(&self) -> (Column, Option<String>) {
        let declared = match &self.declared {
            Some(Declared::Categories(names)) => Some(&names[..]),
            _ => None,
        };
        let marks_are_names = self.has_several_marks();
        let usual_key = |cell: Cell| match cell.key() {
            None if declared.is_some() && !cell.is_empty()
                || marks_are_names && cell.is_doubtful_mark() =>
            {
                Some(apart(&fold(&cell.text())))
            }
            key => key,
        };
        // A file may declare `a` and `A`, or `1` and `01`, as two categories.
        let mut namesakes = HashMap::<_, HashSet<_>>::new();
        for name in declared.unwrap_or_default() {
            namesakes.entry(usual_key(Cell::Text(name))).or_default().insert(name.trim());
        }
        let key_of = |cell: Cell| {
            let key = usual_key(cell);
            let is_shared = key.is_some() && namesakes.get(&key).is_some_and(|it| it.len() > 1);
            if is_shared { Some(apart(&cell.text())) } else { key }
        };

        let names = declared.unwrap_or_default().iter();
        let mut keys: IndexSet<String> =
            names.filter_map(|name| key_of(Cell::Text(name))).collect();
        let mut code_of =
            |cell| key_of(cell).map_or(NO_CATEGORY, |key| keys.insert_full(key).0 as u32);
        let (mut by_text, mut spellings, mut note) = (HashMap::new(), HashMap::new(), None);
        let code = |cell| match cell {
            Cell::Text(text) => *by_text.entry(text).or_insert_with(|| {
                let code = code_of(cell);
                let first = *spellings.entry(code).or_insert(text);
                if first != text && code != NO_CATEGORY && note.is_none() {
                    let [first, text, name] = [first, text, self.name].map(quoted);
                    note = Some(format!("{first} and {text} in column {name} are one category"));
                }
                code
            }),
            _ => code_of(cell),
        };
        let codes = self.cells().map(code).collect();
        (Column::Categories { keys: keys.into_iter().collect(), codes }, note)
    }
}
