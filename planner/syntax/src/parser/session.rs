//! Transactions, cursors, prepared statements, and PostgreSQL's forms of SET and SHOW.

use skep_common::{Error, Result};

use super::Parser;
use crate::ast::{
    Cursor, Discard, Ident, Lock, Setting, SettingValue, Statement, TableLockMode, TransactionCommand, TransactionModes,
};
use crate::token::Kind;

const ISOLATION_LEVELS: [&str; 5] =
    ["serializable", "repeatable read", "read committed", "read uncommitted", "snapshot"];

const LOCK_MODES: [(&str, TableLockMode); 10] = [
    ("in access share mode", TableLockMode::AccessShare),
    ("in row share mode", TableLockMode::AccessShare),
    ("in row exclusive mode", TableLockMode::RowExclusive),
    ("in share update exclusive mode", TableLockMode::ShareUpdateExclusive),
    ("in share mode", TableLockMode::Share),
    ("shared", TableLockMode::Share),
    ("in share row exclusive mode", TableLockMode::Exclusive),
    ("in exclusive mode", TableLockMode::Exclusive),
    ("in access exclusive mode", TableLockMode::Exclusive),
    ("exclusive", TableLockMode::Exclusive),
];

const DISCARDS: [(&str, Discard); 5] = [
    ("discard all", Discard::All),
    ("discard temporary", Discard::Temporary),
    ("discard temp", Discard::Temporary),
    ("discard plans", Discard::Plans),
    ("discard sequences", Discard::Sequences),
];

