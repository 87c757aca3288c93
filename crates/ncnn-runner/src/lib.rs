//! Runs TOML experiment matrices; the ncnn command.
