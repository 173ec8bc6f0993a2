//! The system catalog as the analyzer sees it.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Int64Type};
use itertools::Itertools;
use skep_common::{Error, HiveType, ObjectKind, Result, SqlState};
use skep_functions::{
    FunctionContext, FunctionKind, SYSTEM_SCHEMAS, SystemCatalog, SystemColumn, SystemRows, Typed, postgres,
    system_call,
};
use skep_session::SessionView;
use skep_syntax::ast::{Mentions, ObjectName};

use crate::contents::{Found, Function, World, is_system_function, system_function};
use crate::types::PgType;
use crate::value::{Value, column_of, values_of};

pub fn open(session: SessionView) -> Arc<dyn SystemCatalog> {
    Arc::new(World::new(session))
}

impl SystemCatalog for World {
    fn relation(self: Arc<Self>, schema: Option<&str>, name: &str) -> Result<Option<SystemRows>> {
        let relation = match self.find_relation(schema, name) {
            Found::System(relation) => relation,
            Found::Unknown => return Err(World::no_such_relation(schema, name)),
            Found::Elsewhere => return Ok(None),
        };
        self.keep_out_of_result_cache();
        let cells = Arc::new((relation.read)(&self));
        let column = |(position, (name, ty)): (usize, &(&'static str, PgType))| {
            let (world, cells, ty) = (Arc::clone(&self), Arc::clone(&cells), ty.hive_type());
            let value = move |world: &World, row: &i64| cells.get(world, *row as usize, position);
            SystemColumn {
                name,
                ty: ty.clone(),
                values: Box::new(move |rows| {
                    let values = rows.as_primitive::<Int64Type>().values().iter().map(|row| value(&world, row));
                    world.checked(column_of(values.collect(), &ty))
                }),
            }
        };
        // Tools watch `xmin` to learn that a row has changed.
        let hidden = [("xmin", self.version()), ("tableoid", relation.oid)];
        self.checked(Ok(Some(SystemRows {
            schema: relation.schema,
            count: cells.row_count,
            columns: relation.columns.iter().enumerate().map(column).collect(),
            key: relation.key(),
            hidden: hidden.map(|(name, oid)| (name, Typed::new(Typed::from(oid).expr, HiveType::Oid))).into(),
        })))
    }

    fn kind_of(&self, function: &str) -> Option<FunctionKind> {
        system_function(function).map(Function::kind)
    }

    fn parameter_type(&self, function: &str, position: usize) -> Option<HiveType> {
        system_function(function).filter(|_| is_system_function(function))?.parameter_type(position)
    }

    fn call(self: Arc<Self>, name: &str, args: &[Typed], context: &FunctionContext) -> Result<Option<Typed>> {
        let Some(function) = system_function(name) else { return Ok(None) };
        // `age` also takes a time, and is then not the catalog's.
        if !is_system_function(name) && !args.first().is_some_and(|first| first.ty.is_oid()) {
            return Ok(None);
        }
        if !function.takes(args.len()) {
            let message = format!("{name} does not take {} arguments", args.len());
            return Err(Error::new(SqlState::UNDEFINED_FUNCTION, message)
                .with_hint(format!("Call it as {name}({}).", function.arguments())));
        }
        self.keep_out_of_result_cache();
        let convert =
            |(position, arg): (usize, &Typed)| argument(arg.clone(), function.parameter_type(position), context);
        let args: Vec<_> = args.iter().enumerate().map(convert).try_collect()?;
        let types = args.iter().map(|arg| arg.ty.clone()).collect_vec();
        let ty = function.result_type(&types);
        Ok(Some(system_call(name, (args, ty.clone()), function.volatility(), context, move |columns, rows| {
            let columns = columns.iter().zip(&types).map(|(column, ty)| values_of(column, ty).map(Vec::into_iter));
            let mut columns: Vec<_> = columns.try_collect()?;
            let results =
                (0..rows).map(|_| function.invoke(&self, &columns.iter_mut().flat_map(Iterator::next).collect_vec()));
            self.checked(column_of(results.try_collect()?, &ty))
        })))
    }

    fn references(&self, kind: ObjectKind, keys: &ArrayRef) -> Result<ArrayRef> {
        let ty = if *keys.data_type() == DataType::Int64 { HiveType::Oid } else { HiveType::String };
        let reference = |key: Value| if key.is_null() { Ok(key) } else { self.reference(kind, &key) };
        let references = values_of(keys, &ty)?.into_iter().map(reference).try_collect()?;
        self.checked(column_of(references, &HiveType::Reference(kind)))
    }

    fn full_name(&self, relation: &str) -> Option<String> {
        self.qualified_name(relation)
    }

    fn is_all_that_is_read(&self, mentions: &Mentions) -> bool {
        let is_telling = |function: &String| is_system_function(function) || function == "current_schema";
        let is_own =
            |name: &ObjectName| !matches!(self.find_relation(name.database_name(), &name.name.name), Found::Elsewhere);
        (!mentions.sources.is_empty() || mentions.has_system_type || mentions.functions.iter().any(is_telling))
            && mentions.sources.iter().all(is_own)
    }
}

/// A function's body gets an object as its oid, and a vector as an array.
fn argument(value: Typed, parameter: Option<HiveType>, context: &FunctionContext) -> Result<Typed> {
    let (value, ty) = match parameter {
        Some(named @ HiveType::Reference(_)) if value.ty.is_text() => {
            (postgres::cast(value, &named, context)?, HiveType::Oid)
        }
        Some(HiveType::Reference(_)) => (value, HiveType::Oid),
        Some(declared) => (value, declared),
        None if value.ty.is_oid() => (value, HiveType::Oid),
        None => (value.clone(), value.ty.vector_as_array()),
    };
    postgres::cast(value, &ty, context)
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(SYSTEM_SCHEMAS[0])
    }
}
