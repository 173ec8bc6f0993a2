//! The commands and their options. The comments here are the text of `--help`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use skep_common::local_account::LocalTrust;
use skep_conf::{Bytes, SettingValue};

use crate::hive::Hive;
use crate::log::LogFormat;

/// With the commit, from `build.rs`.
pub const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), " (", env!("SKEP_ORIGIN"), ")");

/// Runs HiveQL, and speaks the protocols of PostgreSQL and HiveServer2.
#[derive(Parser)]
#[command(name = "skep", version = VERSION)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

impl Arguments {
    /// Ends the process if they are wrong, or ask for help.
    pub fn of_process() -> Self {
        let words: Vec<_> = std::env::args_os().collect();
        match &words[..] {
            [name, rest @ ..] if Path::new(name).ends_with("hive") => return Self::of_hive(rest),
            [_, command, rest @ ..] if command == "hive" => return Self::of_hive(rest),
            _ => {}
        }
        let words = with_long_options(words);
        // `-h HOST` or a misspelled `-hiveconf` must not pass for a job that has succeeded.
        let is_option = |word: &&OsString| word.as_encoded_bytes().starts_with(b"-");
        let asks_for_help = words.iter().any(|word| word == "--help")
            || words.iter().skip(1).skip_while(|word| !is_option(word)).all(|word| word == "-h");
        match Self::try_parse_from(words) {
            Ok(arguments) => arguments,
            Err(error) if error.kind() == ErrorKind::DisplayHelp && !asks_for_help => {
                let message = "an option begins with -h, which by itself asks for help. Spell it out, with two dashes";
                Self::command().error(ErrorKind::UnknownArgument, message).exit()
            }
            Err(error) => error.exit(),
        }
    }

    fn of_hive(words: &[OsString]) -> Self {
        Self { command: Command::Hive(Hive::of_words(words)) }
    }
}

/// Hive's command line takes a long option after one dash, as in `-hiveconf`.
fn with_long_options(mut words: Vec<OsString>) -> Vec<OsString> {
    let command = Arguments::command();
    let options = command.get_subcommands().flat_map(|subcommand| subcommand.get_arguments());
    let names: Vec<_> = options.filter_map(|option| option.get_long()).chain(["help"]).collect();
    for word in &mut words {
        let option = word.to_str().and_then(|word| word.strip_prefix('-'));
        if let Some(option) = option.filter(|option| option.split('=').next().is_some_and(|name| names.contains(&name)))
        {
            *word = format!("--{option}").into();
        }
    }
    words
}

#[derive(Subcommand)]
pub enum Command {
    /// Serve a warehouse to psql, JDBC and other PostgreSQL clients
    Serve(Serve),
    /// Run a HiveQL script on a warehouse or a running server, and stop at the first error
    Sql(Sql),
    /// List what in some scripts would not run, or might answer otherwise than in Hive. It runs nothing
    Check(Check),
    /// Stand in for Hive's own command, with its options. So does this program under the name `hive`
    Hive(Hive),
    /// Copy the definitions in a Hive metastore, as external tables. Run it again to catch up.
    Import(Import),
    /// Copy a warehouse as it is at one moment, even while a server has it open. Run it again to copy what is new.
    Backup(Backup),
    /// Run the parts of queries that a server sends
    Worker(Worker),
    /// Print the script with which a shell completes skep's commands and options
    Completions { shell: Shell },
}

#[derive(Args)]
pub struct Check {
    /// The scripts, those that define tables first
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub given: Given,
}

