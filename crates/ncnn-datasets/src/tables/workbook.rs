//! One sheet of a workbook, through calamine.

use std::path::Path;

use calamine::{Data, ExcelDateTime, Range, Reader, SheetType, SheetVisible, Sheets};
use ncnn_columns::{fold, quoted, setting};

use super::Record;

pub(super) struct Sheet {
    cells: Range<Data>,
    /// Says which sheet this is, if the workbook has others and the user named none.
    pub(super) note: Option<String>,
}

impl Sheet {
    /// The sheet with this name or number from 1, or else the first one that is shown.
    pub(super) fn open(path: &Path, choice: Option<&str>) -> Result<Self, String> {
        let unreadable =
            |cause: calamine::Error| format!("it cannot be read as a workbook: {cause}");
        let mut workbook = calamine::open_workbook_auto(path).map_err(unreadable)?;
        let mut sheets = workbook.sheets_metadata().to_vec();
        sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
        let names = Vec::from_iter(sheets.iter().map(|sheet| quoted(&sheet.name))).join(", ");
        let sheet = match choice {
            None => sheets.iter().find(|sheet| sheet.visible == SheetVisible::Visible),
            Some(choice) => sheets
                .iter()
                .find(|sheet| fold(&sheet.name) == fold(choice))
                .or_else(|| sheets.get(choice.parse::<usize>().ok()?.checked_sub(1)?)),
        };
        let name = &sheet
            .ok_or_else(|| {
                let wanted = choice.map_or("that is shown".to_owned(), quoted);
                format!("there is no sheet {wanted}; the workbook has {names}")
            })?
            .name;
        let note = (choice.is_none() && sheets.len() > 1).then(|| {
            format!(
                "the sheet {} is read; {} chooses among {names}",
                quoted(name),
                setting!("sheet")
            )
        });
        let mut cells = workbook.worksheet_range(name).map_err(unreadable)?;
        let merged = match &mut workbook {
            Sheets::Xlsx(book) => book.merge_cells_by_sheet_name(name).map_err(Into::into),
            Sheets::Xlsb(book) => book.merge_cells_by_sheet_name(name).map_err(Into::into),
            Sheets::Xls(book) => book.merge_cells_by_sheet_name(name).map_err(Into::into),
            Sheets::Ods(_) => Ok(Vec::new()),
        };
        // Cells that are merged down a column all show the first one's value.
        for area in merged.map_err(unreadable)?.into_iter().filter(|it| it.start.1 == it.end.1) {
            let (Some(value), Some((last, _))) =
                (cells.get_value(area.start).cloned(), cells.end())
            else {
                continue;
            };
            for row in area.start.0..=area.end.0.min(last) {
                cells.set_value((row, area.start.1), value.clone());
            }
        }
        Ok(Self { cells, note })
    }

    /// Reads the row that is this far below the first that holds anything, if there is one.
    pub(super) fn read(&self, row: usize, record: &mut Record) -> bool {
        let Some((top, _)) = self.cells.start().filter(|_| row < self.cells.height()) else {
            return false;
        };
        record.start(u64::from(top) + row as u64 + 1);
        for cell in &self.cells[row] {
            match cell {
                Data::Float(value) => record.push_number(*value),
                Data::String(text) | Data::DateTimeIso(text) => record.push(text),
                Data::DateTime(moment) => record.push(&spelt(moment)),
                Data::DurationIso(text) => {
                    record.push(&text.parse().map_or(text.clone(), duration_text))
                }
                Data::Int(_) | Data::Bool(_) | Data::Error(_) | Data::Empty => {
                    record.push(&cell.to_string())
                }
            }
        }
        true
    }
}

/// A duration or a time of day, as hours, minutes and seconds.
pub fn duration_text(duration: jiff::SignedDuration) -> String {
    let (sign, seconds) =
        (if duration.is_negative() { "-" } else { "" }, duration.as_secs().unsigned_abs());
    let fraction = format!(".{:09}", duration.subsec_nanos().unsigned_abs());
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    format!("{sign}{:02}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

/// A spreadsheet counts days. A count below 1 is a time with no date.
fn spelt(moment: &ExcelDateTime) -> String {
    let days = moment.as_f64();
    if moment.is_duration() || days < 1.0 {
        return duration_text(jiff::SignedDuration::from_millis(
            (days * 86_400_000.0).round() as i64
        ));
    }
    let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    match (hour, minute, second, milli) {
        (0, 0, 0, 0) => date,
        (.., 0) => format!("{date} {hour:02}:{minute:02}:{second:02}"),
        _ => format!("{date} {hour:02}:{minute:02}:{second:02}.{milli:03}"),
    }
}
