//! A summary table as Markdown, LaTeX and plain text.

use comfy_table::presets::{ASCII_MARKDOWN, UTF8_HORIZONTAL_ONLY};
use comfy_table::{CellAlignment, Table as TextTable};

use super::Table;
use crate::text::{latex, markdown, one_line};

/// The most rows that are worth scrolling through in a terminal.
const TERMINAL_ROWS: usize = 60;

impl Table {
    pub fn markdown(&self) -> String {
        let mut table = TextTable::new();
        let mut lines = self.lines(markdown, " ");
        table.load_style(ASCII_MARKDOWN).set_header(lines.remove(0)).add_rows(lines);
        let notes: String =
            self.notes.iter().map(|note| format!("- {}\n", markdown(note))).collect();
        format!("**{}**\n\n{table}\n\n{notes}", markdown(&self.title))
    }

    /// A `table` environment that needs no package.
    pub fn latex(&self) -> String {
        let lines: Vec<_> = self
            .lines(latex, " ")
            .iter()
            .map(|line| format!("{} \\\\", line.join(" & ")))
            .collect();
        let caption: Vec<_> =
            [&self.title].into_iter().chain(&self.notes).map(|text| latex(text)).collect();
        let alignment = "l".repeat(self.keys.len()) + &"r".repeat(self.columns.len());
        format!(
            "\\begin{{table}}\n\\centering\n\\caption{{{}.}}\n\\begin{{tabular}}{{{alignment}}}\n\\hline\n{}\n\\hline\n{}\n\\hline\n\\end{{tabular}}\n\\end{{table}}\n",
            caption.join(". "),
            lines[0],
            lines[1..].join("\n"),
        )
    }

    pub fn terminal(&self) -> String {
        let mut lines = self.lines(one_line, "\n");
        let heading = lines.remove(0).into_iter().map(|heading| heading.replace(", ", "\n"));
        let mut style = UTF8_HORIZONTAL_ONLY;
        style.row_separator = Default::default();
        let mut table = TextTable::new();
        table.load_style(style).set_header(heading).add_rows(lines.into_iter().take(TERMINAL_ROWS));
        for column in table.column_iter_mut().skip(self.keys.len()) {
            column.set_cell_alignment(CellAlignment::Right);
        }
        let hidden = self.rows.len().saturating_sub(TERMINAL_ROWS);
        let more = (hidden > 0).then(|| format!("and {hidden} more rows in the report"));
        let notes: String =
            more.iter().chain(&self.notes).map(|note| one_line(note) + "\n").collect();
        format!("{}\n{}\n{notes}", one_line(&self.title), table.trim_fmt())
    }

    /// The headings and then each row, with `separator` before a published figure.
    fn lines(&self, escape: fn(&str) -> String, separator: &str) -> Vec<Vec<String>> {
        let headings =
            self.keys.iter().chain(&self.columns).map(|heading| escape(heading)).collect();
        let rows = self.rows.iter().map(|row| {
            let cells = row.cells.iter().map(|cell| match &cell.paper {
                Some(paper) => format!("{}{separator}({paper})", escape(&cell.ours)),
                None => escape(&cell.ours),
            });
            row.keys.iter().map(|key| escape(key)).chain(cells).collect()
        });
        [headings].into_iter().chain(rows).collect()
    }
}
