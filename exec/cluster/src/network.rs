//! The connections between a cluster's processes, and what each must show to be let in.

use std::path::{Path, PathBuf};
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderMap, HeaderValue, Request};
use dashmap::DashMap;
use datafusion_distributed::WorkerChannel;
use datafusion_distributed::grpc::{BoxCloneSyncChannel, create_worker_client};
use sha2::{Digest, Sha256};
use skep_common::{Error, Result, SqlState};
use tokio::runtime::{Handle, Runtime};
use tonic::Status;
use tonic::metadata::MetadataMap;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity, Server, ServerTlsConfig};
use tower::ServiceExt;
use url::{Host, Url};

use crate::failure::{cause_of, lost, name_of};

const VERSION_HEADER: &str = "skep-version";
const SECRET_HEADER: &str = "skep-secret";

/// A peer that answers no ping for this long is lost.
const PING_INTERVAL: Duration = Duration::from_secs(5);
const PATIENCE: Duration = Duration::from_secs(10);

/// Streams share a connection's window. It is the largest there is, so that those whose readers wait cannot fill it.
const STREAM_WINDOW: u32 = 2 << 20;
const CONNECTION_WINDOW: u32 = i32::MAX as u32;
const FRAME_BYTES: u32 = 1 << 20;

/// Every LIMIT and cancel resets streams, so a peer that is let in at all may reset any number.
const MOST_RESETS: usize = 100_000;

#[derive(Clone)]
pub struct Credentials {
    /// Tells this program from any that was made from other sources.
    pub build: &'static str,
    pub tls: Option<MutualTls>,
    /// Shared by a server and the workers that it starts, to keep out the machine's other users.
    pub secret: Option<String>,
}

/// Three files in PEM. The certificate serves both to connect and to be connected to.
#[derive(Clone)]
pub struct MutualTls {
    pub authority: PathBuf,
    pub certificate: PathBuf,
    pub key: PathBuf,
}

pub(crate) struct Network {
    tls: Option<(Certificate, Identity)>,
    /// The headers of every request.
    pass: HeaderMap,
    channels: DashMap<Url, Channel>,
    /// Threads of its own answer pings, however busy the operators are.
    threads: Handle,
    runtime: Option<Runtime>,
}

impl Network {
    pub fn new(credentials: &Credentials, threads: usize) -> Result<Self> {
        let read = |path: &Path| {
            std::fs::read(path).map_err(|cause| Error::io(format!("could not read {}", path.display()), &cause))
        };
        let load = |MutualTls { authority, certificate, key }: &MutualTls| -> Result<_> {
            Ok((Certificate::from_pem(read(authority)?), Identity::from_pem(read(certificate)?, read(key)?)))
        };
        let tls = credentials.tls.as_ref().map(load).transpose()?;
        let mut pass = HeaderMap::new();
        pass.insert(VERSION_HEADER, HeaderValue::try_from(version(credentials.build))?);
        pass.insert(SECRET_HEADER, HeaderValue::try_from(credentials.secret.clone().unwrap_or_default())?);
        let runtime = skep_runtime::pool("skep-cluster").worker_threads(threads).build()?;
        Ok(Self { tls, pass, channels: DashMap::new(), threads: runtime.handle().clone(), runtime: Some(runtime) })
    }

    pub fn threads(&self) -> &Handle {
        &self.threads
    }

    pub fn has_tls(&self) -> bool {
        self.tls.is_some()
    }

    /// Reads `HOST:PORT`, with or without the scheme that goes with having TLS or not.
    pub fn address(&self, text: &str) -> Result<Url> {
        let scheme = if self.has_tls() { "https" } else { "http" };
        let whole = if text.contains("://") { text.to_owned() } else { format!("{scheme}://{text}") };
        let url = Url::parse(&whole).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let has_port = text.trim_end_matches('/').rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        let is_bare = |url: &Url| name_of(url) == url.origin().ascii_serialization();
        let url = url.filter(|url| is_bare(url) && (has_port || text.contains("://"))).ok_or_else(|| {
            Error::new(SqlState::CONFIG_FILE_ERROR, format!("\"{text}\" is not the address of a worker"))
                .with_hint("Write it as HOST:PORT.")
        })?;
        self.channel(&url).map(|_| url)
    }

    /// It connects when it is first used, and again after a failure.
    fn channel(&self, url: &Url) -> Result<Channel> {
        Ok(self.channels.entry(url.clone()).or_try_insert_with(|| self.new_channel(url))?.clone())
    }

    /// The connection ends once its streams have.
    pub fn disconnect(&self, url: &Url) {
        self.channels.remove(url);
    }