#[derive(Args)]
pub struct Worker {
    /// The address to listen on. Beyond loopback, mutual TLS is needed
    #[arg(long, default_value = "127.0.0.1")]
    pub host: String,
    /// The port to listen on. 0 takes any free one
    #[arg(long, default_value_t = 10440)]
    pub port: u16,
    /// A warehouse, another folder or a URL such as hdfs://nn/data, whose files a server may have read or written
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub allow_path: Vec<String>,
    /// The threads that run operators [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    pub threads: Option<u16>,
    /// The most memory to use, such as 4GB [default: 80% of the machine's]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub memory_limit: Option<u64>,
    /// The folder for spill files [default: the system's for temporary files]
    #[arg(long, value_name = "DIR")]
    pub spill_dir: Option<PathBuf>,
    /// The most disk space for spill files [default: 80% of what is free at the start]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub spill_limit: Option<u64>,
    /// The folders or jars of Hive and Hadoop, with colons between them, for Java functions
    #[arg(long, value_name = "PATH")]
    pub java_classpath: Option<String>,
    /// A TOML file of settings. Only those for Java and remote storage count; the others come from the server
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// A setting, which overrides the config file
    #[arg(long, value_name = "K=V", value_parser = assignment)]
    pub hiveconf: Vec<(String, String)>,
    /// How the log on standard error is written
    #[arg(long, value_name = "FORMAT", value_enum, default_value_t)]
    pub log_format: LogFormat,
    #[command(flatten)]
    pub tls: ClusterTls,
    #[command(flatten)]
    pub trust: Trust,
    #[command(flatten)]
    pub kerberos: Kerberos,
    /// Started by --local-workers: read a secret from standard input, print the port, and end when the input does
    #[arg(long, hide = true)]
    pub child: bool,
}

#[derive(Args)]
pub struct Trust {
    /// Where no password or certificate is asked for, let in every account of this machine, not only this one
    #[arg(long)]
    trust_local: bool,
}

impl Trust {
    pub fn accounts(&self) -> LocalTrust {
        if self.trust_local { LocalTrust::EveryAccount } else { LocalTrust::OwnAccount }
    }
}

#[derive(Args)]
pub struct Kerberos {
    /// The Kerberos principal as which to use HDFS and a metastore
    #[arg(long, value_name = "NAME")]
    principal: Option<String>,
    /// The file with that principal's keys [default: use the ticket that kinit left]
    #[arg(long, value_name = "FILE")]
    keytab: Option<String>,
}

impl Kerberos {
    /// `others`, and then the settings that these options stand for.
    pub fn after(&self, others: &[(String, String)]) -> Vec<(String, String)> {
        let options = [("skep.kerberos.principal", &self.principal), ("skep.kerberos.keytab", &self.keytab)];
        let given = options.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value.clone()?)));
        others.iter().cloned().chain(given).collect()
    }
}

#[derive(Args)]
#[group(requires_all = ["cluster_ca", "cluster_cert", "cluster_key"])]
pub struct ClusterTls {
    /// The authority that signs the certificates of the server and its workers, and of nobody else, in PEM
    #[arg(long, value_name = "FILE")]
    pub cluster_ca: Option<PathBuf>,
    /// This process's certificate for the cluster, in PEM
    #[arg(long, value_name = "FILE")]
    pub cluster_cert: Option<PathBuf>,
    /// That certificate's private key, in PEM
    #[arg(long, value_name = "FILE")]
    pub cluster_key: Option<PathBuf>,
}

#[derive(Args)]
pub struct ClusterArguments {
    /// A `skep worker`. It must reach the same files, by the same paths or URLs
    #[arg(long, value_name = "HOST:PORT", num_args = 1..)]
    pub worker: Vec<String>,
    /// Start this many workers on loopback. They share the cores and the memory limit, and end with the server
    #[arg(long, value_name = "N", conflicts_with_all = ["worker", "ClusterTls"], value_parser = clap::value_parser!(u16).range(0..=256))]
    pub local_workers: Option<u16>,
    #[command(flatten)]
    pub tls: ClusterTls,
}

#[derive(Args)]
pub struct Backup {
    /// The folder for the copy: a new one, or that of an earlier backup
    #[arg(value_name = "DIR")]
    pub folder: PathBuf,
    /// The warehouse to copy
    #[arg(long, value_name = "DIR", default_value = "./warehouse")]
    pub warehouse: PathBuf,
    /// If no server is running: a TOML file of settings, for reaching remote storage
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// If no server is running: a folder outside the warehouse in which tables own files
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub allow_path: Vec<String>,
}

