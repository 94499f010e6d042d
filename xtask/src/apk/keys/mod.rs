//! The keys that sign APKs, and the signature algorithms of schemes v2 and v3.

pub mod jks;
pub mod new_debug;
mod p521_signature;
pub mod public;
pub mod store;
pub mod unshipped;

use ecdsa::{elliptic_curve::pkcs8::DecodePrivateKey, signature::hazmat::PrehashSigner};
use ring::{
    rand::SystemRandom,
    signature::{self as sig, RsaKeyPair},
};

use self::public::{Hash, PublicKey};
use crate::support::{
    digest::{Content, Sha256},
    error::{Error, Result},
};

const RSA_OID: &str = "1.2.840.113549.1.1.1";

/// The signature algorithms. Each value is the algorithm's id in the signing block.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Algorithm {
    RsaPssSha256 = 0x0101,
    RsaPssSha512 = 0x0102,
    RsaSha256 = 0x0103,
    RsaSha512 = 0x0104,
    EcdsaSha256 = 0x0201,
    EcdsaSha512 = 0x0202,
    DsaSha256 = 0x0301,
}

impl Algorithm {
    pub fn id(self) -> u32 {
        self as u32
    }

    pub fn from_id(id: u32) -> Option<Self> {
        use Algorithm::*;
        [RsaPssSha256, RsaPssSha512, RsaSha256, RsaSha512, EcdsaSha256, EcdsaSha512, DsaSha256]
            .into_iter()
            .find(|algorithm| algorithm.id() == id)
    }

    pub fn hash(self) -> Hash {
        use Algorithm::*;
        match self {
            RsaPssSha256 | RsaSha256 | EcdsaSha256 | DsaSha256 => Hash::Sha256,
            RsaPssSha512 | RsaSha512 | EcdsaSha512 => Hash::Sha512,
        }
    }

    pub fn verifies(self, key: &PublicKey, message: &[u8], signature: &[u8]) -> bool {
        use {Algorithm::*, PublicKey::*};
        match (self, key) {
            (RsaPssSha256 | RsaPssSha512, _) => key.verifies_pss(self.hash(), message, signature),
            (RsaSha256 | RsaSha512, Rsa(_))
            | (DsaSha256, Dsa(_))
            | (EcdsaSha256 | EcdsaSha512, P256(_) | P384(_) | P521(_)) => {
                key.verifies(self.hash(), message, signature)
            }
            _ => false,
        }
    }
}

/// Whether this is a debug certificate, going by the name that Android's tools give those.
pub fn is_debug_certificate(certificate: &[u8]) -> bool {
    x509_parser::parse_x509_certificate(certificate).is_ok_and(|(_, certificate)| {
        certificate.subject().iter_common_name().any(|it| it.as_str() == Ok("Android Debug"))
    })
}

/// The SubjectPublicKeyInfo of an X.509 certificate.
pub fn certificate_key(certificate: &[u8]) -> Option<&[u8]> {
    let (_, certificate) = x509_parser::parse_x509_certificate(certificate).ok()?;
    Some(certificate.tbs_certificate.subject_pki.raw)
}

/// A PKCS#8 key and its certificate chain, leaf first.
pub struct KeyEntry {
    pub pkcs8: Vec<u8>,
    pub certificates: Vec<Vec<u8>>,
}

/// A private key. EC keys use RFC 6979, which ring lacks, so that signatures are reproducible.
enum Secret {
    Rsa(RsaKeyPair),
    P256(p256::ecdsa::SigningKey),
    P384(p384::ecdsa::SigningKey),
    P521(p521::SecretKey),
}

pub struct SigningKey {
    secret: Secret,
    pub(super) certificates: Vec<Vec<u8>>,
    pub(super) public_key: Vec<u8>,
    /// The size and hash of the key's file and of its passwords', to check that none ships in the app.
    pub files: Vec<Content>,
}

fn mismatch() -> Error {
    Error::usage("the private key does not belong to the certificate")
        .hint("give the certificate that was made for this key")
}

fn unsupported() -> Error {
    Error::usage("jnipack signs with RSA of 2048, 3072 or 4096 bits and EC of 256, 384 or 521 bits")
        .hint("use such a key, or pass --unsigned and sign with apksigner")
}

fn ec_key<T: DecodePrivateKey>(pkcs8: &[u8]) -> Result<T> {
    T::from_pkcs8_der(pkcs8).map_err(|_| mismatch())
}

fn is_rsa(pkcs8: &[u8]) -> bool {
    pkcs8::PrivateKeyInfoRef::try_from(pkcs8)
        .is_ok_and(|key| key.algorithm.oid.to_string() == RSA_OID)
}

impl SigningKey {
    pub fn new(KeyEntry { pkcs8, certificates }: KeyEntry) -> Result<Self> {
        let public_key = certificates.first().and_then(|first| certificate_key(first));
        let public_key = public_key.map(<[u8]>::to_vec).ok_or_else(|| {
            Error::usage("the key has no X.509 certificate").hint("give one in PEM or DER form")
        })?;
        let public = PublicKey::parse(&public_key).ok_or_else(unsupported)?;
        let secret = match public {
            PublicKey::Dsa(_) => return Err(unsupported()),
            PublicKey::Rsa(_) if !is_rsa(&pkcs8) => return Err(mismatch()),
            PublicKey::Rsa(_) => {
                Secret::Rsa(RsaKeyPair::from_pkcs8(&pkcs8).map_err(|_| unsupported())?)
            }
            PublicKey::P256(_) => Secret::P256(ec_key(&pkcs8)?),
            PublicKey::P384(_) => Secret::P384(ec_key(&pkcs8)?),
            PublicKey::P521(_) => Secret::P521(ec_key(&pkcs8)?),
        };
        let key = SigningKey { secret, certificates, public_key, files: Vec::new() };
        if !key.algorithm().verifies(&public, b"trial", &key.sign(b"trial")?) {
            return Err(mismatch());
        }
        Ok(key)
    }

    pub fn algorithm(&self) -> Algorithm {
        match self.secret {
            Secret::Rsa(_) => Algorithm::RsaSha256,
            Secret::P256(_) => Algorithm::EcdsaSha256,
            Secret::P384(_) | Secret::P521(_) => Algorithm::EcdsaSha512,
        }
    }

    /// The certificate's SHA-256, by which Android, apksigner and keytool identify the signer.
    pub fn fingerprint(&self) -> Sha256 {
        Sha256::of(&self.certificates[0])
    }

    pub fn is_debug(&self) -> bool {
        is_debug_certificate(&self.certificates[0])
    }

    pub fn sign(&self, message: &[u8]) -> Result<Vec<u8>> {
        let random = SystemRandom::new();
        let hash = self.algorithm().hash().of(message);
        let signature = match &self.secret {
            Secret::Rsa(pair) => {
                let mut signature = vec![0; pair.public().modulus_len()];
                let signed = pair.sign(&sig::RSA_PKCS1_SHA256, &random, message, &mut signature);
                signed.ok().map(|()| signature)
            }
            Secret::P256(key) => key
                .sign_prehash(hash.as_ref())
                .ok()
                .map(|signature: p256::ecdsa::DerSignature| signature.as_bytes().to_vec()),
            Secret::P384(key) => key
                .sign_prehash(hash.as_ref())
                .ok()
                .map(|signature: p384::ecdsa::DerSignature| signature.as_bytes().to_vec()),
            Secret::P521(key) => p521_signature::sign(key, hash.as_ref())
                .map(|signature| signature.to_der().as_bytes().to_vec()),
        };
        signature.ok_or_else(|| Error::usage("the private key is damaged").hint("restore it"))
    }
}
