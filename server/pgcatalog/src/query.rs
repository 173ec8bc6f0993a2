//! A query on the system catalog: the one way into this crate's evaluator.

use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{ArrayRef, ListBuilder, StringViewArray, StringViewBuilder};
use skep_common::{HiveType, Result};
use skep_engine::{Column, Rows};
use skep_functions::Typed;
use skep_session::{Operation, Prepared, QuotingRule, Session};
use skep_values::TimeZone;
use skep_values::postgres::cast_array;

use crate::contents::World;
use crate::engine::{Attribute, Compiler, Relation, Row};
use crate::recognize::{self, Parsed};
use crate::types::{Base, Field, PgType};
use crate::value::Value;

pub struct CatalogQuery(Parsed);

pub struct CatalogDescription {
    pub parameters: Vec<PgType>,
    /// `None` for a query within DECLARE or COPY.
    pub fields: Option<Vec<Field>>,
}

impl CatalogQuery {
    /// `None` for any other statement.
    pub fn recognize(text: &str, rule: QuotingRule, session: &Session) -> Result<Option<Self>> {
        Ok(recognize::parse(text, rule, session)?.map(Self))
    }

    pub fn parameter_count(&self) -> usize {
        self.0.parameter_count
    }

    /// The DECLARE or COPY that it stands in.
    pub fn enclosing(&self) -> Option<&Prepared> {
        self.0.enclosing.as_ref()
    }

    /// `declared` may leave types open.
    pub fn describe(&self, session: &Session, declared: &[Option<PgType>]) -> Result<CatalogDescription> {
        session.transaction_status().require_usable()?;
        let world = World::new(session);
        let compiler = Compiler::new(&world, declared.iter().map(|ty| (*ty, Value::Null)).collect());
        let relation = compiler.statement(&self.0.query)?;
        let fields = self.enclosing().is_none().then(|| fields_of(&relation));
        Ok(CatalogDescription { parameters: compiler.parameter_types(), fields })
    }

    /// Gives the fields too, since Hive's types cannot tell all of PostgreSQL's apart.
    pub async fn start(&self, session: &mut Session, parameters: Vec<Typed>) -> Result<(Operation, Vec<Field>)> {
        let mut fields = Vec::new();
        let answer = |session: &mut Session| {
            let rows;
            (fields, rows) = self.evaluate(session, &parameters)?;
            Ok(rows)
        };
        let operation = Operation::start_foreign(session, &self.0.text, self.enclosing(), answer).await?;
        Ok((operation, fields))
    }

    fn evaluate(&self, session: &mut Session, parameters: &[Typed]) -> Result<(Vec<Field>, Rows)> {
        let world = World::new(session);
        let parameters = parameters.iter().map(|value| Ok((Some(PgType::of_parameter(&value.ty)), Value::of(value)?)));
        let relation = Compiler::new(&world, parameters.collect::<Result<_>>()?).statement(&self.0.query)?;
        let fields = fields_of(&relation);
        let rows = relation.evaluate(&world)?;
        for assignment in world.finish()? {
            let set = if assignment.is_local { Session::set_local } else { Session::set };
            set(session, &assignment.name, &assignment.value)?;
        }
        let columns: Vec<_> = fields.iter().map(|field| field.column.clone()).collect();
        let arrays = fields.iter().enumerate().map(|(position, field)| column_of(&rows, position, field));
        let arrays = arrays.collect::<Result<_>>()?;
        Ok((fields, Rows::from_arrays(columns, arrays)?))
    }
}

fn fields_of(relation: &Relation) -> Vec<Field> {
    let field = |column: &Attribute| {
        let ty = match column.ty.base {
            Base::Unknown | Base::Bytea => PgType { base: Base::Text, ..column.ty },
            _ => column.ty,
        };
        Field { column: Column::new(&*column.name, ty.hive_type()), ty }
    };
    relation.columns.iter().map(field).collect()
}

fn column_of(rows: &Rc<[Row]>, position: usize, field: &Field) -> Result<ArrayRef> {
    let ty = &field.column.ty;
    let text = if field.ty.base == Base::Record { Value::record_text } else { Value::text };
    let values = rows.iter().map(|row| &row[position]);
    if ty.is_primitive() {
        let texts: ArrayRef = Arc::new(values.map(text).collect::<StringViewArray>());
        return cast_array(&texts, &HiveType::String, ty, TimeZone::UTC);
    }
    let mut lists = ListBuilder::new(StringViewBuilder::new());
    for value in values {
        lists.append_option(value.elements().map(|elements| elements.iter().map(text)));
    }
    cast_array(&(Arc::new(lists.finish()) as ArrayRef), &HiveType::array(HiveType::String), ty, TimeZone::UTC)
}
