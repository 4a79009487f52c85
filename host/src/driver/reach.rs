//! Which tenants' sessions an engine may touch, whatever it asks for.

use turnlog_core::protocol::{Effect, StoreCall};

#[derive(Clone)]
pub enum Reach {
    AllTenants,
    /// `None` is the sessions that have no tenant.
    Tenant(Option<String>),
    Nothing,
}

impl Reach {
    /// Never wider than `self`, so that code that was handed one tenant cannot move to another.
    pub fn narrowed_to(&self, tenant: Option<&str>) -> Self {
        if self.includes(tenant) { Self::Tenant(tenant.map(str::to_owned)) } else { Self::Nothing }
    }

    pub fn allows(&self, effect: &Effect) -> bool {
        match effect {
            Effect::Get { name, .. } if !matches!(self, Self::AllTenants) && reveals_other_tenants(name) => false,
            Effect::Read { address, .. }
            | Effect::Append { address, .. }
            | Effect::Get { address, .. }
            | Effect::Put { address, .. }
            | Effect::Delete { address }
            | Effect::Media { address, .. } => self.includes(address.tenant.as_deref()),
            Effect::List { tenant, .. } => self.includes(tenant.as_deref()),
            Effect::Input | Effect::Output { .. } | Effect::Call { .. } => true,
        }
    }

    fn includes(&self, tenant: Option<&str>) -> bool {
        match self {
            Self::AllTenants => true,
            Self::Tenant(own) => own.as_deref() == tenant,
            Self::Nothing => false,
        }
    }
}

fn reveals_other_tenants(name: &str) -> bool {
    StoreCall::from_name(name).and_then(Result::ok).is_some_and(|call| call.reveals_other_tenants())
}