#[derive(Args)]
pub struct Import {
    /// The metastore's Thrift service, or a hive-site.xml that names it. Nothing is written to it.
    #[arg(long, value_name = "thrift://HOST:PORT")]
    pub metastore: String,
    /// The metastore's Kerberos principal, such as hive/_HOST@EXAMPLE.COM
    #[arg(long, value_name = "NAME")]
    pub metastore_principal: Option<String>,
    /// A setting
    #[arg(long, value_name = "K=V", value_parser = assignment)]
    pub hiveconf: Vec<(String, String)>,
    /// Where the files under a prefix of the metastore's paths are, such as hdfs://nn/warehouse=/mnt/w
    #[arg(long, value_name = "FROM=TO")]
    pub map_path: Vec<String>,
    /// The warehouse to import into. No server may have it open.
    #[arg(long, value_name = "DIR", default_value = "warehouse")]
    pub warehouse: PathBuf,
    #[command(flatten)]
    pub kerberos: Kerberos,
}

#[derive(Args)]
pub struct Serve {
    /// The address to listen on. Beyond loopback, a user and TLS are needed
    #[arg(long, default_value = "127.0.0.1")]
    pub host: String,
    /// The port to listen on. 0 takes any free one
    #[arg(long, default_value_t = 10432)]
    pub port: u16,
    /// Serve beeline and Hive's other clients on this port, as HiveServer2 does on 10000. 0 takes any free one
    #[arg(long, value_name = "PORT")]
    pub hive_port: Option<u16>,
    /// A script to run before the first client is served
    #[arg(long, value_name = "FILE")]
    pub init: Option<PathBuf>,
    /// A default for a setting, which overrides the config file
    #[arg(long, value_name = "K=V", value_parser = assignment)]
    pub hiveconf: Vec<(String, String)>,
    /// The server's certificate chain, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,
    /// Let clients on other hosts connect without TLS
    #[arg(long)]
    pub allow_plaintext: bool,
    #[command(flatten)]
    pub trust: Trust,
    /// The most sessions at once
    #[arg(long, value_name = "N", default_value_t = 500, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    pub max_connections: u32,
    /// Serve the web page, /metrics and /health on this port. 0 takes any free one
    #[arg(long, value_name = "PORT")]
    pub http_port: Option<u16>,
    /// Another name by which browsers reach this host
    #[arg(long, value_name = "NAME", requires = "http_port")]
    pub http_name: Vec<String>,
    /// How the log on standard error is written
    #[arg(long, value_name = "FORMAT", value_enum, default_value_t)]
    pub log_format: LogFormat,
    #[command(flatten)]
    pub cluster: ClusterArguments,
    #[command(flatten)]
    pub kerberos: Kerberos,
    #[command(flatten)]
    pub engine: EngineArguments,
}

#[derive(Args)]
pub struct Sql {
    #[command(flatten)]
    pub source: ScriptArguments,
    #[command(flatten)]
    pub given: Given,
    /// In a pipe, print the column names before the rows
    #[arg(long)]
    pub header: bool,
    #[command(flatten)]
    pub target: Target,
}

// Hive's options for variables and settings.
#[derive(Args)]
pub struct Given {
    /// A variable, for use as ${hivevar:K} or ${K}
    #[arg(long, value_name = "K=V", value_parser = assignment)]
    hivevar: Vec<(String, String)>,
    /// The same
    #[arg(short, long, value_name = "K=V", value_parser = assignment)]
    define: Vec<(String, String)>,
    /// A setting
    #[arg(long, value_name = "K=V", value_parser = assignment)]
    pub hiveconf: Vec<(String, String)>,
}

impl Given {
    /// As `hivevar:K`. Of two with one name, the later counts.
    pub fn variables(&self) -> Vec<(String, String)> {
        self.define
            .iter()
            .chain(&self.hivevar)
            .map(|(name, value)| (format!("hivevar:{name}"), value.clone()))
            .collect()
    }
}

// Where statements run.
#[derive(Args)]
pub struct Target {
    /// A running server: postgresql://[USER[:PASSWORD]@]HOST[:PORT][/DATABASE][?sslmode=MODE]
    #[arg(long, value_name = "URL", conflicts_with_all = ["EngineArguments", "Kerberos"])]
    pub connect: Option<String>,
    #[command(flatten)]
    pub kerberos: Kerberos,
    #[command(flatten)]
    pub engine: EngineArguments,
}

#[derive(Args)]
#[group(multiple = false)]
pub struct ScriptArguments {
    /// The statements to run
    #[arg(short, long, value_name = "SQL", allow_hyphen_values = true)]
    pub execute: Option<String>,
    /// A file of statements, or - for standard input
    #[arg(short, long)]
    pub file: Option<PathBuf>,
}

