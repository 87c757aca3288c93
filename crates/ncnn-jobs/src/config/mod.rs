//! Reading a TOML table into a type, with an error that names the key at fault.

mod error;
mod fault;
mod read;
mod value;

pub use error::ConfigError;
pub use read::read;
pub use value::deserialize;
