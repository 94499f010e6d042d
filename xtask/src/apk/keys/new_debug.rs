//! Makes Android's debug keystore without Java, as the first Gradle build would.

use std::{
    io::{ErrorKind, Write},
    path::Path,
};

use p12_keystore::{Certificate, KeyStore, KeyStoreEntry, PrivateKey, PrivateKeyChain};
use rcgen::{CertificateParams, DistinguishedName, DnType, KeyPair};

use crate::support::error::{Error, Result};

pub const PASSWORD: &str = "android";
pub const ALIAS: &str = "androiddebugkey";

/// A PKCS#12 store with a new P-256 key.
fn keystore() -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    let key = KeyPair::generate()?;
    let mut params = CertificateParams::default();
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, "Android Debug");
    let certificate = Certificate::from_der(params.self_signed(&key)?.der())?;
    let chain =
        PrivateKeyChain::new(ALIAS, PrivateKey::from_der(key.serialized_der())?, [certificate]);
    let mut store = KeyStore::new();
    store.add_entry(ALIAS, KeyStoreEntry::PrivateKeyChain(chain));
    Ok(store.writer(PASSWORD).write()?)
}

/// Never replaces a keystore, since the apps that it signed could no longer be updated.
pub fn create(path: &Path) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs_err::create_dir_all(folder)?;
    // Such a file is readable by its owner alone.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&keystore().map_err(Error::environment)?)?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => {
            Err(failure.error.into())
        }
        _ => Ok(()),
    }
}
