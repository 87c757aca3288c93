//! Bringing the tensors of earlier formats up to the current one, so that each method reads one layout.

use crate::Error;
use crate::archive::Archive;

pub(super) fn to_current(archive: &mut Archive, version: u32) -> Result<(), Error> {
    if version < 2 {
        add_scales(archive)?;
    }
    if version < 3 {
        name_parameters(archive);
    }
    Ok(())
}

/// In version 1 the paper's network gave levels as they were, and the range of the unrolled decoder
/// was its training images' own.
fn add_scales(archive: &mut Archive) -> Result<(), Error> {
    if archive.has("network.0") {
        archive.put_number("output.peak", 1.0);
    }
    if archive.has("feedback") {
        let range = archive.take_values("range", [1, 2])?;
        archive.put_number("scale", range[0].abs().max(range[1].abs()).recip());
        archive.put_values("range", range, 2);
    }
    Ok(())
}

/// Before version 3, weights were numbered, and the unrolled decoder's constants were always these.
fn name_parameters(archive: &mut Archive) {
    name_in_turn(archive, "network", "blocks", &["filters", "bias", "mix"]);
    if archive.rename("trust", "residual_weights".to_owned()) {
        let stages = name_in_turn(archive, "stages", "stages", &["body", "head"]);
        archive.architecture = serde_json::json!({
            "dilations": Vec::from_iter([1, 2, 1, 3].into_iter().cycle().take(stages)),
            "early_stages": stages.div_ceil(2),
            "magnification": 5.0,
        });
    }
}

/// Renames `old.0`, `old.1` and so on to the `parameters` of `new.0`, `new.1` and so on, and counts those.
fn name_in_turn(archive: &mut Archive, old: &str, new: &str, parameters: &[&str]) -> usize {
    let renamed = (0..).take_while(|index| {
        let (module, parameter) = (index / parameters.len(), parameters[index % parameters.len()]);
        archive.rename(&format!("{old}.{index}"), format!("{new}.{module}.{parameter}"))
    });
    renamed.count().div_ceil(parameters.len())
}
