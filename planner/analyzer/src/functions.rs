//! Chooses the function that a name or a cast stands for.

use std::borrow::Cow;
use std::sync::Arc;

use skep_common::{Dialect, Error, HiveType, Result, SqlState};
use skep_conf::LanguageSettings;
use skep_functions::{FunctionContext, FunctionKind, SYSTEM_SCHEMAS, SystemCatalog, Typed, kind_of, postgres};
use skep_syntax::ast::{Call, ObjectName};
use skep_values::nested::holds;

use crate::system_access::SystemAccess;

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
    pub access: SystemAccess,
}

impl<'a> Functions<'a> {
    pub fn new(context: &'a FunctionContext) -> Self {
        Self {
            context,
            dialect: context.settings.language.dialect(),
            certainty: Certainty::Sure,
            access: SystemAccess::Full,
        }
    }

    /// For stored text, such as a view's query.
    pub fn of_stored(self, dialect: Dialect) -> Self {
        Self { dialect, certainty: Certainty::Sure, access: SystemAccess::None, ..self }
    }

    /// The kind of function that a call names: a built-in one, or one of the system catalog's.
    pub fn kind_of(self, call: &Call) -> Option<FunctionKind> {
        built_in_kind(call).or_else(|| self.system_for(&call.name)?.kind_of(&call.name.name.name))
    }

    fn system_for(self, function: &ObjectName) -> Option<&'a Arc<dyn SystemCatalog>> {
        let is_in_reach = function.database_name().is_none_or(|schema| SYSTEM_SCHEMAS.contains(&schema));
        self.context.system.as_ref().filter(|_| is_in_reach)
    }

    /// `None` unless the system catalog has such a function.
    pub fn call_system(self, name: &ObjectName, args: &[Typed]) -> Result<Option<Typed>> {
        let Some(system) = self.system_for(name) else { return Ok(None) };
        let call = Arc::clone(system).call(&name.name.name, args, self.context)?;
        call.map(|call| self.access.allow_call(&name.name.name, &call).map(|()| call)).transpose()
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
        if holds(ty, |part| matches!(part, HiveType::Reference(_))) {
            self.access.allow_reading(ty)?;
        }
        if dialect == Dialect::Postgres || is_postgres_type(ty) || is_unknown_to_hive(&value.ty) {
            return postgres::explicit_cast(value, ty, self.context);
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
        // Hive's operators would take a time for any text.
        let is_operator = !name.contains(char::is_alphabetic) && name != "||" || ["in", "between"].contains(&name);
        let needs_postgres =
            |arg: &Typed| is_unknown_to_hive(&arg.ty) || is_operator && matches!(arg.ty, HiveType::Checked(_));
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

/// The kind of built-in function that a call names, if it names one.
pub fn built_in_kind(call: &Call) -> Option<FunctionKind> {
    let is_built_in = call.name.database_name().is_none_or(|schema| schema == SYSTEM_SCHEMAS[0]);
    kind_of(&skep_functions::resolve(&call.name.name.name, Dialect::Hive)).filter(|_| is_built_in)
}

/// Whether Hive lacks it.
fn is_postgres_type(ty: &HiveType) -> bool {
    holds(ty, |part| is_unknown_to_hive(part) || matches!(part, HiveType::Checked(_)))
}

/// Whether Hive's functions cannot even take it for text.
fn is_unknown_to_hive(ty: &HiveType) -> bool {
    *ty == HiveType::Interval || ty.is_oid() || ty.is_vector()
}
