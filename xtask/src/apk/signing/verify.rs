//! Verifies the v2, v3 and v3.1 signatures of an APK over its content.

use std::{fmt, ops::RangeInclusive};

use super::{ALSO_SIGNED_WITH, MAGIC, content_digest};
use crate::{
    android::zip::ZipArchive,
    apk::keys::{Algorithm, certificate_key},
    support::{cursor::Cursor, digest::Sha256},
};

/// The v3 attribute in which each earlier key signs the next.
const PROOF_OF_ROTATION: u32 = 0x3ba0_6f8c;
/// The v3 attribute that says from which API level a v3.1 signature takes over.
const ROTATION_SDK: u32 = 0x559f_8b02;
/// Android's own limit.
const MAX_SIGNERS: usize = 10;
const MAX_BLOCK: usize = 16 << 20;
const MALFORMED: &str = "it is malformed";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scheme {
    V2,
    V3,
    V31,
}

impl Scheme {
    pub(super) fn block_id(self) -> u32 {
        match self {
            Scheme::V2 => 0x7109_871a,
            Scheme::V3 => 0xf053_68c0,
            Scheme::V31 => 0x1b93_ad61,
        }
    }
}

impl fmt::Display for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Scheme::V2 => "v2",
            Scheme::V3 => "v3",
            Scheme::V31 => "v3.1",
        })
    }
}

impl serde::Serialize for Scheme {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// What verified. Both lists are empty for an APK with no v2 or v3 signature.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize)]
pub struct Signatures {
    pub schemes: Vec<Scheme>,
    /// The SHA-256 of each signer's certificate. After a key rotation the newest comes last.
    pub signers: Vec<Sha256>,
}

/// A signer whose signatures hold over what it claims.
struct Signer<'a> {
    scheme: Scheme,
    certificate: &'a [u8],
    digests: Vec<(Algorithm, &'a [u8])>,
    attributes: Vec<(u32, &'a [u8])>,
    /// The certificates that led to this one, and this one.
    lineage: Vec<&'a [u8]>,
}

/// The error says what is wrong with the signatures.
pub fn verify(archive: &ZipArchive) -> Result<Signatures, String> {
    let Some(before_magic) = archive.bytes[..archive.directory_offset].strip_suffix(MAGIC) else {
        return Ok(Signatures::default());
    };
    let (start, pairs) = pairs(before_magic).ok_or("the signing block is malformed")?;
    let mut found = Signatures::default();
    let mut signers = Vec::new();
    for scheme in [Scheme::V2, Scheme::V3, Scheme::V31] {
        if let Some((_, value)) = pairs.iter().find(|(id, _)| *id == scheme.block_id()) {
            let verified = signers_of(scheme, value);
            signers.extend(verified.map_err(|why| format!("the {scheme} signature fails: {why}"))?);
            found.schemes.push(scheme);
        }
    }
    check_agreement(&signers, &found.schemes)?;
    check_content(archive, start, &signers)?;
    for signer in signers.iter().map(|signer| Sha256::of(signer.certificate)) {
        if !found.signers.contains(&signer) {
            found.signers.push(signer);
        }
    }
    Ok(found)
}

type Tagged<'a> = (u32, &'a [u8]);

/// Where the block starts, and its values by their ids.
fn pairs(before_magic: &[u8]) -> Option<(usize, Vec<Tagged<'_>>)> {
    let (before_size, size) = before_magic.split_last_chunk()?;
    let size = u64::from_le_bytes(*size);
    let length = usize::try_from(size).ok().filter(|&length| length <= MAX_BLOCK)?;
    let start = before_size.len().checked_sub(length.checked_sub(MAGIC.len())?)?;
    let mut block = Cursor::at(before_size, start)?;
    block.u64().filter(|&first_size| first_size == size)?;
    let mut pairs = Vec::new();
    while !block.0.is_empty() {
        let length = block.u64()?.try_into().ok()?;
        pairs.push(tagged(block.take(length)?)?);
    }
    Some((start, pairs))
}

fn tagged(bytes: &[u8]) -> Option<Tagged<'_>> {
    let mut cursor = Cursor(bytes);
    Some((cursor.u32()?, cursor.0))
}

/// A list of byte runs, each under the id of an algorithm.
fn by_algorithm<'a>(cursor: &mut Cursor<'a>) -> Option<Vec<Tagged<'a>>> {
    let item = |mut item: Cursor<'a>| Some((item.u32()?, item.prefixed()?));
    cursor.list()?.into_iter().map(Cursor).map(item).collect()
}

fn signers_of(scheme: Scheme, value: &[u8]) -> Result<Vec<Signer<'_>>, &'static str> {
    const ALLOWED: RangeInclusive<usize> = 1..=MAX_SIGNERS;
    let signers = Cursor(value).list().filter(|signers| ALLOWED.contains(&signers.len()));
    let verify = |signer| UnverifiedSigner::parse(scheme, signer).ok_or(MALFORMED)?.verify(scheme);
    signers.ok_or(MALFORMED)?.into_iter().map(verify).collect()
}

/// A signer as the block has it.
struct UnverifiedSigner<'a> {
    signed: &'a [u8],
    signatures: Vec<Tagged<'a>>,
    public_key: &'a [u8],
    digests: Vec<Tagged<'a>>,
    certificate: &'a [u8],
    attributes: Vec<Tagged<'a>>,
}

