"""Free text loses its credentials, labelled or not, and a file is no more public than its writer asked."""

import base64
import gzip
import hashlib
import io
import json
import lzma
import tarfile

import pytest

from bundles import collect, members, repack
from chat_server import ChatServer
from firmware import Rack, board, setting
from harness import run_json
from outputs import unpacked
from records import CLEAR_ACS, TWO_SWITCHES
from served import Address

SECRET = "hunter"
TOKEN = "ghp_" + SECRET + "A1" * 15
BODY = base64.b64encode(hashlib.sha512().digest()).decode()
PEM = f"-----BEGIN {{0}}-----\n{BODY[:64]}\n{SECRET}==\n-----END {{0}}-----"

# Each is followed by a word that must stay.
CREDENTIALS = [
    *(f"use {start}{SECRET}ABCDEFGHIJKLMN" for start in ("hf_", "sk-", "nvapi-", "AKIA", "glpat-", "xoxb-")),
    f"https://hooks.slack.com/services/T0001/B0002/{SECRET}",
    f"got eyJhbGciOiJub25lIn0.eyJzdWIiOiIxIn0.{SECRET}",
    f"root:$6$salt${SECRET}A1A1A1A1A1/A1.{SECRET}:19000",
    f"aws {BODY[:17]}/{SECRET}{BODY[20:36]}",
    f"https://example.org/{BODY[:20].replace('+', '').replace('/', '')}{SECRET}aB3dE",
    f"\x1b[32m{TOKEN}\x1b[0m and \x1b[1mpassword\x1b[0m={SECRET}",
    *map(PEM.format, ["PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK"]),
    f"redis://:{SECRET}@db:6379",
    f"INFO env: {{'HF_TOKEN': '{SECRET}'}}",
    f"INFO database password: {SECRET}",
    f"password = the {SECRET} rides",
    f"<Password>the {SECRET}</Password>",
    f'<Attribute Name="SetupPassword">{SECRET}</Attribute>',
    f"<NewPassword><![CDATA[{SECRET}]]></NewPassword>",
    f"- name: DB_PASSWORD\n  value: {SECRET}",
    f"password: |\n  the\n\n  {SECRET}",
    f"    client-key-data: {SECRET}",
    f"args:\n  - --api-key\n  - {SECRET}",
    f"serve --api-key \\\n  {SECRET}",
    f"Cookie: a=1; session={SECRET}",
    f"machine example.org login ada password {SECRET}",
    f"ipmitool -U root -P {SECRET} sel list",
    f"curl -k -u 'root:the {SECRET}' https://bmc",
    f"mysql -uroot -p{SECRET}",
    f"rootpw --plaintext {SECRET}",
]
HARMLESS = """commit 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b srcversion 533BB7E5866E52F63B9ACCB
GPU-5f1c2b3a-1111-4222-8333-9c8d7e6f5a4b Qwen/Qwen3-235B-A22B-Instruct-2507-FP8 /dev/shm/nccl-aB3dEf
hf_hub_download_with_retries nvmlDeviceGetHandleByPciBusId_v2 kgspWaitForRmInitDone_IMPL+0x40/0x1a0
{"CbsCmnGnbSMUDfCstatesRs0": "Auto", "Bypass": "On", "AdminPassword": "Disabled", "first_token": 0.25}
time to first token: 0.25 s, or at worst time to first token: 12345.678 ms
TheBloke/CodeLlama-34B-Instruct-GPTQ DeepSeek-R1-Distill-Qwen-32B-AWQ /data/hf_models/Llama-3.1-8B-Instruct
RedHatAI/DeepSeek-R1-0528-quantized.w4a16 QuantTrio/Qwen3-235B-A22B-GPTQ-Int4-Int8Mix
PASS: std::vector<Token> and Key::find
-----BEGIN CERTIFICATE-----
"""


@pytest.fixture
def attach(machine, tmp_path):
    server = machine(devices=["l40s"])

    def stored(content, *options):
        (tmp_path / "extra").write_bytes(content)
        bundle = collect(server, tmp_path / "b.tgz", "--attach", tmp_path / "extra", *options)
        return members(bundle)["attachments/extra"]

    return stored


@pytest.mark.parametrize("options", [[], ["--redact"]])
def test_an_attachment_loses_each_form_of_credential(attach, options):
    text = "".join(f"{credential}\nstays\n" for credential in CREDENTIALS)
    shown = attach(text.encode(), *options).decode().split("\nstays\n")
    assert [part for part in shown if SECRET in part] == [] and len(shown) == len(CREDENTIALS) + 1


def test_json_stays_valid(attach):
    document = {
        "log": f"first\n{TOKEN}\n\u00e9{TOKEN} password: {SECRET}",
        "pem": PEM.format("RSA PRIVATE KEY"),
        "nested": json.dumps({"password": SECRET, "note": f"token={SECRET}"}),
        "auths": {"registry": {"auth": SECRET}},
        "args": ["--api-key", SECRET, f"curl -u a:{SECRET}"],
        "env": [{"Name": "HF_TOKEN", "Value": SECRET}],
    }
    for indent in None, 2:
        shown = attach(json.dumps(document, indent=indent).encode())
        assert SECRET.encode() not in shown and json.loads(shown).keys() == document.keys()


