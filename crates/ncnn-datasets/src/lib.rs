//! Image sets, regression tables, generated data and checked downloads.
