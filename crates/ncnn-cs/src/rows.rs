//! Values that lie in rows of one length, one row for each image of a batch.

pub(crate) fn row(values: &[f32], count: usize, index: usize) -> &[f32] {
    let length = values.len() / count;
    &values[index * length..][..length]
}

/// Keeps the rows that `keep` marks.
pub(crate) fn retain<T: Copy>(values: &mut Vec<T>, keep: &[bool]) {
    let (length, mut end) = (values.len() / keep.len(), 0);
    for index in (0..keep.len()).filter(|&index| keep[index]) {
        if end < index * length {
            values.copy_within(index * length..(index + 1) * length, end);
        }
        end += length;
    }
    values.truncate(end);
}
