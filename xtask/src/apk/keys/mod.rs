//! The keys that sign APKs, and the signature algorithms of schemes v2 and v3.

mod jks;
pub mod store;

use p384::ecdsa::signature::hazmat::{PrehashSigner, PrehashVerifier};
use pkcs8::DecodePrivateKey;
use ring::{
    digest::{self, digest},
    rand::SystemRandom,
    signature::{self as sig, RsaKeyPair, UnparsedPublicKey},
};
use x509_parser::{
    prelude::{FromDer, SubjectPublicKeyInfo},
    x509::AlgorithmIdentifier,
};

use crate::support::{
    digest::Sha256,
    error::{Error, Result},
};

const RSA_OID: &str = "1.2.840.113549.1.1.1";

/// Each under its id in the signing block.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Algorithm {
    RsaPssSha256 = 0x0101,
    RsaPssSha512 = 0x0102,
    RsaSha256 = 0x0103,
    RsaSha512 = 0x0104,
    EcdsaSha256 = 0x0201,
    EcdsaSha512 = 0x0202,
}

impl Algorithm {
    pub fn id(self) -> u32 {
        self as u32
    }

    pub fn from_id(id: u32) -> Option<Self> {
        use Algorithm::*;
        [RsaPssSha256, RsaPssSha512, RsaSha256, RsaSha512, EcdsaSha256, EcdsaSha512]
            .into_iter()
            .find(|algorithm| algorithm.id() == id)
    }

    pub fn hash(self) -> &'static digest::Algorithm {
        use Algorithm::*;
        match self {
            RsaPssSha256 | RsaSha256 | EcdsaSha256 => &digest::SHA256,
            RsaPssSha512 | RsaSha512 | EcdsaSha512 => &digest::SHA512,
        }
    }

    /// `public_key` is a SubjectPublicKeyInfo.
    pub fn verifies(self, public_key: &[u8], message: &[u8], signature: &[u8]) -> bool {
        let Some((kind, key)) = KeyKind::of(public_key) else { return false };
        macro_rules! verifies_on {
            ($curve:ident) => {{
                let hash = digest(self.hash(), message);
                $curve::ecdsa::Signature::from_der(signature).is_ok_and(|signature| {
                    $curve::ecdsa::VerifyingKey::from_sec1_bytes(&key)
                        .is_ok_and(|key| key.verify_prehash(hash.as_ref(), &signature).is_ok())
                })
            }};
        }
        use {Algorithm::*, KeyKind::*};
        // Android accepts 1024-bit RSA, and old debug keys are that short.
        let algorithm: &dyn sig::VerificationAlgorithm = match (self, kind) {
            (RsaPssSha256, Rsa) => &sig::RSA_PSS_2048_8192_SHA256,
            (RsaPssSha512, Rsa) => &sig::RSA_PSS_2048_8192_SHA512,
            (RsaSha256, Rsa) => &sig::RSA_PKCS1_1024_8192_SHA256_FOR_LEGACY_USE_ONLY,
            (RsaSha512, Rsa) => &sig::RSA_PKCS1_1024_8192_SHA512_FOR_LEGACY_USE_ONLY,
            (EcdsaSha256, P256) => &sig::ECDSA_P256_SHA256_ASN1,
            (EcdsaSha512, P256) => return verifies_on!(p256),
            (EcdsaSha256 | EcdsaSha512, P384) => return verifies_on!(p384),
            (EcdsaSha256 | EcdsaSha512, P521) => return verifies_on!(p521),
            _ => return false,
        };
        UnparsedPublicKey::new(algorithm, key).verify(message, signature).is_ok()
    }
}

#[derive(Clone, Copy)]
enum KeyKind {
    Rsa,
    P256,
    P384,
    P521,
}

impl KeyKind {
    /// The kind of a SubjectPublicKeyInfo, and the key in it.
    fn of(public_key: &[u8]) -> Option<(KeyKind, Vec<u8>)> {
        let (_, info) = SubjectPublicKeyInfo::from_der(public_key).ok()?;
        let AlgorithmIdentifier { algorithm, parameters } = info.algorithm;
        let curve = parameters.and_then(|it| it.oid().ok()).map(|curve| curve.to_id_string());
        let kind = match (algorithm.to_id_string().as_str(), curve.as_deref()) {
            (RSA_OID, _) => KeyKind::Rsa,
            (_, Some("1.2.840.10045.3.1.7")) => KeyKind::P256,
            (_, Some("1.3.132.0.34")) => KeyKind::P384,
            (_, Some("1.3.132.0.35")) => KeyKind::P521,
            _ => return None,
        };
        Some((kind, info.subject_public_key.data.into_owned()))
    }
}

