//! Follows the metastore's notification log.

mod change;
mod cursor;
mod decode;
mod follow;
mod page;
mod settings;
mod stream;
mod update;

pub use change::{Change, ChangeKind};
pub use cursor::Cursor;
pub use follow::Following;
pub use settings::EventSettings;
pub use stream::EventStream;
pub use update::{Batch, Resync, ResyncReason, Update};

pub(crate) use change::Creation;
