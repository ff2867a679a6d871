use tower::Layer;

use crate::protocol::{MetaService, SharedService};

/// Not built yet: forwards every request.
#[derive(Debug, Clone, Default)]
pub struct SessionFeatureLayer {}

impl<S: MetaService> Layer<S> for SessionFeatureLayer {
    type Service = SharedService;

    fn layer(&self, inner: S) -> SharedService {
        SharedService::new(inner)
    }
}
