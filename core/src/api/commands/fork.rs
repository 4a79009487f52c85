use std::rc::Rc;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::Result;
use crate::model::address::{Address, AddressInput};
use crate::model::naming::EntryName;
use crate::session::{Handle, fork};

/// Copies the session to a new address. Open that to go on there.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[setters(strip_option)]
#[non_exhaustive]
pub struct Fork {
    /// Where the copy is to live.
    #[serde(default)]
    #[cfg_attr(feature = "schema", schemars(!default))]
    #[setters(skip)]
    pub address: AddressInput,
    /// The last entry to copy. By default all are.
    #[setters(into)]
    pub at: Option<EntryName>,
}

impl Fork {
    /// Copies the session to `address`.
    pub fn new(address: impl Into<AddressInput>) -> Self {
        Self { address: address.into(), at: None }
    }
}

impl Command for Fork {
    const NAME: &'static str = "fork";
    type Output = Forked;
}

impl SessionCommand for Fork {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Forked> {
        let address = self.address.checked()?;
        Ok(Forked { seq: fork::fork(handle, io, address.clone(), self.at.as_ref()).await?, address })
    }
}

/// The outcome of `fork`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Forked {
    /// Where the copy lives.
    #[serde(serialize_with = "Address::without_absent_parts")]
    pub address: Address,
    /// The copy's last entry.
    pub seq: u64,
}
