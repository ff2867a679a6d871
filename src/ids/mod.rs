//! Ids that all nodes agree on.
