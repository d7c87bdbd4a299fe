//! The throwaway certificate authority. Its key never leaves memory.

use std::sync::{Arc, LazyLock};

use anyhow::{Result, anyhow};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, PKCS_ECDSA_P256_SHA256,
};
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::TlsAcceptor;

use super::wire;

pub struct Authority {
    pub ca_pem: String,
    pub acceptor: TlsAcceptor,
}

/// The one authority of this process.
pub fn authority() -> Result<&'static Authority> {
    static AUTHORITY: LazyLock<Result<Authority>> = LazyLock::new(generate);
    AUTHORITY
        .as_ref()
        .map_err(|error| anyhow!("cannot make the mocks' certificate: {error}"))
}

fn generate() -> Result<Authority> {
    // Python's strict verification wants key usage on the CA and an authority key id on the leaf.
    let mut ca = CertificateParams::default();
    ca.distinguished_name
        .push(DnType::CommonName, "shakedown throwaway CA");
    ca.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    ca.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    let ca_key = key_pair()?;
    let ca_pem = ca.self_signed(&ca_key)?.pem();

    let mut leaf = CertificateParams::new(wire::hosts().map(String::from).collect::<Vec<_>>())?;
    leaf.distinguished_name
        .push(DnType::CommonName, "shakedown vendor mocks");
    leaf.use_authority_key_identifier_extension = true;
    leaf.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    let key = key_pair()?;
    let certificate = leaf.signed_by(&key, &Issuer::new(ca, ca_key))?;

    let config = ServerConfig::builder_with_provider(crate::net::crypto())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(
            vec![certificate.der().clone()],
            PrivatePkcs8KeyDer::from(key.serialize_der()).into(),
        )?;
    Ok(Authority {
        ca_pem,
        acceptor: TlsAcceptor::from(Arc::new(config)),
    })
}

/// With the default curve, P-384, handshakes take a fifth of the suite's time.
fn key_pair() -> Result<KeyPair> {
    Ok(KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?)
}
