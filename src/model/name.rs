//! Names of catalogs, databases, tables and functions: trimmed and lower-cased, as Hive stores them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use smol_str::{SmolStr, StrExt};

use crate::error::{Error, Result};

/// One normalised part of a name.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "String")]
pub(crate) struct Identifier(SmolStr);

impl Identifier {
    pub(crate) fn new(text: &str) -> Self {
        let text = text.trim_matches(|c| c <= ' ');
        if text.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
            Self(SmolStr::new(text))
        } else {
            Self(text.to_lowercase_smolstr())
        }
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<String> for Identifier {
    fn from(text: String) -> Self {
        Self::new(&text)
    }
}

impl fmt::Display for Identifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.0.is_empty() && self.0.chars().all(|c| c.is_alphanumeric() || c == '_') {
            f.write_str(&self.0)
        } else {
            write!(f, "`{}`", self.0.replace('`', "``"))
        }
    }
}

/// The name of a catalog. The default is `hive`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct CatalogName(pub(crate) Identifier);

impl CatalogName {
    /// Names a catalog.
    pub fn new(name: impl AsRef<str>) -> Self {
        Self(Identifier::new(name.as_ref()))
    }

    /// The name as text.
    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }

    /// Whether this is `hive`, the only catalog that Hive 2 has.
    pub(crate) fn is_hive(&self) -> bool {
        self.as_str() == "hive"
    }
}

impl Default for CatalogName {
    fn default() -> Self {
        Self(Identifier(SmolStr::new_inline("hive")))
    }
}

impl fmt::Display for CatalogName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The name of a database. Without a catalog it means the client's default catalog.
///
/// `From<&str>` takes the text as one name; `parse` reads `[catalog.]database`.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct DatabaseName {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) catalog: Option<CatalogName>,
    pub(crate) database: Identifier,
}

impl DatabaseName {
    /// Names a database in the default catalog.
    pub fn new(database: impl AsRef<str>) -> Self {
        Self { catalog: None, database: Identifier::new(database.as_ref()) }
    }

    /// The same name in the given catalog.
    #[must_use]
    pub fn in_catalog(mut self, catalog: impl Into<CatalogName>) -> Self {
        self.catalog = Some(catalog.into());
        self
    }

    /// The catalog, where one is named.
    pub fn catalog(&self) -> Option<&CatalogName> {
        self.catalog.as_ref()
    }

    /// The database's own name.
    pub fn database(&self) -> &str {
        self.database.as_str()
    }

    /// Names a table in this database.
    pub fn table(&self, table: impl AsRef<str>) -> TableName {
        TableName { database: self.clone(), table: Identifier::new(table.as_ref()) }
    }

    /// Names a function in this database.
    pub fn function(&self, function: impl AsRef<str>) -> FunctionName {
        FunctionName { database: self.clone(), function: Identifier::new(function.as_ref()) }
    }

    /// This name with its catalog filled in.
    pub(crate) fn resolved(&self, default: &CatalogName) -> Self {
        let catalog = Some(self.catalog().unwrap_or(default).clone());
        Self { catalog, database: self.database.clone() }
    }
}

/// Shows `[catalog.]database`, leaving out the catalog `hive`.
impl fmt::Display for DatabaseName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(catalog) = self.catalog().filter(|catalog| !catalog.is_hive()) {
            write!(f, "{catalog}.")?;
        }
        self.database.fmt(f)
    }
}

impl FromStr for DatabaseName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::from_parts(split(text)?).ok_or_else(|| wrong_form(text, "[CATALOG.]DATABASE"))
    }
}

impl DatabaseName {
    fn from_parts(mut parts: Vec<Identifier>) -> Option<Self> {
        let database = parts.pop()?;
        let catalog = parts.pop().map(CatalogName);
        parts.is_empty().then_some(Self { catalog, database })
    }
}

macro_rules! name_in_database {
    ($(#[$doc:meta])* $name:ident, $part:ident, $form:literal) => {
        $(#[$doc])*
        #[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name {
            #[serde(flatten)]
            pub(crate) database: DatabaseName,
            pub(crate) $part: Identifier,
        }

        impl $name {
            #[doc = concat!("Names a ", stringify!($part), " in the default catalog.")]
            pub fn new(database: impl AsRef<str>, $part: impl AsRef<str>) -> Self {
                DatabaseName::new(database).$part($part)
            }

            /// The same name in the given catalog.
            #[must_use]
            pub fn in_catalog(mut self, catalog: impl Into<CatalogName>) -> Self {
                self.database.catalog = Some(catalog.into());
                self
            }

            /// The catalog, where one is named.
            pub fn catalog(&self) -> Option<&CatalogName> {
                self.database.catalog()
            }

            /// The database's own name.
            pub fn database(&self) -> &str {
                self.database.database()
            }

            /// The database's name with its catalog.
            pub fn database_name(&self) -> &DatabaseName {
                &self.database
            }

            #[doc = concat!("The ", stringify!($part), "'s own name.")]
            pub fn $part(&self) -> &str {
                self.$part.as_str()
            }
        }

        impl<D: AsRef<str>, N: AsRef<str>> From<(D, N)> for $name {
            fn from((database, name): (D, N)) -> Self {
                Self::new(database, name)
            }
        }

        /// Shows the form that `parse` reads, leaving out the catalog `hive`.
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}.{}", self.database, self.$part)
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                let mut parts = split(text)?;
                match (parts.pop(), DatabaseName::from_parts(parts)) {
                    (Some($part), Some(database)) => Ok(Self { database, $part }),
                    _ => Err(wrong_form(text, $form)),
                }
            }
        }
    };
}

