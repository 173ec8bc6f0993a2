//! INSERT, UPDATE, DELETE, MERGE, and the statements that move files.

use skep_common::{Error, Result};

use super::Parser;
use super::cursor::syntax_error;
use super::query::FromPosition;
use crate::ast::{
    ConflictKey, ConflictUpdate, Cte, Delete, Destination, DirectoryDestination, Export, Expr, ExprKind, Ident, Import,
    Insert, InsertBranch, Load, Merge, MergeAction, MergeClause, PartitionColumn, PartitionSpec, QueryBody, Statement,
    TableDestination, Truncate, Update, Upsert, Values, Write,
};
use crate::quote_string;

/// They are about identity columns, of which there are none.
const OVERRIDING: [&str; 2] = ["overriding system value", "overriding user value"];

impl Parser<'_> {
    /// A statement that may start with WITH or FROM.
    pub(super) fn query_or_write(&mut self) -> Result<Statement> {
        let first_token = self.position;
        let start = self.span();
        let with = self.with()?;
        let write = if self.eat("update") {
            self.update(with)?
        } else if self.eat("delete") {
            self.delete(with)?
        } else if self.eat("merge") {
            self.merge(with)?
        } else if self.at("insert") {
            self.insert(with)?
        } else {
            let from = self.after("from", Self::sources)?;
            if !self.at("insert") {
                // It is a query after all, which has its own rule.
                (self.position, self.parameter_count) = (first_token, 0);
                return Ok(Statement::Query(Box::new(self.query()?)));
            }
            let mut branches = Vec::new();
            while self.at("insert") {
                let (destination, _) = self.destination()?;
                let select = QueryBody::Select(Box::new(self.select(FromPosition::Leading)?));
                branches.push(InsertBranch { destination, query: self.rest_of_query(Vec::new(), select, start)? });
            }
            Write::Insert(Insert { with, from, branches })
        };
        if self.at("returning") {
            return Err(Error::unsupported("RETURNING")
                .at(self.span())
                .with_hint("SELECT the rows in the same transaction."));
        }
        Ok(Statement::Write(Box::new(write)))
    }

    fn insert(&mut self, with: Vec<Cte>) -> Result<Write> {
        let (destination, alias) = self.destination()?;
        self.eat_any(&OVERRIDING);
        let start = self.span();
        let query = if self.eat("default values") {
            let body = QueryBody::Values(Values { rows: vec![Vec::new()], names: Vec::new() });
            self.rest_of_query(Vec::new(), body, start)?
        } else {
            self.query()?
        };
        let appended_to = match &destination {
            Destination::Table(destination) if !destination.overwrite => Some(destination.table.clone()),
            _ => None,
        };
        let insert = Insert { with, from: None, branches: vec![InsertBranch { destination, query }] };
        let span = self.span();
        let Some(table) = appended_to.filter(|_| self.eat("on conflict")) else { return Ok(Write::Insert(insert)) };
        let key = if self.eat("on constraint") {
            ConflictKey::Constraint(self.name()?)
        } else if self.at("(") {
            ConflictKey::Columns(self.names()?)
        } else {
            ConflictKey::Any
        };
        if self.at("where") {
            return Err(Error::unsupported("a conflict on a partial index").at(self.span()));
        }
        self.expect("do")?;
        let update = if self.eat("nothing") {
            None
        } else {
            self.expect("update")?;
            if matches!(key, ConflictKey::Any) {
                return Err(syntax_error("ON CONFLICT DO UPDATE needs the key's columns or its constraint", span));
            }
            Some(ConflictUpdate { assignments: self.assignments()?, filter: self.after("where", Self::expr)? })
        };
        Ok(Write::Upsert(Box::new(Upsert { insert, table, alias, key, update, span })))
    }

    /// With the table's alias.
    fn destination(&mut self) -> Result<(Destination, Option<Ident>)> {
        self.expect("insert")?;
        let overwrite =
            self.choose(&[("into", false), ("overwrite", true)]).ok_or_else(|| self.expected("INTO or OVERWRITE"))?;
        if let Some(local) =
            overwrite.then(|| self.choose(&[("local directory", true), ("directory", false)])).flatten()
        {
            let directory = DirectoryDestination { local, path: self.text()?, storage: self.storage()? };
            return Ok((Destination::Directory(directory), None));
        }
        self.eat("table");
        let (table, partition) = (self.object_name()?, self.partition_spec()?);
        let alias = self.after("as", Self::name)?;
        let if_not_exists = self.eat("if not exists");
        let opens_query = self.at_query(1) || self.follows(1, "(");
        let columns = if opens_query { Vec::new() } else { self.optional_names()? };
        Ok((Destination::Table(TableDestination { table, overwrite, partition, if_not_exists, columns }), alias))
    }

    pub(super) fn partition_spec(&mut self) -> Result<Option<PartitionSpec>> {
        self.at("partition (").then(|| self.required_partition_spec()).transpose()
    }

    pub(super) fn required_partition_spec(&mut self) -> Result<PartitionSpec> {
        let start = self.span();
        self.expect("partition")?;
        let columns = self.tuple(|parser| {
            let name = parser.name()?;
            let value = parser.eat_any(&["=", "=="]).then(|| parser.expr()).transpose()?;
            if let Some(value) = &value {
                parser.require_partition_value(value)?;
            }
            Ok(PartitionColumn { name, value })
        })?;
        Ok(PartitionSpec { columns, span: self.span_from(start) })
    }

    /// Refuses arithmetic and calls, since `dt=2024-06-03` would name the partition `dt=2015`.
    pub(super) fn require_partition_value(&self, value: &Expr) -> Result<()> {
        let is_today = |name: &Ident| ["current_date", "current_timestamp"].contains(&name.name.as_str());
        match &value.kind {
            ExprKind::Literal(_) | ExprKind::Parameter(_) => Ok(()),
            ExprKind::Cast(cast) => self.require_partition_value(&cast.value),
            ExprKind::Interval(amount, _) => self.require_partition_value(amount),
            ExprKind::Call(call) if call.args.is_empty() && is_today(&call.name.name) => Ok(()),
            _ if value.literal_text().is_some() || value.as_name().is_some_and(is_today) => Ok(()),
            _ => {
                let written = &self.source[value.span.start..value.span.end];
                Err(syntax_error("a partition's value must be a literal", value.span)
                    .with_hint(format!("If it is text or a date, quote it: {}.", quote_string(written))))
            }
        }
    }

    fn update(&mut self, with: Vec<Cte>) -> Result<Write> {
        let (table, alias) = (self.table_name()?, self.alias()?);
        let assignments = self.assignments()?;
        let from = self.after("from", Self::sources)?;
        Ok(Write::Update(Box::new(Update { with, table, alias, assignments, from, filter: self.row_filter()? })))
    }

    fn row_filter(&mut self) -> Result<Option<Expr>> {
        if self.at("where current of") {
            return Err(Error::unsupported("WHERE CURRENT OF").at(self.span()).with_hint("Name the row by its key."));
        }
        self.after("where", Self::expr)
    }

    fn delete(&mut self, with: Vec<Cte>) -> Result<Write> {
        self.expect("from")?;
        let (table, alias) = (self.table_name()?, self.alias()?);
        let using = self.after("using", Self::sources)?;
        Ok(Write::Delete(Box::new(Delete { with, table, alias, using, filter: self.row_filter()? })))
    }

    fn merge(&mut self, with: Vec<Cte>) -> Result<Write> {
        let hints = self.hints()?;
        self.expect("into")?;
        let (table, alias) = (self.table_name()?, self.alias()?);
        self.expect("using")?;
        let source = self.sources()?;
        self.expect("on")?;
        let on = self.expr()?;
        let mut clauses = vec![self.merge_clause()?];
        while self.at("when") {
            clauses.push(self.merge_clause()?);
        }
        Ok(Write::Merge(Box::new(Merge { with, hints, table, alias, source, on, clauses })))
    }

    fn merge_clause(&mut self) -> Result<MergeClause> {
        let span = self.span();
        self.expect("when")?;
        let matched = !self.eat("not");
        self.expect("matched")?;
        let condition = self.after("and", Self::expr)?;
        self.expect("then")?;
        let action = if self.eat("do nothing") {
            if matched { MergeAction::SkipMatched } else { MergeAction::SkipUnmatched }
        } else if !matched && self.eat("insert default values") {
            MergeAction::Insert { columns: Vec::new(), values: Vec::new() }
        } else if !matched {
            self.expect("insert")?;
            let columns = self.optional_names()?;
            self.eat_any(&OVERRIDING);
            self.expect("values")?;
            MergeAction::Insert { columns, values: self.tuple(Self::expr)? }
        } else if self.eat("update") {
            MergeAction::Update(self.assignments()?)
        } else if self.eat("delete") {
            MergeAction::Delete
        } else {
            return Err(self.expected("UPDATE, DELETE or DO NOTHING"));
        };
        Ok(MergeClause { condition, action, span })
    }

    pub(super) fn load(&mut self) -> Result<Write> {
        self.expect("data")?;
        let local = self.eat("local");
        self.expect("inpath")?;
        let path = self.text()?;
        let overwrite = self.eat("overwrite");
        self.expect("into table")?;
        let (table, partition) = (self.object_name()?, self.partition_spec()?);
        let input_format_and_serde = self.after("inputformat", |parser| {
            let input_format = parser.text()?;
            parser.expect("serde")?;
            Ok((input_format, parser.text()?))
        })?;
        Ok(Write::Load(Load { local, path, overwrite, table, partition, input_format_and_serde }))
    }

    pub(super) fn truncate(&mut self) -> Result<Vec<Statement>> {
        self.eat("table");
        let (tables, partition) = (self.list(Self::table_name)?, self.partition_spec()?);
        let columns = self.after("columns", Self::names)?.unwrap_or_default();
        // No table has a sequence.
        self.eat_any(&["restart identity", "continue identity"]);
        let (force, cascade) = (self.eat("force"), self.cascade());
        let truncate =
            |table| Truncate { table, partition: partition.clone(), columns: columns.clone(), force, cascade };
        Ok(tables.into_iter().map(|table| Statement::Write(Box::new(Write::Truncate(truncate(table))))).collect())
    }

    pub(super) fn export(&mut self) -> Result<Write> {
        self.expect("table")?;
        let (table, partition) = (self.object_name()?, self.partition_spec()?);
        self.expect("to")?;
        let path = self.text()?;
        if self.at("for") {
            return Err(syntax_error("EXPORT has no replication options in skep", self.span()));
        }
        Ok(Write::Export(Export { table, partition, path }))
    }

    pub(super) fn import(&mut self) -> Result<Write> {
        let external = self.eat("external");
        let table = self.after("table", Self::object_name)?;
        let partition = self.partition_spec()?;
        self.expect("from")?;
        let path = self.text()?;
        Ok(Write::Import(Import { external, table, partition, path, location: self.after("location", Self::text)? }))
    }
}
