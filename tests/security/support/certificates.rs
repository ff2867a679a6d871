use std::path::Path;

use hms_stack::layers::TlsSettings;
use tempfile::TempDir;

use super::shell;

pub(crate) const STORE_PASSWORD: &str = "changeit";

/// `ca` and `other-ca`; `server` for localhost and `client` from the first, `stranger` from the second.
/// Each has a `.pem` and a `.key`. The server's are in `server.jks` too, and the CA in `trust.jks`.
pub(crate) struct Certificates(TempDir);

impl Certificates {
    pub(crate) fn new() -> Self {
        let directory = TempDir::new().unwrap();
        let script = format!(
            r#"
            make() {{
                name=$1; shift
                openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=$name -keyout $name.key -out $name.pem "$@"
            }}
            leaf() {{
                make $1 -CA $2.pem -CAkey $2.key -addext basicConstraints=CA:false -addext subjectAltName=DNS:localhost
            }}
            for ca in ca other-ca; do make $ca; done
            leaf server ca; leaf client ca; leaf stranger other-ca
            openssl pkcs12 -export -in server.pem -inkey server.key -passout pass:{STORE_PASSWORD} -out server.p12
            keytool -J-XX:TieredStopAtLevel=1 -importkeystore -srckeystore server.p12 -srcstorepass {STORE_PASSWORD} \
                -destkeystore server.jks -deststoretype JKS -deststorepass {STORE_PASSWORD}
            keytool -J-XX:TieredStopAtLevel=1 -importcert -noprompt -file ca.pem -keystore trust.jks -storetype JKS \
                -storepass {STORE_PASSWORD}
            "#
        );
        shell(directory.path(), &script);
        Self(directory)
    }

    pub(crate) fn directory(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn file(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    pub(crate) fn trusting(&self) -> TlsSettings {
        TlsSettings::default().ca_file(self.file("ca.pem"))
    }

    pub(crate) fn hive_settings(&self) -> Vec<String> {
        vec![
            "hive.metastore.use.SSL=true".to_owned(),
            format!("hive.metastore.keystore.path={}", self.file("server.jks")),
            format!("hive.metastore.keystore.password={STORE_PASSWORD}"),
            // Hive 4 serves HTTPS only with these.
            "metastore.keystore.type=JKS".to_owned(),
            "metastore.truststore.type=JKS".to_owned(),
            "metastore.keymanagerfactory.algorithm=SunX509".to_owned(),
            "metastore.trustmanagerfactory.algorithm=SunX509".to_owned(),
        ]
    }
}
