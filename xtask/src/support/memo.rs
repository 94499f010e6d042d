//! Keeps what is slow to load for the rest of a command.

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock},
};

use super::error::Result;

type Loaded = Arc<OnceLock<Result<Arc<dyn Any + Send + Sync>>>>;

/// Its clones share what is loaded.
#[derive(Debug, Clone, Default)]
pub struct Memo(Arc<Mutex<HashMap<(TypeId, String), Loaded>>>);

impl Memo {
    /// What `load` gives: loaded once for each type and key.
    pub fn once<T: Any + Send + Sync>(
        &self,
        key: &str,
        load: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        let mut loaded = self.0.lock().expect("no thread panics with the lock");
        let cell = loaded.entry((TypeId::of::<T>(), key.to_owned())).or_default().clone();
        drop(loaded);
        let value = cell.get_or_init(|| Ok(Arc::new(load()?))).clone()?;
        Ok(value.downcast().expect("the key holds the type"))
    }

    pub fn forget(&self) {
        self.0.lock().expect("no thread panics with the lock").clear();
    }
}
