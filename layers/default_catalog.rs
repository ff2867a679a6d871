use tower::Layer;

use crate::protocol::{Handler, MetaService, Request, ResponseFuture, SharedService, Step};

/// Names the context's default catalog wherever a request names none, so that the layers below see it.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct DefaultCatalogLayer {}

impl DefaultCatalogLayer {
    /// The layer.
    pub fn new() -> Self {
        Self {}
    }
}

impl<S: MetaService> Layer<S> for DefaultCatalogLayer {
    type Service = SharedService;

    fn layer(&self, inner: S) -> SharedService {
        SharedService::from_handler(DefaultCatalog { inner: SharedService::new(inner) })
    }
}

struct DefaultCatalog {
    inner: SharedService,
}

impl Handler for DefaultCatalog {
    fn name(&self) -> Option<&'static str> {
        Some("default-catalog")
    }

    fn handle(&self, mut request: Request) -> ResponseFuture {
        Step::DefaultCatalog.report(request.operation.name());
        request.fill_catalog();
        self.inner.send(request)
    }
}
