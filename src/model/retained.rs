use std::sync::Arc;

/// What an object's encoded form held beyond its fields, so that an alter writes back what was read.
#[derive(Clone, Default)]
pub(crate) struct Retained {
    /// Unknown fields with their headers, in Thrift's binary protocol. Shared, since Hive 4 gives
    /// every partition the same ones, and boxed to stay one word.
    pub(crate) fields: Option<Arc<Box<[u8]>>>,
    /// One bit for each id of a known field that was absent; it stays so while it holds its default.
    pub(crate) absent: u32,
}

impl Retained {
    pub(crate) fn bytes(&self) -> &[u8] {
        self.fields.as_deref().map_or(&[], |fields| fields)
    }
}

impl PartialEq for Retained {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Retained {}

impl std::fmt::Debug for Retained {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} bytes", self.bytes().len())
    }
}
