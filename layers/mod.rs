//! The layers of the stack, and the transport below them.
//!
//! Each is an ordinary [`tower::Layer`] that works alone in a `ServiceBuilder`.
//! [`MetaStoreClient::builder`](crate::MetaStoreClient::builder) stacks them in an [`Order`](crate::Order).

mod capabilities;
mod default_catalog;
mod hook;
mod local_cache;
mod session_feature;
mod thrift_transport;
mod tmp_table;

pub use capabilities::CapabilitiesLayer;
pub use default_catalog::DefaultCatalogLayer;
pub use hook::*;
pub use local_cache::*;
pub use session_feature::SessionFeatureLayer;
pub use thrift_transport::*;
pub use tmp_table::TmpTableLayer;
