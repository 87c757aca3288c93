//! Picking one of a file's arrays.

use std::path::Path;

use super::reader::{Header, shape_text};

/// The most arrays that an error lists.
const MAX_LISTED: usize = 20;

/// An array of numbers among a file's contents.
pub(super) struct Listed<Place> {
    pub(super) name: String,
    pub(super) header: Header,
    /// Where the file has it.
    pub(super) place: Place,
}

/// The array of this `name`, or else the only one that is not empty.
pub(super) fn choose<Place>(
    mut arrays: Vec<Listed<Place>>,
    file: &Path,
    name: Option<&str>,
) -> Result<Listed<Place>, String> {
    arrays.retain(|array| !array.header.is_empty() || Some(array.name.as_str()) == name);
    let found = match name {
        Some(name) => arrays.iter().rposition(|array| array.name == name),
        None => (arrays.len() == 1).then_some(0),
    };
    if let Some(index) = found {
        return Ok(arrays.swap_remove(index));
    }
    let Some(first) = arrays.first() else {
        return Err(
            "it holds no array of numbers; cells, structs, objects and text are not read\n  \
                    help: save the array as a variable of its own"
                .to_owned(),
        );
    };
    let describe = |array: &Listed<Place>| {
        format!("`{}` {}", array.name.escape_debug(), shape_text(&array.header.shape))
    };
    let mut list = Vec::from_iter(arrays.iter().take(MAX_LISTED).map(describe)).join(", ");
    if arrays.len() > MAX_LISTED {
        list += &format!(" and {} more", arrays.len() - MAX_LISTED);
    }
    let fault = match name {
        Some(name) => format!("it has no array of numbers named `{name}`, only"),
        None => format!("it holds {} arrays:", arrays.len()),
    };
    let example = format!("{}:{}", file.display(), first.name.escape_debug());
    Err(format!("{fault} {list}\n  help: pick one, as in {example}"))
}
