import pytest

from mad_eval.methods import METHODS
from mad_eval.tui.widgets.fields import HELP
from tests.scripted_server import ScriptedServer
from tests.tui.driving import driven, using


def arguments(user):
    return user.app.screen.query_one("PanelFields").draft.arguments()


def test_every_parameter_of_every_method_has_its_line_of_help():
    parameters = {name for method in METHODS.values() for name in method.parameters}
    assert parameters - HELP.keys() == {"gate_weights"}


@driven
async def test_a_method_brings_its_own_parameters_and_defaults():
    async with using((120, 40)) as user:
        await user.press("n")
        await user.fill("panel", "poster")
        await user.fill("method", "mad")
        assert "3         mistralai/Mathstral-7B-v0.1" in user.sees
        await user.fill("method", "mad_rsa")
        assert "subset           4" in user.sees
        assert "topology" not in user.sees
        await user.click("false")
        await user.press("down", "enter")
        assert HELP["final_vote"] in user.sees
        assert arguments(user) == {"panel": "poster", "final_vote": "true"}
        await user.fill("subset", "0")
        assert "subset=0: need greater than 0" in user.sees


@pytest.mark.real
@driven
async def test_hub_ids_folders_and_servers_are_checked_as_they_are_added(tmp_path, monkeypatch):
    monkeypatch.setenv("LAB_KEY", "sk-made-up-0123456789")
    (tmp_path / "mine").mkdir()
    async with using((120, 40)) as user:
        await user.press("n", "ctrl+n")
        await user.enter("./mine")
        assert "has no config.json" in user.sees
        (tmp_path / "mine" / "config.json").write_text("{}")
        await user.press("enter", "ctrl+n")
        await user.enter("HuggingFaceTB/SmolLM2")
        await user.press("ctrl+n")
        with ScriptedServer() as server:
            await user.fill("key", "LAB_KEY")
            await user.enter(f"127.0.0.1:{server.port}")
            assert "It serves 3 models" in user.sees
            await user.press("down", "enter", "ctrl+n")
        assert server.headers[0]["Authorization"].endswith("0123456789")
        await user.enter(server.url)
        assert "the connection failed" in user.sees
        await user.press("escape")
        served = {"model": f"beta@{server.url}", "key_env": "LAB_KEY"}
        assert arguments(user) == {"agents": ["./mine", "HuggingFaceTB/SmolLM2", served]}
        user.app.screen.query_one("#seats").focus()
        await user.press("home", "delete", "down", "shift+up")
        assert arguments(user) == {"agents": [served, "HuggingFaceTB/SmolLM2"]}