impl Parser<'_> {
    pub(super) fn session_statement(&mut self) -> Result<Statement> {
        Ok(if let Some(transaction) = self.transaction()? {
            Statement::Transaction(transaction)
        } else if let Some(cursor) = self.cursor()? {
            Statement::Cursor(cursor)
        } else if self.eat("lock") {
            Statement::Lock(self.lock()?)
        } else if self.eat_any(&["set constraints all deferred", "set constraints all immediate"]) {
            Statement::SetConstraints
        } else if self.eat("set") {
            Statement::Setting(Setting::Assign(self.postgres_assignment()?))
        } else if self.eat("show") {
            Statement::Setting(self.show_setting()?)
        } else if self.eat("use") {
            Statement::Use(self.name()?)
        } else if self.eat("prepare") {
            self.prepare()?
        } else if self.eat("execute") {
            let name = self.name()?;
            let arguments = if self.at("(") {
                Some(self.tuple(Self::expr)?)
            } else {
                self.after("using", |parser| parser.list(Self::expr))?
            };
            Statement::Execute { name, arguments: arguments.unwrap_or_default() }
        } else if self.eat_any(&["deallocate prepare", "deallocate"]) {
            Statement::Deallocate(self.name_or_all()?)
        } else if self.eat("kill query") {
            Statement::Kill(self.query_ids()?)
        } else if let Some(what) = self.choose(&DISCARDS) {
            Statement::Discard(what)
        } else if self.eat("unlisten") {
            self.advance();
            Statement::Unlisten
        } else {
            return Err(self.expected("a statement"));
        })
    }

    fn lock(&mut self) -> Result<Lock> {
        self.eat("table");
        let tables = self.list(Self::table_name)?;
        // Locking the whole table locks the partition too.
        self.partition_spec()?;
        let mode = self.choose(&LOCK_MODES).unwrap_or(TableLockMode::Exclusive);
        Ok(Lock { tables, mode, nowait: self.eat("nowait") })
    }

    /// Hive writes them as strings, with no commas.
    fn query_ids(&mut self) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        while ids.is_empty() || self.eat(",") || self.at_string() {
            ids.push(if self.at_string() { self.one_string()?.0 } else { self.unsigned::<u64>()?.to_string() });
        }
        Ok(ids)
    }

    fn name_or_all(&mut self) -> Result<Option<Ident>> {
        if self.eat("all") { Ok(None) } else { self.name().map(Some) }
    }

    fn prepare(&mut self) -> Result<Statement> {
        let name = self.name()?;
        let types = if self.at("(") { self.tuple(Self::data_type)? } else { Vec::new() };
        if !self.eat("as") {
            self.expect("from")?;
        }
        let statement = Box::new(self.nested(1, Self::parsed)?);
        self.parameter_count = 0;
        Ok(Statement::Prepare { name, types, statement })
    }

    fn transaction(&mut self) -> Result<Option<TransactionCommand>> {
        let noise = ["transaction", "work"];
        let transaction = if self.eat_any(&["begin", "start transaction"]) {
            self.eat_any(&noise);
            TransactionCommand::Begin(self.transaction_modes()?)
        } else if self.eat_any(&["commit", "end"]) {
            self.eat_any(&noise);
            self.no_chain()?;
            TransactionCommand::Commit
        } else if self.eat_any(&["rollback", "abort"]) {
            self.eat_any(&noise);
            if self.eat_any(&["to savepoint", "to"]) {
                TransactionCommand::RollbackTo(self.name()?)
            } else {
                self.no_chain()?;
                TransactionCommand::Rollback
            }
        } else if self.eat("savepoint") {
            TransactionCommand::Savepoint(self.name()?)
        } else if self.eat_any(&["release savepoint", "release"]) {
            TransactionCommand::Release(self.name()?)
        } else if self.eat("set transaction") {
            TransactionCommand::SetModes(self.transaction_modes()?)
        } else if self.eat("set session characteristics as transaction") {
            TransactionCommand::SetDefaultModes(self.transaction_modes()?)
        } else {
            return Ok(self
                .choose(&[("set autocommit true", true), ("set autocommit false", false)])
                .map(TransactionCommand::SetAutocommit));
        };
        Ok(Some(transaction))
    }

    fn no_chain(&mut self) -> Result<()> {
        let span = self.span();
        if self.eat("and chain") {
            return Err(Error::unsupported("AND CHAIN").at(span).with_hint("Send BEGIN again."));
        }
        self.eat("and no chain");
        Ok(())
    }

    fn transaction_modes(&mut self) -> Result<TransactionModes> {
        let mut modes = TransactionModes::default();
        loop {
            if self.eat("isolation level") {
                let level = ISOLATION_LEVELS.into_iter().find(|level| self.eat(level));
                modes.isolation = Some(level.ok_or_else(|| self.expected("an isolation level"))?.to_owned());
            } else if let Some(read_only) = self.choose(&[("read only", true), ("read write", false)]) {
                modes.read_only = Some(read_only);
            } else if !self.eat_any(&[",", "deferrable", "not deferrable"]) {
                return Ok(modes);
            }
        }
    }

    fn cursor(&mut self) -> Result<Option<Cursor>> {
        let cursor = if self.eat("declare") {
            let name = self.name()?;
            while self.eat_any(&["no scroll", "insensitive", "asensitive"]) {}
            if self.at_any(&["scroll", "binary"]) {
                return Err(Error::unsupported("a SCROLL or BINARY cursor").at(self.span()));
            }
            self.expect("cursor")?;
            let hold = !self.eat("without hold") && self.eat("with hold");
            self.expect("for")?;
            Cursor::Declare { name, hold, query: Box::new(self.query()?) }
        } else if let Some(discard) = self.choose(&[("fetch", false), ("move", true)]) {
            if self.at_any(&["backward", "prior", "first", "last", "absolute", "relative", "-"]) {
                return Err(Error::unsupported("moving a cursor other than forward").at(self.span()));
            }
            self.eat_any(&["forward", "next"]);
            let count =
                if self.peek().kind == Kind::Number { Some(self.unsigned()?) } else { (!self.eat("all")).then_some(1) };
            self.eat_any(&["from", "in"]);
            Cursor::Fetch { name: self.name()?, count, discard }
        } else if self.eat("close") {
            Cursor::Close(self.name_or_all()?)
        } else {
            return Ok(None);
        };
        Ok(Some(cursor))
    }

    pub(super) fn setting_name(&mut self) -> Result<Ident> {
        let start = self.span();
        let phrases = [
            ("time zone", "timezone"),
            ("transaction isolation level", "transaction_isolation"),
            ("session authorization", "session_authorization"),
        ];
        if let Some(name) = self.choose(&phrases) {
            return Ok(Ident::new(name, self.span_from(start)));
        }
        let mut name = self.any_name()?.name;
        while self.eat(".") {
            name = format!("{name}.{}", self.any_name()?.name);
        }
        Ok(Ident::new(&name, self.span_from(start)))
    }

    fn show_setting(&mut self) -> Result<Setting> {
        if self.eat("conf") { self.string().map(Setting::Describe) } else { self.setting_name().map(Setting::Show) }
    }

    pub(super) fn postgres_assignment(&mut self) -> Result<SettingValue> {
        let local = !self.at("session authorization") && !self.eat("session") && self.eat("local");
        let name = match self.choose(&[("schema", "search_path"), ("names", "client_encoding")]) {
            Some(name) => name.to_owned(),
            None => self.setting_name()?.name,
        };
        self.eat_any(&["to", "="]);
        let items = if name == "timezone" && self.eat("local") { Vec::new() } else { self.setting_items()? };
        Ok(SettingValue { name, raw: items.join(","), items: Some(items), local })
    }

    pub(super) fn setting_items(&mut self) -> Result<Vec<String>> {
        if self.at("default") && self.peek_at(1).kind == Kind::End {
            self.advance();
            return Ok(Vec::new());
        }
        self.list(|parser| {
            let sign = if parser.eat("-") { "-" } else { "" };
            match parser.peek().kind {
                Kind::Number | Kind::Word => Ok(format!("{sign}{}", parser.advance().text)),
                Kind::SingleQuoted | Kind::Escaped | Kind::DollarQuoted => parser.string(),
                _ => parser.any_name().map(|name| name.label().to_owned()),
            }
        })
    }
}
