//! The parts of a URL, exactly as written: nothing is decoded or put in a normal form.

use std::sync::LazyLock;

use regex::Regex;

use crate::binding::Text;
use crate::registry::functions;

functions! { Scalar "URLs";
    /// A URL's `PROTOCOL`, `AUTHORITY`, `USERINFO`, `HOST`, `FILE`, `PATH`, `QUERY` or `REF`, or one parameter of its query.
    /// NULL for a protocol that Java does not know.
    "parse_url(url, part[, name])", "parse_url('http://bees.example/a?k=1', 'QUERY', 'k')" => "1", |call| match call.args.len() {
        2 => call.map((Text, Text), |(url, part)| url_part(url, part)),
        _ => call.map((Text, Text, Text), |(url, part, name)| url_part(url, &format!("{part}:{name}"))),
    };
}

static URL: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(
        r"(?sx) ^ (?<PROTOCOL> (?i: https? | ftp | file | jar | mailto | hdfs ) ) :
          (?: // (?<AUTHORITY> (?: (?<USERINFO> [^/?\#]* ) @ )? (?<HOST> \[ [^\]]* \] | [^/?\#:]* ) (?: : [0-9]* )? ) )?
          (?<FILE> (?<PATH> [^?\#]* ) (?: \? (?<QUERY> [^\#]* ) )? ) (?: \# (?<REF> .* ) )? $",
    )
    .ok()
});

pub fn url_part(url: &str, part: &str) -> Option<String> {
    let parts = URL.as_ref()?.captures(url.trim())?;
    let found = match part.strip_prefix("QUERY:") {
        Some(name) => {
            parts.name("QUERY")?.as_str().split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))?
        }
        None => parts.name(part)?.as_str(),
    };
    Some(found.to_owned())
}