    fn new_channel(&self, url: &Url) -> Result<Channel> {
        let endpoint = Endpoint::from_shared(url.to_string())?
            .connect_timeout(PING_INTERVAL)
            .http2_keep_alive_interval(PING_INTERVAL)
            .keep_alive_timeout(PATIENCE)
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_frame_size(FRAME_BYTES)
            .http2_max_local_error_reset_streams(None);
        let endpoint = match (url.scheme(), self.tls.clone()) {
            ("https", Some((authority, identity))) => {
                let config = ClientTlsConfig::new().ca_certificate(authority).identity(identity).timeout(PATIENCE);
                endpoint.tls_config(config).map_err(unusable_tls)?
            }
            ("http", _) if is_loopback(url) => endpoint,
            _ => return Err(needs_tls(&format!("the worker {}", name_of(url)))),
        };
        let _inside = self.threads.enter();
        Ok(endpoint.connect_lazy())
    }

    pub fn client(&self, url: &Url) -> Result<Box<dyn WorkerChannel>> {
        Ok(create_worker_client(self.service(url)?))
    }

    fn service(&self, url: &Url) -> Result<BoxCloneSyncChannel> {
        let pass = self.pass.clone();
        Ok(BoxCloneSyncChannel::new(self.channel(url)?.map_request(move |mut request: Request<_>| {
            request.headers_mut().extend(pass.clone());
            request
        })))
    }

    /// A request that is not datafusion-distributed's, over the same connection.
    pub async fn post(&self, url: &Url, path: &str, body: Vec<u8>) -> Result<Body> {
        let request = Request::post(path).body(tonic::body::Body::new(Body::from(body)))?;
        let response = self.service(url)?.oneshot(request).await.map_err(|error| lost(url, &cause_of(&error)))?;
        match Status::from_header_map(response.headers()) {
            Some(refusal) => Err(lost(url, refusal.message())),
            None => Ok(Body::new(response.into_body())),
        }
    }

    pub fn server(&self) -> Result<Server> {
        let server = Server::builder()
            .http2_keepalive_interval(Some(PING_INTERVAL))
            .http2_keepalive_timeout(Some(PATIENCE))
            .max_concurrent_streams(None)
            .max_frame_size(FRAME_BYTES)
            .http2_max_pending_accept_reset_streams(Some(MOST_RESETS))
            .http2_max_local_error_reset_streams(None);
        let Some((authority, identity)) = self.tls.clone() else { return Ok(server) };
        let config = ServerTlsConfig::new().client_ca_root(authority).identity(identity).timeout(PATIENCE);
        server.tls_config(config).map_err(unusable_tls)
    }

    /// Plans and hashes differ between builds, so rows could be lost without a word.
    pub fn admit(&self, headers: &MetadataMap) -> Result<(), Status> {
        let theirs = |name| headers.get(name).map(|value| value.as_bytes()).unwrap_or_default();
        if self.pass[VERSION_HEADER] != theirs(VERSION_HEADER) {
            let [own, theirs] =
                [self.pass[VERSION_HEADER].as_bytes(), theirs(VERSION_HEADER)].map(String::from_utf8_lossy);
            return Err(Status::failed_precondition(format!("it is skep {own}, and refuses {theirs}")));
        }
        // Comparing digests takes no time that depends on the secret.
        if Sha256::digest(theirs(SECRET_HEADER)) != Sha256::digest(&self.pass[SECRET_HEADER]) {
            return Err(Status::permission_denied("it serves only the server that started it"));
        }
        Ok(())
    }
}

impl Drop for Network {
    /// Waiting for the threads would panic inside another runtime.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// The tests give an unoptimised build another version, through its environment.
fn version(build: &str) -> String {
    let pretended = std::env::var("SKEP_PRETENDED_VERSION").ok().filter(|_| cfg!(debug_assertions));
    format!(
        "{} for {}, build {build}",
        pretended.as_deref().unwrap_or(env!("CARGO_PKG_VERSION")),
        std::env::consts::ARCH
    )
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        other => other == Some(Host::Domain("localhost")),
    }
}

pub(crate) fn needs_tls(subject: &str) -> Error {
    Error::new(SqlState::CONFIG_FILE_ERROR, format!("{subject} needs mutual TLS"))
        .with_detail("A worker runs any plan that it is sent, so beyond loopback both ends must prove who they are.")
        .with_hint("Give --cluster-ca, --cluster-cert and --cluster-key, and no http:// address.")
}

fn unusable_tls(cause: tonic::transport::Error) -> Error {
    Error::new(SqlState::CONFIG_FILE_ERROR, format!("the cluster's TLS files are not usable: {}", cause_of(&cause)))
        .with_hint("All three must be in PEM, and the key must be the certificate's and have no passphrase.")
}
