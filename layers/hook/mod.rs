//! Callbacks round table operations, and a filter on reads.

mod cascade;
mod filter_hook;
mod meta_hook;
mod reads;
#[cfg(test)]
mod tests;
mod writes;

use std::fmt;
use std::sync::Arc;

use tower::Layer;

/// The attribute with which to implement this crate's async traits.
pub use async_trait::async_trait;
pub use filter_hook::FilterHook;
pub use meta_hook::MetaHook;

use crate::error::Result;
use crate::model::Table;
use crate::protocol::{
    Access, Call, Context, Handler, MetaService, Operation, Request, Response, ResponseFuture,
    SharedService, Step,
};

type Loader = Arc<dyn Fn(&Table) -> Result<Option<Arc<dyn MetaHook>>> + Send + Sync>;

/// Runs each table's [`MetaHook`] round its operations, and a [`FilterHook`] on reads.
///
/// A table has at most one hook: that of the first rule which gives it one.
///
/// ```
/// use hms_stack::layers::{HookLayer, MetaHook, async_trait};
/// use hms_stack::protocol::{Context, CreateTable};
/// # use hms_stack::{MetaStoreClient, Result, embedded::EmbeddedMetastore, model::Table};
///
/// struct Stamp;
///
/// #[async_trait]
/// impl MetaHook for Stamp {
///     async fn pre_create_table(&self, create: &mut CreateTable, _: &Context) -> Result<()> {
///         create.table.parameters.insert("engine", "mine");
///         Ok(())
///     }
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<()> {
/// let hooks = HookLayer::new().hook(Stamp);
/// let client = MetaStoreClient::builder().hooks(hooks).build(EmbeddedMetastore::new())?;
/// client.create_table(Table::builder(("default", "t")).column("id", "int").build()?).await?;
/// assert_eq!(client.get_table(("default", "t")).await?.parameters.get("engine"), Some("mine"));
/// # Ok(()) }
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct HookLayer {
    loaders: Vec<Loader>,
    filter: Option<Arc<dyn FilterHook>>,
}

impl HookLayer {
    /// A layer with no hooks.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a rule that is asked anew for each operation. Its error fails the operation, reads too.
    ///
    /// It is shown the new definition for a create or an alter, and otherwise the stored one.
    pub fn loader(
        mut self,
        loader: impl Fn(&Table) -> Result<Option<Arc<dyn MetaHook>>> + Send + Sync + 'static,
    ) -> Self {
        self.loaders.push(Arc::new(loader));
        self
    }

    /// Adds a hook for every table.
    pub fn hook(self, hook: impl MetaHook) -> Self {
        self.hook_where(|_| true, hook)
    }

    /// Adds a hook for the tables whose `storage_handler` property is `class`.
    pub fn storage_handler(self, class: impl Into<String>, hook: impl MetaHook) -> Self {
        let class = class.into();
        self.hook_where(move |table| table.parameters.get("storage_handler") == Some(&class), hook)
    }

    /// Sets the filter.
    pub fn filter(mut self, filter: impl FilterHook) -> Self {
        self.filter = Some(Arc::new(filter));
        self
    }

    fn hook_where(
        self,
        applies: impl Fn(&Table) -> bool + Send + Sync + 'static,
        hook: impl MetaHook,
    ) -> Self {
        let hook: Arc<dyn MetaHook> = Arc::new(hook);
        self.loader(move |table| Ok(applies(table).then(|| hook.clone())))
    }

    fn hook_of(&self, table: &Table) -> Result<Option<Arc<dyn MetaHook>>> {
        self.loaders.iter().find_map(|loader| loader(table).transpose()).transpose()
    }
}

impl fmt::Debug for HookLayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HookLayer")
            .field("loaders", &self.loaders.len())
            .field("filter", &self.filter.is_some())
            .finish()
    }
}

impl<S: MetaService> Layer<S> for HookLayer {
    type Service = SharedService;

    fn layer(&self, inner: S) -> SharedService {
        let inner = SharedService::new(inner);
        SharedService::from_handler(Hook { hooks: Arc::new(self.clone()), inner })
    }
}

struct Hook {
    hooks: Arc<HookLayer>,
    inner: SharedService,
}

