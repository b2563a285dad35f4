"""Credentials, regions and TLS as the AWS tools take them. Every service is a mock on the loopback address."""

import email.utils
import json
import os
import time
from pathlib import Path

import pytest
from helpers import ONE_CASE, feedbench, put, result_of
from mock_store import KEYS, bucket, certificate_for, error, serving
from object_sets import image, refusal

OBJECTS = {f"set/{number}.jpg": image(number) for number in range(8)}
DATA = "s3://data/set"


@pytest.fixture
def store():
    """It takes the key "ID-n" with the secret "secret-n", and the environment has none."""
    with bucket(dict(OBJECTS)) as mock:
        mock.secrets = {f"ID-{number}": f"secret-{number}" for number in range(100)}
        for name in KEYS:
            del os.environ[name]
        yield mock


def keys_used(store):
    store.requests.clear()
    assert result_of("check", DATA)["images"] == 8
    return {(request.access_key, request.headers["x-amz-security-token"]) for request in store.requests}


def use_files(config="", credentials=""):
    os.environ["AWS_CONFIG_FILE"] = str(put(Path("config"), config).resolve())
    os.environ["AWS_SHARED_CREDENTIALS_FILE"] = str(put(Path("credentials"), credentials).resolve())


def grant(number, seconds=3600, token="SessionToken"):
    expires = time.strftime("%Y-%m-%dT%H:%M:%S.000+02:00", time.gmtime(time.time() + 7200 + seconds))
    keys = {"AccessKeyId": f"ID-{number}", "SecretAccessKey": f"secret-{number}", token: f"token-{number}"}
    return json.dumps({"Version": 1, **keys, "Expiration": expires})


def use_process(seconds):
    """Each call prints the next of 100 grants, which all end `seconds` from now."""
    for number in range(100):
        put(Path(f"grants/{number:02}"), grant(number, seconds))
    use_files("[default]\ncredential_process = sh -c 'set -- grants/*; cat $1; rm $1'\n")


def test_the_environment_comes_before_a_profile_and_the_credentials_file_before_the_config(store):
    use_files(
        "[default]\nregion=eu-west-1\n[profile  work]\n# a comment\naws_access_key_id = ID-3\nregion = eu-north-1\n",
        "\ufeff[default]\r\naws_access_key_id=ID-1\r\naws_secret_access_key=secret-1 \r\n"
        "[work]\r\nAWS_ACCESS_KEY_ID = ID-2\r\naws_secret_access_key = secret-2\r\naws_session_token = a=b\r\n",
    )
    assert keys_used(store) == {("ID-1", None)} and store.requests[0].region == "eu-west-1"
    os.environ["AWS_PROFILE"] = "work"
    assert keys_used(store) == {("ID-2", "a=b")} and store.requests[0].region == "eu-north-1"
    os.environ.update(AWS_ACCESS_KEY_ID="ID-4", AWS_SECRET_ACCESS_KEY="secret-4", AWS_DEFAULT_REGION="auto")
    assert keys_used(store) == {("ID-4", None)} and store.requests[0].region == "auto"


def test_each_place_for_the_endpoint_wins_over_the_next(store):
    with serving({}) as other:
        profile = "[default]\nservices = own\nendpoint_url = {}\n[services own]\ns3 =\n  endpoint_url = {}\n"
        os.environ.update(AWS_ENDPOINT_URL_S3=store.url + "/", AWS_ENDPOINT_URL=other.url)
        use_files(profile.format(other.url, other.url))
        keys_used(store)
        os.environ["AWS_ENDPOINT_URL"] = os.environ.pop("AWS_ENDPOINT_URL_S3")
        keys_used(store)
        use_files(profile.format(other.url, store.url))
        del os.environ["AWS_ENDPOINT_URL"]
        keys_used(store)
    assert not other.requests


def test_requests_are_unsigned_without_credentials_or_on_request(store):
    assert keys_used(store) == {("", None)}
    store.fault = lambda request: error(403, "AccessDenied")
    assert "no AWS credentials were found" in refusal("check", DATA)
    store.fault = lambda request: error(403, "AccessDenied") if request.access_key else None
    os.environ.update(AWS_ACCESS_KEY_ID="ID-1", AWS_SECRET_ACCESS_KEY="secret-1")
    assert "--no-sign-request" in refusal("check", DATA)
    assert result_of("check", DATA, "--no-sign-request")["images"] == 8