#[derive(Args)]
pub struct EngineArguments {
    /// The folder of the tables and their catalog. It is created if need be
    #[arg(long, value_name = "DIR", default_value = "./warehouse")]
    pub warehouse: PathBuf,
    /// A TOML file of default settings
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// A folder or URL outside the warehouse that LOAD, LOCATION and DIRECTORY may use
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub allow_path: Vec<String>,
    /// Where the files under a prefix of scripts' and metastores' paths are, such as hdfs://nn/warehouse=/mnt/w
    #[arg(long, value_name = "FROM=TO")]
    pub map_path: Vec<String>,
    /// Show the databases of a Hive metastore too: its servers, with commas between them, or a hive-site.xml
    #[arg(long, value_name = "thrift://HOST:PORT")]
    pub metastore: Option<String>,
    /// The metastore's Kerberos principal, such as hive/_HOST@EXAMPLE.COM
    #[arg(long, value_name = "NAME")]
    pub metastore_principal: Option<String>,
    /// Show the namespaces of an Iceberg REST catalog too
    #[arg(long, value_name = "URL")]
    pub iceberg_catalog: Option<String>,
    /// The warehouse to ask that catalog for
    #[arg(long, value_name = "NAME")]
    pub iceberg_warehouse: Option<String>,
    /// Let statements change the tables of attached catalogs
    #[arg(long)]
    pub allow_catalog_writes: bool,
    /// Let administrators run programs with TRANSFORM, and read the environment
    #[arg(long)]
    pub allow_transform: bool,
    /// The folders or jars of Hive and Hadoop, with colons between them, for Java functions
    #[arg(long, value_name = "PATH")]
    pub java_classpath: Option<String>,
    /// The most memory to use, such as 4GB [default: 80% of the machine's]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub memory_limit: Option<u64>,
    /// The most disk space for spill files [default: 80% of what is free at the start]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub spill_limit: Option<u64>,
}

impl EngineArguments {
    /// `others`, and then the settings that these options stand for.
    pub fn after(&self, others: &[(String, String)]) -> Vec<(String, String)> {
        let mut settings = others.to_vec();
        settings.extend(map_setting(&self.map_path));
        settings.extend(metastore_settings(self.metastore.as_ref(), self.metastore_principal.as_ref()));
        settings.extend(self.iceberg_catalog.clone().map(|url| ("skep.iceberg.catalog.uri".to_owned(), url)));
        settings.extend(self.iceberg_warehouse.clone().map(|name| ("skep.iceberg.catalog.warehouse".to_owned(), name)));
        settings.extend(java_setting(self.java_classpath.as_ref()));
        settings.extend(self.allow_catalog_writes.then(|| ("skep.catalog.writes".to_owned(), "true".to_owned())));
        settings
    }
}

impl Import {
    pub fn settings(&self) -> Vec<(String, String)> {
        let mut settings = self.kerberos.after(&self.hiveconf);
        settings.extend(map_setting(&self.map_path));
        settings.extend(metastore_settings(Some(&self.metastore), self.metastore_principal.as_ref()));
        settings
    }
}

fn map_setting(entries: &[String]) -> Option<(String, String)> {
    (!entries.is_empty()).then(|| ("skep.path.map".to_owned(), entries.join(",")))
}

pub fn java_setting(class_path: Option<&String>) -> Option<(String, String)> {
    class_path.map(|path| ("skep.java.classpath".to_owned(), path.clone()))
}

fn metastore_settings(uris: Option<&String>, principal: Option<&String>) -> Vec<(String, String)> {
    let options = [("hive.metastore.uris", uris), ("hive.metastore.kerberos.principal", principal)];
    options.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?.clone()))).collect()
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) =
        text.split_once('=').filter(|(name, _)| !name.trim().is_empty()).ok_or("write it as NAME=VALUE")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

fn size(text: &str) -> Result<u64, &'static str> {
    Bytes::parse(text)
        .map(|Bytes(bytes)| bytes)
        .filter(|bytes| *bytes >= 16 << 20)
        .ok_or("give a size of at least 16MB, such as 4GB")
}