/// The SubjectPublicKeyInfo of an X.509 certificate.
pub fn certificate_key(certificate: &[u8]) -> Option<&[u8]> {
    let (_, certificate) = x509_parser::parse_x509_certificate(certificate).ok()?;
    Some(certificate.tbs_certificate.subject_pki.raw)
}

/// A PKCS#8 key and its certificates, its own first.
pub struct KeyEntry {
    pub pkcs8: Vec<u8>,
    pub certificates: Vec<Vec<u8>>,
}

/// EC keys sign by RFC 6979, which ring lacks, so that equal inputs give equal signatures.
enum Secret {
    Rsa(RsaKeyPair),
    P256(p256::ecdsa::SigningKey),
    P384(p384::ecdsa::SigningKey),
    P521(p521::ecdsa::SigningKey),
}

pub struct SigningKey {
    secret: Secret,
    certificates: Vec<Vec<u8>>,
    public_key: Vec<u8>,
}

fn mismatch() -> Error {
    Error::usage("the private key does not belong to the certificate")
        .hint("give the certificate that was made for this key")
}

fn unsupported() -> Error {
    Error::usage("jnipack signs with RSA of 2048, 3072 or 4096 bits and EC of 256, 384 or 521 bits")
        .hint("use such a key, or pass --unsigned and sign with apksigner")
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
        let (kind, _) = KeyKind::of(&public_key).ok_or_else(unsupported)?;
        let secret = match kind {
            KeyKind::Rsa if !is_rsa(&pkcs8) => return Err(mismatch()),
            KeyKind::Rsa => Secret::Rsa(RsaKeyPair::from_pkcs8(&pkcs8).map_err(|_| unsupported())?),
            KeyKind::P256 => {
                Secret::P256(DecodePrivateKey::from_pkcs8_der(&pkcs8).map_err(|_| mismatch())?)
            }
            KeyKind::P384 => {
                Secret::P384(DecodePrivateKey::from_pkcs8_der(&pkcs8).map_err(|_| mismatch())?)
            }
            KeyKind::P521 => {
                Secret::P521(DecodePrivateKey::from_pkcs8_der(&pkcs8).map_err(|_| mismatch())?)
            }
        };
        let key = SigningKey { secret, certificates, public_key };
        if !key.algorithm().verifies(&key.public_key, b"trial", &key.sign(b"trial")?) {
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

    pub fn certificates(&self) -> &[Vec<u8>] {
        &self.certificates
    }

    pub fn public_key(&self) -> &[u8] {
        &self.public_key
    }

    /// What Android, apksigner and keytool know the signer by.
    pub fn fingerprint(&self) -> Sha256 {
        Sha256::of(&self.certificates[0])
    }

    /// Whether the Android tools made it: they give every debug certificate this name.
    pub fn is_debug(&self) -> bool {
        x509_parser::parse_x509_certificate(&self.certificates[0]).is_ok_and(|(_, certificate)| {
            certificate.subject().iter_common_name().any(|it| it.as_str() == Ok("Android Debug"))
        })
    }

    pub fn sign(&self, message: &[u8]) -> Result<Vec<u8>> {
        let random = SystemRandom::new();
        let hash = digest(self.algorithm().hash(), message);
        let signature = match &self.secret {
            Secret::Rsa(pair) => {
                let mut signature = vec![0; pair.public().modulus_len()];
                let signed = pair.sign(&sig::RSA_PKCS1_SHA256, &random, message, &mut signature);
                signed.ok().map(|()| signature)
            }
            Secret::P256(key) => key
                .sign_prehash(hash.as_ref())
                .ok()
                .map(|signature: p256::ecdsa::Signature| signature.to_der().as_bytes().to_vec()),
            Secret::P384(key) => key
                .sign_prehash(hash.as_ref())
                .ok()
                .map(|signature: p384::ecdsa::Signature| signature.to_der().as_bytes().to_vec()),
            Secret::P521(key) => key
                .sign_prehash(hash.as_ref())
                .ok()
                .map(|signature: p521::ecdsa::Signature| signature.to_der().as_bytes().to_vec()),
        };
        signature.ok_or_else(|| Error::usage("the private key is damaged").hint("restore it"))
    }
}
