//! Changes the name by which stored text refers to a table or column.

use skep_common::{Dialect, Result, Span};

use super::Parser;
use crate::ast::{ExprKind, Ident};
use crate::{quote_identifier, quote_in};

/// `text` is a view's query in the postgres dialect, in which every table is named with its database. `old` and `new`
/// are a database and a name. The old name stays as an alias, since columns may be qualified by it.
pub fn rename_in_query(text: &str, old: (&str, &str), new: (&str, &str)) -> Result<String> {
    let mut parser = Parser::of_stored(text, Dialect::Postgres)?;
    parser.query()?;
    let mut edits = Vec::new();
    for (end, name) in std::mem::take(&mut parser.qualified_names) {
        parser.position = end;
        if (name.database_name(), name.name.name.as_str()) != (Some(old.0), old.1) || parser.at_any(&["(", "."]) {
            continue;
        }
        edits.push((name.span(), format!("{}.{}", quote_identifier(new.0), quote_identifier(new.1))));
        parser.as_of()?;
        let before = parser.tokens[..end].iter().rfind(|token| token.start < name.span().start);
        let takes_alias = !before.is_some_and(|token| token.is("table")) && !parser.at("as") && !parser.at_alias();
        if takes_alias && old.1 != new.1 {
            let end = parser.span_from(name.span()).end;
            edits.push((Span::new(end, end), format!(" AS {}", quote_identifier(old.1))));
        }
    }
    edits.extend(parser.databases_of_columns(old).into_iter().map(|span| (span, String::new())));
    edits.sort_by_key(|(span, _)| std::cmp::Reverse(span.start));
    edits.dedup_by(|earlier, later| earlier.0.end > later.0.start);
    let mut renamed = text.to_owned();
    for (span, replacement) in edits {
        renamed.replace_range(span.start..span.end, &replacement);
    }
    Ok(renamed)
}

/// `text` is an expression on the columns of one table.
pub fn rename_in_expr(text: &str, dialect: Dialect, old: &str, new: &str) -> Result<String> {
    let mut pending = vec![crate::parse_expr(text, dialect)?];
    let mut spans = Vec::new();
    while let Some(expr) = pending.pop() {
        if let ExprKind::Column(path) = &expr.kind {
            spans.extend(path.first().filter(|name| name.name == old).map(|name| name.span));
        }
        pending.extend(expr.children().into_iter().cloned());
    }
    spans.sort_by_key(|span| std::cmp::Reverse(span.start));
    spans.dedup();
    let mut renamed = text.to_owned();
    for span in spans {
        renamed.replace_range(span.start..span.end, &quote_in(dialect, new));
    }
    Ok(renamed)
}

impl Parser<'_> {
    /// What stands before the table in each `database.table.column`.
    fn databases_of_columns(&mut self, (database, table): (&str, &str)) -> Vec<Span> {
        let mut spans = Vec::new();
        self.position = 0;
        while !self.at_end() {
            let path = self.dotted_names();
            let is_it = |at: &usize| matches!(&path[*at..], [first, second, ..] if first.name == database && second.name == table);
            let has_star = usize::from(self.at("*") && self.tokens[self.position.saturating_sub(1)].is("."));
            let found = (0..(path.len() + has_star).saturating_sub(2).min(2)).find(is_it);
            spans.extend(found.map(|at| Span::new(path[0].span.start, path[at + 1].span.start)));
            if path.is_empty() {
                self.advance();
            }
        }
        spans
    }

    fn dotted_names(&mut self) -> Vec<Ident> {
        let mut path = Vec::new();
        while let Ok(name) = self.any_name() {
            path.push(name);
            if !self.eat(".") {
                break;
            }
        }
        path
    }
}
