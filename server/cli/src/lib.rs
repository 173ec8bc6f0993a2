//! The command line. It is a library so that the tests can run it, and use its client.

mod arguments;
mod backup;
mod check;
pub mod client;
mod client_command;
mod completions;
mod connection;
mod console;
mod file_size_limit;
mod hive;
mod import;
mod interrupt;
mod local_workers;
mod log;
mod output;
mod progress;
mod prompt;
mod script;
mod sql;
mod variables;
mod worker;

use std::net::SocketAddr;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use skep_cluster::{Cluster, Credentials};
use skep_common::{Error, Notice, Protocol, Result, SqlState};
use skep_conf::{Config, ServerSettings};
use skep_engine::{Engine, EngineOptions, Programs, TlsFiles};
use skep_postgres::Server;
use skep_session::{Host, Listener, ListenerOptions};
use skep_web::{Web, WebOptions};

use crate::arguments::{Arguments, ClusterArguments, Command, EngineArguments, Serve, Worker};
use crate::client::{Client, Report};
use crate::console::{Console, Manner, OnError};
use crate::local_workers::LocalWorkers;
use crate::script::Script;
use crate::variables::Variables;

/// A digest of the sources, from `build.rs`.
const BUILD: &str = env!("SKEP_BUILD");

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pub fn main() -> ExitCode {
    let arguments = Arguments::of_process();
    log::start(match &arguments.command {
        Command::Serve(Serve { log_format, .. }) | Command::Worker(Worker { log_format, .. }) => *log_format,
        _ => Default::default(),
    });
    let outcome = file_size_limit::survive().and_then(|()| match arguments.command {
        Command::Serve(arguments) => serve(arguments),
        Command::Sql(arguments) => sql::run(arguments),
        Command::Hive(arguments) => hive::run(arguments),
        Command::Check(arguments) => check::run(arguments),
        Command::Import(arguments) => import::run(arguments),
        Command::Backup(arguments) => backup::run(arguments),
        Command::Worker(arguments) => worker::run(arguments),
        Command::Completions { shell } => completions::run(shell),
    });
    log::flush();
    outcome.unwrap_or_else(|error| {
        eprintln!("{}", Report::from(error));
        ExitCode::FAILURE
    })
}

fn serve(arguments: Serve) -> Result<ExitCode> {
    let init = arguments.init.as_deref().map(Script::read).transpose()?;
    let mut options = engine_options(&arguments.engine, &arguments.kerberos.after(&arguments.hiveconf))?;
    options.secret_files.extend(arguments.tls_key.iter().chain(&arguments.cluster.tls.cluster_key).cloned());
    let local_workers = LocalWorkers::asked_for(&arguments, &mut options);
    let engine = Engine::open(options)?;
    let _backups = backup::Listener::start(&arguments.engine.warehouse, &engine.warehouse)
        .inspect_err(|error| tracing::warn!("`skep backup` will not reach this server: {error}"));
    let tls = arguments.tls_cert.zip(arguments.tls_key).map(|(certificate, key)| TlsFiles { certificate, key });
    let host = Host::new(Arc::clone(&engine), arguments.max_connections, skep_pgcatalog::open)?;
    let server = Server::new(host.sessions());
    let has_tls = tls.is_some();
    let trust = arguments.trust.accounts();
    let names = arguments.http_name.into_iter().chain([arguments.host.clone()]).collect();
    let web_options = arguments.http_port.map(|port| WebOptions { port, names, tls: tls.clone(), trust });
    let options = ListenerOptions { host: arguments.host, tls, allow_plaintext: arguments.allow_plaintext, trust };
    let bind = |protocol, port| Listener::bind(&host.sessions(), &options, protocol, port);
    let outcome = bind(Protocol::Postgres, arguments.port).and_then(|listener| {
        let hive_listener = arguments.hive_port.map(|port| bind(Protocol::HiveServer2, port)).transpose()?;
        // Local workers take free ports, so they start once the server has its own.
        join_workers(&engine, arguments.cluster, local_workers)?;
        if let Some(script) = init {
            let client = Client::over(server.connect_as_owner()?, connection::script_parameters())?;
            let variables = Variables::new(engine.defaults.clone(), &[]);
            let mut console = Console { client, variables, manner: Manner::Start, warehouse: None };
            if console.run(script, OnError::Stop)?.status() != 0 {
                return Ok(ExitCode::FAILURE);
            }
        }
        listener.require_user(&engine)?;
        let (address, hive_port) = (listener.address(), hive_listener.as_ref().map(|it| it.address().port()));
        let web = web_options.map(|options| Web::start(Arc::clone(&engine), address.ip(), options)).transpose()?;
        if let Some(hive_listener) = hive_listener {
            let hive = skep_hive::Server::new(host.sessions());
            host.sessions().network.spawn(async move { hive.serve(hive_listener, address.port()).await });
        }
        let (warehouse, has_users) = (&arguments.engine.warehouse, engine.accounts().has_users());
        host.serve(server.serve(listener, hive_port), || {
            announce(address, hive_port, web.as_ref(), warehouse, has_users, has_tls)
        })?;
        tracing::info!("shutting down");
        Ok(ExitCode::SUCCESS)
    });
    host.shut_down();
    outcome
}

