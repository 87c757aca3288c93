//! Where recovered images go.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ncnn_columns::setting;
use ncnn_cs::Levels;
use ncnn_datasets::{ArrayFormat, ArrayLayout, Size, write_colour_png, write_png, write_png16};
use ncnn_report::Outputs;
use rayon::prelude::*;

use super::arrays::{Put, format_of, write_array};
use super::picture_files::PictureFiles;
use super::pictures::Pictures;
use crate::Error;
use crate::error::{refuse, require};
use crate::names::extension;

pub(super) struct Destination<'a> {
    path: &'a Path,
    kind: Kind,
    /// Whether pictures have 16 bits.
    is_deep: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// The levels themselves.
    Array(ArrayFormat),
    DeepTiff,
    OnePicture,
    Folder,
}

/// The images that are to come.
#[derive(Clone, Copy)]
pub(super) struct Expected {
    pub(super) count: usize,
    pub(super) size: Size,
    pub(super) channels: usize,
    /// The levels that images usually have.
    pub(super) levels: Levels,
    pub(super) is_negated: bool,
}

impl<'a> Destination<'a> {
    pub(super) fn new(path: &'a Path, bits: Option<u8>, outputs: &Outputs) -> Result<Self, Error> {
        let kind = match (format_of(path)?, bits) {
            (Some(ArrayFormat::Tiff), Some(16)) => Kind::DeepTiff,
            (Some(format), None | Some(32)) => Kind::Array(format),
            (None, None | Some(8 | 16)) if extension(path) == "png" && !path.is_dir() => {
                Kind::OnePicture
            }
            (None, None | Some(8 | 16)) => Kind::Folder,
            (_, Some(bits)) => refuse!(
                "cannot write {} with {bits} bits\n  help: {} is 8 or 16 for PNG files, 16 or 32 for TIFF, and 32 for arrays",
                path.display(),
                setting!("bits")
            ),
        };
        let destination = Self { path, kind, is_deep: bits == Some(16) };
        match kind {
            Kind::Folder => destination.files().check(outputs)?,
            _ => outputs.check(path)?,
        }
        Ok(destination)
    }

    fn files(&self) -> PictureFiles<'a> {
        PictureFiles { folder: self.path, prefix: "recovered-" }
    }

    /// Drafts the images that `fill` puts. If they become whole numbers, it gives their scale.
    pub(super) fn write(
        &self,
        expected: Expected,
        outputs: &mut Outputs,
        fill: impl FnOnce(Put) -> Result<(), Error>,
    ) -> Result<Option<Levels>, Error> {
        let Expected { count, size, channels, levels, is_negated } = expected;
        let mut shape = vec![count, size.height, size.width];
        shape.extend((channels > 1).then_some(channels));
        let layout = ArrayLayout { name: "images", shape, is_complex: false };
        if let Kind::Array(format) = self.kind {
            return write_array(outputs, self.path, format, layout, fill).map(|()| None);
        }
        require!(
            self.kind != Kind::OnePicture || count == 1,
            "cannot write {}: a .png file holds one image, and there are {count}\n  help: give a folder, or a .tif file",
            self.path.display()
        );
        let path = |index| -> PathBuf {
            if self.kind == Kind::Folder {
                self.files().path(index, count)
            } else {
                self.path.into()
            }
        };
        let (first, length) = (path(0), channels * size.pixels());
        let mut pictures = Pictures::new(&first, length, count)?;
        fill(&mut |images| pictures.append(images))?;
        let scale @ Levels { black, white } = pictures.scale(levels, is_negated);
        if self.kind == Kind::DeepTiff {
            write_array(outputs, self.path, ArrayFormat::Tiff16 { black, white }, layout, |put| {
                pictures.each_batch(|_, images| put(images))
            })?;
            return Ok(Some(scale));
        }
        pictures.each_batch(|first, images| {
            let images =
                images.par_chunks(length).enumerate().map(|(at, it)| (path(first + at), it));
            Ok(outputs
                .write_many(images, |file, image| self.png(file, &scale.shown(image), size))?)
        })?;
        if self.kind == Kind::Folder {
            self.files().remove_stale(count, outputs);
        }
        Ok(Some(scale))
    }

    fn png(&self, file: &mut dyn Write, levels: &[f32], size: Size) -> io::Result<()> {
        match (self.is_deep, levels.len() > size.pixels()) {
            (true, is_colour) => write_png16(file, levels, size, is_colour),
            (false, true) => write_colour_png(file, levels, size),
            (false, false) => write_png(file, levels, size),
        }
    }
}
