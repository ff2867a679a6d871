use tower::Layer;

use crate::protocol::{
    Capabilities, Handler, MetaService, Request, ResponseFuture, SharedService, Step,
};

/// Puts the engine's [`Capabilities`] into each request's context, for the layers below and for Hive 4.
#[derive(Debug, Clone, Default)]
pub struct CapabilitiesLayer {
    capabilities: Option<Capabilities>,
}

impl CapabilitiesLayer {
    /// A layer that declares `capabilities`. With none, Hive 4 hands out tables unchanged.
    pub fn new(capabilities: Capabilities) -> Self {
        Self { capabilities: Some(capabilities).filter(|list| !list.names().is_empty()) }
    }
}

impl<S: MetaService> Layer<S> for CapabilitiesLayer {
    type Service = SharedService;

    fn layer(&self, inner: S) -> SharedService {
        let capabilities = self.capabilities.clone();
        SharedService::from_handler(Declare { capabilities, inner: SharedService::new(inner) })
    }
}

struct Declare {
    capabilities: Option<Capabilities>,
    inner: SharedService,
}

impl Handler for Declare {
    fn name(&self) -> Option<&'static str> {
        Some("capabilities")
    }

    fn handle(&self, mut request: Request) -> ResponseFuture {
        Step::Capabilities.report(request.operation.name());
        if request.context.capabilities.is_none() {
            request.context.capabilities.clone_from(&self.capabilities);
        }
        self.inner.send(request)
    }
}
