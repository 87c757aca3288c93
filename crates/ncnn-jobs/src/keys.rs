//! Dotted keys, such as `method.lambda`.

/// Whether `key` is `outer` or one of its fields.
pub(crate) fn is_within(key: &str, outer: &str) -> bool {
    key.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_within_itself_and_its_tables() {
        assert!(is_within("method", "method") && is_within("method.p", "method"));
        assert!(!is_within("methods", "method") && !is_within("method", "method.p"));
    }
}
