//! The clauses of PostgreSQL's CREATE TABLE that Hive lacks.

use skep_common::{Error, Result, SqlState};

use super::Parser;
use crate::ast::{ColumnDetail, CopiedColumns, CreateTable, ObjectName, OnCommit};

const TEMPORARY: [&str; 6] = ["temporary", "temp", "local temporary", "local temp", "global temporary", "global temp"];

/// The parameters that only tune PostgreSQL's own storage, by how their names begin. Every view is a security barrier.
const TUNING_PARAMETERS: [&str; 7] =
    ["autovacuum_", "fillfactor", "log_autovacuum_", "parallel_workers", "security_barrier", "toast", "vacuum_"];

const DETAILS: [(&str, &[ColumnDetail]); 10] = [
    ("all", &[ColumnDetail::Comments, ColumnDetail::Checks, ColumnDetail::Defaults, ColumnDetail::Keys]),
    ("comments", &[ColumnDetail::Comments]),
    ("constraints", &[ColumnDetail::Checks]),
    ("defaults", &[ColumnDetail::Defaults]),
    ("indexes", &[ColumnDetail::Keys]),
    ("compression", &[]),
    ("generated", &[]),
    ("identity", &[]),
    ("statistics", &[]),
    ("storage", &[]),
];

impl Parser<'_> {
    /// Whether the table is temporary. An unlogged table is an ordinary one, which also survives a crash.
    pub(super) fn temporary(&mut self) -> bool {
        !self.eat("unlogged") && self.eat_any(&TEMPORARY)
    }

    /// The name of a new table or view, and whether it is temporary, which it also is in the schema `pg_temp`.
    pub(super) fn new_name(&mut self, temporary: bool) -> Result<(ObjectName, bool)> {
        let mut name = self.object_name()?;
        let is_in_temporary_schema = name.database.take_if(|database| database.name == "pg_temp").is_some();
        Ok((name, temporary || is_in_temporary_schema))
    }

    /// The list of columns and constraints.
    pub(super) fn table_elements(&mut self, create: &mut CreateTable) -> Result<()> {
        let element = |parser: &mut Self| {
            let span = parser.span();
            if !parser.eat("like") {
                create.columns.extend(parser.column_or_constraint(&mut create.constraints)?);
            } else if create.copied_columns.replace(parser.copied_columns(create.columns.len())?).is_some() {
                return Err(Error::unsupported("a second LIKE").at(span));
            }
            Ok(())
        };
        self.tuple(element).map(drop)
    }

    fn copied_columns(&mut self, position: usize) -> Result<CopiedColumns> {
        let (table, mut including) = (self.object_name()?, Vec::new());
        while let Some(is_included) = self.choose(&[("including", true), ("excluding", false)]) {
            let details =
                self.choose(&DETAILS).ok_or_else(|| self.expected("ALL, DEFAULTS, CONSTRAINTS or INDEXES"))?;
            including.retain(|detail| !details.contains(detail));
            including.extend(details.iter().filter(|_| is_included));
        }
        Ok(CopiedColumns { table, position, including })
    }

    /// What may follow the columns.
    pub(super) fn table_options(&mut self, temporary: bool) -> Result<Option<OnCommit>> {
        if self.at_any(&["inherits", "partition by", "partition of"]) {
            return Err(Error::unsupported("PostgreSQL's inheritance or partitioning")
                .at(self.span())
                .with_hint("Partition the table as Hive does, with PARTITIONED BY (column type)."));
        }
        self.eat("using heap");
        self.eat("without oids");
        self.storage_parameters("with")?;
        let span = self.span();
        let actions = [
            ("on commit preserve rows", None),
            ("on commit delete rows", Some(OnCommit::DeleteRows)),
            ("on commit drop", Some(OnCommit::Drop)),
        ];
        let on_commit = self.choose(&actions);
        if on_commit.is_some() && !temporary {
            return Err(
                Error::new(SqlState::INVALID_TABLE_DEFINITION, "ON COMMIT is only for temporary tables").at(span)
            );
        }
        if !self.eat("tablespace pg_default") && self.at("tablespace") {
            return Err(Error::unsupported("a tablespace").at(self.span()).with_hint("Give a LOCATION."));
        }
        Ok(on_commit.flatten())
    }

    /// `keyword (name = value, ...)`, if it is next.
    pub(super) fn storage_parameters(&mut self, keyword: &str) -> Result<()> {
        if !self.at(keyword) || !self.follows(1, "(") {
            return Ok(());
        }
        self.advance();
        let parameter = |parser: &mut Self| {
            if parser.eat("oids = false") {
                return Ok(());
            }
            let name = parser.any_name()?;
            if !TUNING_PARAMETERS.iter().any(|start| name.name.starts_with(start)) {
                return Err(Error::unsupported(format_args!("the parameter {name}")).at(name.span));
            }
            while !parser.at_end() && !parser.at_any(&[",", ")"]) {
                parser.advance();
            }
            Ok(())
        };
        self.tuple(parameter).map(drop)
    }

    /// The end of a statement that fills a materialized view.
    pub(super) fn with_data(&mut self) -> Result<()> {
        if !self.eat("with data") && self.at("with no data") {
            return Err(Error::unsupported("a materialized view WITH NO DATA").at(self.span()));
        }
        Ok(())
    }
}
