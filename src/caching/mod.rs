//! What the query cache and the shared cache have in common: how a read divides into items, and
//! the fences that tell whether an item is still current.

mod batch;
mod fence;
mod item;
mod read;
mod subject;

pub(crate) use fence::{Fences, Hold, Ticket};
pub(crate) use item::{Item, Loaded};
pub(crate) use read::{Cache, Treatment, read};
pub(crate) use subject::{Key, Keys, Subject, What};
