//! One checked download.

use std::sync::Arc;
use std::time::Duration;

use sha2::{Digest, Sha256};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

/// Far more than any known set's file, so that a wrong server cannot fill the memory.
const MAX_BYTES: u64 = 256 << 20;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error(transparent)]
    Request(#[from] ureq::Error),
    #[error("its {0} bytes are not the published file: the checksum differs")]
    Checksum(usize),
    #[error("{0} is not a proxy's address, and nothing is fetched around a proxy")]
    Proxy(&'static str),
}

/// The proxy for `url`, from the first variable that is set: its scheme's own, then `ALL_PROXY`, then
/// the other scheme's. `ureq` would put `ALL_PROXY` first, and go around one that it cannot read.
fn proxy(url: &str) -> Result<Option<Proxy>, Failure> {
    let mut names =
        [["https_proxy", "HTTPS_PROXY"], ["all_proxy", "ALL_PROXY"], ["http_proxy", "HTTP_PROXY"]];
    if url.to_lowercase().starts_with("http:") {
        names.reverse();
    }
    let read = |name: &'static str| {
        let value = std::env::var_os(name).filter(|value| !value.is_empty())?;
        Some((name, value.to_string_lossy().into_owned()))
    };
    let Some((name, address)) = names.into_iter().flatten().find_map(read) else { return Ok(None) };
    let given = Proxy::new(address.trim()).map_err(|_| Failure::Proxy(name))?;
    let mut proxy = Proxy::builder(given.protocol()).host(given.host()).port(given.port());
    if let Some(user) = given.username() {
        proxy = proxy.username(user).password(given.password().unwrap_or_default());
    }
    let (_, exempt) = ["no_proxy", "NO_PROXY"].into_iter().find_map(read).unwrap_or_default();
    let hosts = exempt.split(',').map(str::trim).filter(|host| !host.is_empty());
    hosts
        .fold(proxy, |proxy, host| proxy.no_proxy(host))
        .build()
        .map(Some)
        .map_err(|_| Failure::Proxy(name))
}

/// The system's certificate authorities, or those of `SSL_CERT_FILE` and `SSL_CERT_DIR`, and
/// Mozilla's, since a bare container has none.
fn roots() -> RootCerts {
    let system = rustls_native_certs::load_native_certs().certs;
    let all = system.iter().chain(webpki_root_certs::TLS_SERVER_ROOT_CERTS);
    RootCerts::from(all.map(|der| Certificate::from_der(der).to_owned()))
}

/// An HTTP client.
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
        let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider);
        let config = Agent::config_builder()
            .tls_config(tls.root_certs(roots()).build())
            .timeout_resolve(Some(patience))
            .timeout_connect(Some(patience))
            .timeout_per_read(Some(patience))
            .timeout_global(Some(100 * patience));
        Self(config.build().into())
    }

    /// The file at `url`, if it has this checksum. Nothing is on the disk until then.
    pub(crate) fn get(&self, url: &str, sha256: &str) -> Result<Vec<u8>, Failure> {
        let body = self.0.get(url).config().proxy(proxy(url)?).build().call()?.into_body();
        let bytes = body.into_with_config().limit(MAX_BYTES).read_to_vec()?;
        match hex::encode(Sha256::digest(&bytes)) == sha256 {
            true => Ok(bytes),
            false => Err(Failure::Checksum(bytes.len())),
        }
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
        let failure = downloader.get(&url, "").unwrap_err();
        assert!(matches!(failure, Failure::Request(ureq::Error::Timeout(_))), "{failure}");
    }
}