def test_a_credential_process_runs_once_while_its_keys_last(store):
    use_process(3600)
    assert keys_used(store) == {("ID-0", "token-0")}


def test_keys_are_renewed_before_they_expire(store):
    use_process(3)
    store.fault = lambda request: time.sleep(0.7)
    assert {("ID-0", "token-0"), ("ID-1", "token-1")} <= keys_used(store)


def test_keys_that_the_store_calls_expired_are_renewed_once_for_all_requests(store):
    use_process(3600)
    is_late = lambda request: request.access_key == "ID-0" and request.path.endswith(".jpg")  # noqa: E731
    store.fault = lambda request: error(400, "ExpiredToken") if is_late(request) else None
    assert keys_used(store) == {("ID-0", "token-0"), ("ID-1", "token-1")}
    os.environ.update(AWS_ACCESS_KEY_ID="ID-0", AWS_SECRET_ACCESS_KEY="secret-0")
    assert "from the environment have expired" in refusal("check", DATA, status=1)


def test_an_instance_role_comes_from_the_named_service_unless_that_is_turned_off(store):
    def metadata(request):
        if request.method == "PUT":
            return 200, {}, b"ticket"
        if request.headers["x-aws-ec2-metadata-token"] != "ticket":
            return 401, {}, b""
        return 200, {}, (grant(5, token="Token") if request.path.endswith("/role") else "role").encode()

    with serving({}) as service:
        service.fault = metadata
        os.environ["AWS_EC2_METADATA_SERVICE_ENDPOINT"] = service.url
        assert keys_used(store) == {("", None)} and not service.requests
        del os.environ["AWS_EC2_METADATA_DISABLED"]
        assert keys_used(store) == {("ID-5", "token-5")} and len(service.requests) == 3


def test_a_container_role_and_a_web_identity(store):
    token = str(put(Path("token"), "proof\n").resolve())
    xml = "<R><Credentials><AccessKeyId>ID-7</AccessKeyId><SecretAccessKey>secret-7</SecretAccessKey><SessionToken>t</SessionToken></Credentials></R>"
    with serving({}) as service:
        service.fault = lambda request: (
            200,
            {},
            (xml if request.query else grant(6, token="Token")).encode(),
        )
        os.environ.update(
            AWS_CONTAINER_CREDENTIALS_FULL_URI=service.url, AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=token
        )
        assert keys_used(store) == {("ID-6", "token-6")}
        os.environ.update(
            AWS_WEB_IDENTITY_TOKEN_FILE=token, AWS_ROLE_ARN="arn:role", AWS_ENDPOINT_URL_STS=service.url
        )
        assert keys_used(store) == {("ID-7", "t")}
    container, web = service.requests
    assert container.headers["authorization"] == web.query["WebIdentityToken"] == "proof"


def test_a_containers_service_is_asked_again_and_a_role_has_its_session_name(store):
    xml = "<R><Credentials><AccessKeyId>ID-7</AccessKeyId><SecretAccessKey>secret-7</SecretAccessKey></Credentials></R>"
    with serving({}) as service:
        service.fault = lambda request: (
            error(500, "Busy") if request.attempt == 1 else (200, {}, grant(6).encode())
        )
        os.environ["AWS_CONTAINER_CREDENTIALS_FULL_URI"] = service.url
        assert keys_used(store) == {("ID-6", "token-6")}
        service.fault = lambda request: (200, {}, xml.encode())
        os.environ["AWS_ENDPOINT_URL_STS"] = service.url
        token = put(Path("token"), "proof").resolve()
        use_files(
            f"[default]\nweb_identity_token_file = {token}\nrole_arn = arn:a\nrole_session_name = nightly\n"
        )
        assert keys_used(store) == {("ID-7", None)}
    assert service.requests[-1].query["RoleSessionName"] == "nightly"


def test_colons_and_the_older_name_of_the_token(store):
    use_files(
        credentials="[default]\naws_access_key_id: ID-1\naws_secret_access_key : secret-1\naws_security_token = a:b=\n"
    )
    assert keys_used(store) == {("ID-1", "a:b=")}


