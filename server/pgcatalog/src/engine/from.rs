//! Compiles FROM and WHERE.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use itertools::Itertools;
use skep_common::{Error, Result, SqlState};
use sqlparser::ast::{
    self, BinaryOperator, JoinConstraint, JoinOperator, ObjectName, TableAlias, TableFactor, TableWithJoins,
};

use super::join::{Condition, JoinTree};
use super::query::renamed;
use super::scope::{Scope, Uses, Visible};
use super::{Attribute, Compiler, Expr, Relation, Row, Slot, Source, name_of, split_name, unsupported, values};
use crate::contents::{Found, SystemRelation, World};
use crate::types::Base;
use crate::value::Value;

impl Scope<'_> {
    pub fn add_item(&self, table: &str, relation: &Relation) -> Result<usize> {
        let item = self.item_count.replace(self.item_count.get() + 1);
        if item == super::scope::Items::BITS as usize {
            return Err(Error::new(
                SqlState::STATEMENT_TOO_COMPLEX,
                format!("a FROM clause of a catalog query can have at most {item} items"),
            ));
        }
        let visible = |column: &Attribute| Visible {
            table: table.to_owned(),
            name: Rc::clone(&column.name),
            expr: self.read_item(item, column),
            items: 1 << item,
            is_hidden: column.is_hidden,
            is_merged: false,
        };
        self.columns.borrow_mut().extend(relation.columns.iter().map(visible));
        Ok(item)
    }
}

