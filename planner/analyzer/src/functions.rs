//! Chooses the function that a name or a cast stands for.

use std::borrow::Cow;

use skep_common::{Dialect, Error, HiveType, Result, SqlState};
use skep_conf::LanguageSettings;
use skep_functions::{FunctionContext, Typed, members_of, postgres};
use skep_syntax::ast::ObjectName;

/// How sure it is that a statement's author meant its dialect.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Certainty {
    #[default]
    Sure,
    /// Nobody chose a dialect, and the statement quotes a name as PostgreSQL does.
    InDoubt,
}

#[derive(Clone, Copy)]
pub struct Functions<'a> {
    pub context: &'a FunctionContext,
    /// That of the text being analyzed, which may be a view's and not the session's.
    pub dialect: Dialect,
    pub certainty: Certainty,
}

impl<'a> Functions<'a> {
    pub fn new(context: &'a FunctionContext) -> Self {
        Self { context, dialect: context.settings.language.dialect(), certainty: Certainty::Sure }
    }

    /// For stored text, such as a view's query.
    pub fn of_stored(self, dialect: Dialect) -> Self {
        Self { dialect, certainty: Certainty::Sure, ..self }
    }

    pub fn is_postgres(self) -> bool {
        self.dialect == Dialect::Postgres
    }

    /// Calls a scalar function by its name in the registry. The analyzer's own expressions use Hive's in any dialect.
    pub fn call(self, name: &str, args: impl IntoIterator<Item = Typed>) -> Result<Typed> {
        skep_functions::call(name, args.into_iter().collect(), self.context)
    }

    /// Hive's cast.
    pub fn cast(self, value: Typed, ty: &HiveType) -> Result<Typed> {
        skep_functions::cast(value, ty, self.context)
    }

    /// A cast that the statement has written in `dialect`.
    pub fn cast_as_written(self, value: Typed, ty: &HiveType, dialect: Dialect) -> Result<Typed> {
        if dialect == Dialect::Postgres || is_postgres_type(ty) || value.ty == HiveType::Interval {
            return postgres::cast(value, ty, self.context);
        }
        self.refuse_if_in_doubt(|| postgres::cast_difference(&value.ty, ty))?;
        self.cast(value, ty)
    }

    /// A value as a column of that type stores it.
    pub fn assign(self, value: Typed, ty: &HiveType) -> Result<Typed> {
        if self.is_postgres() || is_postgres_type(ty) {
            postgres::assign(value, ty, self.context)
        } else {
            self.cast(value, ty)
        }
    }

    /// Calls an operator or a scalar function as the statement's dialect understands it.
    pub fn call_as_written(self, name: &str, args: impl IntoIterator<Item = Typed>) -> Result<Typed> {
        let args: Vec<_> = args.into_iter().collect();
        self.call(&self.choose(name, self.dialect, &args)?, args)
    }

    /// The registry's name for a function that the statement calls with these arguments.
    pub fn resolve<'n>(self, name: &'n ObjectName, args: &[Typed]) -> Result<Cow<'n, str>> {
        let dialect = if name.database.is_some() { Dialect::Postgres } else { self.dialect };
        self.choose(&name.name.name, dialect, args)
    }

    fn choose<'n>(self, name: &'n str, dialect: Dialect, args: &[Typed]) -> Result<Cow<'n, str>> {
        // Hive's functions know nothing of PostgreSQL's interval, and its operators would take a time for any text.
        let is_operator = !name.contains(char::is_alphabetic) && name != "||" || ["in", "between"].contains(&name);
        let needs_postgres =
            |arg: &Typed| arg.ty == HiveType::Interval || is_operator && matches!(arg.ty, HiveType::Checked(_));
        if dialect == Dialect::Postgres || args.iter().any(needs_postgres) {
            return Ok(skep_functions::resolve(name, Dialect::Postgres));
        }
        self.refuse_if_in_doubt(|| postgres::difference(name, args))?;
        Ok(skep_functions::resolve(name, Dialect::Hive))
    }

    /// `difference` says how the two dialects would differ, if they would.
    pub fn refuse_if_in_doubt(self, difference: impl FnOnce() -> Option<&'static str>) -> Result<()> {
        if self.certainty == Certainty::Sure {
            return Ok(());
        }
        let Some(difference) = difference() else { return Ok(()) };
        Err(Error::new(SqlState::SYNTAX_ERROR, "this means one thing to Hive and another to PostgreSQL")
            .with_detail(format!("{difference} The statement quotes a name as PostgreSQL does."))
            .with_hint("Choose with SET skep.dialect = postgres, or SET skep.dialect = hive."))
    }

    pub fn language(self) -> &'a LanguageSettings {
        &self.context.settings.language
    }
}

/// Whether Hive lacks it.
fn is_postgres_type(ty: &HiveType) -> bool {
    matches!(ty, HiveType::Interval | HiveType::Checked(_)) || members_of(ty).into_iter().any(is_postgres_type)
}
