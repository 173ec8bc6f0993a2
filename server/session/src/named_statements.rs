//! The statements that PREPARE has named.

use std::collections::HashMap;
use std::sync::Arc;

use skep_common::{Dialect, Error, HiveType, Result, SqlState};
use skep_engine::{StatementContext, Subject};
use skep_functions::{Typed, postgres};
use skep_syntax::ast::{Expr, Ident, Parsed, Statement};

use crate::Session;
use crate::prepared::columns_of;

#[derive(Default)]
pub(crate) struct NamedStatements(HashMap<String, Arc<NamedStatement>>);

pub(crate) struct NamedStatement {
    pub parsed: Parsed,
    pub subject: Subject,
    /// The declared types of its first parameters.
    types: Vec<HiveType>,
}

impl NamedStatement {
    /// A NULL of each parameter's type, where that is declared.
    pub fn declared_parameters(&self) -> Vec<Option<Typed>> {
        let count = self.parsed.parameter_count.max(self.types.len());
        (0..count).map(|position| self.types.get(position).cloned().map(Typed::null)).collect()
    }

    /// The values of EXECUTE's arguments. As in PostgreSQL, a string takes the type of the place that it goes to.
    pub async fn bind(
        &self,
        session: &mut Session,
        cx: &StatementContext,
        name: &Ident,
        arguments: &[Expr],
    ) -> Result<Vec<Typed>> {
        let declared = self.declared_parameters();
        let count = declared.len();
        if arguments.len() != count {
            let message = format!("\"{name}\" takes {count} parameters, not {}", arguments.len());
            return Err(Error::new(SqlState::SYNTAX_ERROR, message).at(name.span));
        }
        let mut values =
            arguments.iter().map(|argument| cx.analyzer().constant(argument)).collect::<Result<Vec<_>>>()?;
        let is_open =
            |value: &Typed| cx.dialect() == Dialect::Postgres && [HiveType::String, HiveType::Void].contains(&value.ty);
        let mut types = self.types.clone();
        if values[types.len()..].iter().any(is_open) {
            let inferring = session.context(declared);
            let mut analyzer = inferring.analyzer();
            let inferred = Box::pin(columns_of(session, &self.parsed.statement, &mut analyzer, true)).await;
            inferred.map_err(|error| error.moved_to(Some(name.span)))?;
            let rest = analyzer.parameter_types(count).into_iter().zip(&values).skip(types.len());
            types.extend(
                rest.map(|(inferred, value)| if is_open(value) { inferred } else { value.ty.clone() })
                    .collect::<Vec<_>>(),
            );
        }
        for ((value, ty), argument) in values.iter_mut().zip(&types).zip(arguments) {
            let cast = postgres::cast(value.clone(), ty, &cx.functions).and_then(|cast| cast.evaluated());
            *value = cast.map_err(|error| error.at(argument.span))?;
        }
        Ok(values)
    }
}

impl NamedStatements {
    pub fn add(&mut self, name: &Ident, types: &[HiveType], parsed: &Parsed, subject: Subject) -> Result<()> {
        if matches!(parsed.statement, Statement::Execute { .. } | Statement::Prepare { .. }) {
            return Err(Error::unsupported("preparing PREPARE or EXECUTE"));
        }
        if self.0.contains_key(&name.name) {
            let message = format!("prepared statement \"{name}\" already exists");
            return Err(Error::new(SqlState::DUPLICATE_PREPARED_STATEMENT, message)
                .at(name.span)
                .with_hint(format!("Run DEALLOCATE {name} first.")));
        }
        self.0.insert(
            name.name.clone(),
            Arc::new(NamedStatement { parsed: parsed.clone(), subject, types: types.to_vec() }),
        );
        Ok(())
    }

    pub fn get(&self, name: &Ident) -> Result<Arc<NamedStatement>> {
        self.0.get(&name.name).cloned().ok_or_else(|| no_such_statement(name))
    }

    pub fn remove(&mut self, name: &Ident) -> Result<()> {
        self.0.remove(&name.name).map(drop).ok_or_else(|| no_such_statement(name))
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

fn no_such_statement(name: &Ident) -> Error {
    Error::new(SqlState::INVALID_SQL_STATEMENT_NAME, format!("prepared statement \"{name}\" does not exist"))
        .at(name.span)
}