impl Compiler<'_> {
    pub(super) fn from(&self, from: &[TableWithJoins], filter: Option<&ast::Expr>, scope: &Scope) -> Result<JoinTree> {
        let members = from.iter().map(|tables| self.joined_tables(tables, scope)).collect::<Result<_>>()?;
        Ok(JoinTree::inner(members, filter.map_or(Ok(Vec::new()), |filter| self.conditions(filter, scope))?))
    }

    fn joined_tables(&self, tables: &TableWithJoins, scope: &Scope) -> Result<JoinTree> {
        let first_column = scope.columns.borrow().len();
        tables.joins.iter().try_fold(self.factor(&tables.relation, scope)?, |left, join| {
            let (constraint, keeps_left, keeps_right) = match &join.join_operator {
                JoinOperator::Join(on) | JoinOperator::Inner(on) | JoinOperator::CrossJoin(on) => (on, false, false),
                JoinOperator::Left(on) | JoinOperator::LeftOuter(on) => (on, true, false),
                JoinOperator::Right(on) | JoinOperator::RightOuter(on) => (on, false, true),
                JoinOperator::FullOuter(on) => (on, true, true),
                _ => return Err(unsupported(join)),
            };
            let left_columns = first_column..scope.columns.borrow().len();
            let right = self.factor(&join.relation, scope)?;
            let conditions = match constraint {
                JoinConstraint::On(condition) => self.conditions(condition, scope)?,
                JoinConstraint::Using(names) => {
                    let names = names.iter().map(|name| split_name(name).1).collect_vec();
                    self.using(&names, left_columns, keeps_right, scope)?
                }
                JoinConstraint::Natural => {
                    self.using(&common_names(left_columns.clone(), scope), left_columns, keeps_right, scope)?
                }
                JoinConstraint::None => Vec::new(),
            };
            Ok(match (keeps_left, keeps_right) {
                (false, false) => JoinTree::inner(vec![left, right], conditions),
                (false, true) => JoinTree::outer(right, left, conditions, false),
                (true, is_full) => JoinTree::outer(left, right, conditions, is_full),
            })
        })
    }

    /// Each of the named columns becomes one, which comes before those of the two sides.
    fn using(&self, names: &[String], left: Range<usize>, keeps_right: bool, scope: &Scope) -> Result<Vec<Condition>> {
        let mut columns = scope.columns.borrow_mut();
        let (mut conditions, mut merged) = (Vec::new(), Vec::new());
        for name in names {
            let places = [left.clone(), left.end..columns.len()]
                .map(|mut places| places.find(|place| *columns[*place].name == **name && !columns[*place].is_merged));
            let [Some(one), Some(other)] = places else {
                let message = format!("column \"{name}\" of USING is not on both sides");
                return Err(Error::new(SqlState::UNDEFINED_COLUMN, message));
            };
            let mut joined = Visible { table: String::new(), ..columns[one].clone() };
            let [one, other] = [one, other].map(|place| {
                columns[place].is_merged = true;
                (scope.read(&columns[place]), Uses { items: columns[place].items, outer_query: false })
            });
            if keeps_right {
                joined.expr = self.call("coalesce", vec![one.0.clone(), other.0.clone()])?.0;
                joined.items |= other.1.items;
            }
            merged.push(joined);
            conditions.push(self.equality(one, other)?);
        }
        columns.splice(left.start..left.start, merged);
        Ok(conditions)
    }

    /// The parts of a condition that AND joins.
    fn conditions(&self, condition: &ast::Expr, scope: &Scope) -> Result<Vec<Condition>> {
        let tracked = |expr| scope.track(|| self.expr(expr, scope));
        let mut waiting = vec![condition];
        let mut conditions = Vec::new();
        while let Some(part) = waiting.pop() {
            match part {
                ast::Expr::Nested(inner) => waiting.push(inner),
                ast::Expr::BinaryOp { left, op: BinaryOperator::And, right } => waiting.extend([&**right, &**left]),
                ast::Expr::BinaryOp { left, op: BinaryOperator::Eq, right } => match (&**left, &**right) {
                    (ast::Expr::Tuple(left), ast::Expr::Tuple(right)) if left.len() == right.len() => {
                        for (left, right) in left.iter().zip(right) {
                            conditions.push(self.equality(tracked(left)?, tracked(right)?)?);
                        }
                    }
                    _ => conditions.push(self.equality(tracked(left)?, tracked(right)?)?),
                },
                other => {
                    let (test, uses) = tracked(other)?;
                    conditions.push(Condition::new(self.convert(test, Base::Bool.into())?, uses.items, None));
                }
            }
        }
        Ok(conditions)
    }

    fn equality(&self, (left, left_uses): (Expr, Uses), (right, right_uses): (Expr, Uses)) -> Result<Condition> {
        let (left, right) = self.comparable(left, right)?;
        let test = self.binary(left.clone(), "=", right.clone())?;
        Ok(Condition::new(test, left_uses.items | right_uses.items, Some([(left, left_uses), (right, right_uses)])))
    }

    fn factor(&self, factor: &TableFactor, scope: &Scope) -> Result<JoinTree> {
        if let TableFactor::NestedJoin { table_with_joins, alias } = factor
            && alias.as_ref().is_none_or(|alias| alias.columns.is_empty())
        {
            let first_column = scope.columns.borrow().len();
            let tree = self.nested(|| self.joined_tables(table_with_joins, scope))?;
            if let Some(alias) = alias {
                for column in scope.columns.borrow_mut()[first_column..].iter_mut() {
                    column.table = if column.is_merged { String::new() } else { name_of(&alias.name) };
                }
            }
            return Ok(tree);
        }
        let ((name, alias, relation), uses) = scope.track(|| match factor {
            TableFactor::Table { name, alias, args: None, .. } => {
                Ok((split_name(name).1, alias, self.named_relation(name, scope)?))
            }
            TableFactor::Table {
                name,
                alias,
                args: Some(ast::TableFunctionArgs { args, .. }),
                with_ordinality,
                ..
            }
            | TableFactor::Function { name, alias, args, with_ordinality, .. } => {
                let rows = self.function_rows(
                    &split_name(name).1,
                    self.arguments(args, scope)?,
                    alias.as_ref(),
                    *with_ordinality,
                )?;
                Ok((split_name(name).1, alias, rows))
            }
            TableFactor::UNNEST { alias, array_exprs, with_ordinality, .. } => {
                let rows =
                    self.function_rows("unnest", self.exprs(array_exprs, scope)?, alias.as_ref(), *with_ordinality)?;
                Ok(("unnest".into(), alias, rows))
            }
            TableFactor::Derived { lateral, subquery, alias, .. } => {
                let siblings = if *lateral { scope.columns.borrow().clone() } else { scope.columns.take() };
                let rows = self.query(subquery, scope)?;
                scope.columns.replace(siblings);
                Ok((String::new(), alias, rows))
            }
            other => Err(unsupported(other)),
        })?;
        let relation = renamed(relation, alias.as_ref());
        let item = scope.add_item(&alias.as_ref().map_or(name, |alias| name_of(&alias.name)), &relation)?;
        Ok(JoinTree::item(item, relation, uses))
    }

    fn named_relation(&self, written: &ObjectName, scope: &Scope) -> Result<Relation> {
        let (schema, name) = split_name(written);
        if let Some(relation) = schema.is_none().then(|| self.named_query(&name, scope)).flatten() {
            return Ok(relation);
        }
        match self.world.find_relation(schema.as_deref(), &name) {
            Found::System(relation) => {
                let mut known = self.system_relations.borrow_mut();
                Ok(known.entry(relation.oid).or_insert_with(|| self.system_relation(relation)).clone())
            }
            Found::Table => Err(Error::unsupported("a query on both the system catalog and a Hive table")),
            Found::Nothing => Err(World::no_such_relation(schema.as_deref(), &name)),
        }
    }

    fn system_relation(&self, relation: &'static SystemRelation) -> Relation {
        let source = Rc::new(Source { relation, cells: OnceCell::new() });
        let columns = relation.columns.iter().enumerate().map(|(position, (name, ty))| Attribute {
            slot: Slot::Cell(Rc::clone(&source), position),
            ..Attribute::new(*name, *ty, 0)
        });
        // Tools watch `xmin` to learn that a row has changed.
        let system_columns = [("xmin", Base::Xid, self.world.version()), ("tableoid", Base::Oid, relation.oid)];
        let system_columns = system_columns.into_iter().filter(|_| !relation.is_view).map(|(name, ty, value)| {
            Attribute { slot: Slot::Constant(value.into()), is_hidden: true, ..Attribute::new(name, ty.into(), 0) }
        });
        let columns = columns.chain(system_columns).collect();
        let rows = move |frame: &super::Frame| {
            Ok((0..source.cells(frame.world).row_count).map(|number| Row::from([number.into()])).collect())
        };
        Relation::new(columns, rows).cached()
    }

    /// A function in FROM. One that returns no set gives one row.
    fn function_rows(
        &self,
        name: &str,
        arguments: Vec<Expr>,
        alias: Option<&TableAlias>,
        with_ordinality: bool,
    ) -> Result<Relation> {
        let (call, returns_set) = match (name, arguments.len()) {
            ("unnest", 2..) => (side_by_side(arguments), true),
            _ => self.call(name, arguments)?,
        };
        let mut columns = match &call.fields[..] {
            [] => vec![Attribute::new(alias.map_or(name.to_owned(), |alias| name_of(&alias.name)), call.ty, 0)],
            fields => fields.iter().zip(0..).map(|((name, ty), at)| Attribute::new(Rc::clone(name), *ty, at)).collect(),
        };
        columns.extend(with_ordinality.then(|| Attribute::new("ordinality", Base::Int8.into(), columns.len())));
        Ok(Relation::new(columns, move |frame| {
            let result = call.value(frame)?;
            let results =
                if returns_set { result.elements().unwrap_or_default() } else { std::slice::from_ref(&result) };
            let row = |(number, value): (i64, &Value)| -> Row {
                let fields =
                    value.elements().filter(|_| !call.fields.is_empty()).unwrap_or(std::slice::from_ref(value));
                fields.iter().cloned().chain([number.into()]).collect()
            };
            Ok((1..).zip(results).map(row).collect::<Rc<[Row]>>())
        }))
    }
}

/// What a NATURAL join compares.
fn common_names(left: Range<usize>, scope: &Scope) -> Vec<String> {
    let columns = scope.columns.borrow();
    let names = |side: &[Visible]| {
        side.iter().filter(|it| !it.is_hidden && !it.is_merged).map(|it| it.name.to_string()).collect_vec()
    };
    let right = names(&columns[left.end..]);
    names(&columns[left]).into_iter().filter(|name| right.contains(name)).collect()
}

/// The records that `unnest` makes of several arrays.
fn side_by_side(arrays: Vec<Expr>) -> Expr {
    let fields = arrays.iter().map(|array| ("unnest".into(), array.ty.element())).collect();
    let records = Expr::new(Base::Record, move |frame| {
        let arrays = values(&arrays, frame)?;
        let arrays = arrays.iter().map(|array| array.elements().unwrap_or_default()).collect_vec();
        let record = |step: usize| Value::from_iter(arrays.iter().map(|array| array.get(step).cloned()));
        Ok((0..arrays.iter().map(|array| array.len()).max().unwrap_or(0)).map(record).collect())
    });
    Expr { fields, ..records }
}
