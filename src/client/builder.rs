use std::fmt;
use std::sync::Arc;

use tower::Layer;

use super::{LayerKind, MetaStoreClient, Order, Stack};
use crate::error::{Error, ErrorKind, Result};
use crate::layers::{
    CacheSettings, CapabilitiesLayer, DefaultCatalogLayer, HookLayer, LocalCacheLayer,
    SessionFeatureLayer, TmpTableLayer,
};
use crate::model::CatalogName;
use crate::protocol::{
    Access, Capabilities, Context, Handler, MetaService, Request, ResponseFuture, SharedService,
};

type Wrap = Box<dyn Fn(SharedService) -> SharedService + Send>;

fn erase<L: Layer<SharedService, Service: MetaService> + Send + 'static>(layer: L) -> Wrap {
    Box::new(move |inner| SharedService::new(layer.layer(inner)))
}

/// Stacks this crate's layers, and yours, over a transport.
///
/// For a real metastore, [`Config::connect_with`](super::Config::connect_with) hands you one.
#[derive(Default)]
#[must_use]
pub struct ClientBuilder {
    order: Order,
    default_catalog: Option<CatalogName>,
    capabilities: Capabilities,
    hooks: HookLayer,
    cache: CacheSettings,
    inserted: Vec<(usize, Wrap)>,
    above_transport: Vec<Wrap>,
    replaced: Vec<(LayerKind, Wrap)>,
}

impl ClientBuilder {
    /// Sets the order of the layers; [`Order::original`] by default.
    pub fn order(mut self, order: Order) -> Self {
        self.order = order;
        self
    }

    /// Sets the catalog that a name without one means; `hive` by default.
    pub fn default_catalog(mut self, catalog: impl Into<CatalogName>) -> Self {
        self.default_catalog = Some(catalog.into());
        self
    }

    /// Declares the engine's capabilities to Hive 4; none by default.
    pub fn capabilities(mut self, capabilities: Capabilities) -> Self {
        self.capabilities = capabilities;
        self
    }

    /// Sets the hooks, replacing any that were set; none by default.
    pub fn hooks(mut self, hooks: HookLayer) -> Self {
        self.hooks = hooks;
        self
    }

    /// Sets the bounds of the shared cache.
    pub fn cache(mut self, settings: CacheSettings) -> Self {
        self.cache = settings;
        self
    }

    /// Adds a layer outside all of the order's. Of several, the first is outermost.
    pub fn layer<L>(self, layer: L) -> Self
    where
        L: Layer<SharedService, Service: MetaService> + Send + 'static,
    {
        self.layer_at(0, layer)
    }

    /// Adds a layer just outside the order's entry at `position`, or just above the transport if
    /// `position` is the number of entries.
    pub fn layer_at<L>(mut self, position: usize, layer: L) -> Self
    where
        L: Layer<SharedService, Service: MetaService> + Send + 'static,
    {
        self.inserted.push((position, erase(layer)));
        self
    }

    /// Adds a layer inside all others, where it sees only what goes to the server. Of several, the
    /// first is outermost.
    pub fn layer_above_transport<L>(mut self, layer: L) -> Self
    where
        L: Layer<SharedService, Service: MetaService> + Send + 'static,
    {
        self.above_transport.push(erase(layer));
        self
    }

    /// Puts `layer` wherever the order has `kind`, as a test does to swap one out.
    pub fn replace<L>(mut self, kind: LayerKind, layer: L) -> Self
    where
        L: Layer<SharedService, Service: MetaService> + Send + 'static,
    {
        self.replaced.push((kind, erase(layer)));
        self
    }

    /// Builds the stack over `transport`, without calling it.
    pub fn build(self, transport: impl MetaService) -> Result<MetaStoreClient> {
        let entries = self.order.entries();
        if let Some((position, _)) = self.inserted.iter().find(|(at, _)| *at > entries.len()) {
            let message =
                format!("cannot add a layer at {position}: the last position is {}", entries.len());
            return Err(Error::new(ErrorKind::Config, message));
        }
        let insert = |position, inner| {
            let here = self.inserted.iter().filter(|(at, _)| *at == position);
            here.rfold(inner, |inner, (_, wrap)| wrap(inner))
        };
        let (tmp_table, session_feature) =
            (TmpTableLayer::default(), SessionFeatureLayer::default());
        let mut cache = None;
        let thrift = super::as_transport(&transport);
        let transport = SharedService::new(transport);
        let innermost = self.above_transport.iter().rfold(transport, |inner, wrap| wrap(inner));
        let mut service = insert(entries.len(), innermost);
        for (position, entry) in entries.iter().enumerate().rev() {
            let inner = service.clone();
            let replacement = self.replaced.iter().rfind(|(kind, _)| *kind == entry.layer);
            let through = match (replacement, entry.layer) {
                (Some((_, wrap)), _) => wrap(inner),
                (None, LayerKind::DefaultCatalog) => DefaultCatalogLayer::new().layer(inner),
                (None, LayerKind::Capabilities) => {
                    CapabilitiesLayer::new(self.capabilities.clone()).layer(inner)
                }
                (None, LayerKind::Hook) => self.hooks.layer(inner),
                (None, LayerKind::TmpTable) => tmp_table.layer(inner),
                (None, LayerKind::SessionFeature) => session_feature.layer(inner),
                (None, LayerKind::LocalCache) => cache
                    .get_or_insert_with(|| LocalCacheLayer::new(self.cache.clone()))
                    .layer(inner),
            };
            let routed = match entry.only {
                Some(only) => SharedService::from_handler(Route { only, through, past: service }),
                None => through,
            };
            service = insert(position, routed);
        }
        let context = Context { default_catalog: self.default_catalog, ..Context::default() };
        Ok(MetaStoreClient {
            stack: Arc::new(Stack { service, cache, transport: thrift }),
            context,
        })
    }
}

impl fmt::Debug for ClientBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientBuilder").field("order", &self.order).finish_non_exhaustive()
    }
}

/// Sends only reads, or only writes, through a layer.
struct Route {
    only: Access,
    through: SharedService,
    past: SharedService,
}

impl Handler for Route {
    fn name(&self) -> Option<&'static str> {
        None
    }

    fn handle(&self, request: Request) -> ResponseFuture {
        if request.origin() == self.only { &self.through } else { &self.past }.send(request)
    }
}
