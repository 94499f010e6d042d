//! Makes signing keys and keystores without Java, so that no private key is kept in the project.

use num_bigint::BigUint;
use p12_keystore::{Certificate, KeyStore, KeyStoreEntry, PrivateKey, PrivateKeyChain};
use ring::{
    rand::SystemRandom,
    signature::{ECDSA_P256_SHA256_ASN1_SIGNING as P256, EcdsaKeyPair, KeyPair},
};

use super::sha256;

const SEQUENCE: u8 = 0x30;
const RSA_ENCRYPTION: &str = "300d06092a864886f70d0101010500";
const EC_ON_P256: &str = "301306072a8648ce3d020106082a8648ce3d030107";
const ECDSA_WITH_SHA256: &str = "300a06082a8648ce3d040302";

pub struct SigningKey {
    pub pkcs8: Vec<u8>,
    pub certificate: Vec<u8>,
}

/// One DER value.
pub fn der(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let content = parts.concat();
    let length = match content.len() {
        short @ ..128 => vec![short as u8],
        long @ ..256 => vec![0x81, long as u8],
        long => vec![0x82, (long >> 8) as u8, long as u8],
    };
    [&[tag], &length[..], &content].concat()
}

fn integers(values: &[&BigUint]) -> Vec<u8> {
    let integer = |value: &&BigUint| {
        let bytes = value.to_bytes_be();
        der(2, &[if bytes[0] < 0x80 { &[] } else { &[0] }, &bytes])
    };
    der(SEQUENCE, &[&values.iter().flat_map(integer).collect::<Vec<_>>()])
}

/// The first 1024-bit probable prime after a number made from `seed`.
fn prime(seed: &str) -> BigUint {
    let digits = format!("f{}1", &sha256(seed).repeat(4)[2..]);
    let start = BigUint::parse_bytes(digits.as_bytes(), 16).unwrap();
    let is_prime = |n: &BigUint| {
        (3..200u32).step_by(2).all(|small| n % small != BigUint::ZERO)
            && BigUint::from(2u8).modpow(&(n - 1u8), n) == 1u8.into()
    };
    (0u32..).map(|step| &start + 2 * step).find(is_prime).unwrap()
}

fn new_p256() -> (Vec<u8>, EcdsaKeyPair) {
    let pkcs8 = EcdsaKeyPair::generate_pkcs8(&P256, &SystemRandom::new()).unwrap();
    let pair = EcdsaKeyPair::from_pkcs8(&P256, pkcs8.as_ref(), &SystemRandom::new()).unwrap();
    (pkcs8.as_ref().to_vec(), pair)
}

/// Android ignores who issued a certificate, so a throwaway key does.
fn certificate(name: &str, algorithm: &str, public_key: &[u8]) -> Vec<u8> {
    let common_name = der(SEQUENCE, &[&[6, 3, 0x55, 4, 3], &der(0x0c, &[name.as_bytes()])]);
    let name = der(SEQUENCE, &[&der(0x31, &[&common_name])]);
    let validity = ["200101000000Z", "490101000000Z"].map(|time| der(0x17, &[time.as_bytes()]));
    let key = der(SEQUENCE, &[&hex::decode(algorithm).unwrap(), &der(3, &[&[0], public_key])]);
    let signed_with = hex::decode(ECDSA_WITH_SHA256).unwrap();
    let validity = der(SEQUENCE, &[&validity.concat()]);
    let body = der(SEQUENCE, &[&[2, 1, 1], &signed_with, &name, &validity, &name, &key]);
    let signature = new_p256().1.sign(&SystemRandom::new(), &body).unwrap();
    der(SEQUENCE, &[&body, &signed_with, &der(3, &[&[0], signature.as_ref()])])
}

impl SigningKey {
    /// A new P-256 key. The Android tools call theirs `Android Debug`.
    pub fn ec(name: &str) -> Self {
        let (pkcs8, pair) = new_p256();
        SigningKey { pkcs8, certificate: certificate(name, EC_ON_P256, pair.public_key().as_ref()) }
    }

    /// A 2048-bit key that follows from its name.
    pub fn rsa(name: &str) -> Self {
        let [p, q] = ["p", "q"].map(|letter| prime(&format!("{name} {letter}")));
        let (n, e) = (&p * &q, BigUint::from(65537u32));
        let d = e.modinv(&((&p - 1u8) * (&q - 1u8))).unwrap();
        let (dp, dq, q_inverse) = (&d % (&p - 1u8), &d % (&q - 1u8), q.modinv(&p).unwrap());
        let key = integers(&[&BigUint::ZERO, &n, &e, &d, &p, &q, &dp, &dq, &q_inverse]);
        let algorithm = hex::decode(RSA_ENCRYPTION).unwrap();
        SigningKey {
            pkcs8: der(SEQUENCE, &[&[2, 1, 0], &algorithm, &der(4, &[&key])]),
            certificate: certificate(name, RSA_ENCRYPTION, &integers(&[&n, &e])),
        }
    }

    pub fn fingerprint(&self) -> String {
        sha256(&self.certificate)
    }
}

/// A PKCS#12 keystore with each key under its alias.
pub fn keystore(password: &str, keys: &[(&str, &SigningKey)]) -> Vec<u8> {
    let mut store = KeyStore::new();
    for (alias, key) in keys {
        let private = PrivateKey::from_der(&key.pkcs8).unwrap();
        let certificates = [Certificate::from_der(&key.certificate).unwrap()];
        let chain = PrivateKeyChain::new(alias.as_bytes(), private, certificates);
        store.add_entry(alias, KeyStoreEntry::PrivateKeyChain(chain));
    }
    store.writer(password).encryption_iterations(2).mac_iterations(2).write().unwrap()
}
