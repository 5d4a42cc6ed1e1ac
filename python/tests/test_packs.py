import io
import zipfile

import pytest

import moonpen
from moonpen import Bundle, Sandbox

MANIFEST = """
name = "greeter"
version = "1.0.0"
author = "Example Org"
contract = "1"
entry = "main.lua"
capabilities = ["greet"]
limits.fuel = 5000
"""


@pytest.fixture
def pack(tmp_path):
    folder = tmp_path / "greeter"
    folder.mkdir()
    (folder / "moonpen.toml").write_text(MANIFEST)
    (folder / "main.lua").write_text("return require 'word' .. ...")
    (folder / "word.lua").write_text("return 'hello, '")
    moonpen.generate_key(tmp_path / "author")
    (tmp_path / "greeter.mpack").write_bytes(Bundle.folder(folder).sign(tmp_path / "author.key"))
    return tmp_path / "greeter.mpack"


TOOLS = moonpen.Tools({}, capabilities=[moonpen.Capability("greet"), moonpen.Capability("pay")])


def test_a_pack_gets_what_both_its_manifest_and_its_host_allow(pack):
    bundle = Bundle.pack(pack, trust=pack.parent / "author.pub")
    sandbox = Sandbox(tools=TOOLS, bundle=bundle, allow=["greet", "pay"])
    assert sandbox.run(bundle, "Ada") == "hello, Ada"
    assert (sandbox.grants, sandbox.limits.fuel) == (["greet"], 5000)
    assert bundle.provenance["manifest"]["name"] == "greeter" and "signed by" in str(bundle.provenance)
    with pytest.raises(moonpen.CapabilityDenied):
        sandbox.grant("pay")


def test_a_bundle_cannot_be_run_around_its_manifest(pack):
    bundle = Bundle.pack(pack.read_bytes(), trust=pack.parent / "author.pub")
    with pytest.raises(moonpen.InvalidArgument, match="bundle="):
        Sandbox().run(bundle)
    with pytest.raises(moonpen.InvalidManifest, match="greet"):
        Sandbox(bundle=bundle)
    with pytest.raises(moonpen.InvalidManifest, match="contract"):
        Sandbox(tools=TOOLS, bundle=bundle, contracts=["2"])


def test_a_changed_pack_or_another_signer_is_untrusted(pack):
    changed = io.BytesIO()
    with zipfile.ZipFile(pack) as original, zipfile.ZipFile(changed, "w") as copy:
        for name in original.namelist():
            copy.writestr(name, original.read(name).replace(b"hello", b"howdy"))
    moonpen.generate_key(pack.parent / "stranger")
    for content, key in [(changed.getvalue(), "author.pub"), (pack, "stranger.pub")]:
        with pytest.raises(moonpen.UntrustedPack):
            Bundle.pack(content, trust=pack.parent / key)


def test_a_pack_cannot_be_allowed_to_rewrite_what_vouches_for_it(pack):
    bundle = Bundle.pack(pack, trust=pack.parent / "author.pub")
    with pytest.raises(moonpen.Error, match=r"author\.pub"):
        Sandbox(tools=TOOLS, bundle=bundle, allow=[f"fs.write={pack.parent}"])
