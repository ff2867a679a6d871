//! One struct for each operation. Lists in answers are sorted by name unless a request says otherwise.

/// Declares a request: `new` takes the fields in braces, and each option has a setter.
macro_rules! request {
    ($(#[$doc:meta])* $name:ident;) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq)]
        #[non_exhaustive]
        pub struct $name {}

        impl $name {
            /// The request.
            pub fn new() -> Self {
                Self {}
            }
        }
    };
    (
        $(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* }
        $(options { $($(#[$option_doc:meta])* $option:ident: $option_type:ty = $default:expr,)+ })?
    ) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $type,)*
            $($($(#[$option_doc])* pub $option: $option_type,)+)?
        }

        impl $name {
            /// The request, with every option at its default.
            pub fn new($($field: impl Into<$type>),*) -> Self {
                Self { $($field: $field.into(),)* $($($option: $default,)+)? }
            }

            $($(
                #[doc = concat!("Sets [`", stringify!($option), "`](field@Self::", stringify!($option), ").")]
                #[must_use]
                pub fn $option(mut self, $option: impl Into<$option_type>) -> Self {
                    self.$option = $option.into();
                    self
                }
            )+)?
        }
    };
}

mod catalogs;
mod constraints;
mod databases;
mod functions;
mod partitions;
mod server;
mod statistics;
mod tables;
mod transactions;

pub use catalogs::*;
pub use constraints::*;
pub use databases::*;
pub use functions::*;
pub use partitions::*;
pub use server::*;
pub use statistics::*;
pub use tables::*;
pub use transactions::*;
