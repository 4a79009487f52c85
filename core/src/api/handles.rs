//! The open sessions of one engine.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::effect::HandleId;
use crate::error::{Code, Error, Result};
use crate::model::catalog::Catalog;
use crate::relay::Relay;
use crate::session::Handle;

pub type Handles = Rc<RefCell<FxHashMap<HandleId, Rc<Handle>>>>;
/// What each handle that relays requests keeps between them.
pub type Relays = Rc<RefCell<FxHashMap<HandleId, Rc<Relay>>>>;

/// The place among the open sessions that a driver chose for a command.
pub struct HandleSlot {
    pub handles: Handles,
    pub relays: Relays,
    pub id: HandleId,
    /// The catalog that a command of this engine was last given.
    pub last_catalog: Rc<RefCell<Catalog>>,
}

impl HandleSlot {
    pub fn get(&self) -> Result<Rc<Handle>> {
        let handle = self.handles.borrow().get(&self.id).cloned();
        handle.ok_or_else(|| Error::new(Code::SessionClosed, "The session is closed. Open it again."))
    }

    /// A place that has `handle`, whatever becomes of this one.
    pub fn with_only(&self, handle: &Rc<Handle>) -> Self {
        let handles = Handles::default();
        handles.borrow_mut().insert(self.id, handle.clone());
        Self { handles, relays: self.relays.clone(), id: self.id, last_catalog: self.last_catalog.clone() }
    }

    pub fn fill(&self, handle: Handle) {
        self.handles.borrow_mut().insert(self.id, Rc::new(handle));
    }

    /// Does nothing if `old` has been closed meanwhile.
    pub fn replace(&self, old: &Rc<Handle>, new: Handle) {
        if self.get().is_ok_and(|own| Rc::ptr_eq(&own, old)) {
            self.fill(new);
        }
    }

    pub fn relay(&self) -> Rc<Relay> {
        self.relays.borrow_mut().entry(self.id).or_default().clone()
    }

    pub fn take(&self) -> Option<Rc<Handle>> {
        self.relays.borrow_mut().remove(&self.id);
        self.handles.borrow_mut().remove(&self.id)
    }
}
