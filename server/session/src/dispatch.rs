//! Sends each kind of statement to the code that runs it.

use std::sync::Arc;

use skep_commands::{ddl, dfs, dml, lock, query, show};
use skep_common::{Error, Result, SqlState};
use skep_engine::{Outcome, Rows, StatementContext, TransactionStatus, system_table, workers};
use skep_functions::Typed;
use skep_syntax::ast::{
    Access, CopyDirection, Cursor, Definition, Discard, Function, Ident, ResourceAction, Setting, Statement,
    TransactionCommand, Write,
};

use crate::load::load_target;
use crate::resources::AddedFiles;
use crate::{Session, functions, settings, transaction};

/// How often a statement begins again because a commit has replaced one of its tables.
const MOST_RESTARTS: usize = 10;

/// Whether a statement changes nothing and is cheap, so that it can be run just to see its columns.
pub fn only_reports(statement: &Statement) -> bool {
    match statement {
        Statement::Show(_) => true,
        Statement::Dfs(command) => command.only_reads(),
        Statement::Setting(setting) => !matches!(setting, Setting::Assign(_) | Setting::Reset(_)),
        Statement::Function(function) => matches!(**function, Function::Show { .. } | Function::Describe { .. }),
        Statement::Resource(resource) => resource.action == ResourceAction::List,
        Statement::Access(access) => matches!(
            **access,
            Access::ShowUsers
                | Access::ShowRoles
                | Access::ShowCurrentRoles
                | Access::ShowRoleGrant(_)
                | Access::ShowPrincipals(_)
                | Access::ShowGrant { .. }
        ),
        _ => false,
    }
}

/// Whether a statement changes what other sessions see.
pub fn writes(statement: &Statement) -> bool {
    match statement {
        Statement::Write(_) | Statement::Definition(_) | Statement::Steps(_) | Statement::Worker(_) => true,
        Statement::Access(access) => !only_reports(statement) && !matches!(**access, Access::SetRole(_)),
        Statement::Dfs(command) => !command.only_reads(),
        Statement::Explain(explain) => explain.analyze && writes(&explain.statement),
        _ => false,
    }
}

pub(crate) async fn run(session: &mut Session, statement: &Statement, parameters: Vec<Typed>) -> Result<Outcome> {
    let (earlier, last) = match statement {
        Statement::Steps(steps) if let [earlier @ .., last] = &steps[..] => (earlier, last),
        _ => (&[][..], statement),
    };
    // An error takes back the earlier steps, with the rest of the transaction.
    for step in earlier {
        run_step(session, step, parameters.clone()).await?;
    }
    run_step(session, last, parameters).await
}

async fn run_step(session: &mut Session, statement: &Statement, parameters: Vec<Typed>) -> Result<Outcome> {
    enter_transaction(session, statement);
    if writes(statement) {
        session.preferences.refuse_if_read_only()?;
    }
    if let Some(rows) = insert_in_memory(session, statement, &parameters).await? {
        return Ok(Outcome::changed("INSERT", rows));
    }
    // These either discard the new rows, or see to them themselves.
    use TransactionCommand::{Commit, Rollback, RollbackTo};
    if !matches!(statement, Statement::Transaction(Commit | Rollback | RollbackTo(_)) | Statement::Execute { .. }) {
        transaction::write_new_rows(session).await?;
    }
    let cx = session.context(parameters.into_iter().map(Some).collect());
    cx.rights.authorize(statement, &cx.search_path)?;
    let outcome = cx.functions.cancel.during_polls(run_with_restarts(session, statement, &cx)).await?;
    if writes(statement) {
        transaction::merge_if_due(session).await?;
    }
    Ok(match outcome {
        Outcome::Rows(rows) => Outcome::Rows(rows.then(move || cx.storage.report_misreads())),
        other => {
            cx.storage.report_misreads();
            other
        }
    })
}

async fn run_with_restarts(session: &mut Session, statement: &Statement, cx: &StatementContext) -> Result<Outcome> {
    let mut restarts = 0;
    loop {
        let generation = cx.catalog.generation();
        let outcome = dispatch(session, statement, cx).await;
        match outcome.and_then(|outcome| end_statement(cx, statement, &outcome).map(|()| outcome)) {
            Err(error) if error.state() == SqlState::SERIALIZATION_FAILURE && restarts < MOST_RESTARTS => {
                cx.work.abandon_statement();
                let may_succeed = match statement {
                    Statement::Query(_) | Statement::Copy(_) | Statement::Cursor(Cursor::Declare { .. }) => true,
                    // These may take long, so they begin again only after a commit.
                    Statement::Write(_) | Statement::Definition(_) | Statement::Dfs(_) => {
                        cx.catalog.generation() != generation
                    }
                    _ => false,
                };
                if !may_succeed || cx.work.has_snapshot() {
                    return Err(error);
                }
                cx.catalog.refresh();
                restarts += 1;
            }
            outcome => return outcome,
        }
    }
}

