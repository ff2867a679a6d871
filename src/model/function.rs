use serde::{Deserialize, Serialize};

use super::{FunctionName, PrincipalType, Retained};

/// A permanent user-defined function.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Function {
    /// The function's name.
    pub name: FunctionName,
    /// The Java class that implements it.
    pub class_name: String,
    /// The files that it needs.
    pub resources: Vec<Resource>,
    /// The owner's name.
    pub owner: Option<String>,
    /// What kind of principal the owner is.
    pub owner_type: PrincipalType,
    /// Seconds since the Unix epoch; set by the server.
    pub create_time: i64,
    #[serde(skip)]
    pub(crate) language: Language,
    #[serde(skip)]
    pub(crate) retained: Retained,
}

impl Function {
    /// A function to create.
    pub fn new(name: impl Into<FunctionName>, class_name: impl Into<String>) -> Self {
        Self { name: name.into(), class_name: class_name.into(), ..Self::default() }
    }
}

/// Hive's function type, which the server requires although it has one value, Java.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Language(pub(crate) i32);

impl Default for Language {
    fn default() -> Self {
        Self(1)
    }
}

open_enum! {
    /// The kind of a [`Resource`].
    ResourceType {
        /// A Java archive for the class path.
        JAR = 1,
        /// A plain file.
        FILE = 2,
        /// An archive to unpack.
        ARCHIVE = 3,
    }
}

/// A file that a [`Function`] needs.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Resource {
    /// What kind of file it is.
    pub resource_type: ResourceType,
    /// Where it is.
    pub uri: String,
    #[serde(skip)]
    pub(crate) retained: Retained,
}

impl Resource {
    /// The file at `uri`.
    pub fn new(resource_type: ResourceType, uri: impl Into<String>) -> Self {
        Self { resource_type, uri: uri.into(), ..Self::default() }
    }
}
