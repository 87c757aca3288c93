//! Joining the images of many sources.

use rayon::prelude::*;

use super::loading::Loading;
use super::set::{Levels, memory_refusal};
use super::{Images, Size};
use crate::Error;
use crate::file::value_count;

/// The most images, and about the most pixels, that are worked on before they join the set.
const BATCH_IMAGES: usize = 1024;
const BATCH_PIXELS: usize = 1 << 26;

/// Images in their order, as runs of one size.
#[derive(Default)]
pub(super) struct Runs {
    runs: Vec<Images>,
    /// The planes and the pixels of all runs.
    planes: usize,
    pixels: usize,
    has_floats: bool,
}

impl Runs {
    pub(super) fn of(images: Images) -> Self {
        let mut runs = Self::default();
        runs.push(images);
        runs
    }

    pub(super) fn planes(&self) -> usize {
        self.planes
    }

    pub(super) fn first_size(&self) -> Option<Size> {
        self.runs.first().map(Images::size)
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Images> {
        self.runs.iter_mut()
    }

    pub(super) fn push(&mut self, images: Images) {
        self.planes += images.count();
        self.pixels += images.count() * images.pixels();
        self.has_floats |= matches!(images.levels, Levels::Floats(_));
        match self.runs.last_mut() {
            Some(last) if last.size == images.size => last.append(images),
            _ => self.runs.push(images),
        }
    }

    /// One deep image makes floats of all, when they are brought to one white.
    fn require_room(&self, loading: &Loading) -> Result<(), Error> {
        let bytes = self.pixels as f64 * if self.has_floats { 4.0 } else { 1.0 };
        if bytes <= loading.memory as f64 && value_count(&[self.pixels]).is_ok() {
            return Ok(());
        }
        let images = format!("the first {} images", self.planes / loading.planes.count());
        Err(Error::Setting(memory_refusal(&images, bytes)))
    }
}

/// Joins the images of `count` sources, of which `make` reads one, in parallel and in order. It
/// stops at the limit, refuses images that need too much memory, and gives all runs one white.
///
/// Each thread gets its own `state`. Unless sizes may be mixed there is one run, and `misfit`
/// words the error for an image whose size is not that of the first.
pub(super) fn gather<S>(
    count: usize,
    loading: &Loading,
    state: impl Fn() -> S + Sync,
    make: impl Fn(&mut S, usize) -> Result<Runs, Error> + Sync,
    misfit: impl Fn(usize, Size, Size) -> Error + Sync,
) -> Result<Vec<Images>, Error> {
    let planes = loading.planes.count();
    let limit = loading.options.limit.unwrap_or(usize::MAX);
    let mut all = make(&mut state(), 0)?;
    let size = all.runs[0].size;
    let each = all.planes / planes;
    if !loading.is_mixed {
        let expected = count.saturating_mul(each).min(limit);
        all.runs[0].reserve(expected, planes, loading.memory).map_err(Error::Setting)?;
    }
    all.require_room(loading)?;
    let mut start = 1;
    while start < count && all.planes / planes < limit {
        let by_count = BATCH_IMAGES.min(limit - all.planes / planes).div_ceil(each);
        let by_pixels = (BATCH_PIXELS / (all.pixels / start)).max(rayon::current_num_threads());
        let end = count.min(start + by_count.min(by_pixels));
        // All results are kept, so that the error is always that of the first bad image.
        let batch: Vec<_> = (start..end).into_par_iter().map_init(&state, &make).collect();
        for (index, source) in (start..end).zip(batch) {
            if all.planes / planes == limit {
                break;
            }
            for mut images in source?.runs {
                if images.size != size && !loading.is_mixed {
                    return Err(misfit(index, images.size, size));
                }
                images.truncate(limit - all.planes / planes, planes);
                if images.count() > 0 {
                    all.push(images);
                }
            }
            all.require_room(loading)?;
        }
        start = end;
    }
    Images::share_depth(&mut all.runs);
    Ok(all.runs)
}