fn join_workers(engine: &Engine, arguments: ClusterArguments, local: Option<LocalWorkers>) -> Result<()> {
    let credentials = Credentials {
        build: BUILD,
        tls: arguments.tls.files(),
        secret: local.as_ref().map(|workers| workers.secret.clone()),
    };
    let workers = local.map_or(Ok(arguments.worker), LocalWorkers::start)?;
    engine.use_cluster(Cluster::connect(&workers, &credentials)?);
    Ok(())
}

fn announce(
    address: SocketAddr,
    hive_port: Option<u16>,
    web: Option<&Web>,
    warehouse: &Path,
    has_users: bool,
    has_tls: bool,
) {
    let host = if address.ip().is_unspecified() { "localhost".to_owned() } else { address.ip().to_string() };
    let (user, tls) = (if has_users { " -U USER" } else { "" }, if has_tls { ", with TLS" } else { "" });
    if cfg!(debug_assertions) {
        eprintln!("This is an unoptimised build, many times slower than one from `cargo install`.");
    }
    eprintln!("skep {} serves {} on {address}{tls}", env!("CARGO_PKG_VERSION"), warehouse.display());
    if let Some(web) = web {
        eprintln!("Queries and tables are shown at {}", web.url());
    }
    if let Some(port) = hive_port {
        let (login, ssl) =
            (if has_users { " -n USER -w PASSWORD_FILE" } else { "" }, if has_tls { ";ssl=true" } else { "" });
        eprintln!("Hive's clients use: beeline -u 'jdbc:hive2://{host}:{port}/default{ssl}'{login}");
    }
    eprintln!("Connect with: psql -h {host} -p {}{user} -d default", address.port());
}

fn read_config(file: Option<&Path>, settings: &[(String, String)]) -> Result<Config> {
    let (config, notices) = load_config(file, settings)?;
    for notice in notices {
        eprintln!("{}", Report::from(notice));
    }
    Ok(config)
}

fn load_config(file: Option<&Path>, settings: &[(String, String)]) -> Result<(Config, Vec<Notice>)> {
    let mut config = Config::default();
    let mut notices = file.map(|path| config.load_file(path)).transpose()?.unwrap_or_default();
    for (name, value) in settings {
        notices.extend(config.set(name, value)?);
    }
    check_keytabs(&config.settings().server)?;
    Ok((config, notices))
}

fn check_keytabs(settings: &ServerSettings) -> Result<()> {
    if settings.kerberos_keytab.is_some() && settings.kerberos_principal.is_none() {
        return Err(Error::new(SqlState::CONFIG_FILE_ERROR, "a keytab needs a principal")
            .with_hint("Give --principal, or set skep.kerberos.principal."));
    }
    for keytab in settings.kerberos_keytab.iter().chain(&settings.service_keytab) {
        std::fs::File::open(keytab)
            .map_err(|cause| Error::io(format!("could not read the keytab {keytab}"), &cause))?;
    }
    Ok(())
}

fn engine_options(arguments: &EngineArguments, settings: &[(String, String)]) -> Result<EngineOptions> {
    Ok(engine_options_of(arguments, read_config(arguments.config.as_deref(), &arguments.after(settings))?))
}

fn engine_options_of(arguments: &EngineArguments, defaults: Config) -> EngineOptions {
    EngineOptions {
        warehouse: arguments.warehouse.clone(),
        defaults,
        allowed_paths: arguments.allow_path.clone(),
        secret_files: arguments.config.iter().cloned().collect(),
        programs: if arguments.allow_transform { Programs::Administrators } else { Programs::Owner },
        memory_limit: arguments.memory_limit,
        spill_limit: arguments.spill_limit,
    }
}
