"""The VLM path and the growing library, through a real server process."""

from typer.testing import CliRunner

from keyplan import Client, Task
from keyplan.benchmarks.language.instructions import tabletop
from keyplan.cli import examples
from keyplan.service.process import ServerProcess
from tests.language.fake_vlm import FakeVlm, Raw, text_of
from tests.service.api import Api, eventually


def check_a_stalled_vlm_holds_nothing_up(server, vlm, table, shot):
    """The probes answer, and a plan that needs no VLM ends, all while the call hangs."""
    with Client(server.url) as client, Api(server) as api:
        asked, setup = len(vlm.requests), table.renderer.setup
        stalled = client.submit_plan(Task(instruction="Lemon to the X.", setup=setup), shot.rgb, shot.depth)
        eventually(lambda: len(vlm.requests) > asked)
        assert api.get("/healthz").status_code == api.get("/readyz").status_code == 200
        there = {"from": table.layout.items[0].position, "to": table.layout.items[0].position}
        assert client.plan(shot.rgb, targets=[there], depth=shot.depth, setup=setup).status == "succeeded"
        assert client.get_plan(stalled.id).stage == "asking"
        assert client.cancel_plan(stalled.id).status == "cancelled"


def test_a_vlm_plan_becomes_the_example_for_the_next_one_and_a_stall_blocks_nothing(tmp_path):
    def paper_form(request):
        listed = text_of(request["messages"][-1]).splitlines()
        cube, cross = (
            next(line for line in listed if name in line).split("; ")[1].split()[0] for name in ("yellow", "mark")
        )
        return f"{cube} = {cross} + [0, 0, 0]"

    table = tabletop("three")
    shot = table.renderer.render(table.layout.items)
    with FakeVlm(paper_form, paper_form, Raw(stall=True)) as vlm, ServerProcess(tmp_path, env=vlm.env) as server:
        server.wait_ready()

        def plan():
            return Client(server.url).plan(shot.rgb, "Lemon to the X.", depth=shot.depth, setup=table.renderer.setup)

        def run(*words):
            return CliRunner().invoke(examples.app, [*words, "--server", server.url], catch_exceptions=False).output

        first = plan()
        assert first.result.interpreter == "fake-vlm" and first.result.pushes
        assert abs(first.result.targets[0].to - table.layout.items[3].position).max() < 0.005
        assert run("add", first.id, "--name", "lemon") == "Added lemon.\n" and run("list").startswith("lemon ")
        assert plan().result.exchange.examples[0] == "lemon"
        assert vlm.requests[-1]["messages"][-2]["content"] == first.result.specification
        assert run("remove", "lemon") == "Removed lemon.\n" and "lemon" not in run("list")
        check_a_stalled_vlm_holds_nothing_up(server, vlm, table, shot)
        assert vlm.env["OPENAI_API_KEY"] not in server.log
