//! Images of any sizes, and sets of one size that are taken from them.

use ncnn_columns::setting;
use ncnn_cs::{ImageSet, Levels, Shape, WholeNumbers};
use ncnn_datasets::{Images, Size};
use rand::{RngExt, SeedableRng};

use super::images::{Loaded, shape_of};
use crate::Error;
use crate::error::require;

/// Crops cover each image this many times, within the two limits.
const COVER: f64 = 4.0;
const MOST_CROPS: f64 = 60_000.0;
const MOST_CROP_PIXELS: f64 = (1 << 28) as f64;
/// A model of blocks trains on whole blocks, which span at least this many pixels a side.
const BLOCK_CROP: usize = 64;

/// Images in memory, which may differ in size.
pub struct Pool {
    runs: Vec<Loaded>,
    /// Each image's run, and its index there.
    places: Vec<(usize, usize)>,
}

/// Images of one size from a [`Pool`]: whole ones, or crops.
pub struct Windows<'a> {
    pool: &'a Pool,
    size: Size,
    /// Each one's image, top and left.
    corners: Vec<[usize; 3]>,
    /// For crops.
    sources: Option<Vec<usize>>,
}

impl Pool {
    /// From runs of one size each, which have one depth.
    pub fn new(runs: Vec<Images>) -> Self {
        let places =
            runs.iter().enumerate().flat_map(|(run, it)| (0..it.count()).map(move |at| (run, at)));
        Self { places: places.collect(), runs: runs.into_iter().map(Loaded).collect() }
    }

    /// The number of images.
    pub fn count(&self) -> usize {
        self.places.len()
    }

    /// The first images that have one size.
    pub fn first_run(&self) -> &Loaded {
        &self.runs[0]
    }

    /// The size of one image.
    pub fn shape(&self, image: usize) -> Shape {
        shape_of(self.runs[self.places[image].0].0.size())
    }

    pub(super) fn name(&self, image: usize) -> String {
        let (run, at) = self.places[image];
        self.runs[run].0.names().get(at).cloned().unwrap_or_else(|| format!("image {}", image + 1))
    }

    /// The black and the white of all the images.
    pub fn levels(&self) -> Levels {
        let widest = |a: Levels, b: Levels| Levels {
            black: a.black.min(b.black),
            white: a.white.max(b.white),
        };
        self.runs.iter().map(|run| Levels::of(run)).reduce(widest).expect("there are images")
    }

    /// These `images`, by their size, in the order in which the sizes come.
    pub fn by_size(&self, images: &[usize]) -> Vec<(Shape, Vec<usize>)> {
        let mut groups: Vec<(Shape, Vec<usize>)> = Vec::new();
        for &image in images {
            match groups.iter_mut().find(|(shape, _)| *shape == self.shape(image)) {
                Some((_, group)) => group.push(image),
                None => groups.push((self.shape(image), vec![image])),
            }
        }
        groups
    }

    /// The size of the crops that a model of this `block` trains on: a few blocks, if all images
    /// have that many.
    pub fn crop_for(&self, block: Shape) -> Shape {
        let side = |block: usize, of: fn(Size) -> usize| {
            let wanted = block * BLOCK_CROP.div_ceil(block).max(2);
            self.runs.iter().map(|run| of(run.0.size())).fold(wanted, usize::min)
        };
        Shape::new(side(block.height, |size| size.height), side(block.width, |size| size.width))
    }

    /// These `images` themselves if all have this `shape`, and else random crops of them.
    pub fn windows(&self, images: &[usize], shape: Shape, seed: u64) -> Result<Windows<'_>, Error> {
        let size = Size { height: shape.height, width: shape.width };
        let mut windows = Windows { pool: self, size, corners: Vec::new(), sources: None };
        if images.iter().all(|&image| self.shape(image) == shape) {
            windows.corners.extend(images.iter().map(|&image| [image, 0, 0]));
            return Ok(windows);
        }
        let rng = &mut rand_pcg::Pcg64::seed_from_u64(seed);
        let all: f64 = images.iter().map(|&image| self.shape(image).pixels() as f64).sum();
        let pixels = shape.pixels() as f64;
        let for_each_pixel = (COVER / pixels).min(MOST_CROPS.min(MOST_CROP_PIXELS / pixels) / all);
        let mut sources = Vec::new();
        for (source, &image) in images.iter().enumerate() {
            let own = self.shape(image);
            require!(
                own.height >= shape.height && own.width >= shape.width,
                "{} is {own}, which is too small for crops of {shape}\n  help: remove it, or scale all the images with {}",
                self.name(image),
                setting!("resize")
            );
            let [tops, lefts] = [own.height - shape.height + 1, own.width - shape.width + 1];
            for _ in 0..((for_each_pixel * own.pixels() as f64) as usize).clamp(1, tops * lefts) {
                windows.corners.push([
                    image,
                    rng.random_range(0..tops),
                    rng.random_range(0..lefts),
                ]);
                sources.push(source);
            }
        }
        Ok(Windows { sources: Some(sources), ..windows })
    }
}

impl ImageSet for Windows<'_> {
    fn count(&self) -> usize {
        self.corners.len()
    }

    fn pixels(&self) -> usize {
        self.size.pixels()
    }

    fn write(&self, index: usize, out: &mut [f32]) {
        let [image, top, left] = self.corners[index];
        let (run, at) = self.pool.places[image];
        let images = &self.pool.runs[run].0;
        match images.size() == self.size {
            true => images.write_f32(at, out),
            false => images.write_window(at, top, left, self.size, out),
        }
    }

    fn whole_numbers(&self) -> Option<WholeNumbers> {
        self.pool.first_run().whole_numbers()
    }

    fn sources(&self) -> Option<&[usize]> {
        self.sources.as_deref()
    }
}
