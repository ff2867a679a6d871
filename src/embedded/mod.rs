//! A metastore in this process.