name_in_database! {
    /// The name of a table. Without a catalog it means the client's default catalog.
    ///
    /// Names in answers and events always have their catalog, and so never equal a name without
    /// one, though both may display alike. Key your own maps by the name in the answer.
    ///
    /// ```
    /// # use hms_stack::model::TableName;
    /// let name: TableName = "Sales.`orders.v2`".parse()?;
    /// assert_eq!(name, TableName::from(("sales", "orders.v2")));
    /// assert_ne!(name, name.clone().in_catalog("hive"));
    /// # Ok::<(), hms_stack::Error>(())
    /// ```
    TableName, table, "[CATALOG.]DATABASE.TABLE"
}

name_in_database! {
    /// The name of a function. Without a catalog it means the client's default catalog.
    FunctionName, function, "[CATALOG.]DATABASE.FUNCTION"
}

impl TableName {
    /// This name with its catalog filled in.
    pub(crate) fn resolved(&self, default: &CatalogName) -> Self {
        Self { database: self.database.resolved(default), table: self.table.clone() }
    }
}

macro_rules! conversions {
    (from text: $($name:ident),+) => {$(
        impl From<&str> for $name {
            fn from(name: &str) -> Self {
                Self::new(name)
            }
        }

        impl From<&String> for $name {
            fn from(name: &String) -> Self {
                Self::new(name)
            }
        }

        impl From<String> for $name {
            fn from(name: String) -> Self {
                Self::new(name)
            }
        }
    )+};
    (from reference: $($name:ident),+) => {$(
        impl From<&$name> for $name {
            fn from(name: &$name) -> Self {
                name.clone()
            }
        }
    )+};
}

conversions!(from text: CatalogName, DatabaseName);
conversions!(from reference: CatalogName, DatabaseName, TableName, FunctionName);

impl fmt::Debug for Identifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.as_str())
    }
}

impl fmt::Debug for CatalogName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.0)
    }
}

impl fmt::Debug for DatabaseName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(catalog) = self.catalog() {
            write!(f, "{catalog:?}.")?;
        }
        write!(f, "{:?}", self.database)
    }
}

impl fmt::Debug for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}.{:?}", self.database, self.table)
    }
}

impl fmt::Debug for FunctionName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}.{:?}", self.database, self.function)
    }
}

/// Splits at the dots that stand outside backticks.
fn split(text: &str) -> Result<Vec<Identifier>> {
    let mut parts = vec![String::new()];
    let mut quoted = false;
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '`' if !(quoted && chars.next_if_eq(&'`').is_some()) => quoted = !quoted,
            '.' if !quoted => parts.push(String::new()),
            _ => parts.last_mut().into_iter().for_each(|part| part.push(c)),
        }
    }
    let parts: Vec<Identifier> = parts.into_iter().map(Identifier::from).collect();
    if quoted {
        Err(Error::invalid_input(format!("the name {text:?} has an unclosed backtick")))
    } else if parts.iter().any(|part| part.as_str().is_empty()) {
        Err(Error::invalid_input(format!("the name {text:?} has an empty part")))
    } else {
        Ok(parts)
    }
}

fn wrong_form(text: &str, form: &str) -> Error {
    Error::invalid_input(format!(
        "the name {text:?} is not of the form {form}; put backticks round a part that holds a dot"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_trimmed_and_lower_cased() {
        assert_eq!(TableName::new(" Sales\t", "ÉTÉ"), TableName::new("sales", "été"));
    }

    #[test]
    fn display_parses_back() {
        for table in ["t", "a.b", "a`b", "`", "a b", "`.`"] {
            let name = TableName::new("d.x", table).in_catalog("spark");
            assert_eq!(name.to_string().parse::<TableName>().unwrap(), name);
        }
    }

    #[test]
    fn malformed_names_say_why() {
        for (text, cause) in [
            ("t", "DATABASE.TABLE"),
            ("a.b.c.d", "backticks"),
            ("a.", "empty"),
            ("a.`b", "unclosed"),
        ] {
            let error = text.parse::<TableName>().unwrap_err();
            assert!(error.message().contains(cause), "{text}: {error}");
        }
    }

    #[test]
    fn serde_normalises_too() {
        let name: TableName = serde_json::from_str(r#"{"database":"D","table":"T"}"#).unwrap();
        assert_eq!(serde_json::to_string(&name).unwrap(), r#"{"database":"d","table":"t"}"#);
    }
}
