//! Why an image file cannot be decoded.

/// Why a file gives no image.
#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("the image is damaged or cut short: {}\n  help: replace or remove it", .0.trim())]
    Damaged(String),
    #[error("this kind of image is not read: {}\n  help: save it as PNG, JPEG, PNM, BMP or TIFF", .0.trim())]
    Unsupported(String),
    #[error("{0}")]
    Other(String),
}

impl From<crate::Error> for Fault {
    fn from(error: crate::Error) -> Self {
        Self::Other(error.to_string())
    }
}
