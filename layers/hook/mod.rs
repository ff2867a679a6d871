use tower::Layer;

use crate::protocol::{MetaService, SharedService};

/// Not built yet: forwards every request.
#[derive(Debug, Clone, Default)]
pub struct HookLayer {}

impl<S: MetaService> Layer<S> for HookLayer {
    type Service = SharedService;

    fn layer(&self, inner: S) -> SharedService {
        SharedService::new(inner)
    }
}
