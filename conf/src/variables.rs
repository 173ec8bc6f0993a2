//! Expands `${...}`. As in Hive, this is textual and comes before lexing.

use std::borrow::Cow;

use skep_common::{Error, Result, SqlState};

use crate::Config;

/// How much longer its variables may make a text. Variables that name each other can double it on every pass.
const MAX_GROWTH_BYTES: usize = 16 << 20;

/// Whether `${env:...}` may read the server's environment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Environment {
    Hidden,
    Readable,
}

impl Config {
    /// Expands `${name}`, `${hivevar:name}`, `${hiveconf:name}` and `${env:name}`. An unknown name stays as written.
    pub fn substitute<'a>(&self, text: &'a str, environment: Environment) -> Result<Cow<'a, str>> {
        let settings = &self.settings().session;
        let mut expanded = Cow::Borrowed(text);
        if !settings.substitute_variables {
            return Ok(expanded);
        }
        for _ in 0..=settings.substitution_depth {
            match self.expand_once(&expanded, text.len() + MAX_GROWTH_BYTES, environment)? {
                Some(next) => expanded = Cow::Owned(next),
                None => return Ok(expanded),
            }
        }
        let message = format!("variables expand more than {} levels deep", settings.substitution_depth);
        Err(Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, message)
            .with_hint("Look for a variable that names itself, or raise hive.variable.substitute.depth."))
    }

    /// One pass over the text, or `None` if it has nothing to expand.
    fn expand_once(&self, text: &str, max_bytes: usize, environment: Environment) -> Result<Option<String>> {
        let mut expanded = String::new();
        let mut copied = 0;
        for (start, opening) in text.match_indices("${") {
            let rest = &text[start + opening.len()..];
            let Some(end) = rest.find(['}', '$', ' ']).filter(|&end| rest[end..].starts_with('}')) else { continue };
            let Some(value) = self.look_up(&rest[..end], environment)? else { continue };
            expanded.push_str(&text[copied..start]);
            expanded.push_str(&value);
            copied = start + opening.len() + end + 1;
            if expanded.len() > max_bytes {
                let message = format!("variables add more than {} MB to the statement", MAX_GROWTH_BYTES >> 20);
                return Err(Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, message));
            }
        }
        Ok((copied > 0).then(|| expanded + &text[copied..]))
    }

    fn look_up(&self, name: &str, environment: Environment) -> Result<Option<String>> {
        match (name.split_once(':'), environment) {
            (Some(("env", name)), Environment::Readable) => Ok(std::env::var(name).ok()),
            (Some(("env", _)), Environment::Hidden) => {
                Err(Error::new(SqlState::INSUFFICIENT_PRIVILEGE, format!("${{{name}}} reads the server's environment"))
                    .with_hint("Pass the value with --hivevar or SET hivevar:name=value."))
            }
            (Some(("hiveconf" | "hivevar" | "system", _)), _) => Ok(self.get(name)),
            _ => Ok(self.variable(name)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand(assignments: &[(&str, &str)], text: &str) -> Result<String> {
        let mut config = Config::default();
        for (name, value) in assignments {
            config.set(name, value)?;
        }
        config.substitute(text, Environment::Hidden).map(String::from)
    }

    #[test]
    fn expands_from_the_inside_out_and_keeps_unknown_names() {
        let assignments = [("hivevar:which", "day"), ("day", "monday")];
        let expanded = expand(&assignments, "${hiveconf:${which}} ${nobody} ${a b}").unwrap();
        assert_eq!(expanded, "monday ${nobody} ${a b}");
    }

    #[test]
    fn refuses_runaway_expansion() {
        for value in ["x${a}", "${a}${a}${a}${a}"] {
            let error = expand(&[("hivevar:a", value)], "${a}").unwrap_err();
            assert_eq!(error.state(), SqlState::PROGRAM_LIMIT_EXCEEDED);
        }
    }
}