def test_a_requester_pays_only_when_told_to_and_an_arn_is_named(store):
    os.environ.update(AWS_ACCESS_KEY_ID="ID-1", AWS_SECRET_ACCESS_KEY="secret-1")
    store.fault = lambda request: (
        None if "x-amz-request-payer" in request.headers["authorization"] else error(403, "AccessDenied")
    )
    assert "AWS_REQUEST_PAYER=requester" in refusal("check", DATA)
    os.environ["AWS_REQUEST_PAYER"] = "requester"
    assert keys_used(store) == {("ID-1", None)}
    assert "give its alias" in refusal("check", "s3://arn:aws:s3:us-east-1:123456789012:accesspoint/a/set")


@pytest.mark.parametrize(
    ("variables", "config", "cause"),
    [
        ({"AWS_ACCESS_KEY_ID": "hush", "AWS_SECRET_ACCESS_KEY": "hush"}, "", "does not know the access key"),
        ({"AWS_ACCESS_KEY_ID": "ID-1", "AWS_SECRET_ACCESS_KEY": "hush"}, "", "the secret key"),
        ({"AWS_ACCESS_KEY_ID": "hush"}, "", "only one of"),
        ({"AWS_PROFILE": "absent"}, "", 'no profile "absent"'),
        ({"AWS_REGION": "eu/west"}, "", "region is not a name"),
        ({}, "credential_process = false", "failed with the status 1"),
        ({}, "credential_process = echo hush", "prints no credentials"),
        ({}, "role_arn = arn:hush", "export-credentials"),
        ({}, "login_session = arn:hush", "aws login"),
    ],
)
def test_wrong_settings_get_one_line_without_a_secret(store, variables, config, cause):
    os.environ.update(variables)
    use_files(f"[default]\n{config}\n")
    line = refusal("check", DATA)
    assert cause in line and "hush" not in line


def test_a_wrong_clock_is_named(store):
    date = email.utils.formatdate(time.time() - 3600, usegmt=True)
    store.fault = lambda request: error(403, "RequestTimeTooSkewed", Date=date)
    assert "clock is 60 minutes ahead" in refusal("check", DATA)


@pytest.mark.parametrize("status", [301, 307, 400])
def test_a_wrong_region_is_corrected_and_its_redirect_is_not_followed(store, status):
    os.environ.update(AWS_ACCESS_KEY_ID="ID-1", AWS_SECRET_ACCESS_KEY="secret-1")
    with serving({}) as other:
        moved = error(status, "Redirect", x_amz_bucket_region="eu-west-1", Location=other.url)
        if status == 400:
            moved = error(400, "AuthorizationHeaderMalformed", "<Region>eu-west-1</Region>")
        store.fault = lambda request: None if request.region == "eu-west-1" else moved
        result = result_of("check", DATA)
        assert result["images"] == 8 and "eu-west-1" in result["notes"][-1]
        assert sum(request.region != "eu-west-1" for request in store.requests) == 1
        store.fault = lambda request: moved
        assert "lies in the region eu-west-1" in refusal("check", DATA)
    assert not other.requests


def test_tls_is_verified(tmp_path):
    pem = certificate_for("IP:127.0.0.1", tmp_path)
    with bucket(OBJECTS, pem) as store:
        assert "not trusted" in refusal("check", DATA) and not store.requests
        os.environ["AWS_CA_BUNDLE"] = str(pem)
        assert result_of("check", DATA)["images"] == 8
        os.environ["AWS_ENDPOINT_URL"] = store.url.replace("127.0.0.1", "localhost")
        assert "for another name" in refusal("check", DATA)


def test_no_output_holds_a_key_and_no_saved_report_a_bucket_or_an_endpoint(store):
    os.environ.update(AWS_ACCESS_KEY_ID="ID-1", AWS_SECRET_ACCESS_KEY="secret-1", AWS_SESSION_TOKEN="token-1")
    store.fault = lambda request: (
        error(403, "AccessDenied", "<Message>ID-1 token-1</Message>") if "3.jpg" in request.path else None
    )
    words = ["run", DATA, *ONE_CASE, "--no-probe", "--samples", "all", "--details", "--trace", "trace.json"]
    words += ["--json", "r.json", "--markdown", "r.md", "--html", "r.html", "--csv", "r.csv"]
    for more, private in (([], ["s3://", "127.0.0.1"]), (["--keep-names"], [])):
        done = feedbench(*words, *more)
        saved = "".join(path.read_text() for path in Path().iterdir())
        assert "access is denied" in saved and (DATA in saved) == bool(more)
        assert not any(word in saved for word in private)
        assert not any(word in saved + done.stdout + done.stderr for word in ("ID-1", "secret-1", "token-1"))
