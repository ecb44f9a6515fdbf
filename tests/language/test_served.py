"""The VLM path and the growing library, through a real server process."""

from typer.testing import CliRunner

from keyplan import Client
from keyplan.benchmarks.language.instructions import tabletop
from keyplan.cli import examples
from keyplan.service.process import ServerProcess
from tests.language.fake_vlm import FakeVlm, text_of


def test_a_vlm_plan_becomes_the_example_for_the_next_one(tmp_path):
    def paper_form(request):
        listed = text_of(request["messages"][-1]).splitlines()
        cube, cross = (
            next(line for line in listed if name in line).split("; ")[1].split()[0] for name in ("yellow", "mark")
        )
        return f"{cube} = {cross} + [0, 0, 0]"

    table = tabletop("three")
    shot = table.renderer.render(table.layout.items)
    with FakeVlm(paper_form) as vlm, ServerProcess(tmp_path, env=vlm.env) as server:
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
        assert vlm.env["OPENAI_API_KEY"] not in server.log
