//! Sessions through tokio-postgres, a stock driver that prepares every statement and reads binary results.

use std::sync::Arc;

use pgwire::tokio::tokio_rustls::TlsConnector;
use pgwire::tokio::tokio_rustls::rustls::pki_types::CertificateDer;
use pgwire::tokio::tokio_rustls::rustls::pki_types::pem::PemObject;
use pgwire::tokio::tokio_rustls::rustls::{ClientConfig, RootCertStore};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_postgres::{Client, Config, Error, NoTls};

use crate::project_root;
use crate::server::Server;

pub fn block_on<T>(test: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(test)
}

/// The path of the test certificate (`crt`) or its key (`key`).
pub fn tls_file(extension: &str) -> String {
    project_root().join("tests/data/tls/localhost").with_extension(extension).display().to_string()
}

/// Trusts the test certificate alone.
pub fn tls_config() -> Arc<ClientConfig> {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(tls_file("crt")).unwrap()).unwrap();
    let builder = ClientConfig::builder_with_provider(Arc::new(skep_postgres::crypto_provider()));
    Arc::new(builder.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots).with_no_client_auth())
}

pub async fn connect(server: &Server) -> Client {
    log_in(TcpStream::connect(("127.0.0.1", server.port)).await.unwrap(), "tester", "").await.unwrap()
}

/// Verifies the server against the test certificate.
pub async fn connect_with_tls(server: &Server, user: &str, password: &str) -> Result<Client, Error> {
    let mut socket = TcpStream::connect(("127.0.0.1", server.port)).await.unwrap();
    socket.write_all(&[8u32, 80_877_103].map(u32::to_be_bytes).concat()).await.unwrap();
    assert_eq!(socket.read_u8().await.unwrap(), b'S');
    let stream = TlsConnector::from(tls_config()).connect("localhost".try_into().unwrap(), socket).await.unwrap();
    log_in(stream, user, password).await
}

async fn log_in(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    user: &str,
    password: &str,
) -> Result<Client, Error> {
    let (client, connection) =
        Config::new().user(user).password(password).dbname("default").connect_raw(stream, NoTls).await?;
    tokio::spawn(connection);
    Ok(client)
}

/// The SQLSTATE of a failure.
pub fn state_of<T>(outcome: Result<T, Error>) -> String {
    outcome.map_or_else(
        |error| error.code().map_or(error.to_string(), |state| state.code().to_owned()),
        |_| "no error".to_owned(),
    )
}
