mod against_thrift;
mod jars;
mod objects;
mod tree;
