//! Options that several commands share.

use std::path::PathBuf;

use clap::builder::{
    BoolishValueParser, FalseyValueParser, PossibleValue, PossibleValuesParser, TypedValueParser,
};
use ncnn_jobs::DataSettings;
use ncnn_workflows::Backend;
use ncnn_workflows::tables::{Dates, Decimal, Reading};
use serde::de::DeserializeOwned;

/// Where data sets are found.
#[derive(clap::Args)]
pub(super) struct DataArgs {
    /// The data folder, which may be read-only [default: the user's cache folder]
    #[arg(long, env = "NCNN_DATA", value_name = "DIR", value_parser = any_path)]
    data: Option<PathBuf>,
    /// Download nothing
    #[arg(long, env = "NCNN_OFFLINE", value_parser = FalseyValueParser::new())]
    offline: bool,
    /// Download from this copy of a data folder on the web, and not from each set's own mirrors
    #[arg(long, env = "NCNN_MIRROR", value_name = "URL", value_delimiter = ',')]
    mirror: Vec<String>,
}

impl DataArgs {
    pub(super) fn settings(&self) -> DataSettings {
        DataSettings { data: self.data.clone(), offline: self.offline, mirror: self.mirror.clone() }
    }
}

/// clap's own parser refuses `NCNN_DATA=`, which is how a variable is unset for one command.
fn any_path(text: &str) -> Result<PathBuf, std::convert::Infallible> {
    Ok(text.into())
}

/// What the user may say of a file whose cells do not show it.
#[derive(clap::Args)]
pub(super) struct ReadingArgs {
    /// Whether the first row names the columns
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new())]
    header: Option<bool>,
    /// The decimal mark
    #[arg(long, value_parser = variant::<Decimal>(["point", "comma"]))]
    decimal: Option<Decimal>,
    /// How 01/02/2024 is read
    #[arg(long, value_parser = variant::<Dates>(["day-first", "month-first"]))]
    dates: Option<Dates>,
    /// A workbook's sheet, by its name or its number from 1 [default: the first]
    #[arg(long)]
    sheet: Option<String>,
    /// A text file's encoding, such as windows-1252 [default: UTF-8]
    #[arg(long)]
    encoding: Option<String>,
}

impl ReadingArgs {
    pub(super) fn reading(&self) -> Reading {
        let Self { header, decimal, dates, .. } = *self;
        Reading {
            header,
            decimal,
            dates,
            sheet: self.sheet.clone(),
            encoding: self.encoding.clone(),
        }
    }
}

/// Reads one of these names as the variant that has it in experiment files.
pub(super) fn variant<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    names: impl IntoIterator<Item = impl Into<PossibleValue>>,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(names).try_map(|name| T::deserialize(toml::Value::String(name)))
}

/// Reads the name of a backend that is built in.
pub(super) fn backend() -> impl TypedValueParser<Value = Backend> {
    PossibleValuesParser::new(Backend::ALL.iter().map(|backend| backend.name()))
        .try_map(|name| name.parse::<Backend>().map_err(Box::new))
}
