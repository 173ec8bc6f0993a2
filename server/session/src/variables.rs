//! Expands the variables in a statement, and speaks of those that stay as written.

use std::borrow::Cow;
use std::ops::Range;

use itertools::Itertools;
use skep_common::{Error, Notice, Result, Span, SqlState};
use skep_conf::references;
use skep_syntax::Quoting;
use skep_syntax::ast::Statement;

use crate::dispatch::writes;
use crate::{QuotingRule, Session};

/// A statement warns of at most so many references.
const MOST_WARNINGS: usize = 5;

/// Expands the variables, except in the parts that a driver may have quoted.
pub(crate) fn expand_variables<'a>(session: &Session, text: &'a str, quoting: Quoting) -> Result<Cow<'a, str>> {
    if !text.contains("${") {
        return Ok(text.into());
    }
    let mut expanded = String::new();
    let mut copied = 0;
    let clearance = session.clearance();
    for range in skep_syntax::substitutable(text, quoting) {
        expanded += &text[copied..range.start];
        copied = range.end;
        expanded += &session.preferences.config().substitute(&text[range], clearance)?;
    }
    Ok((expanded + &text[copied..]).into())
}

/// Gives the warnings about the references that are left in the expanded text of a statement.
///
/// One to a variable that is defined was surely meant to be expanded. It is an error, unless the user has chosen
/// standard quoting and the statement only reads.
pub(crate) fn check_references(
    session: &Session,
    text: &str,
    rule: QuotingRule,
    statement: &Statement,
) -> Result<Vec<Notice>> {
    if !text.contains("${") || !session.preferences.config().settings().session.substitute_variables {
        return Ok(Vec::new());
    }
    let statement = if let Statement::Prepare { statement, .. } = statement { &statement.statement } else { statement };
    let within = |quoted: Range<usize>| {
        let start = quoted.start;
        references(&text[quoted]).map(move |(range, name)| (Span::new(start + range.start, start + range.end), name))
    };
    let mut warnings = Vec::new();
    let clearance = session.clearance();
    for (span, name) in skep_syntax::quoted(text, rule.quoting).flat_map(within).unique_by(|(_, name)| *name) {
        let is_defined = match session.preferences.config().look_up(name, clearance) {
            Ok(value) => value.is_some(),
            Err(_) => !name.starts_with("env:"),
        };
        if is_defined {
            let message = format!("${{{name}}} is not expanded inside quotes while standard_conforming_strings is on");
            let hint =
                "Bind the value, or SET standard_conforming_strings = off. To mean the text itself, write E'...'.";
            if !rule.was_chosen || writes(statement) || matches!(statement, Statement::Setting(_)) {
                return Err(Error::new(SqlState::SYNTAX_ERROR, message).at(span).with_hint(hint));
            }
            warnings.push(Notice::warning(message).with_hint(hint));
        } else if writes(statement) && !matches!(statement, Statement::Access(_)) {
            let warning = Notice::warning(format!("${{{name}}} is not defined, and stays as it is written"));
            warnings.push(warning.with_hint("Define it with SET hivevar:name=value, or with --hivevar."));
        }
    }
    warnings.truncate(MOST_WARNINGS);
    Ok(warnings)
}
