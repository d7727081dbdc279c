//! The closed sets of words that catalogs, requests and records share.

/// Declares an enum whose variants each have one spelling, the same in JSON, in TOML, in flags and in messages.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $word)] $variant,)+
        }

        impl $name {
            /// Every value.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The stable spelling.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::UnknownWord;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let found = Self::ALL.iter().find(|word| word.as_str().eq_ignore_ascii_case(text.trim()));
                found.copied().ok_or($crate::UnknownWord { expected: &[$($word),+] })
            }
        }
    };
}
pub(crate) use words;

words! {
    /// What the agent is started for.
    Mode {
        /// A coding agent with tools.
        Code = "code",
        /// An agent that hands work to others.
        Dispatch = "dispatch",
        /// A conversation.
        Chat = "chat",
    }
}

words! {
    /// The wire protocol that a provider speaks.
    Dialect {
        /// Anthropic's Messages API.
        AnthropicMessages = "anthropic-messages",
        /// OpenAI's Responses API.
        OpenaiResponses = "openai-responses",
        /// OpenAI's Chat Completions API, and the many that follow it.
        OpenaiChat = "openai-chat",
        /// Google's Gemini API.
        Google = "google",
        /// Amazon Bedrock's own API.
        Bedrock = "bedrock",
        /// Anything else.
        Custom = "custom",
    }
}

words! {
    /// The kind of a credential, which says how its use is billed.
    AuthFamily {
        /// A key or token for an API.
        ApiKey = "api-key",
        /// An OAuth login to a developer console.
        ConsoleOauth = "console-oauth",
        /// A stored profile of a developer console.
        ConsoleProfile = "console-profile",
        /// A consumer subscription. No runtime serves it.
        ClaudeOauth = "claude-oauth",
        /// A cloud's credential chain.
        CloudChain = "cloud-chain",
        /// A local server that asks for nothing.
        LocalNone = "local-none",
        /// Anything else.
        Custom = "custom",
    }
}

words! {
    /// How far a row is trusted.
    Status {
        /// In ordinary use.
        Supported = "supported",
        /// Usable, and may change.
        Experimental = "experimental",
        /// Usable, and still on trial.
        Candidate = "candidate",
        /// On its way out. Never selected.
        Deprecated = "deprecated",
        /// Forbidden here. Never selected.
        Blocked = "blocked",
    }
}

words! {
    /// Whether the provider is known to serve a row.
    Servability {
        /// Known to be served.
        Present = "present",
        /// Not checked. The row is usable.
        Unknown = "unknown",
        /// Known not to be served. Never selected.
        Absent = "absent",
    }
}

/// Text that is none of an enum's spellings. The text is not kept, since it could be a misplaced secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected one of {}", expected.join(", "))]
pub struct UnknownWord {
    pub(crate) expected: &'static [&'static str],
}