/// As in PostgreSQL, statements about the session do not take the snapshot, so that tables can be locked before it.
fn enter_transaction(session: &mut Session, statement: &Statement) {
    match statement {
        Statement::Query(_)
        | Statement::Explain(_)
        | Statement::Write(_)
        | Statement::Definition(_)
        | Statement::Show(_)
        | Statement::Dfs(_)
        | Statement::Copy(_) => {
            transaction::begin_reading(session);
        }
        Statement::Cursor(_) | Statement::Access(_) => {
            transaction::remember_session(session);
            transaction::begin_reading(session);
        }
        _ => transaction::remember_session(session),
    }
    session.work.set_lock_timeout(session.preferences.timeout("lock_timeout"));
}

/// Gives the number of rows, if this is an INSERT of constants that more may follow.
async fn insert_in_memory(session: &mut Session, statement: &Statement, parameters: &[Typed]) -> Result<Option<u64>> {
    let Statement::Write(write) = statement else { return Ok(None) };
    let Write::Insert(insert) = &**write else { return Ok(None) };
    let is_alone = session.transaction.status() == TransactionStatus::Idle && !transaction::has_changes(session);
    if is_alone && parameters.is_empty() {
        return Ok(None);
    }
    let cx = session.context(parameters.iter().cloned().map(Some).collect());
    cx.rights.authorize(statement, &cx.search_path)?;
    let rows = cx.functions.cancel.during_polls(session.transaction.rows.insert(&cx, insert)).await?;
    // The name may have come to mean another table while the statement waited for its lock.
    cx.rights.authorize(statement, &cx.search_path).map(|()| rows)
}

fn end_statement(cx: &StatementContext, statement: &Statement, outcome: &Outcome) -> Result<()> {
    match outcome {
        Outcome::Done { verb, .. } if cx.work.statement_has_changes() => {
            // A name may have come to mean another table while the statement waited for its locks.
            cx.rights.authorize(statement, &cx.search_path)?;
            cx.work.end_statement(Some(&cx.author(verb)))
        }
        _ => cx.work.end_statement(None),
    }
}

