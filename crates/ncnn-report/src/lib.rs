//! Tables, charts and an HTML report of experiment results.
