//! The providers' variables and AWS's profile files. Each case runs the command, to have an environment of its own.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use super::mock::Mock;
use super::server::{Fault, Request};
use crate::files::samples::one_row;

const KEYS: [(&str, &str); 3] =
    [("AWS_ACCESS_KEY_ID", "env-key"), ("AWS_SECRET_ACCESS_KEY", "env-secret"), ("AWS_SESSION_TOKEN", "env-token")];

pub struct Machine {
    pub mock: Mock,
    pub home: TempDir,
}

impl Machine {
    pub fn new() -> Self {
        Self { mock: Mock::new([("t/a", one_row(1))]), home: TempDir::new().unwrap() }
    }

    fn with_profiles() -> Self {
        let machine = Self::new();
        let folder = machine.home.path().join(".aws");
        fs::create_dir(&folder).unwrap();
        let credentials = "[default]\naws_access_key_id=default-key\naws_secret_access_key=s\n\n\
                           [work]\r\n# aws_access_key_id = old\r\naws_access_key_id = work-key\r\naws_secret_access_key = s\r\n";
        fs::write(folder.join("credentials"), credentials).unwrap();
        let config = "[profile work]\nregion = eu-west-3\n[profile console]\nlogin_session = corp\n";
        fs::write(folder.join("config"), config).unwrap();
        machine
    }

    /// The `Authorization` and session token of the last request, or what the command complained of.
    pub fn count(&self, arguments: &[&str], variables: &[(&str, &str)]) -> Result<String, String> {
        let headers = self.last_request(arguments, variables)?.headers;
        Ok(["authorization", "x-amz-security-token"].map(|name| headers.get(name).map_or("", |value| value)).concat())
    }

    pub fn last_request(&self, arguments: &[&str], variables: &[(&str, &str)]) -> Result<Request, String> {
        let output = Command::new(env!("CARGO_BIN_EXE_unionscan"))
            .arg("count")
            .args(arguments)
            .env_clear()
            .envs(["HOME", "USERPROFILE"].map(|name| (name, self.home.path())))
            .env("AWS_ENDPOINT_URL", self.mock.server.endpoint())
            .env("AWS_EC2_METADATA_DISABLED", "true")
            .envs(variables.iter().copied())
            .output()
            .unwrap();
        if !output.status.success() {
            return Err(String::from_utf8(output.stderr).unwrap());
        }
        assert_eq!(output.stdout, b"1\n");
        Ok(self.mock.server.take_requests().pop().unwrap())
    }
}

#[track_caller]
pub fn assert_has(text: String, present: &[&str]) {
    assert!(present.iter().all(|part| text.contains(part)), "{present:?} should be in: {text}");
}

#[test]
fn options_come_before_variables_and_those_before_the_profile() {
    let machine = Machine::with_profiles();
    let count = |options: &[&str], variables: &[(&str, &str)]| {
        let arguments: Vec<_> =
            options.iter().flat_map(|option| ["--storage-option", option]).chain(["s3://lake/t"]).collect();
        machine.count(&arguments, variables).unwrap()
    };
    let work = ("AWS_PROFILE", "work");
    assert_has(count(&[], &[]), &["=default-key/", "/us-east-1/"]);
    assert_has(count(&[], &[work]), &["=work-key/", "/eu-west-3/"]);
    assert_has(count(&[], &[work, ("AWS_DEFAULT_REGION", "sa-east-1")]), &["=work-key/", "/sa-east-1/"]);
    assert_has(count(&[], &[&KEYS[..], &[work]].concat()), &["=env-key/", "/eu-west-3/", "env-token"]);
    assert_has(count(&["profile=work"], &KEYS), &["=work-key/"]);
    let signature = count(&["access_key_id=option-key", "secret_access_key=s"], &KEYS);
    assert!(signature.contains("=option-key/") && !signature.contains("env-token"), "{signature}");
    assert_eq!(machine.count(&["s3://lake/t", "--anonymous"], &KEYS).unwrap(), "");
}

#[test]
fn missing_credentials_and_profiles_are_explained() {
    assert_has(Machine::new().count(&["s3://lake/t"], &[]).unwrap_err(), &["no credentials", "--anonymous"]);
    let machine = Machine::with_profiles();
    assert_has(machine.count(&["s3://lake/t"], &[("AWS_PROFILE", "typo")]).unwrap_err(), &["`typo` does not exist"]);
    assert_has(machine.count(&["s3://lake/t"], &[("AWS_PROFILE", "console")]).unwrap_err(), &["export-credentials"]);
}

#[test]
fn a_credential_service_that_fails_is_explained() {
    let machine = Machine::new();
    let endpoint = machine.mock.server.endpoint();
    let variables = [("AWS_EC2_METADATA_DISABLED", "false"), ("AWS_METADATA_ENDPOINT", &endpoint)];
    assert_has(machine.count(&["s3://lake/t"], &variables).unwrap_err(), &["no credentials", "--anonymous"]);
}

#[test]
fn without_a_region_the_server_says_which() {
    let machine = Machine::new();
    machine.mock.server.inject(|request| {
        (!request.headers["authorization"].contains("/eu-north-1/")).then_some(Fault::WrongRegion("eu-north-1"))
    });
    assert_has(machine.count(&["s3://lake/t"], &KEYS).unwrap(), &["/eu-north-1/"]);
}

#[test]
fn google_and_azure_read_their_variables() {
    let machine = Machine::new();
    let endpoint = machine.mock.server.endpoint();
    let google = [("GOOGLE_BASE_URL", &*endpoint), ("GOOGLE_BEARER_TOKEN", "g-token")];
    assert_eq!(machine.count(&["gs://lake/t"], &google).unwrap(), "Bearer g-token");
    let connection = format!("AccountName=acme;AccountKey=a2V5cw==;BlobEndpoint={endpoint}");
    let azure = [("AZURE_STORAGE_CONNECTION_STRING", &*connection)];
    assert_has(machine.count(&["az://lake/t"], &azure).unwrap(), &["SharedKey acme:"]);
}

#[test]
fn a_key_file_in_the_wrong_place_is_not_shown() {
    let machine = Machine::new();
    let endpoint = machine.mock.server.endpoint();
    let content = "{\n  \"type\": \"service_account\",\n  \"private_key\": \"hunter2\"\n}";
    for (name, value) in [
        ("GOOGLE_APPLICATION_CREDENTIALS", content.to_string()),
        ("GOOGLE_SERVICE_ACCOUNT", "hunter2".repeat(100)),
        ("GOOGLE_SERVICE_ACCOUNT_KEY", format!("{content:?}\n")),
    ] {
        let variables = [("GOOGLE_BASE_URL", &*endpoint), (name, &value)];
        let message = machine.count(&["gs://lake/t", "--anonymous"], &variables).unwrap_err();
        assert!(message.contains("settings are wrong") && !message.contains("hunter2"), "{message}");
    }
}