async fn dispatch(session: &mut Session, statement: &Statement, cx: &StatementContext) -> Result<Outcome> {
    match statement {
        Statement::Query(query) => query::run(cx, query).await.map(Outcome::Rows),
        Statement::Explain(explain) => query::explain(cx, explain).await,
        Statement::Write(write) => dml::run(cx, write).await,
        Statement::Definition(definition) => {
            session.has_commit_actions |=
                matches!(&**definition, Definition::CreateTable(create) if create.on_commit.is_some());
            ddl::run(cx, definition).await
        }
        Statement::Steps(_) => Err(Error::internal("a step of a statement has steps")),
        Statement::Show(show) if let Some(described) = system_table::describe(cx, show) => described,
        Statement::Show(show) => show::run(cx, show).await,
        Statement::Copy(copy) => match &copy.direction {
            CopyDirection::Out(query) => query::run(cx, query).await.map(Outcome::Rows),
            CopyDirection::In { table, columns } => {
                load_target(session, cx, table, columns).await.map(Outcome::AwaitsRows)
            }
        },
        Statement::Access(access) if let Access::SetUserDefault { user, change } = &**access => {
            let (name, value) = session.preferences.user_default(change, session.clearance())?;
            skep_commands::access::set_user_default(cx, user, name, value, session.authorization.standing).await
        }
        Statement::Access(access) => skep_commands::access::run(cx, access, &mut session.authorization).await,
        Statement::Function(function) => functions::run(session, cx, function),
        Statement::Setting(setting) => {
            let clearance = session.clearance();
            settings::statements::run(&mut session.preferences, setting, clearance)
        }
        Statement::Transaction(command) => transaction::run(session, command).await,
        Statement::Lock(command) => {
            if !session.preferences.is_in_block() {
                return Err(transaction::needs_block("LOCK TABLE"));
            }
            lock::run(cx, command).await
        }
        Statement::Cursor(command) => run_cursor_command(session, cx, command).await,
        Statement::Resource(resource) => session.added_files.run(cx, resource, Arc::make_mut(&mut session.code)),
        Statement::Dfs(command) => dfs::run(cx, command).await,
        Statement::Use(database) => {
            session.preferences.use_database(&database.name).map_err(|error| error.at(database.span))?;
            Ok(Outcome::done("USE"))
        }
        Statement::Prepare { name, types, statement } => {
            session.named_statements.add(name, types, statement, cx.subject).map(|()| Outcome::done("PREPARE"))
        }
        Statement::Execute { name, arguments } => {
            let named = session.named_statements.get(name)?;
            session.judge_dialect(&named.parsed, named.subject);
            let values = named.bind(session, cx, name, arguments).await?;
            Box::pin(run(session, &named.parsed.statement, values))
                .await
                .map_err(|error| error.moved_to(Some(name.span)))
        }
        Statement::Deallocate(Some(name)) => {
            session.named_statements.remove(name)?;
            Ok(Outcome::done("DEALLOCATE"))
        }
        Statement::Deallocate(None) => {
            session.named_statements.clear();
            Ok(Outcome::done("DEALLOCATE ALL"))
        }
        Statement::Kill(ids) => session.engine.kill(ids, &cx.rights).map(|()| Outcome::done("KILL QUERY")),
        Statement::Worker(_) if session.transaction.status() != TransactionStatus::Idle => {
            Err(cannot_be_undone("ALTER SYSTEM"))
        }
        Statement::Worker(change) => workers::change(cx, change).await,
        Statement::Discard(Discard::All) if session.transaction.status() != TransactionStatus::Idle => {
            Err(cannot_be_undone("DISCARD ALL"))
        }
        Statement::Discard(Discard::All) => {
            session.drop_temporary_tables()?;
            session.transaction.cursors.close_all();
            session.named_statements.clear();
            session.preferences.reset_everything();
            session.macros = Arc::default();
            session.code = Arc::default();
            session.added_files = AddedFiles::default();
            session.authorization.chosen_roles = None;
            Ok(Outcome::done("DISCARD ALL"))
        }
        Statement::Discard(Discard::Temporary) => {
            session.drop_temporary_tables().map(|()| Outcome::done("DISCARD TEMP"))
        }
        // No plan is kept, there are no sequences, and no constraint can be deferred.
        Statement::Discard(Discard::Plans) => Ok(Outcome::done("DISCARD PLANS")),
        Statement::Discard(Discard::Sequences) => Ok(Outcome::done("DISCARD SEQUENCES")),
        Statement::SetConstraints => Ok(Outcome::done("SET CONSTRAINTS")),
        // There is no LISTEN, so there is nothing to stop.
        Statement::Unlisten => Ok(Outcome::done("UNLISTEN")),
    }
}

fn cannot_be_undone(what: &str) -> Error {
    Error::new(SqlState::ACTIVE_SQL_TRANSACTION, format!("{what} cannot run inside a transaction block"))
        .with_detail("A rollback could not undo it.")
}

fn declare_cursor(session: &mut Session, name: &Ident, is_held: bool, rows: Rows) -> Result<Outcome> {
    if !is_held && !session.preferences.is_in_block() {
        return Err(Error::new(SqlState::NO_ACTIVE_SQL_TRANSACTION, "a cursor needs a transaction")
            .with_hint("Send BEGIN first, or declare it WITH HOLD."));
    }
    session.transaction.cursors.declare(name, is_held, rows.belonging_to(session.current.get().cloned()))
}

async fn run_cursor_command(session: &mut Session, cx: &StatementContext, command: &Cursor) -> Result<Outcome> {
    let cursors = &mut session.transaction.cursors;
    match command {
        Cursor::Declare { name, hold, query } => {
            let storage = Arc::clone(&cx.storage);
            let rows = query::run(cx, query).await?.then(move || storage.report_misreads());
            declare_cursor(session, name, *hold, rows)
        }
        Cursor::Fetch { name, count, discard: false } => cursors.fetch(name, *count).map(Outcome::Rows),
        Cursor::Fetch { name, count, discard: true } => cursors.skip(name, *count).await,
        Cursor::Close(Some(name)) => cursors.close(name).map(|()| Outcome::done("CLOSE CURSOR")),
        Cursor::Close(None) => {
            cursors.close_all();
            Ok(Outcome::done("CLOSE CURSOR ALL"))
        }
    }
}
