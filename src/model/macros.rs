/// Declares a Thrift enum as a number with named constants, so that unknown values survive.
macro_rules! open_enum {
    ($(#[$doc:meta])* $name:ident { $($(#[$value_doc:meta])* $value:ident = $code:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub(crate) i32);

        impl $name {
            $($(#[$value_doc])* pub const $value: Self = Self($code);)+
        }

        /// The first constant.
        impl Default for $name {
            fn default() -> Self {
                [$(Self::$value),+][0]
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match self.0 {
                    $($code => f.write_str(stringify!($value)),)+
                    other => write!(f, "{}({other})", stringify!($name)),
                }
            }
        }
    };
}