impl Hook {
    #[inline]
    fn has_work(&self, request: &Request) -> bool {
        use Operation::*;
        let (hooks, filter) = (!self.hooks.loaders.is_empty(), self.hooks.filter.is_some());
        // What is read on behalf of a write is the stored object, as it is.
        let for_caller = || request.origin() == Access::Read;
        match &request.operation {
            GetTable(_) | GetTables(_) => (hooks || filter) && for_caller(),
            GetCatalog(_)
            | ListCatalogs(_)
            | GetDatabase(_)
            | ListDatabases(_)
            | ListTables(_)
            | GetPartition(_)
            | GetPartitions(_)
            | ListPartitions(_)
            | ListPartitionNames(_) => filter && for_caller(),
            AddPartitions(_) => filter,
            CreateTable(_) | DropTable(_) | TruncateTable(_) | FireInsertEvent(_) => hooks,
            AlterTable(alter) => hooks || writes::skips_alter(alter),
            DropPartitions(drop) => hooks || writes::skips_drop(drop),
            DropDatabase(drop) => hooks && drop.cascade,
            CreateCatalog(_)
            | AlterCatalog(_)
            | DropCatalog(_)
            | CreateDatabase(_)
            | AlterDatabase(_)
            | ListTemporaryTables(_)
            | CountPartitions(_)
            | AlterPartitions(_)
            | RenamePartition(_)
            | GetTableStatistics(_)
            | GetPartitionStatistics(_)
            | UpdateStatistics(_)
            | DeleteStatistics(_)
            | GetConstraints(_)
            | AddConstraint(_)
            | DropConstraint(_)
            | CreateFunction(_)
            | GetFunction(_)
            | ListFunctions(_)
            | AlterFunction(_)
            | DropFunction(_)
            | Lock(_)
            | CheckLock(_)
            | Heartbeat(_)
            | Unlock(_)
            | OpenTransaction(_)
            | AllocateWriteId(_)
            | CommitTransaction(_)
            | AbortTransaction(_)
            | GetValidWriteIds(_)
            | GetServerInfo(_)
            | GetConfigValue(_)
            | GetCurrentEventId(_)
            | GetNotifications(_) => false,
        }
    }

    fn run(&self, Request { operation, context }: Request) -> ResponseFuture {
        let (hooks, inner) = (self.hooks.clone(), self.inner.clone());
        let run = Run { hooks, inner, context, operation: operation.name() };
        match operation {
            Operation::CreateTable(call) => detach(run.create_table(call), Response::CreateTable),
            Operation::AlterTable(call) => detach(run.alter_table(call), Response::AlterTable),
            Operation::DropTable(call) => detach(run.drop_table(call), Response::DropTable),
            Operation::TruncateTable(call) => {
                detach(run.truncate_table(call), Response::TruncateTable)
            }
            Operation::DropPartitions(call) => {
                detach(run.drop_partitions(call), Response::DropPartitions)
            }
            Operation::FireInsertEvent(call) => detach(run.insert(call), Response::FireInsertEvent),
            Operation::DropDatabase(call) => {
                detach(run.drop_database(call), Response::DropDatabase)
            }
            read => ResponseFuture::new(run.read(read)),
        }
    }
}

impl Handler for Hook {
    fn name(&self) -> Option<&'static str> {
        Some("hook")
    }

    fn handle(&self, request: Request) -> ResponseFuture {
        if self.has_work(&request) && !request.context.raw {
            self.run(request)
        } else {
            self.inner.send(request)
        }
    }
}

/// One caller's operation on its way through the hooks.
#[derive(Clone)]
struct Run {
    hooks: Arc<HookLayer>,
    inner: SharedService,
    context: Context,
    operation: &'static str,
}

impl Run {
    async fn ask<C: Call>(&self, call: C) -> Result<C::Output> {
        self.inner.ask(&self.context, call).await
    }

    /// Reports a callback that is about to run.
    fn step(&self, callback: &'static str) {
        Step::Hook(callback).report(self.operation);
    }

    fn with_context(&self, change: impl FnOnce(&mut Context)) -> Self {
        let mut run = self.clone();
        change(&mut run.context);
        run
    }
}

fn detach(
    write: impl Future<Output = Result<()>> + Send + 'static,
    done: fn(()) -> Response,
) -> ResponseFuture {
    ResponseFuture::detached(async move { write.await.map(done) })
}
