//! The server's certificate and key.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pgwire::tokio::TlsAcceptor;
use pgwire::tokio::tokio_rustls::rustls::pki_types::pem::PemObject;
use pgwire::tokio::tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use pgwire::tokio::tokio_rustls::rustls::{ServerConfig, crypto};
use skep_common::{Error, Result, SqlState};

/// Two files in PEM.
#[derive(Clone)]
pub struct TlsFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

pub struct Tls {
    pub acceptor: TlsAcceptor,
    /// What SCRAM binds a login to, so that it cannot be relayed.
    pub certificate_pem: Vec<u8>,
}

impl TlsFiles {
    /// For another protocol than PostgreSQL's, by its name in ALPN.
    pub fn acceptor(&self, protocol: &str) -> Result<TlsAcceptor> {
        Ok(Tls::load(self, protocol)?.acceptor)
    }
}

impl Tls {
    pub fn load(files: &TlsFiles, protocol: &str) -> Result<Self> {
        let read = |path: &Path| {
            std::fs::read(path).map_err(|cause| Error::io(format!("could not read {}", path.display()), &cause))
        };
        let unusable = |path: &Path, what: &str, cause: &dyn Display| {
            Error::new(SqlState::CONFIG_FILE_ERROR, format!("{} is not a usable {what}: {cause}", path.display()))
                .with_hint("Both files must be in PEM, and the key must be the certificate's and have no passphrase.")
        };
        let certificate_pem = read(&files.certificate)?;
        let chain: Vec<_> = CertificateDer::pem_slice_iter(&certificate_pem).filter_map(Result::ok).collect();
        if chain.is_empty() {
            return Err(unusable(&files.certificate, "certificate", &"it holds none"));
        }
        let key =
            PrivateKeyDer::from_pem_slice(&read(&files.key)?).map_err(|cause| unusable(&files.key, "key", &cause))?;
        let mut config = ServerConfig::builder_with_provider(Arc::new(crypto_provider()))
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key)
            .map_err(|cause| unusable(&files.key, "key", &cause))?;
        config.alpn_protocols = vec![protocol.into()];
        Ok(Self { acceptor: Arc::new(config).into(), certificate_pem })
    }
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with no more than a C compiler")]
pub fn crypto_provider() -> crypto::CryptoProvider {
    crypto::ring::default_provider()
}
