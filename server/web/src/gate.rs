//! Who may see the pages: a browser that knows this host by its own name, with the password of a user.

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, LazyLock};

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use sha2::{Digest, Sha256};
use skep_common::local_account::{Ends, LocalTrust};
use skep_engine::{Engine, Rights};

use crate::pages::SCRIPT;

fn policy() -> String {
    let script = BASE64_STANDARD.encode(Sha256::digest(SCRIPT));
    format!(
        "default-src 'none'; script-src 'sha256-{script}'; style-src 'self'; img-src data:; base-uri 'none'; \
         form-action 'self'; frame-ancestors 'none'"
    )
}

static POLICY: LazyLock<String> = LazyLock::new(policy);

pub struct Gate {
    pub engine: Arc<Engine>,
    names: Vec<String>,
    trust: LocalTrust,
}

/// Someone who has been let in.
#[derive(Clone)]
pub struct Visitor {
    pub engine: Arc<Engine>,
    /// `None` while the warehouse has no users.
    pub user: Option<String>,
    pub rights: Arc<Rights>,
}

impl Gate {
    pub fn new(engine: Arc<Engine>, mut names: Vec<String>, host: IpAddr, trust: LocalTrust) -> Self {
        let own_name = std::fs::read_to_string("/proc/sys/kernel/hostname").ok().filter(|_| !host.is_loopback());
        names.extend(own_name.map(|name| name.trim().to_owned()).into_iter().chain(["localhost".to_owned()]));
        Self { engine, names, trust }
    }

    /// Another site can point its own name at this address, and its scripts could then read the pages.
    fn is_own_host(&self, headers: &HeaderMap, own: IpAddr) -> bool {
        let authority = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
        let Some(authority) = authority else { return false };
        let host = authority.host().trim_matches(['[', ']']).trim_end_matches('.');
        let is_own_address = |address: IpAddr| address.is_loopback() || address.to_canonical() == own.to_canonical();
        host.parse().is_ok_and(is_own_address) || self.names.iter().any(|name| name.eq_ignore_ascii_case(host))
    }
}

/// Checks the host's name, and tells the browser to run no other script, and to frame and keep nothing.
pub async fn protect(
    State(gate): State<Arc<Gate>>,
    Extension(ends): Extension<Ends>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = if gate.is_own_host(request.headers(), ends.own.ip()) {
        next.run(request).await
    } else {
        (StatusCode::FORBIDDEN, "This server answers only to its own name. Add another with --http-name.\n")
            .into_response()
    };
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY.as_str()),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "no-referrer"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

/// As for SQL, no password is needed of the server's own account until there is a user.
pub async fn log_in(
    State(gate): State<Arc<Gate>>,
    Extension(ends): Extension<Ends>,
    mut request: Request,
    next: Next,
) -> Response {
    let engine = Arc::clone(&gate.engine);
    let is_open = !engine.accounts().has_users() && ends.peer.ip().to_canonical().is_loopback();
    if is_open && !tokio::task::spawn_blocking(move || gate.trust.admits(ends)).await.unwrap_or(false) {
        let refusal = "Until there is a user, only the operating-system account that runs the server gets in. \
            Create a user, or start the server with --trust-local.\n";
        return (StatusCode::FORBIDDEN, refusal).into_response();
    }
    let user = if is_open { None } else { proven_user(&engine, credentials(request.headers()), ends.peer).await };
    if !is_open && user.is_none() {
        let challenge = [(header::WWW_AUTHENTICATE, "Basic realm=\"skep\", charset=\"UTF-8\"")];
        return (StatusCode::UNAUTHORIZED, challenge, "Give the name and password that you use for SQL.\n")
            .into_response();
    }
    let rights = Arc::new(engine.rights_of(user.as_deref().unwrap_or_default()));
    request.extensions_mut().insert(Visitor { engine, user, rights });
    next.run(request).await
}

fn credentials(headers: &HeaderMap) -> Option<(String, String)> {
    let (scheme, encoded) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    let decoded = String::from_utf8(BASE64_STANDARD.decode(encoded.trim()).ok()?).ok()?;
    let (user, password) = decoded.split_once(':').filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
    Some((user.to_lowercase(), password.to_owned()))
}

async fn proven_user(engine: &Arc<Engine>, credentials: Option<(String, String)>, peer: SocketAddr) -> Option<String> {
    let (user, password) = credentials?;
    let engine = Arc::clone(engine);
    let check = move || {
        let matches = engine.accounts().password_matches(&user, &password);
        if !matches {
            tracing::warn!(user, "refused {peer}: a wrong password for the web page");
        }
        matches.then_some(user)
    };
    tokio::task::spawn_blocking(check).await.ok()?
}
