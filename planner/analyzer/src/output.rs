//! What the analysis of a query gives.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::Schema;
use datafusion_expr::{Expr, LogicalPlan, Projection};
use skep_catalog::Table;
use skep_common::{Error, HiveType, Result};
use skep_functions::{FunctionContext, Typed, cast, postgres};

use crate::functions::Functions;
use crate::relation::{Column, Relation};

#[derive(Clone, Debug)]
pub struct QueryPlan {
    pub plan: LogicalPlan,
    /// One for each of the plan's columns.
    pub columns: Vec<OutputColumn>,
}

#[derive(Clone, Debug)]
pub struct OutputColumn {
    /// In lower case, as a table or view would have it.
    pub name: String,
    /// What a result's header shows.
    pub label: String,
    /// The table or alias that Hive puts before the label.
    pub qualifier: Option<String>,
    pub ty: HiveType,
    /// For a plain column of a table or view, its index among [`Table::all_columns`].
    pub origin: Option<(Arc<Table>, usize)>,
}

impl QueryPlan {
    /// Arranges the columns, which are called `names`, as those of a table that was defined from the query.
    pub fn in_table_order(self, table: &Table, names: &[String], context: &FunctionContext) -> Result<LogicalPlan> {
        let sources = self.plan.schema().columns();
        let indexes: HashMap<_, _> = names.iter().enumerate().rev().map(|(index, name)| (name, index)).collect();
        let column = |(position, column): (usize, &skep_common::Column)| {
            // A SerDe's schema may have renamed the columns.
            let index = indexes.get(&column.name).copied().unwrap_or(position);
            let source = sources
                .get(index)
                .ok_or_else(|| Error::unsupported("a query with fewer columns than the table's schema"))?;
            let value =
                cast(Typed::new(Expr::Column(source.clone()), self.columns[index].ty.clone()), &column.ty, context)?;
            let field = column.ty.field(format!("{}#stored{position}", column.name));
            Ok((value.expr.alias(field.name()), field))
        };
        let (values, fields): (Vec<_>, Vec<_>) = table.all_columns().enumerate().map(column).collect::<Result<_>>()?;
        let schema = Arc::new(Schema::new(fields).try_into()?);
        Ok(LogicalPlan::Projection(Projection::try_new_with_schema(values, Arc::new(self.plan), schema)?))
    }

    /// The same for the query of a materialized view.
    pub fn in_view_order(self, view: &Table, context: &FunctionContext) -> Result<LogicalPlan> {
        // Only a partitioned one has its columns in another order. Any other may have given them other names.
        let names: Vec<_> = self.columns.iter().filter(|_| view.is_partitioned()).map(|it| it.name.clone()).collect();
        self.in_table_order(view, &names, context)
    }
}

pub fn finish_query(functions: Functions, relation: Relation) -> Result<QueryPlan> {
    let Relation { plan, columns } = with_plain_arrays(functions, relation)?.exact()?;
    let output = |column: Column| OutputColumn {
        name: column.name,
        label: column.label,
        qualifier: column.table.filter(|_| column.shows_table).map(|table| table.name.clone()),
        ty: column.slot.ty,
        origin: column.origin,
    };
    let plan = plan.into_logical();
    crate::strict::check(&plan, functions.language())?;
    Ok(QueryPlan { plan, columns: columns.into_iter().map(output).collect() })
}

/// Outside a query, an array has no subscripts.
fn with_plain_arrays(functions: Functions, Relation { mut plan, columns }: Relation) -> Result<Relation> {
    let plain = |Column { name, slot, .. }: &Column| {
        if slot.ty.is_array_from_zero() {
            plan.slot(name, postgres::cast(slot.typed(), &slot.ty.vector_as_array(), functions.context)?)
        } else {
            Ok(slot.clone())
        }
    };
    let slots: Vec<_> = columns.iter().map(plain).collect::<Result<_>>()?;
    Ok(Relation { plan, columns: columns.with_slots(slots) })
}
