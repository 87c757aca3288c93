//! One checked download.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tempfile::NamedTempFile;
use ureq::Agent;
use ureq::tls::TlsConfig;

use crate::{Error, file_checksum};

/// Far more than any known set's file, so that a wrong server cannot fill the disk.
const MAX_BYTES: u64 = 256 << 20;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error(transparent)]
    Request(#[from] ureq::Error),
    #[error(transparent)]
    Transfer(#[from] io::Error),
    #[error(transparent)]
    File(#[from] Error),
    #[error("its {0} bytes are not the published file: the checksum differs")]
    Checksum(u64),
}

/// An HTTP client. `ureq` takes its proxy from `ALL_PROXY`, `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`.
pub(crate) struct Downloader(Agent);

impl Default for Downloader {
    fn default() -> Self {
        Self::new(Duration::from_secs(20))
    }
}

impl Downloader {
    /// A client that gives up on a server which is silent for `patience`.
    fn new(patience: Duration) -> Self {
        #[allow(deprecated, reason = "ring builds without CMake, and public files need no secrecy")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = Agent::config_builder()
            .tls_config(TlsConfig::builder().unversioned_rustls_crypto_provider(provider).build())
            .timeout_resolve(Some(patience))
            .timeout_connect(Some(patience))
            .timeout_per_read(Some(patience))
            .timeout_global(Some(100 * patience));
        Self(config.build().into())
    }

    /// Writes the file at `url` to `draft`, and checks it.
    pub(crate) fn get(
        &self,
        url: &str,
        sha256: &str,
        draft: &NamedTempFile,
    ) -> Result<(), Failure> {
        let body = self.0.get(url).call()?.into_body();
        let mut reader = body.into_with_config().limit(MAX_BYTES).reader();
        let bytes = io::copy(&mut reader, &mut draft.as_file())?;
        draft.as_file().sync_data()?;
        (file_checksum(draft.path())? == sha256).then_some(()).ok_or(Failure::Checksum(bytes))
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn a_silent_server_is_given_up() {
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/file", server.local_addr().unwrap());
        let downloader = Downloader::new(Duration::from_millis(50));
        let failure = downloader.get(&url, "", &NamedTempFile::new().unwrap()).unwrap_err();
        assert!(matches!(failure, Failure::Request(ureq::Error::Timeout(_))), "{failure}");
    }
}
