//! SHOW FUNCTIONS, DESCRIBE FUNCTION and macros.

use std::sync::Arc;

use itertools::Itertools;
use skep_analyzer::Macros;
use skep_common::{Dialect, Error, Notice, Result, SqlState};
use skep_engine::{Outcome, StatementContext};
use skep_functions::{LikePattern, find_function, function_names, resolve, unknown_function};
use skep_syntax::ast::{Function, Ident};

pub(crate) fn run(cx: &StatementContext, command: &Function, macros: &mut Arc<Macros>) -> Result<Outcome> {
    match command {
        Function::CreateMacro(definition) => {
            let defined = cx.analyzer().define_macro(definition)?;
            Arc::make_mut(macros).insert(defined);
            Ok(Outcome::done("CREATE MACRO"))
        }
        Function::DropMacro { name, if_exists } => {
            if !Arc::make_mut(macros).remove(&name.name) && !if_exists {
                let missing = Error::new(SqlState::UNDEFINED_FUNCTION, format!("macro \"{name}\" does not exist"));
                skip_missing(cx, missing.at(name.span))?;
            }
            Ok(Outcome::done("DROP MACRO"))
        }
        Function::Drop { name, .. } if name.database.is_none() && find_function(&name.name.name).is_some() => {
            Err(Error::new(SqlState::WRONG_OBJECT_TYPE, format!("{name} is built in, and cannot be dropped"))
                .at(name.span()))
        }
        Function::Drop { if_exists: true, .. } => Ok(Outcome::done("DROP FUNCTION")),
        Function::Drop { name, .. } => {
            skip_missing(cx, unknown_function(&name.to_string()).at(name.span()))?;
            Ok(Outcome::done("DROP FUNCTION"))
        }
        Function::Show { pattern } => {
            let written = pattern.as_deref().unwrap_or("%").to_lowercase().replace('*', "%");
            let patterns = written.split('|').map(LikePattern::new).collect_vec();
            let macros = macros.names().map(String::from);
            let names = function_names().map(String::from).chain(macros).sorted().dedup();
            let matching = names.filter(|name| patterns.iter().any(|pattern| pattern.matches(name)));
            Outcome::text(&["tab_name"], matching.map(|name| [name]))
        }
        Function::Describe { name, extended } => Outcome::text(
            &["tab_name"],
            describe_function(macros, name, cx.dialect(), *extended).into_iter().map(|line| [line]),
        ),
    }
}

/// As in Hive, an unknown name gives a line that says so, not an error.
fn describe_function(macros: &Macros, name: &Ident, dialect: Dialect, extended: bool) -> Vec<String> {
    if macros.names().any(|defined| *defined == *name.name) {
        return vec![format!("{name} is a temporary macro.")];
    }
    let Some((kind, function)) = find_function(&resolve(&name.name, dialect)) else {
        let hint = unknown_function(&name.name).hint().map(String::from);
        return [format!("Function '{name}' does not exist.")].into_iter().chain(hint).collect();
    };
    let mut lines = vec![format!("{} - {}", function.signature, function.description())];
    if extended {
        let mut synonyms =
            [&function.name()].into_iter().chain(function.aliases).filter(|other| **other != name.name).join(", ");
        if !synonyms.is_empty() {
            synonyms.insert_str(0, "Synonyms: ");
            lines.push(synonyms);
        }
        lines.extend(["Example:".to_owned(), format!("  > {};", function.example_query(kind))]);
        lines.extend(function.result.split("; ").map(|row| format!("  {row}")));
    }
    lines
}

/// As in Hive, dropping what does not exist is no error unless a setting says so.
fn skip_missing(cx: &StatementContext, missing: Error) -> Result<()> {
    if !cx.settings().storage.drop_ignores_missing {
        return Err(missing);
    }
    cx.notify(Notice::new(format!("{missing}, skipping")));
    Ok(())
}
