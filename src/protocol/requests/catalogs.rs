use crate::model::{Catalog, CatalogName};

request! {
    /// Creates a catalog, with its `default` database. From Hive 3 on.
    CreateCatalog {
        /// The new catalog.
        catalog: Box<Catalog>,
    }
}

request! {
    /// Reads a catalog.
    GetCatalog {
        /// The catalog.
        name: CatalogName,
    }
}

request! {
    /// Lists the catalogs' names.
    ListCatalogs;
}

request! {
    /// Replaces a catalog's description and location.
    AlterCatalog {
        /// The catalog, by name, as it should be.
        catalog: Box<Catalog>,
    }
}

request! {
    /// Drops a catalog that holds nothing but an empty `default` database.
    DropCatalog {
        /// The catalog.
        name: CatalogName,
    }
}
