//! ALTER and MSCK.

use skep_common::{Error, Result};

use super::Parser;
use super::cursor::syntax_error;
use crate::ast::{
    AlterDatabase, AlterRelation, Change, ColumnChange, ColumnPosition, DatabaseChange, Definition, ExprKind,
    ObjectName, Operator, PartitionFilter, PartitionSpec, Properties, RelationKind, Repair, Statement, Text,
    WorkerAction, WorkerChange,
};

impl Parser<'_> {
    pub(super) fn alter(&mut self) -> Result<Vec<Statement>> {
        if self.eat_any(&["database", "schema"]) {
            let alter = AlterDatabase { name: self.name()?, change: self.database_change()? };
            return Ok(vec![Definition::AlterDatabase(alter).into()]);
        }
        if self.eat("system") {
            return Ok(vec![Statement::Worker(self.worker_change()?)]);
        }
        let (kind, if_exists, name) = (self.relation_kind()?, self.eat("if exists"), self.table_name()?);
        if kind == RelationKind::Table && !if_exists && self.eat("recover partitions") {
            let repair = Repair { table: name, apply: true, add: true, drop: false, filter: None };
            return Ok(vec![Definition::Repair(repair).into()]);
        }
        let mut steps = Vec::new();
        loop {
            let mut partition = self.partition_spec()?;
            let start = self.span();
            let change = self.change(kind, &name, &mut partition)?;
            let is_last = partition.is_some() || change.renames();
            let alter =
                AlterRelation { kind, name: name.clone(), if_exists, partition, change, span: self.span_from(start) };
            steps.push(Definition::Alter(Box::new(alter)).into());
            if is_last || !self.eat(",") {
                return Ok(steps);
            }
        }
    }

    fn worker_change(&mut self) -> Result<WorkerChange> {
        let (action, condition) = if self.eat("add worker") {
            (WorkerAction::Add, "if not exists")
        } else if self.eat("drop worker") {
            (WorkerAction::Drop, "if exists")
        } else if self.at_any(&["set", "reset"]) {
            let hint = "Start the server with --hiveconf or --config.";
            return Err(Error::unsupported("ALTER SYSTEM SET or RESET").at(self.span()).with_hint(hint));
        } else {
            return Err(self.expected("ADD WORKER or DROP WORKER"));
        };
        Ok(WorkerChange { action, if_needed: self.eat(condition), address: self.text()? })
    }

    /// Hive's other spelling of a major compaction.
    pub(super) fn optimize(&mut self) -> Result<Vec<Statement>> {
        let (name, start) = (self.table_name()?, self.span());
        self.expect("rewrite data")?;
        if self.at("where") || self.at("order") {
            return Err(Error::unsupported("WHERE or ORDER BY in OPTIMIZE TABLE").at(self.span()));
        }
        let kind = Text { value: "major".into(), span: self.span_from(start) };
        let alter = AlterRelation {
            kind: RelationKind::Table,
            name,
            if_exists: false,
            partition: None,
            change: Change::Compact { kind, properties: Properties::new() },
            span: self.span_from(start),
        };
        Ok(vec![Definition::Alter(Box::new(alter)).into()])
    }

    fn change(
        &mut self,
        kind: RelationKind,
        name: &ObjectName,
        partition: &mut Option<PartitionSpec>,
    ) -> Result<Change> {
        let mut change = match partition {
            Some(_) => self.after("rename to", Self::required_partition_spec)?.map(Change::RenamePartition),
            None if self.eat("rename to") => Some(self.rename(name)?),
            None if let Some(change) = self.iceberg_change()? => Some(Change::Iceberg(change)),
            None => self.postgres_action()?,
        };
        if change.is_none() && partition.is_none() {
            change = self.whole_change(kind, partition)?;
        }
        if change.is_none() {
            change = self.column_change()?;
        }
        change.map_or_else(|| self.storage_change(), Ok)
    }

    /// Only Hive moves `d.t` to the current database when its new name gives none.
    fn rename(&mut self, old: &ObjectName) -> Result<Change> {
        let new = self.object_name()?;
        let stays = new.database.is_none() && (old.database.is_none() || self.is_postgres_style());
        Ok(if stays { Change::RenameInPlace(new.name) } else { Change::Rename(new) })
    }

    fn database_change(&mut self) -> Result<DatabaseChange> {
        if self.eat("owner to") {
            return self.principal().map(DatabaseChange::Owner);
        }
        if self.at("rename") {
            return Err(Error::unsupported("renaming a schema")
                .at(self.span())
                .with_hint("Create another, and move each table with ALTER TABLE ... SET SCHEMA."));
        }
        self.expect("set")?;
        if self.eat("dbproperties") {
            self.properties().map(DatabaseChange::Properties)
        } else if self.eat("owner") {
            self.principal().map(DatabaseChange::Owner)
        } else if self.eat("location") {
            self.text().map(DatabaseChange::Location)
        } else if self.eat("managedlocation") {
            self.text().map(DatabaseChange::ManagedLocation)
        } else {
            Err(self.expected("DBPROPERTIES, OWNER or LOCATION"))
        }
    }

    /// A change that cannot follow a PARTITION clause.
    fn whole_change(&mut self, kind: RelationKind, partition: &mut Option<PartitionSpec>) -> Result<Option<Change>> {
        let plain = [
            ("not skewed", Change::NotSkewed),
            ("not stored as directories", Change::NotStoredAsDirectories),
            ("rebuild", Change::Rebuild),
            ("enable rewrite", Change::SetRewrite(true)),
            ("disable rewrite", Change::SetRewrite(false)),
        ];
        let with_partition = [("touch", Change::Touch), ("archive", Change::Archive), ("unarchive", Change::Unarchive)];
        let change = if let Some(change) = self.choose(&plain) {
            change
        } else if let Some(change) = self.choose(&with_partition) {
            *partition = self.partition_spec()?;
            change
        } else if self.eat("set tblproperties") {
            Change::SetProperties(self.properties()?)
        } else if self.eat("unset tblproperties") {
            Change::UnsetProperties { if_exists: self.eat("if exists"), keys: self.property_keys()? }
        } else if self.eat_any(&["set owner", "owner to"]) {
            Change::SetOwner(self.principal()?)
        } else if kind == RelationKind::Table && self.eat("drop column") {
            let if_exists = self.eat("if exists");
            let name = self.name()?;
            // Partitions always follow, since one that kept the column would give its values to the next.
            self.cascade();
            Change::DropColumn { name, if_exists }
        } else if let Some(skew) = self.skew()? {
            Change::SetSkew(skew)
        } else if kind == RelationKind::View && (self.eat("as") || self.at_query(0)) {
            Change::SetQuery(Box::new(self.stored(Self::query)?))
        } else {
            return self.partition_change();
        };
        Ok(Some(change))
    }

    fn partition_change(&mut self) -> Result<Option<Change>> {
        let change = if self.at_any(&["add partition", "add if"]) {
            self.advance();
            let if_not_exists = self.eat("if not exists");
            let mut partitions = Vec::new();
            while partitions.is_empty() || self.eat(",") || self.at("partition") {
                partitions.push((self.required_partition_spec()?, self.after("location", Self::text)?));
            }
            Change::AddPartitions { partitions, if_not_exists }
        } else if self.at_any(&["drop partition", "drop if"]) {
            self.advance();
            let if_exists = self.eat("if exists");
            let filters = self.list(|parser| parser.expect("partition").and_then(|()| parser.partition_filter()))?;
            Change::DropPartitions { filters, if_exists, purge: self.eat("purge") }
        } else if self.eat("exchange") {
            let partition = self.required_partition_spec()?;
            self.expect("with table")?;
            Change::ExchangePartition { partition, source: self.object_name()? }
        } else if self.eat("partition column") {
            Change::PartitionColumn(self.parenthesized(|parser| parser.column_definition(&mut Vec::new()))?)
        } else {
            return Ok(None);
        };
        Ok(Some(change))
    }

    fn partition_filter(&mut self) -> Result<PartitionFilter> {
        let start = self.span();
        let conditions = self.tuple(|parser| {
            let condition = parser.expr()?;
            match &condition.kind {
                ExprKind::Operator(operator, operands)
                    if (operator.is_comparison() || *operator == Operator::Like) && operands[0].as_name().is_some() =>
                {
                    operands[1..].iter().try_for_each(|value| parser.require_partition_value(value))?;
                    Ok(condition)
                }
                _ => Err(syntax_error("expected a partition column compared with a constant", condition.span)),
            }
        })?;
        Ok(PartitionFilter { conditions, span: self.span_from(start) })
    }

    fn column_change(&mut self) -> Result<Option<Change>> {
        let mut constraints = Vec::new();
        let change = if self.eat("add columns") {
            let columns = self.column_definitions(&mut constraints)?;
            Change::AddColumns { columns, constraints, cascade: self.cascade() }
        } else if self.eat("add column") {
            let columns = vec![self.column_definition(&mut constraints)?];
            Change::AddColumns { columns, constraints, cascade: self.cascade() }
        } else if self.eat("replace columns") {
            let columns = self.column_definitions(&mut constraints)?;
            Change::ReplaceColumns { columns, constraints, cascade: self.cascade() }
        } else if self.eat_any(&["change column", "change"]) {
            let old_name = self.name()?;
            let column = self.column_definition(&mut constraints)?;
            let position = if self.eat("first") {
                Some(ColumnPosition::First)
            } else {
                self.after("after", Self::name)?.map(ColumnPosition::After)
            };
            Change::ChangeColumn(ColumnChange { old_name, column, constraints, position, cascade: self.cascade() })
        } else if self.eat("update columns") {
            Change::UpdateColumns { cascade: self.cascade() }
        } else {
            return Ok(None);
        };
        Ok(Some(change))
    }

    fn storage_change(&mut self) -> Result<Change> {
        let plain = [
            ("not clustered", Change::NotClustered),
            ("not sorted", Change::NotSorted),
            ("concatenate", Change::Concatenate),
        ];
        Ok(if let Some(change) = self.choose(&plain) {
            change
        } else if self.eat("set fileformat") {
            Change::SetFileFormat(self.file_format()?)
        } else if self.eat("set location") {
            Change::SetLocation(self.text()?)
        } else if self.eat("set serde") {
            Change::SetSerde { class: self.text()?, properties: self.properties_after("with serdeproperties")? }
        } else if self.eat("set serdeproperties") {
            Change::SetSerdeProperties(self.properties()?)
        } else if self.eat("unset serdeproperties") {
            Change::UnsetSerdeProperties(self.property_keys()?)
        } else if let Some(buckets) = self.buckets()? {
            Change::SetBuckets(buckets)
        } else if self.at("into") {
            Change::SetBucketCount(self.bucket_count()?)
        } else if self.eat("set skewed location") {
            Change::SetSkewedLocations(self.tuple(|parser| {
                let value = parser.skewed_value()?;
                parser.expect("=")?;
                Ok((value, parser.text()?))
            })?)
        } else if self.eat("compact") {
            let kind = self.text()?;
            self.eat("and wait");
            // A pool names the workers that are to compact, and there is only this server.
            self.after("pool", Self::text)?;
            Change::Compact { kind, properties: self.properties_after("with overwrite tblproperties")? }
        } else if self.eat("update statistics") {
            let column = self.after("for column", Self::name)?;
            self.expect("set")?;
            Change::UpdateStatistics { column, properties: self.properties()? }
        } else {
            return Err(
                self.expected("a change, such as RENAME TO, ADD COLUMNS, CHANGE, ADD PARTITION or SET TBLPROPERTIES")
            );
        })
    }

    fn property_keys(&mut self) -> Result<Vec<String>> {
        self.tuple(|parser| {
            let key = parser.text()?.value;
            parser.after("=", Self::text)?;
            Ok(key)
        })
    }

    pub(super) fn repair(&mut self) -> Result<Definition> {
        let apply = self.eat("repair");
        self.expect("table")?;
        let table = self.object_name()?;
        let actions =
            [("add partitions", (true, false)), ("drop partitions", (false, true)), ("sync partitions", (true, true))];
        let (add, drop) = self.choose(&actions).unwrap_or((true, false));
        self.eat("partition");
        let filter = self.at("(").then(|| self.partition_filter()).transpose()?;
        Ok(Definition::Repair(Repair { table, apply, add, drop, filter }))
    }
}