@pytest.mark.parametrize("content", [HARMLESS.encode(), b"", b"\x89PNG\r\n\x1a\n\0\0"])
def test_what_is_no_credential_stays(attach, content):
    assert attach(content) == content


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-8-sig"),
        lambda text: f"10%\b\b\b20%\a\n{text}".encode(),
        lambda text: (text * 20).encode() + b"\0" * 64,
    ],
)
def test_text_is_searched_however_it_was_saved(attach, encode):
    shown = attach(encode(f"password: {SECRET}\r\nAbove4G: On, as it was in the last boot\r\n"))
    assert SECRET.encode() not in shown and b"Above4G: On" in shown


def test_an_attachment_that_cannot_be_searched_is_refused(machine, tmp_path):
    server, packed = machine(devices=["l40s"]), io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.add(repack({"key": TOKEN.encode()}, tmp_path / "inner"), "inner")
    twice = gzip.compress(gzip.compress(TOKEN.encode()))
    for content in packed.getvalue(), twice, lzma.compress(TOKEN.encode()), f"A=1\0B={TOKEN}\0".encode():
        (tmp_path / "extra").write_bytes(content)
        outcome = server.run("collect", "-o", tmp_path / "b.tgz", "--attach", tmp_path / "extra")
        assert outcome.code == 2 and "extra: this is neither text nor a picture" in outcome.err
        assert not (tmp_path / "b.tgz").exists()


def journal_of(server):
    files = [path for path in (server.root / "var/lib/gpuvet").iterdir() if path.is_file()]
    return "".join(unpacked(path) if path.suffix == ".gz" else path.read_text() for path in files)


def test_no_record_holds_a_credential_that_was_typed(machine, tmp_path):
    server = machine(**TWO_SWITCHES, cmdline=f"{TOKEN}=1", log=[f"stub: {TOKEN}"])
    typed = f"T-7 {TOKEN} and password: {SECRET} by curl -u a:{SECRET}"
    assert server.run(*CLEAR_ACS, "--reason", typed, "--owner", typed).code == 0
    text = journal_of(server) + unpacked(collect(server, tmp_path / "b", "--ticket", typed, "--owner", typed))
    # An earlier release journalled more of a reason.
    (record,) = (server.root / "var/lib/gpuvet").glob("*.json")
    record.write_text(json.dumps({**json.loads(record.read_text()), "reason": typed}))
    text += server.run("history").out
    for name in "text", "json", "markdown", "html":
        text += server.run("history", "1", "--format", name).out
    assert SECRET not in text and "T-7 [withheld]" in text


def test_a_firmware_export_loses_its_secrets_under_any_vendors_name(machine, tmp_path):
    rack = Rack(machine, tmp_path)
    server = rack.boot(board())
    names = ["SetupPwdHash", "AdminPass", "HddPin", "SnmpCommunity", "WifiPSK_0117", "ApiKey_01AB"]
    export = rack.export(**dict.fromkeys(names, SECRET), Kmip=TOKEN, Above4G="Enabled", TpmBypass="On")
    assert server.apply(*export, firmware=[setting("Above4G", "Disabled")]).code == 4
    for text in journal_of(server), unpacked(collect(server, tmp_path / "b.tgz", *export)):
        assert SECRET not in text and '"TpmBypass": "On"' in text


def test_a_probe_quotes_no_credential_of_the_server(tmp_path):
    error = f"no luck with HF_TOKEN={SECRET} {TOKEN} redis://:{SECRET}@db"
    with ChatServer(on_chat=lambda request, _: request.send(500, error)) as server:
        outcome = run_json("probe", "--url", server.url)
        assert SECRET not in outcome.out and "no luck" in outcome.out
        assert SECRET not in run_json("probe", "--url", f"{server.url}/{TOKEN}/v1").out
    (tmp_path / "log").write_text(f"env: {{'HF_TOKEN': '{SECRET}'}}\nINFO database password: {SECRET}\n")
    with Address() as address:
        outcome = run_json("probe", "--url", address.url, "--serve", f"cat {tmp_path}/log; exit 1")
    assert SECRET not in outcome.out + outcome.err and "INFO database" in outcome.out


def test_redaction_drops_a_sites_parameter_and_a_gpus_pdi(machine, attach):
    report = machine(devices=["l40s"], cmdline="iommu=pt larch.rack=7").check("--redact").json
    assert report["host"]["command_line"].endswith("iommu=pt [withheld]")
    assert b"5f1c2b3a" not in attach(b"<pdi>0x5f1c2b3a9c8d7e6f</pdi>\n", "--redact")


def test_a_hook_is_announced_without_its_credentials(machine, tmp_path):
    hook = {"command": "notify", "args": ["--token", SECRET]}
    (tmp_path / "hooks").write_text(json.dumps({"version": "v1", "hooks": {"apply-start": [hook]}}))
    outcome = machine(**TWO_SWITCHES).run(*CLEAR_ACS, "--hooks", tmp_path / "hooks")
    assert "notify --token [withheld]" in outcome.err and SECRET not in outcome.out + outcome.err
