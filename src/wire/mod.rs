//! Thrift encoding.
