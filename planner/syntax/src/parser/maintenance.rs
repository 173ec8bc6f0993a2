//! ANALYZE, VACUUM, COMMENT ON, REFRESH, and the statements on indexes.

use skep_common::{Error, Result};

use super::Parser;
use super::cursor::syntax_error;
use crate::ast::{Analyze, Comment, CommentSubject, CreateIndex, Definition, Maintenance, ObjectName};

/// Those of VACUUM and ANALYZE.
const OPTIONS: [&str; 11] = [
    "analyze",
    "analyse",
    "disable_page_skipping",
    "freeze",
    "full",
    "index_cleanup",
    "parallel",
    "process_toast",
    "skip_locked",
    "truncate",
    "verbose",
];

impl Parser<'_> {
    pub(super) fn analyze(&mut self) -> Result<Definition> {
        if !self.eat("table") {
            return self.maintenance(Maintenance { vacuum: false, analyze: true, tables: Vec::new() });
        }
        self.analyzed_table().map(Definition::Analyze)
    }

    pub(super) fn vacuum(&mut self) -> Result<Definition> {
        self.maintenance(Maintenance { vacuum: true, analyze: false, tables: Vec::new() })
    }

    fn maintenance(&mut self, mut maintenance: Maintenance) -> Result<Definition> {
        let option = |parser: &mut Self| {
            if !parser.at_any(&OPTIONS) {
                return Err(parser.expected("an option, such as ANALYZE or VERBOSE"));
            }
            let name = parser.any_name()?.name;
            let is_off = parser.eat_any(&["false", "off", "0"]);
            if !parser.at_any(&[",", ")"]) {
                parser.advance();
            }
            Ok(name.starts_with("analy") && !is_off)
        };
        if self.at("(") {
            maintenance.analyze |= self.tuple(option)?.contains(&true);
        }
        while self.eat_any(&["full", "freeze", "verbose"]) {}
        maintenance.analyze |= self.eat_any(&["analyze", "analyse"]);
        if !self.at_end() {
            maintenance.tables = self.list(Self::analyzed_table)?;
        }
        Ok(Definition::Maintenance(maintenance))
    }

    fn analyzed_table(&mut self) -> Result<Analyze> {
        let (table, partition) = (self.object_name()?, self.partition_spec()?);
        if self.at("(") {
            return Ok(Analyze { table, partition, no_scan: false, columns: Some(self.names()?) });
        }
        if !self.at_end() && !self.at(",") && !self.eat("cache metadata") {
            self.expect("compute statistics")?;
        }
        let no_scan = self.eat("noscan");
        let columns =
            self.after("for columns", |parser| if parser.at_end() { Ok(Vec::new()) } else { parser.list(Self::name) })?;
        Ok(Analyze { table, partition, no_scan, columns })
    }

    pub(super) fn comment(&mut self) -> Result<Definition> {
        let subject = if self.eat_any(&["schema", "database"]) {
            CommentSubject::Database(self.name()?)
        } else if self.eat("column") {
            self.commented_column()?
        } else if self.at_any(&["table", "view", "materialized view"]) {
            CommentSubject::Relation(self.relation_kind()?, self.object_name()?)
        } else {
            return Err(Error::unsupported("a comment on anything but a schema, table, view or column").at(self.span()));
        };
        self.expect("is")?;
        let text = if self.eat("null") { None } else { Some(self.string()?).filter(|text| !text.is_empty()) };
        Ok(Definition::Comment(Comment { subject, text }))
    }

    fn commented_column(&mut self) -> Result<CommentSubject> {
        let (start, mut path) = (self.span(), vec![self.name()?]);
        while path.len() < 4 && self.eat(".") {
            path.push(self.any_name()?);
        }
        let (Some(column), Some(name)) = (path.pop(), path.pop()) else {
            return Err(syntax_error("name the column with its table, as in orders.amount", start));
        };
        let table = ObjectName { database: path.pop(), name };
        self.catalog_names.extend(path);
        Ok(CommentSubject::Column(table, column))
    }

    /// Readers never wait for a refresh, so every one is concurrent.
    pub(super) fn refresh(&mut self) -> Result<Definition> {
        self.eat("concurrently");
        let name = self.object_name()?;
        self.with_data().map(|()| Definition::Refresh(name))
    }

    pub(super) fn create_index(&mut self) -> Result<Definition> {
        self.eat("concurrently");
        self.eat("if not exists");
        if !self.at("on") {
            self.name()?;
        }
        self.expect("on")?;
        if self.at("table") && !self.follows(1, "(") {
            return Err(Error::unsupported("an index")
                .at(self.span())
                .with_hint("Partition, bucket or sort the table."));
        }
        let table = self.table_name()?;
        self.after("using", Self::name)?;
        let key = |parser: &mut Self| {
            let key = parser.expr()?;
            if parser.at_name() && !parser.at_any(&["asc", "desc", "nulls"]) {
                // An operator class.
                parser.object_name()?;
            }
            parser.direction();
            Ok(key)
        };
        let mut exprs = self.tuple(key)?;
        exprs.extend(self.after("include", |parser| parser.tuple(Self::expr))?.into_iter().flatten());
        self.storage_parameters("with")?;
        exprs.extend(self.after("where", Self::expr)?);
        Ok(Definition::CreateIndex(CreateIndex { table, exprs }))
    }

    pub(super) fn drop_index(&mut self) -> Result<Definition> {
        self.eat("concurrently");
        self.eat("if exists");
        self.list(Self::object_name)?;
        self.after("on", Self::object_name)?;
        self.dependents();
        Ok(Definition::DropIndex)
    }
}
