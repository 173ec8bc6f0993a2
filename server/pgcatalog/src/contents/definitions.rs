//! The text of views, defaults and checks.
//!
//! People read it as it was written. But what `pg_dump` is given, PostgreSQL will run, so it gets the same meaning or an
//! error.

use skep_analyzer::{expression_for_postgres, query_for_postgres};
use skep_catalog::{Constraint, ConstraintKind, Table};
use skep_common::{Dialect, Error};
use skep_functions::FunctionContext;

use super::World;
use crate::dump::is_dump;

pub(super) fn written_expression(constraint: &Constraint) -> Option<&str> {
    if let ConstraintKind::Default(text) | ConstraintKind::Check(text) = &constraint.kind { Some(text) } else { None }
}

impl World {
    pub(super) fn query_of(&self, view: &Table) -> Option<String> {
        let query = view.query()?;
        let text = if is_dump(&self.session.preferences) {
            let context =
                FunctionContext { system: Some(crate::open(self.session.clone())), ..self.session.context.clone() };
            let portable = query_for_postgres(&self.session.catalog, &context, view);
            self.required(portable, view, "the query")
        } else if query.dialect == Dialect::Hive && self.session.preferences.dialect() == Dialect::Postgres {
            format!("/* HiveQL */ {}", query.text)
        } else {
            query.text.clone()
        };
        Some(format!(" {text};"))
    }

    pub(super) fn expression_of(&self, table: &Table, constraint: &Constraint) -> Option<String> {
        let text = written_expression(constraint)?;
        if !is_dump(&self.session.preferences) {
            return Some(text.to_owned());
        }
        let portable =
            expression_for_postgres(&self.session.catalog, &self.session.context, table, (text, constraint.dialect));
        Some(self.required(portable, table, &format!("the expression {text}")))
    }

    fn required(&self, portable: Option<String>, table: &Table, what: &str) -> String {
        let name = table.full_name();
        self.looked_up(portable.ok_or_else(|| {
            Error::unsupported(format!("dumping {what} of {name} for PostgreSQL"))
                .with_detail("PostgreSQL would refuse it, or might give it another meaning.")
                .with_hint(format!("Define it again after SET skep.dialect = postgres, or dump with -T {name}."))
        }))
    }
}
