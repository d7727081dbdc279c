//! The types and handles that a host uses. The crate root re-exports them.

/// Declares an enum whose variants each have one stable word, used in JSON and in text.
macro_rules! worded_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $word)] $variant,)*
        }

        impl $name {
            /// The stable word for this value, as in JSON.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }
        }

        impl std::str::FromStr for $name {
            type Err = crate::InputError;

            fn from_str(word: &str) -> Result<Self, crate::InputError> {
                match word {
                    $($word => Ok(Self::$variant),)*
                    _ => {
                        let problem = format!("must be one of {}", [$($word),*].join(", "));
                        Err(crate::InputError::invalid(stringify!($name), problem))
                    }
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}

pub(crate) mod adapter;
pub(crate) mod conversation;
pub(crate) mod delivery;
pub(crate) mod directory;
pub(crate) mod error;
pub(crate) mod event;
pub(crate) mod id;
pub(crate) mod limits;
pub(crate) mod message;
pub(crate) mod notice;
pub(crate) mod outgoing;
pub(crate) mod receipt;
pub(crate) mod registration;
mod repair;
pub(crate) mod report;
pub(crate) mod router;
pub(crate) mod session;
