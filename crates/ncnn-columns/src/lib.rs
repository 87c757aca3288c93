//! Cells and columns of tables.
