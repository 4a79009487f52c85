//! Why a provider refuses a request, and what to leave out for each cause.

use crate::model::item::SetAside;

/// The phrases by which a provider names each cause: lower case, with no quotation marks. `…` stands for any text.
pub type Refusals = &'static [(Cause, &'static [&'static str])];

/// If an error names several faults of a message, the one that is listed first counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    TooManyTokens,
    /// Shedding media helps.
    TooManyBytes,
    TooManyImages,
    Summary,
    /// A part that only the provider reads, such as an encrypted search result. Its error may sound like reasoning's.
    ProviderPart,
    Reasoning,
    /// Encrypted content has gone stale, and the error does not say whether it is reasoning or a summary.
    Encrypted,
    /// An upload has expired. This is a refusal even under the status 403.
    ExpiredFile,
    Media,
    /// An item's id is repeated, malformed or unknown to the provider.
    ItemId,
    /// Order, roles or pairing: no part of a message is to blame.
    Order,
    /// Blank or malformed text or arguments.
    Content,
}

impl Cause {
    /// What to leave out of the refused message. `None` if the request as a whole is at fault.
    pub(super) fn set_aside(self) -> Option<SetAside> {
        let nothing = SetAside::default();
        Some(match self {
            Self::TooManyTokens | Self::TooManyBytes | Self::TooManyImages => return None,
            Self::Summary => SetAside { summaries: true, ..nothing },
            Self::ProviderPart | Self::Content => SetAside { extras: true, ..nothing },
            Self::Reasoning => SetAside { reasoning: true, ..nothing },
            Self::Encrypted => SetAside { reasoning: true, summaries: true, ..nothing },
            Self::ExpiredFile | Self::Media => SetAside { media: true, ..nothing },
            Self::ItemId => SetAside { reasoning: true, extras: true, ..nothing },
            Self::Order => nothing,
        })
    }
}
