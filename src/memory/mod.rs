//! An in-memory catalog.