impl<'a> UnverifiedSigner<'a> {
    fn parse(scheme: Scheme, signer: &'a [u8]) -> Option<Self> {
        let sdk_range_size = if scheme == Scheme::V2 { 0 } else { 8 };
        let mut signer = Cursor(signer);
        let signed = signer.prefixed()?;
        let sdk_range = signer.take(sdk_range_size)?;
        let signatures = by_algorithm(&mut signer)?;
        let public_key = signer.prefixed()?;
        let mut fields = Cursor(signed);
        let digests = by_algorithm(&mut fields)?;
        let certificate = *fields.list()?.first()?;
        fields.take(sdk_range_size).filter(|signed_range| *signed_range == sdk_range)?;
        let attributes = fields.list()?.into_iter().map(tagged).collect::<Option<_>>()?;
        (signatures.len() <= MAX_SIGNERS).then_some(UnverifiedSigner {
            signed,
            signatures,
            public_key,
            digests,
            certificate,
            attributes,
        })
    }

    fn verify(self, scheme: Scheme) -> Result<Signer<'a>, &'static str> {
        let id = |(id, _): &Tagged| *id;
        if !self.signatures.iter().map(id).eq(self.digests.iter().map(id)) {
            return Err("its digests and its signatures name different algorithms");
        }
        if certificate_key(self.certificate) != Some(self.public_key) {
            return Err("its public key is not its certificate's");
        }
        let mut digests = Vec::new();
        for (&(id, signature), &(_, digest)) in self.signatures.iter().zip(&self.digests) {
            let Some(algorithm) = Algorithm::from_id(id) else { continue };
            if !algorithm.verifies(self.public_key, self.signed, signature) {
                return Err("its key did not make it");
            }
            digests.push((algorithm, digest));
        }
        if digests.is_empty() {
            return Err("it is neither RSA nor ECDSA, and jnipack checks no other kind");
        }
        let lineage = match self.attributes.iter().find(|(id, _)| *id == PROOF_OF_ROTATION) {
            Some((_, proof)) => lineage(proof)
                .filter(|lineage| lineage.last() == Some(&self.certificate))
                .ok_or("its proof of key rotation does not hold")?,
            None => vec![self.certificate],
        };
        let UnverifiedSigner { certificate, attributes, .. } = self;
        Ok(Signer { scheme, certificate, digests, attributes, lineage })
    }
}

/// The certificates in a proof of rotation, oldest first, if each one's key signed the next.
fn lineage(proof: &[u8]) -> Option<Vec<&[u8]>> {
    let (_version, nodes) = tagged(proof).filter(|(version, _)| *version == 1)?;
    let mut certificates = Vec::<&[u8]>::new();
    let mut parent_algorithm = 0;
    for mut node in Cursor(nodes).items()?.into_iter().map(Cursor) {
        let signed = node.prefixed()?;
        let _flags = node.u32()?;
        let algorithm = node.u32()?;
        if let Some(parent) = certificates.last() {
            let key = certificate_key(parent)?;
            let signature = node.prefixed()?;
            Algorithm::from_id(parent_algorithm)?.verifies(key, signed, signature).then_some(())?;
        }
        certificates.push(Cursor(signed).prefixed()?);
        parent_algorithm = algorithm;
    }
    Some(certificates)
}

/// No scheme that a signer announces is missing, and each later scheme descends from the v2 signer.
fn check_agreement(signers: &[Signer], schemes: &[Scheme]) -> Result<(), String> {
    for signer in signers {
        for &(id, value) in &signer.attributes {
            let announced = match id {
                ALSO_SIGNED_WITH if value == 3u32.to_le_bytes() => Scheme::V3,
                ROTATION_SDK => Scheme::V31,
                _ => continue,
            };
            if !schemes.contains(&announced) {
                return Err(format!("its {announced} signature has been removed"));
            }
        }
        let first = &signers[0];
        if signer.scheme != first.scheme && !signer.lineage.contains(&first.certificate) {
            let first = first.scheme;
            let later = signer.scheme;
            return Err(format!("its {first} and {later} signatures are by unrelated keys"));
        }
    }
    Ok(())
}

fn check_content(
    archive: &ZipArchive,
    block_start: usize,
    signers: &[Signer],
) -> Result<(), String> {
    let ZipArchive { bytes, entries, directory_offset, end_record_offset } = archive;
    if entries.last().is_some_and(|last| last.data_offset + last.data.len() > block_start) {
        return Err("an entry lies inside the signing block, where nothing is signed".into());
    }
    let mut end_record = bytes[*end_record_offset..].to_vec();
    end_record[16..20].copy_from_slice(&(block_start as u32).to_le_bytes());
    let body = &bytes[..block_start];
    let directory = &bytes[*directory_offset..*end_record_offset];
    let mut computed: Vec<ring::digest::Digest> = Vec::new();
    for &(algorithm, claimed) in signers.iter().flat_map(|signer| &signer.digests) {
        if computed.iter().all(|digest| digest.algorithm() != algorithm.hash()) {
            computed.push(content_digest(algorithm, [&[body], &[directory], &[&end_record]]));
        }
        if computed.iter().all(|digest| digest.as_ref() != claimed) {
            return Err("its content has changed since it was signed".into());
        }
    }
    Ok(())
}
